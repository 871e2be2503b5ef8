"""Shares the strips out among flights that each fit a battery."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Geometry

from cocoascout.core.arrays import Array
from cocoascout.core.errors import UserError
from cocoascout.core.geo import LocalFrame
from cocoascout.missions.plans.pattern import Pattern, PlanOptions
from cocoascout.missions.plans.strips import TURN_S, flying_s, in_order, lay_strips

UP_AND_DOWN_S_PER_M = 1 / 2.5 + 1 / 1.5
LONGEST_HOP_M = 500.0
"""Further than this, the pilot walks to the next plot and takes off again, to keep the aircraft in sight."""
FURTHEST_FROM_TAKEOFF_M = 2000.0
MAX_WAYPOINTS, MAX_DJI_FLY_WAYPOINTS = 200, 99
"""Photos in one flight when each is a waypoint. DJI Fly's controllers are reported to freeze from about 100."""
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


@dataclass(frozen=True, eq=False)
class _Budget:
    """What one flight costs, and what it may."""

    pattern: Pattern
    battery_s: float
    takeoff_m: Array | None
    farms: shapely.STRtree
    waypoint_per_photo: bool

    @property
    def is_for_dji_fly(self) -> bool:
        return self.waypoint_per_photo and self.pattern.aircraft.enterprise is None

    def allows(self, strips: Sequence[Array]) -> bool:
        most = MAX_DJI_FLY_WAYPOINTS if self.is_for_dji_fly else MAX_WAYPOINTS
        is_few_enough = not self.waypoint_per_photo or sum(map(len, strips)) <= most
        return is_few_enough and self.duration_s(strips) <= self.battery_s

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
        farms = self.farms.geometries[self.farms.query(shapely.multipoints(photos_m).convex_hull, "intersects")]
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
) -> list[Sortie]:
    """The pilot may take off on the ground to be flown, or on any of the plots that it lies in."""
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
    budget = _Budget(
        pattern=pattern,
        battery_s=60 * options.battery_min,
        takeoff_m=takeoff_m,
        farms=farms,
        waypoint_per_photo=waypoint_per_photo,
    )
    flights = _share(strips, budget)
    if len(flights) > MAX_SORTIES:
        raise UserError("This would take over {limit} flights. Plan fewer plots at a time.", limit=MAX_SORTIES)
    return [
        Sortie(
            frame.to_lonlat(flight[0][0] if takeoff_m is None else takeoff_m),
            [frame.to_lonlat(strip) for strip in flight],
            budget.duration_s(flight),
        )
        for flight in flights
    ]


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
            raise UserError(
                "One battery is not enough to get there and back. Take off nearer or give a longer battery."
            )
    return flights
