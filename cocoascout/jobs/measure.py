"""Measures a model against a ground census of a surveyed farm, and turns a census into places to learn from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely

from cocoascout.core.arrays import Array
from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Evidence, Site
from cocoascout.core.progress import Progress, silent
from cocoascout.field.census import GPS_ERROR_M, Census, KnownPlace, SiteCensus
from cocoascout.field.findings import Findings
from cocoascout.field.outbreaks import deepest_point
from cocoascout.field.plots import NEAR_M, Plot, check_plots
from cocoascout.field.shapes import Shape, merged, polygons
from cocoascout.field.sites import extent
from cocoascout.field.suspects import Status
from cocoascout.models.base import OverheadModel
from cocoascout.models.loading import load_model
from cocoascout.readers.census_files import read_census
from cocoascout.readers.plot_files import read_plots
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.store import reading
from cocoascout.survey.rescore import rescored
from cocoascout.survey.score import Judge


@dataclass(frozen=True)
class CensusFiles:
    sick: Path
    covered: Path | None = None
    """The ground that was walked. By default it is the survey's plots, or with none all that it judged."""
    gps_error_m: float = GPS_ERROR_M


@dataclass(frozen=True)
class Measurement:
    """`docs/training.md` defines each figure. Places are longitude and latitude."""

    model: str
    simulated: bool
    threshold: float
    counted_ha: float
    outbreaks: int
    found: int
    false_suspects: int
    false_suspects_per_ha: float
    sound_ground_marked: float
    outbreaks_unseen: int
    outbreaks_outside: int
    positions_far: int
    missed_at: list[list[float]]
    false_at: list[list[float]]


def measure(
    results: Path, files: CensusFiles, *, model: str | Path | None = None, progress: Progress = silent
) -> Measurement:
    """With no model, the survey's own scores are measured. A name does not say which version made them."""
    evidence = ResultsFolder(results).evidence
    if evidence.closeups:
        raise UserError("A census measures a survey from above, and {name} is of close-ups.", name=evidence.name)
    census = _with_covered(read_census_of(files, [evidence]), ResultsFolder(results).findings)
    if model is not None:
        evidence = _rescored(results, evidence, model, progress)
    sites = _site_censuses(evidence, census)
    counted_ha = sum(site.counted_m.area for site in sites) / 1e4
    if not counted_ha:
        raise UserError("None of the ground that the census covered was judged. Check the plots, or give --covered.")
    outbreaks = [(site, outbreak_m) for site in sites for outbreak_m in site.outbreaks_m]
    walked = [(site, outbreak_m) for site, outbreak_m in outbreaks if site.is_walked(outbreak_m)]
    judged = [(site, outbreak_m) for site, outbreak_m in walked if site.is_judged(outbreak_m)]
    missed = [(site, outbreak_m) for site, outbreak_m in judged if not site.is_found(outbreak_m)]
    false = [(site, suspect_m) for site in sites for suspect_m in site.false_suspects_m]
    sound_m = [site.sound_m() for site in sites]
    marked_m2 = sum((merged(site.suspects_m) & ground_m).area for site, ground_m in zip(sites, sound_m))
    return Measurement(
        model=evidence.model,
        simulated=evidence.simulated,
        threshold=evidence.threshold,
        counted_ha=round(counted_ha, 4),
        outbreaks=len(judged),
        found=len(judged) - len(missed),
        false_suspects=len(false),
        false_suspects_per_ha=round(len(false) / counted_ha, 2),
        sound_ground_marked=round(marked_m2 / max(float(shapely.area(sound_m).sum()), 1), 5),
        outbreaks_unseen=len(walked) - len(judged),
        outbreaks_outside=len(outbreaks) - len(walked),
        positions_far=len(census.sick) - sum(len(site.census.sick) for site in sites),
        missed_at=_places(missed),
        false_at=_places(false),
    )


def known_places(evidence: Evidence, findings: Findings, census: Census) -> list[KnownPlace]:
    """Sick and sound places to learn from. Those that have a verdict are left to it."""
    if census.covered is None and census.sick and not _near(evidence.sites, census.sick).any():
        return []  # the census is of the other surveys' farms
    decided = [place.outline for place in (*findings.suspects, *findings.spots) if place.status != Status.SUSPECTED]
    places = [p for site in _site_censuses(evidence, _with_covered(census, findings)) for p in site.known_places()]
    return [place for place in places if not shapely.intersects(place.outline, decided).any()]


def read_census_of(files: CensusFiles, surveys: Iterable[Evidence]) -> Census:
    """Refuses one whose positions were swapped, or that is of none of these farms."""
    sites, sick = [site for evidence in surveys for site in evidence.sites], read_census(files.sick)
    centres_lonlat = np.array([(site.frame.lon, site.frame.lat) for site in sites])
    is_near = _near(sites, sick)
    swapped = shapely.transform(np.array(sick, object)[~is_near], lambda lonlat: lonlat[:, ::-1])
    if count := int(_near(sites, list(swapped)).sum()):
        raise UserError(
            "{file} has latitude and longitude swapped in {count} of its {total} positions. Swap them back.",
            file=files.sick.name,
            count=count,
            total=len(sick),
        )
    if not is_near.any():
        _refuse_far(files.sick, sick, centres_lonlat)
    if files.covered is None:
        return Census(sick, None, files.gps_error_m)
    covered = read_plots(files.covered)
    return Census(sick, merged([plot.shape for plot in covered]), files.gps_error_m)


def _refuse_far(path: Path, sick: Sequence[Shape], centres_lonlat: Array) -> None:
    try:
        check_plots([Plot("", shape) for shape in sick], centres_lonlat)
    except UserError as error:
        values = error.message.values
        raise UserError(
            "{file} lies {km} km from the survey. {cause}", file=path.name, km=values["km"], cause=values["cause"]
        ) from error


def _near(sites: Sequence[Site], shapes: Sequence[Shape]) -> Array:
    return np.asarray(shapely.intersects(merged([extent(site, NEAR_M) for site in sites]), np.array(shapes, object)))


def _with_covered(census: Census, findings: Findings) -> Census:
    farmland = merged([areas.plot.shape for areas in findings.plots])
    return replace(census, covered=farmland) if census.covered is None and not farmland.is_empty else census


def _site_censuses(evidence: Evidence, census: Census) -> list[SiteCensus]:
    """Each sick tree goes to the nearest site, unless it is of another farm altogether."""
    sick = np.array(census.sick, object)[_near(evidence.sites, census.sick)]
    nearest = np.argmin([shapely.distance(extent(site), sick) for site in evidence.sites], axis=0)
    censuses = []
    for index, site in enumerate(evidence.sites):
        covered = census.covered
        if covered is not None:
            parts = polygons(covered)
            covered = merged(parts[_near([site], list(parts))])
        own = Census(list(sick[nearest == index]), covered, census.gps_error_m)
        censuses.append(SiteCensus(site, evidence.threshold, own))
    return censuses


def _rescored(results: Path, evidence: Evidence, model: str | Path, progress: Progress) -> Evidence:
    loaded = load_model(model, progress)
    if not isinstance(loaded, OverheadModel):
        raise UserError("{model} judges close-ups. A census measures a canopy model.", model=loaded.manifest.name)
    with reading(results) as store:
        sites = [rescored(site, Judge.of(loaded), store, progress) for site in evidence.sites]
    return replace(evidence, sites=sites, model=loaded.manifest.name, threshold=loaded.manifest.threshold)


def _places(shapes: Sequence[tuple[SiteCensus, Shape]]) -> list[list[float]]:
    return [
        census.site.frame.to_lonlat(deepest_point(shape_m).coords[0]).round(7).tolist() for census, shape_m in shapes
    ]
