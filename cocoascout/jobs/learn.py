"""Gathers the places that have a verdict from results folders, and refits the canopy model to them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path

import numpy as np
import shapely

from cocoascout.core.camera import to_pixels
from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Cover, Evidence
from cocoascout.core.i18n import Message
from cocoascout.core.progress import Progress, silent
from cocoascout.field.census import Census, KnownPlace
from cocoascout.field.outbreaks import deepest_point
from cocoascout.field.shapes import to_metres
from cocoascout.field.sites import site_of
from cocoascout.field.suspects import Status
from cocoascout.jobs.census import CensusFiles, known_places, read_census_of
from cocoascout.models.canopy.model import CanopyModel
from cocoascout.models.canopy.refit import Example, refit
from cocoascout.models.loading import load_model
from cocoascout.models.manifest import Manifest
from cocoascout.models.training.train import require_empty
from cocoascout.results.folder import ResultsFolder
from cocoascout.survey.choose import Scale, m_per_px
from cocoascout.survey.score import Judge, at_scale

MOST_PLACES = 200
"""Beyond this, each survey gives its share, so that learning stays quick."""
VIEWS = 3
REACH_M = 8.0
"""Of a larger place, only the ground this near its deepest point is used."""
STEP_M = 0.4


@dataclass(frozen=True)
class Judged:
    evidence: Evidence
    id: str
    place: KnownPlace


def learn(
    results: Sequence[Path],
    out: Path,
    *,
    model: str | Path = "canopy",
    census: CensusFiles | None = None,
    progress: Progress = silent,
) -> Manifest:
    """Write a refitted model to `out`. `models.canopy.refit.comparison` reads old against new from its manifest."""
    require_empty(out)
    old = load_model(model, progress)
    if not isinstance(old, CanopyModel):
        raise UserError("Only a canopy model can learn from verdicts, and {model} is not one.", model=old.manifest.name)
    surveys = {folder: ResultsFolder(folder).evidence for folder in results}
    walked = read_census_of(census, surveys.values()) if census else None
    shares = [share for folder, evidence in surveys.items() for share in _judged_places(folder, evidence, walked)]
    places = {judged.id: judged for judged in chain.from_iterable(zip_longest(*shares)) if judged}
    chosen, scale = list(places.values())[:MOST_PLACES], Judge.of(old).scale

    def examples() -> Iterator[Example]:
        for done, judged in enumerate(chosen, 1):
            yield from islice(_examples(judged, scale), VIEWS)
            progress(Message("Looking at the places with a verdict"), done, len(chosen))

    names = (evidence.name + (" (simulated)" if evidence.simulated else "") for evidence in surveys.values())
    return refit(old, examples(), out, f"from {', '.join(names)}", progress)


def _judged_places(folder: Path, evidence: Evidence, census: Census | None) -> list[list[Judged]]:
    """The sick, then the sound. A close-up survey's pictures are not of whole crowns, so it gives none."""
    if evidence.closeups:
        return []
    findings = ResultsFolder(folder).findings
    places = [
        Judged(evidence, place.id, KnownPlace(place.outline, place.status == Status.CONFIRMED))
        for place in (*findings.suspects, *findings.spots)
        if place.status != Status.SUSPECTED
    ]
    from_census = known_places(evidence, findings, census) if census else []
    places += [Judged(evidence, f"{evidence.survey_id} {number}", place) for number, place in enumerate(from_census)]
    return [[judged for judged in places if judged.place.is_sick == is_sick] for is_sick in (True, False)]


def _examples(judged: Judged, scale: Scale) -> Iterator[Example]:
    """From the sound views that hold most of the place, nearest overhead first."""
    site = site_of(judged.evidence, judged.place.outline)
    if site is None:
        return
    outline_m = to_metres(site.frame, judged.place.outline)
    centre_m = shapely.get_coordinates(deepest_point(outline_m))[0]
    steps_m = np.arange(-REACH_M, REACH_M, STEP_M)
    xy_m = centre_m + np.stack(np.meshgrid(steps_m, steps_m), -1).reshape(-1, 2)
    xy_m = xy_m[shapely.contains_xy(outline_m, *xy_m.T)]
    views = (view for view in site.views if view.fault == Cover.JUDGED)
    for view in sorted(views, key=lambda view: np.hypot(*(view.pose.position_m[:2] - centre_m)))[: 3 * VIEWS]:
        xy_px = to_pixels(view.camera, view.pose, site.surface, xy_m)
        xy_px = xy_px[view.camera.sees(xy_px)]
        if len(xy_px) > len(xy_m) / 2 and m_per_px(view, site.surface) <= scale.max_m_per_px:
            rgb = at_scale(judged.evidence.picture(view), view, site.surface, scale)
            shares = xy_px / view.camera.size_px
            yield Example(judged.id, judged.place.is_sick, rgb, shares * (rgb.shape[1] - 1, rgb.shape[0] - 1))
