"""Plans a flight over plots, or a second look at what a survey left open."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import shapely

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Evidence
from cocoascout.core.files import write_text
from cocoascout.core.i18n import Message
from cocoascout.field.plots import Plot
from cocoascout.field.register import Register, Selection, file_stem, listed
from cocoascout.field.shapes import METRE_DEG, Shape, area_m2, merged, polygons
from cocoascout.field.suspects import Status, Suspect
from cocoascout.field.zones import Kind, Zone
from cocoascout.mapping.plan_page import Route, plan_page
from cocoascout.missions.plans.aircraft import USUAL, Aircraft, aircraft_with, find_aircraft
from cocoascout.missions.plans.briefing import briefing, flight_notes
from cocoascout.missions.plans.elevation import ElevationFile
from cocoascout.missions.plans.flights import Area, Flight, Task, plan_flights, surveyed_areas
from cocoascout.missions.plans.formats import format_of, write_sorties
from cocoascout.missions.plans.pattern import Pattern, PlanOptions
from cocoascout.missions.plans.sorties import FURTHEST_FROM_TAKEOFF_M, Sortie
from cocoascout.missions.plans.surveyed_land import SurveyedLand
from cocoascout.missions.plans.terrain import Terrain
from cocoascout.models.loading import model_folder
from cocoascout.models.manifest import read_manifest
from cocoascout.readers.plot_columns import PlotColumns
from cocoascout.readers.plot_files import read_plots

if TYPE_CHECKING:
    from cocoascout.results.district.surveys import Member

PLOT_MARGIN_M, REVISIT_MARGIN_M = 10.0, 2.0
"""Boundaries are rough and removal zones cross them, while a survey has already placed its suspects."""
UNSEEN_WORTH_FLYING_M2 = 9.0
"""One crown."""


@dataclass(frozen=True)
class Plan:
    routes: Sequence[Route]
    """One for each file written."""
    preview: Path
    pattern: Pattern
    notes: Sequence[Message]
    """What the pilot must read."""


@dataclass(frozen=True)
class _Target:
    ground: Sequence[Shape]
    plots: Sequence[Plot]
    aircraft: Aircraft = USUAL
    notes: Sequence[Message] = field(default_factory=list)
    is_district: bool = False
    surveys: Sequence[SurveyedLand] = ()


@dataclass(frozen=True)
class _Surveyed:
    """What a revisit needs of a survey or a district."""

    suspects: Sequence[Suspect]
    zones: Sequence[Zone]
    unseen: Sequence[Shape]
    flown: Sequence[Plot]
    not_flown: Sequence[Plot]
    latest: Evidence | None
    near: Callable[[Sequence[Shape]], Iterator[Evidence]]
    """The surveys that may show some ground or the way to it, oldest first."""
    is_district: bool = False


def make_plan(
    source: Path | str,
    out: Path | str,
    options: PlanOptions | None = None,
    *,
    model: str | Path = "canopy",
    elevation: Path | str | None = None,
    selection: Selection | None = None,
    plot_columns: PlotColumns | None = None,
    felling: bool = False,
    name_after_plots: bool = False,
) -> Plan:
    """From a plot file, a results folder or a campaign's. `felling` adds confirmed removal zones to a revisit.

    `elevation` is a GeoTIFF of the bare ground. On a revisit it takes the place of the surveys' land.
    A campaign, or selecting by a column, also names the files after their plots.
    """
    source, out = Path(source), Path(out)
    options, kind, selection = options or PlanOptions(), format_of(out), selection or Selection()
    if out.resolve() == source.resolve():
        raise UserError("The mission would replace the plot file. Give it another name.")
    manifest = read_manifest(model_folder(model))
    if manifest.m_per_px is None:
        raise UserError(
            "{model} judges close-ups, which are taken by hand. Choose a canopy model.", model=manifest.name
        )
    revisit = source.is_dir()
    target = _revisit(source, selection, felling) if revisit else _whole_plots(source, selection, plot_columns)
    if elevation is None:
        areas = surveyed_areas(target.ground, target.surveys)
    else:
        terrain = Terrain(ElevationFile.checked(Path(elevation)), target.surveys, is_followed=not revisit)
        areas = [Area(target.ground, terrain)]
    task = Task(
        areas=areas,
        plots=[plot.shape for plot in target.plots],
        margin_m=REVISIT_MARGIN_M if revisit else PLOT_MARGIN_M,
        aircraft=find_aircraft(options.camera) if options.camera else target.aircraft,
        wanted_m_per_px=0 if revisit else manifest.m_per_px,  # a second look is taken from as close as is safe
        coarsest_m_per_px=manifest.max_m_per_px,
        waypoint_per_photo=kind.waypoint_per_photo,
    )
    pattern, flights = plan_flights(task, options)
    sorties = [flight.sortie for flight in flights]
    plots = Register(target.plots)
    labels = [_labels_flown(sortie, plots) for sortie in sorties]
    if name_after_plots or selection.where or target.is_district:
        named = zip(sorties, _named_after_plots(out, labels))
        paths = [path for sortie, name in named for path in write_sorties([sortie], pattern, name)]
    else:
        paths = write_sorties(sorties, pattern, out)
    routes = list(map(_route, paths, flights, labels))
    notes = [*briefing(pattern, flights, options, is_for_dji=kind.waypoint_per_photo), *target.notes]
    preview = out.with_name(f"{out.stem}-preview.html")
    write_text(preview, plan_page(out.stem, routes, target.plots, target.ground, notes))
    return Plan(routes, preview, pattern, notes)


def _route(path: Path, flight: Flight, labels: Sequence[str]) -> Route:
    sortie, cleared = flight.sortie, flight.cleared
    return Route(
        path=path,
        takeoff_lonlat=sortie.takeoff_lonlat,
        photos_lonlat=np.concatenate(sortie.strips_lonlat),
        heights_m=np.concatenate(sortie.heights_m),
        duration_s=sortie.duration_s,
        plots=labels,
        notes=list(flight_notes(flight)),
        takeoff_area=cleared.takeoff_area if cleared else None,
        lowest_lonlat=cleared.takeoff_lonlat if cleared and cleared.takeoff_area else None,
    )


def _labels_flown(sortie: Sortie, plots: Register) -> list[str]:
    strips = shapely.multilinestrings([shapely.linestrings([strip[0], strip[-1]]) for strip in sortie.strips_lonlat])
    return [plot.label for plot in plots.touching(strips)]


def _named_after_plots(out: Path, labels: Sequence[Sequence[str]]) -> list[Path]:
    paths = []
    for number, flown in enumerate(labels, 1):
        parts = (out.stem, f"{number}-of-{len(labels)}" * (len(labels) > 1), file_stem(flown))
        paths.append(out.with_stem("-".join(filter(None, parts))))
    return paths


def _whole_plots(path: Path, selection: Selection, columns: PlotColumns | None) -> _Target:
    register = read_plots(path, columns)
    plots = selection.of(register)
    points = [plot for plot in plots if not plot.shape.area]
    if len(points) == len(plots):
        raise UserError("{file} gives only points. Walk or draw each plot's boundary first.", file=path.name)
    names = listed(plot.label for plot in points)
    notes = [Message("Left out, having a point but no boundary: {names}.", names=names)] if points else []
    return _Target([plot.shape for plot in plots if plot.shape.area], plots, notes=[*notes, *register.notes])


def _surveyed(path: Path) -> _Surveyed:
    from cocoascout.jobs.field_work import open_folder
    from cocoascout.results.folder import ResultsFolder

    folder = open_folder(path)
    if isinstance(folder, ResultsFolder):
        findings = folder.findings
        return _Surveyed(
            suspects=findings.suspects,
            zones=findings.zones,
            unseen=findings.shapes(Kind.UNSEEN),
            flown=[areas.plot for areas in findings.plots],
            not_flown=findings.far_plots,
            latest=folder.evidence,
            near=lambda ground: iter([folder.evidence]),
        )
    district, latest = folder.district, folder.surveys.oldest_first
    flown = [row.areas.plot for row in district.rows if row.flights]
    unseen = merged([zone.shape for zone in district.zones if zone.kind == Kind.UNSEEN])
    return _Surveyed(
        suspects=[outbreak.suspect for outbreak in district.outbreaks],
        zones=district.zones,
        unseen=list(polygons(unseen & merged([plot.shape for plot in flown]))),
        flown=flown,
        not_flown=[row.areas.plot for row in district.rows if not row.flights],
        latest=latest[-1].folder.evidence if latest else None,
        near=partial(_evidence_near, latest),
        is_district=True,
    )


def _evidence_near(members: Sequence["Member"], ground: Sequence[Shape]) -> Iterator[Evidence]:
    """One at a time, since a district's rasters do not fit in memory together."""
    index = shapely.STRtree(ground)
    for member in members:
        bounds = member.totals.bounds
        if bounds and index.query(shapely.box(*bounds), "dwithin", FURTHEST_FROM_TAKEOFF_M * METRE_DEG).size:
            yield member.folder.evidence
            member.folder.release()


def _revisit(folder: Path, selection: Selection, felling: bool) -> _Target:
    surveyed = _surveyed(folder)
    not_flown = surveyed.not_flown if selection else ()  # the rest of a cooperative's file is flown only if chosen
    plots = selection.of([*surveyed.flown, *not_flown])
    waiting = {plot.label for plot in not_flown}
    unseen = [*surveyed.unseen, *(plot.shape for plot in plots if plot.label in waiting)]
    ground = [suspect.outline for suspect in surveyed.suspects if suspect.status == Status.SUSPECTED]
    ground += [shape for shape in unseen if area_m2(shape) >= UNSEEN_WORTH_FLYING_M2]
    removals = [zone.shape for zone in surveyed.zones if (zone.kind, zone.status) == (Kind.REMOVAL, Status.CONFIRMED)]
    ground += removals if felling else []
    if selection:
        ground, unseen = (list(filter(Register(plots).touching, shapes)) for shapes in (ground, unseen))
    if not ground:
        raise _nothing_to_fly(unseen, is_selection=bool(selection), has_felling=bool(removals) and not felling)
    aircraft = _as_last_flown(surveyed.latest) if surveyed.latest else USUAL
    notes = [Message("Survey this flight into a new folder.")]
    sites = (site for evidence in surveyed.near(ground) if not evidence.closeups for site in evidence.sites)
    lands = list(filter(None, map(SurveyedLand.of, sites)))
    return _Target(list(polygons(ground)), plots, aircraft, notes, surveyed.is_district, lands)


def _as_last_flown(evidence: Evidence) -> Aircraft:
    photos = (view for view in evidence.views if view.time_s is None and not view.is_window)
    camera = next((view.camera for view in photos), None)
    return aircraft_with(camera if camera and not evidence.closeups else USUAL.camera)


def _nothing_to_fly(unseen: Sequence[Shape], *, is_selection: bool, has_felling: bool) -> UserError:
    where = Message("in the chosen plots") if is_selection else Message("in this survey")
    if unseen_m2 := sum(map(area_m2, unseen)):
        scraps = Message("The {area} m² unseen are scraps, each smaller than one crown.", area=math.ceil(unseen_m2))
    else:
        scraps = Message("No ground is unseen.")
    return UserError(
        "There is no open suspect {where}. {scraps} {remedy}",
        where=where,
        scraps=scraps,
        remedy=Message("To check a felling, add --felling.") if has_felling else Message("Nothing needs a revisit."),
    )
