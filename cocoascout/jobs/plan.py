"""Plans a flight over plots, or a second look at what a survey left open."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from cocoascout.core.errors import UserError
from cocoascout.core.files import write_text
from cocoascout.core.i18n import Message
from cocoascout.core.tables import fold
from cocoascout.field.plots import Plot
from cocoascout.field.shapes import Shape, area_m2, polygons
from cocoascout.field.suspects import Status
from cocoascout.field.zones import Kind
from cocoascout.mapping.plan_page import Route, plan_page
from cocoascout.missions.plans.aircraft import USUAL, Aircraft, find_aircraft
from cocoascout.missions.plans.formats import format_of, write_sorties
from cocoascout.missions.plans.pattern import LOWEST_M, SHUTTER_PER_S, Pattern, PlanOptions, choose_pattern
from cocoascout.missions.plans.sorties import plan_sorties
from cocoascout.models.loading import model_folder
from cocoascout.models.manifest import read_manifest
from cocoascout.readers.plot_files import read_plots

PLOT_MARGIN_M, REVISIT_MARGIN_M = 10.0, 2.0
"""Boundaries are rough and removal zones cross them, while a survey has already placed its suspects."""
UNSEEN_WORTH_FLYING_M2 = 9.0
"""One crown."""
NAMES_SHOWN = 10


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


def make_plan(
    source: Path,
    out: Path,
    options: PlanOptions | None = None,
    *,
    model: str | Path = "canopy",
    only: Sequence[str] = (),
    felling: bool = False,
) -> Plan:
    """From a plot file or a results folder. `only` names plots; `felling` adds confirmed removal zones to a revisit."""
    options, kind = options or PlanOptions(), format_of(out)
    if out.resolve() == source.resolve():
        raise UserError("The mission would replace the plot file. Give it another name.")
    manifest = read_manifest(model_folder(model))
    if manifest.m_per_px is None:
        raise UserError(
            "{model} judges close-ups, which are taken by hand. Choose a canopy model.", model=manifest.name
        )
    revisit = source.is_dir()
    target = _revisit(source, only, felling) if revisit else _whole_plots(source, only)
    aircraft = find_aircraft(options.camera) if options.camera else target.aircraft
    # A second look is taken from as close as is safe.
    pattern = choose_pattern(aircraft, options, 0 if revisit else manifest.m_per_px, manifest.max_m_per_px)
    margin_m = REVISIT_MARGIN_M if revisit else PLOT_MARGIN_M
    sorties = plan_sorties(target.ground, margin_m, pattern, options, waypoint_per_photo=kind.waypoint_per_photo)
    paths = write_sorties(sorties, pattern, out)
    routes = [
        Route(path, s.takeoff_lonlat, np.concatenate(s.strips_lonlat), s.duration_s) for path, s in zip(paths, sorties)
    ]
    notes = [*_briefing(pattern, options), *target.notes]
    preview = out.with_name(f"{out.stem}-preview.html")
    write_text(preview, plan_page(out.stem, routes, target.plots, target.ground, notes))
    return Plan(routes, preview, pattern, notes)


def _whole_plots(path: Path, only: Sequence[str]) -> _Target:
    plots = _named(read_plots(path), only)
    points = [plot for plot in plots if not plot.shape.area]
    if len(points) == len(plots):
        raise UserError("{file} gives only points. Walk or draw each plot's boundary first.", file=path.name)
    notes = [Message("Left out, having a point but no boundary: {names}.", names=_names(points))] if points else []
    return _Target([plot.shape for plot in plots if plot.shape.area], plots, notes=notes)


def _revisit(folder: Path, only: Sequence[str], felling: bool) -> _Target:
    from cocoascout.results.folder import ResultsFolder

    results = ResultsFolder(folder)
    evidence, findings = results.evidence, results.findings
    not_flown = findings.far_plots if only else ()  # the rest of a cooperative's file is flown only by name
    plots = _named([*(areas.plot for areas in findings.plots), *not_flown], only)
    unseen = [*findings.shapes(Kind.UNSEEN), *(plot.shape for plot in not_flown)]
    ground = [suspect.outline for suspect in findings.suspects if suspect.status == Status.SUSPECTED]
    ground += [shape for shape in unseen if area_m2(shape) >= UNSEEN_WORTH_FLYING_M2]
    ground += findings.shapes(Kind.REMOVAL, Status.CONFIRMED) if felling else []
    if only:
        ground = [shape for shape in ground if any(plot.shape.intersects(shape) for plot in plots)]
    if not ground:
        raise UserError(
            "{folder} has no open suspect and no unseen ground. To check a felling, add --felling.", folder=folder
        )
    photos = (view for view in evidence.views if view.time_s is None and not view.is_window)
    camera = next((view.camera for view in photos), None)
    aircraft = replace(USUAL, camera=camera) if camera and not evidence.closeups else USUAL
    return _Target(list(polygons(ground)), plots, aircraft, [Message("Survey this flight into a new folder.")])


def _named(plots: Sequence[Plot], only: Sequence[str]) -> Sequence[Plot]:
    for name in only:
        if all(fold(name) != fold(plot.label) for plot in plots):
            raise UserError('No plot is named "{name}". The plots are: {names}.', name=name, names=_names(plots))
    return [plot for plot in plots if not only or fold(plot.label) in map(fold, only)]


def _names(plots: Sequence[Plot]) -> str:
    return ", ".join([plot.label for plot in plots[:NAMES_SHOWN]] + ["…"] * (len(plots) > NAMES_SHOWN))


def _briefing(pattern: Pattern, options: PlanOptions) -> list[Message]:
    height_m, camera = pattern.height_above_takeoff_m, pattern.aircraft.camera
    notes = [
        Message(
            "Height: {height:g} m above take-off, not above the ground. Shade trees reach 50 m, so take off from the "
            "highest part of the farm, under open sky.",
            height=height_m,
        ),
        Message(
            "Speed: {speed:g} m/s, with a photo every {step:.0f} m. Overlap: {front:g}% front, {side:g}% side.",
            speed=pattern.speed_m_s,
            step=pattern.photo_spacing_m,
            front=options.front_overlap_pct,
            side=options.side_overlap_pct,
        ),
        Message(
            "Camera: {width} × {height} photos, {cm:.1f} cm a pixel. Use a shutter of 1/{shutter} s or faster.",
            width=camera.width_px,
            height=camera.height_px,
            cm=100 * pattern.m_per_px,
            shutter=SHUTTER_PER_S,
        ),
        Message(
            "Set the return-to-home height to {height:g} m. Check the route, the airspace and your permit first.",
            height=max(height_m, LOWEST_M),
        ),
    ]
    return [Message("This flight is low enough to hit shade trees.")] * (height_m < LOWEST_M) + notes
