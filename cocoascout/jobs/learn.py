"""Gathers the places that have a verdict from results folders, and teaches them to the canopy model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np
import shapely

from cocoascout.core.camera import to_pixels
from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Cover, Evidence
from cocoascout.core.i18n import Message
from cocoascout.core.progress import Progress, silent
from cocoascout.field.causes import HEALTHY, cause_of, names_another_cause
from cocoascout.field.census import Census
from cocoascout.field.ids import prefix_of
from cocoascout.field.log.events import Action
from cocoascout.field.outbreaks import deepest_point
from cocoascout.field.shapes import Shape, merged, polygons, to_degrees, to_metres
from cocoascout.field.sites import site_of
from cocoascout.field.suspects import Status, Suspect
from cocoascout.jobs.measure import CensusFiles, known_places, read_census_of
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
VIEWS, CANDIDATES = 3, 24
"""Under a shade tree, the clear views are among the furthest that show the place."""
REACH_M = 7.5
"""Of a larger place, only the ground this near its deepest point is used. It fills one of the ViT's windows."""
STEP_M = 0.4
QUIET_PLACES = 16
"""Spots where the surveys found nothing, on which a model taught an outbreak is tested."""


@dataclass(frozen=True)
class FarmPlace:
    evidence: Evidence
    id: str
    outline: Shape
    is_sick: bool | None
    """None for a quiet spot."""


def learn(
    results: Sequence[Path],
    out: Path,
    *,
    model: str | Path = "canopy",
    census: CensusFiles | None = None,
    progress: Progress = silent,
) -> Manifest:
    """Write a model to `out`, unless it tests worse. `models.canopy.old_and_new` reads its test from its manifest."""
    require_empty(out)
    old = load_model(model, progress)
    if not isinstance(old, CanopyModel):
        raise UserError("{model} cannot learn from verdicts. Start from the canopy model.", model=old.manifest.name)
    folders = [ResultsFolder(folder) for folder in results]
    walked = read_census_of(census, [folder.evidence for folder in folders]) if census else None
    # A close-up survey's pictures are not of whole crowns.
    overhead = [folder for folder in folders if not folder.evidence.closeups]
    judged = [_judged_places(folder, walked) for folder in overhead]
    kinds = [[place for place in places if place.is_sick == is_sick] for places in judged for is_sick in (True, False)]
    chosen, scale = _in_turn(kinds, MOST_PLACES), Judge.of(old).scale
    if any(place.is_sick for place in chosen):
        chosen += _in_turn(list(map(_quiet_places, overhead, judged)), QUIET_PLACES)

    def examples() -> Iterator[Example]:
        for done, place in enumerate(chosen, 1):
            yield from _examples(place, scale)
            progress(Message("Looking at the places with a verdict"), done, len(chosen))

    names = (folder.evidence.name + (" (simulated)" if folder.evidence.simulated else "") for folder in overhead)
    return refit(old, examples(), out, f"from {', '.join(names)}", progress)


def _in_turn(groups: Sequence[Sequence[FarmPlace]], most: int) -> list[FarmPlace]:
    """One from each group at a time, and each place once."""
    places = {place.id: place for place in chain.from_iterable(zip_longest(*groups)) if place}
    return list(places.values())[:most]


def _judged_places(folder: ResultsFolder, census: Census | None) -> list[FarmPlace]:
    evidence, findings = folder.evidence, folder.findings
    places = [
        FarmPlace(evidence, place.id, place.outline, place.status == Status.CONFIRMED)
        for place in (*findings.suspects, *findings.spots)
        if place.status != Status.SUSPECTED and not _is_sick_of_another_cause(place) and _is_of(evidence, place)
    ]
    for number, known in enumerate(known_places(evidence, findings, census) if census else []):
        places.append(FarmPlace(evidence, f"{evidence.survey_id} census {number}", known.outline, known.is_sick))
    return places


def _is_sick_of_another_cause(place: Suspect) -> bool:
    """From above, mirids and drought look like swollen shoot. A model taught to pass them would pass that too."""
    if place.status != Status.REJECTED or place.verdict is None:
        return False
    return (
        bool(place.verdict.trees)
        or cause_of(place.cause) not in ("", HEALTHY)
        or names_another_cause(place.verdict.note)
    )


def _is_of(evidence: Evidence, place: Suspect) -> bool:
    """A verdict that was given after another flight says nothing of this one's pictures."""
    decided = [place.verdict] if place.verdict else place.record.standing_of([Action.DISMISSED])
    return any(event.made_in == prefix_of(evidence.survey_id) for event in decided)


def _quiet_places(folder: ResultsFolder, judged: Sequence[FarmPlace]) -> list[FarmPlace]:
    """Judged ground well clear of every suspect and verdict, taken at random from a lattice."""
    evidence, findings = folder.evidence, folder.findings
    taken = [place.outline for place in (*findings.suspects, *findings.spots)] + [place.outline for place in judged]
    rng, discs = np.random.default_rng(0), []
    for site in evidence.sites:
        step = round(2 * REACH_M / site.grid.cell_m)
        cells = step * np.argwhere(site.cover[::step, ::step] == Cover.JUDGED)
        centres_m = shapely.points(site.grid.to_xy(cells[:, ::-1]))
        is_clear = ~shapely.dwithin(merged(to_metres(site.frame, polygons(taken))), centres_m, 2 * REACH_M)
        centres_m = rng.permutation(centres_m[is_clear])[:QUIET_PLACES]
        discs += list(to_degrees(site.frame, shapely.buffer(centres_m, REACH_M)))
    return [FarmPlace(evidence, f"{evidence.survey_id} quiet {n}", disc, None) for n, disc in enumerate(discs)]


def _examples(place: FarmPlace, scale: Scale) -> Iterator[Example]:
    """From the sound views that hold most of the place, nearest overhead first."""
    site = site_of(place.evidence, place.outline)
    if site is None:
        return
    outline_m = to_metres(site.frame, place.outline)
    centre_m = shapely.get_coordinates(deepest_point(outline_m))[0]
    steps_m = np.arange(-REACH_M, REACH_M, STEP_M)
    offsets_m = np.stack(np.meshgrid(steps_m, steps_m), -1).reshape(-1, 2)
    xy_m = centre_m + offsets_m[np.hypot(*offsets_m.T) <= REACH_M]
    xy_m = xy_m[shapely.contains_xy(outline_m, *xy_m.T)]
    views = (view for view in site.views if view.fault == Cover.JUDGED)
    wanted = VIEWS
    for view in sorted(views, key=lambda view: np.hypot(*(view.pose.position_m[:2] - centre_m)))[:CANDIDATES]:
        xy_px = to_pixels(view.camera, view.pose, site.surface, xy_m)
        xy_px = xy_px[view.camera.sees(xy_px) & ~site.hides(view, xy_m)]
        if len(xy_px) > len(xy_m) / 2 and m_per_px(view, site.surface) <= scale.max_m_per_px:
            rgb = at_scale(place.evidence.picture(view), view, site.surface, scale)
            shares = xy_px / view.camera.size_px
            yield Example(place.id, place.is_sick, rgb, shares * (rgb.shape[1] - 1, rgb.shape[0] - 1))
            wanted -= 1
            # An orthomosaic's other windows hold the same pixels.
            if not wanted or view.is_window or place.is_sick is None:
                return
