"""Shares the strips out among flights that each fit a battery."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import shapely
from shapely import Geometry

from cocoascout.core.arrays import Array
from cocoascout.core.errors import UserError
from cocoascout.core.geo import LocalFrame
from cocoascout.missions.plans.pattern import HIGHEST_M, Pattern, PlanOptions
from cocoascout.missions.plans.strips import TURN_S, flying_s, in_order, lay_strips

CLIMB_M_S, DESCENT_M_S = 2.5, 1.5
"""ArduCopter's defaults. DJI's aircraft are quicker."""
UP_AND_DOWN_S_PER_M = 1 / CLIMB_M_S + 1 / DESCENT_M_S
LONGEST_HOP_M = 500.0
"""Further than this, the pilot walks to the next plot and takes off again, to keep the aircraft in sight."""
FURTHEST_FROM_TAKEOFF_M = 2000.0
MAX_WAYPOINTS, MAX_DJI_FLY_WAYPOINTS = 200, 99
"""Photos in one flight when each is a waypoint. DJI Fly's controllers are reported to freeze from about 100."""
MAX_MAVLINK_WAYPOINTS = 350
"""The same when following terrain. With each strip's commands, it stays within the 650 items that ArduPilot holds."""
ACCELERATION_M_S2, PAUSE_S = 2.0, 1.0
"""Assumed of an aircraft that stops for each photo. Neither has been timed in flight."""
MAX_PHOTOS = 20_000
MAX_SORTIES = 100
MAX_SPAN_DEG = 10.0


@dataclass(frozen=True, eq=False)
class Sortie:
    """One take-off and landing."""

    takeoff_lonlat: Array
    strips_lonlat: Sequence[Array]
    """Each strip's photos, in order."""
    duration_s: float
    heights_m: Sequence[Array]
    """Of those photos, above take-off. The legs out and home are level with the first and the last."""
    return_height_m: float

    @property
    def first_height_m(self) -> float:
        return float(self.heights_m[0][0])

    @property
    def height_range_m(self) -> tuple[float, float]:
        heights_m = np.concatenate(self.heights_m)
        return float(heights_m.min()), float(heights_m.max())

    def at(self, heights_m: Array, return_height_m: float) -> Self:
        """With other heights, one for each photo in the order flown."""
        climb_s = (return_height_m - self.return_height_m) * UP_AND_DOWN_S_PER_M
        by_strip = np.split(heights_m, np.cumsum([len(strip) for strip in self.strips_lonlat])[:-1])
        return replace(self, duration_s=self.duration_s + climb_s, heights_m=by_strip, return_height_m=return_height_m)


@dataclass(frozen=True, eq=False)
class _Budget:
    """What one flight costs, and what it may."""

    pattern: Pattern
    battery_s: float
    takeoff_m: Array | None
    farms: shapely.STRtree
    waypoint_per_photo: bool
    follows_terrain: bool

    @property
    def is_for_dji_fly(self) -> bool:
        return self.waypoint_per_photo and self.pattern.aircraft.enterprise is None

    @property
    def most_photos(self) -> float:
        if self.waypoint_per_photo:
            return MAX_DJI_FLY_WAYPOINTS if self.is_for_dji_fly else MAX_WAYPOINTS
        return MAX_MAVLINK_WAYPOINTS if self.follows_terrain else math.inf

    def allows(self, strips: Sequence[Array]) -> bool:
        return sum(map(len, strips)) <= self.most_photos and self.duration_s(strips) <= self.battery_s

    def duration_s(self, strips: Sequence[Array]) -> float:
        speed_m_s = self.pattern.speed_m_s
        stop_s = speed_m_s / ACCELERATION_M_S2 + PAUSE_S if self.is_for_dji_fly else 0.0
        photographing_s = flying_s(strips, self.pattern) + stop_s * sum(map(len, strips))
        out_and_back_s = self._out_and_back_m(strips) / speed_m_s + 4 * TURN_S
        return photographing_s + out_and_back_s + self.pattern.height_above_takeoff_m * UP_AND_DOWN_S_PER_M

    def _out_and_back_m(self, strips: Sequence[Array]) -> float:
        """The highest ground may be anywhere on the farm, so with no take-off point the worst is allowed for."""
        photos_m = np.concatenate(strips)

        def longest_from(places_m: Array) -> float:
            return float(np.linalg.norm(places_m[:, None] - photos_m[[0, -1]], axis=-1).sum(1).max(initial=0))

        if self.takeoff_m is not None:
            return longest_from(self.takeoff_m[None])
        route_m = shapely.multipoints(photos_m).convex_hull  # an outer strip may lie just outside its plot
        farms = self.farms.geometries[self.farms.query(route_m, "dwithin", self.pattern.strip_spacing_m)]
        in_sight_m = min(longest_from(shapely.get_coordinates(farms)), 2 * LONGEST_HOP_M)
        return max(longest_from(photos_m), in_sight_m)


def plan_sorties(
    ground_lonlat: Sequence[Geometry],
    margin_m: float,
    pattern: Pattern,
    options: PlanOptions,
    *,
    waypoint_per_photo: bool,
    plots_lonlat: Sequence[Geometry] = (),
    may_be_raised: bool = False,
    follows_terrain: bool = False,
) -> list[Sortie]:
    """The pilot may take off on the ground to be flown, or on any of the plots that it lies in.

    The sorties are level, at the pattern's height. If they may be raised, each keeps the time to climb to the ceiling.
    """
    west, south, east, north = shapely.total_bounds(ground_lonlat)
    if max(east - west, north - south) > MAX_SPAN_DEG:
        raise UserError("The plots are over 1,000 km apart. Check that none has latitude and longitude swapped.")
    frame = LocalFrame((west + east) / 2, (south + north) / 2)
    ground = shapely.union_all(shapely.buffer(shapely.transform(ground_lonlat, frame.to_xy), margin_m, quad_segs=4))
    # A long thin shape needs photos for its length, whatever its area.
    photos = (ground.area / pattern.strip_spacing_m + ground.length / 4) / pattern.photo_spacing_m
    if photos > MAX_PHOTOS:
        raise UserError("This would take over {limit} photos. Plan fewer plots at a time.", limit=MAX_PHOTOS)
    takeoff_m = frame.to_xy(options.takeoff_lonlat) if options.takeoff_lonlat else None
    if takeoff_m is not None:
        furthest_m = np.linalg.norm(shapely.get_coordinates(ground) - takeoff_m, axis=1).max()
        if not furthest_m <= FURTHEST_FROM_TAKEOFF_M:
            raise UserError("Some of the ground is over 2 km from the take-off point. Give it as latitude,longitude.")
    strips = in_order(lay_strips(ground, pattern), takeoff_m)
    farms = shapely.STRtree(shapely.transform(shapely.convex_hull([*ground_lonlat, *plots_lonlat]), frame.to_xy))
    height_m = pattern.height_above_takeoff_m
    spare_climb_m = max(HIGHEST_M - height_m, 0) if may_be_raised else 0
    budget = _Budget(
        pattern=pattern,
        battery_s=60 * options.battery_min - spare_climb_m * UP_AND_DOWN_S_PER_M,
        takeoff_m=takeoff_m,
        farms=farms,
        waypoint_per_photo=waypoint_per_photo,
        follows_terrain=follows_terrain,
    )
    sorties = [
        Sortie(
            takeoff_lonlat=frame.to_lonlat(flight[0][0] if takeoff_m is None else takeoff_m),
            strips_lonlat=[frame.to_lonlat(strip) for strip in flight],
            duration_s=budget.duration_s(flight),
            heights_m=[np.full(len(strip), height_m) for strip in flight],
            return_height_m=height_m,
        )
        for flight in _share(strips, budget)
    ]
    check_count(sorties)
    return sorties


def check_count(sorties: Sequence[Sortie]) -> None:
    if len(sorties) > MAX_SORTIES:
        raise UserError("This would take over {limit} flights. Plan fewer plots at a time.", limit=MAX_SORTIES)


def one_battery_is_not_enough() -> UserError:
    return UserError("One battery is not enough to get there and back. Take off nearer or give a longer battery.")


def _share(strips: list[Array], budget: _Budget) -> list[list[Array]]:
    flights: list[list[Array]] = []
    waiting = strips[::-1]
    while waiting:
        strip = waiting.pop()
        near = flights and (budget.takeoff_m is not None or math.dist(flights[-1][-1][-1], strip[0]) <= LONGEST_HOP_M)
        if near and budget.allows([*flights[-1], strip]):
            flights[-1].append(strip)
        elif budget.allows([strip]):
            flights.append([strip])
        elif len(strip) >= 4:
            waiting += np.array_split(strip, 2)[::-1]
        else:
            raise one_battery_is_not_enough()
    return flights
