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
from cocoascout.missions.plans.strips import flying_s, in_order, lay_strips

UP_AND_DOWN_S_PER_M = 1 / 2.5 + 1 / 1.5
LONGEST_HOP_M = 500.0
"""Further than this, the pilot walks to the next plot and takes off again, to keep the aircraft in sight."""
FURTHEST_FROM_TAKEOFF_M = 2000.0
MAX_WAYPOINTS = 200
"""Photos in one flight when each is a waypoint. DJI's controllers are reported to fail on many more."""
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


def plan_sorties(
    ground_lonlat: Sequence[Geometry],
    margin_m: float,
    pattern: Pattern,
    options: PlanOptions,
    *,
    waypoint_per_photo: bool,
) -> list[Sortie]:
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
    flights = _share(strips, takeoff_m, pattern, 60 * options.battery_min, waypoint_per_photo)
    if len(flights) > MAX_SORTIES:
        raise UserError("This would take over {limit} flights. Plan fewer plots at a time.", limit=MAX_SORTIES)
    return [
        Sortie(
            frame.to_lonlat(flight[0][0] if takeoff_m is None else takeoff_m),
            [frame.to_lonlat(strip) for strip in flight],
            _duration_s(flight, takeoff_m, pattern),
        )
        for flight in flights
    ]


def _share(
    strips: list[Array], takeoff_m: Array | None, pattern: Pattern, battery_s: float, waypoint_per_photo: bool
) -> list[list[Array]]:
    def fits(flight: list[Array]) -> bool:
        few_enough = not waypoint_per_photo or sum(map(len, flight)) <= MAX_WAYPOINTS
        return few_enough and _duration_s(flight, takeoff_m, pattern) <= battery_s

    flights: list[list[Array]] = []
    waiting = strips[::-1]
    while waiting:
        strip = waiting.pop()
        near = flights and (takeoff_m is not None or math.dist(flights[-1][-1][-1], strip[0]) <= LONGEST_HOP_M)
        if near and fits([*flights[-1], strip]):
            flights[-1].append(strip)
        elif fits([strip]):
            flights.append([strip])
        elif len(strip) >= 4:
            waiting += np.array_split(strip, 2)[::-1]
        else:
            raise UserError(
                "One battery is not enough to get there and back. Take off nearer or give a longer battery."
            )
    return flights


def _duration_s(strips: Sequence[Array], takeoff_m: Array | None, pattern: Pattern) -> float:
    home_m = strips[0][:1] if takeoff_m is None else takeoff_m[None]
    return flying_s([home_m, *strips, home_m], pattern) + pattern.height_above_takeoff_m * UP_AND_DOWN_S_PER_M
