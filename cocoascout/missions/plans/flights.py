"""From ground to be photographed, and what is known of it, to flights that keep both the clearance and the ceiling."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import shapely
from shapely import Geometry

from cocoascout.core.errors import UserError
from cocoascout.core.geo import M_PER_DEGREE
from cocoascout.core.i18n import Message
from cocoascout.missions.plans.aircraft import Aircraft
from cocoascout.missions.plans.clearance import Cleared, clear_heights
from cocoascout.missions.plans.pattern import (
    CLEARANCE_M,
    HIGHEST_M,
    LOWEST_M,
    POSSIBLE_M,
    Pattern,
    PlanOptions,
    choose_pattern,
    lat_lon,
)
from cocoascout.missions.plans.sorties import Sortie, check_count, one_battery_is_not_enough, plan_sorties
from cocoascout.missions.plans.surveyed_land import BLOCK_M, SurveyedLand
from cocoascout.missions.plans.terrain import Terrain

LOWERING_STEP_M = 10.0
SURVEY_REACH_M = 200.0
"""A survey says nothing of ground further off than this. Its own plots are those within the same distance."""


@dataclass(frozen=True, eq=False)
class Area:
    """Ground, in degrees, whose heights share a datum. No flight goes from one area to another."""

    ground: Sequence[Geometry]
    terrain: Terrain | None


@dataclass(frozen=True, eq=False)
class Task:
    areas: Sequence[Area]
    plots: Sequence[Geometry]
    margin_m: float
    aircraft: Aircraft
    wanted_m_per_px: float
    coarsest_m_per_px: float
    waypoint_per_photo: bool


@dataclass(frozen=True, eq=False)
class Flight:
    sortie: Sortie
    terrain: Terrain | None = None
    cleared: Cleared | None = None
    """None over ground of which nothing is known."""
    headroom_m: float = math.inf
    """How much higher than `cleared.takeoff_lonlat` it may take off, within the ceiling and the model's scale."""

    @property
    def suits_any_takeoff(self) -> bool:
        return self.cleared is None or self.headroom_m >= self.cleared.higher_takeoff_m


def surveyed_areas(ground: Sequence[Geometry], surveys: Sequence[SurveyedLand]) -> list[Area]:
    """Each shape goes to the survey that shows most of it: of equals, one with heights, and then the last."""
    shapes_of: dict[SurveyedLand | None, list[Geometry]] = {}
    ranked = sorted(surveys, key=lambda survey: survey.has_heights)[::-1]
    index = shapely.STRtree([survey.outline for survey in ranked])
    for shape in ground:
        corners = shapely.get_coordinates(shape)
        near = [ranked[number] for number in sorted(index.query(shape, "dwithin", SURVEY_REACH_M / M_PER_DEGREE))]
        best = min(near, key=lambda survey: survey.distance_m(corners).mean() // BLOCK_M, default=None)
        shapes_of.setdefault(best, []).append(shape)
    return [Area(shapes, Terrain(land, surveys) if land else None) for land, shapes in shapes_of.items()]


def plan_flights(task: Task, options: PlanOptions) -> tuple[Pattern, list[Flight]]:
    """Unless a height is given, the pattern is lowered until every flight is under the ceiling from any take-off."""
    pattern = choose_pattern(task.aircraft, options, task.wanted_m_per_px, task.coarsest_m_per_px)
    while True:
        flights = [flight for area in task.areas for flight in _over(area, task, pattern, options)]
        check_count([flight.sortie for flight in flights])
        is_lowest = options.height_above_takeoff_m is not None or pattern.height_above_takeoff_m <= LOWEST_M
        if is_lowest or all(flight.suits_any_takeoff for flight in flights):
            break
        lower_m = max(pattern.height_above_takeoff_m - LOWERING_STEP_M, LOWEST_M)
        lower = replace(options, height_above_takeoff_m=lower_m)
        pattern = choose_pattern(task.aircraft, lower, task.wanted_m_per_px, task.coarsest_m_per_px)
    for flight in flights:
        if flight.cleared:
            _check(flight.cleared, task, options)
        if flight.sortie.duration_s > 60 * options.battery_min + 1e-6:
            raise one_battery_is_not_enough()
    return pattern, flights


def _over(area: Area, task: Task, pattern: Pattern, options: PlanOptions) -> list[Flight]:
    terrain, places = area.terrain, list(task.plots)
    has_plots = shapely.STRtree(places).query(area.ground, "intersects").size > 0
    if terrain and not has_plots:
        places += [survey.outline for survey in terrain.surveys] or area.ground
    sorties = plan_sorties(
        area.ground,
        task.margin_m,
        pattern,
        options,
        waypoint_per_photo=task.waypoint_per_photo,
        plots_lonlat=places,
        may_be_raised=terrain is not None,
        follows_terrain=terrain is not None and terrain.is_followed,
    )
    if terrain is None:
        return [Flight(sortie) for sortie in sorties]
    flights = []
    for sortie in sorties:
        cleared = clear_heights(sortie, terrain, pattern, takeoff_places=None if options.takeoff_lonlat else places)
        if cleared.heights_m.max() > HIGHEST_M:
            headroom_m = -math.inf
        else:
            headroom_m = min(HIGHEST_M - cleared.over_ground_m, _furthest_m(task) - cleared.over_cocoa_m)
        flights.append(Flight(sortie.at(cleared.heights_m, cleared.return_height_m), terrain, cleared, headroom_m))
    return flights


def _furthest_m(task: Task) -> float:
    """From the cocoa, for pictures that the model can judge."""
    return task.coarsest_m_per_px * task.aircraft.camera.focal_px


def _check(cleared: Cleared, task: Task, options: PlanOptions) -> None:
    place = lat_lon(cleared.takeoff_lonlat)
    ceiling_m = POSSIBLE_M[1] if options.allow_unsafe_height else HIGHEST_M
    if not cleared.highest_m <= ceiling_m:
        lower = Message("Choose a lower height, or none.")
        elsewhere = Message(
            "Give a take-off point on high ground inside the plots with --takeoff, or plan fewer plots at a time."
        )
        raise UserError(
            "The flight from {place} cannot keep {clearance:g} m over the trees and stay under {ceiling:g} m: it would "
            "reach {highest} m above take-off or the ground, where the land may rise {rise:.0f} m from take-off. "
            "{remedy}",
            place=place,
            clearance=CLEARANCE_M,
            ceiling=ceiling_m,
            highest=math.ceil(cleared.highest_m),
            rise=cleared.rise_m,
            remedy=lower if (options.height_above_takeoff_m or 0) > LOWEST_M else elsewhere,
        )
    if cleared.over_cocoa_m > _furthest_m(task):
        raise UserError(
            "To clear the trees, the flight from {place} would be {height:.0f} m over some of the cocoa, which is too "
            "far for the model with this camera. Use a camera with more pixels, or plan fewer plots at a time.",
            place=place,
            height=cleared.over_cocoa_m,
        )
