"""How high one flight must be, at each photo and on its way home, over known ground.

All ground is taken to hold 50 m trees, since a measurement can miss one. What was measured only adds to that.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely
from shapely import Geometry

from cocoascout.core.arrays import Array
from cocoascout.core.geo import LocalFrame
from cocoascout.core.surface import USUAL_CANOPY_M
from cocoascout.missions.plans.pattern import CLEARANCE_M, LOWEST_M, Pattern
from cocoascout.missions.plans.sorties import DESCENT_M_S, LONGEST_HOP_M, Sortie
from cocoascout.missions.plans.terrain import CELL_M, Cells, Terrain

STRAYING_M = 15.0
"""Beside a leg: 5 m for the aircraft's GPS, 5 m for a gust or an overshot turn, and the width of a cell."""
TAKEOFF_DOUBT_M = 5.0
"""How far from the point given the aircraft may really stand."""


@dataclass(frozen=True, eq=False)
class Cleared:
    """The heights of one flight, above its take-off."""

    heights_m: Array
    """At each photo."""
    return_height_m: float
    """Clears the way home from any point."""
    over_ground_m: float
    """The furthest that the aircraft gets from the ground, after taking off at `takeoff_lonlat`."""
    over_cocoa_m: float
    """The same for its photos alone, from the top of the cocoa."""
    takeoff_lonlat: Array
    """The point given, or else the lowest in `takeoff_area`."""
    takeoff_area: Geometry | None
    """With no point given, where the pilot may take off. In degrees."""
    higher_takeoff_m: float
    """How far the highest ground in that area lies above `takeoff_lonlat`."""
    rise_m: float
    """From the take-off allowed for to the highest ground near the route."""

    @property
    def highest_m(self) -> float:
        """What the ceiling is held against: an aircraft limits its height above take-off, the law that above ground."""
        return max(float(self.heights_m.max()), self.over_ground_m)


def clear_heights(
    sortie: Sortie, terrain: Terrain, pattern: Pattern, *, takeoff_places: Sequence[Geometry] | None
) -> Cleared:
    """`takeoff_places` is None if the sortie's take-off point was given."""
    frame = LocalFrame(*sortie.takeoff_lonlat.tolist())
    photos_m = frame.to_xy(np.concatenate(sortie.strips_lonlat))
    route_m = shapely.multipoints(photos_m).convex_hull
    if takeoff_places is None:
        takeoff_m = shapely.Point(0, 0).buffer(TAKEOFF_DOUBT_M)
    else:
        takeoff_m = _takeoff_area_m(route_m, frame, takeoff_places, pattern)
    # A flight can be broken off anywhere, and then goes straight home.
    overflown_m = (route_m | takeoff_m).convex_hull
    corridor_m = STRAYING_M + pattern.strip_spacing_m / 2
    surveys = terrain.surveys_over(frame, overflown_m.buffer(corridor_m))
    corridor_m += max((survey.error_m for survey in surveys), default=0.0)
    cells = terrain.cells(frame, overflown_m.buffer(corridor_m))

    at_takeoff = cells.within(takeoff_m)
    takeoff_level_m = cells.low_m[at_takeoff].min()
    if takeoff_places is not None and terrain.land.earlier_takeoff_m is not None:
        takeoff_level_m = min(takeoff_level_m, terrain.land.earlier_takeoff_m)
    ground_m = cells.high_m - takeoff_level_m
    floor_m = min(pattern.height_above_takeoff_m, LOWEST_M)
    # Whoever allowed a lower flight has checked the trees: only those that were measured then raise it.
    trees_m = np.maximum(cells.tree_m, floor_m - CLEARANCE_M)
    safe_m = np.maximum(ground_m + terrain.land.doubt_m + trees_m + CLEARANCE_M, floor_m)
    overlapping_m = ground_m + pattern.height_above_takeoff_m
    return_height_m = float(np.ceil(safe_m[cells.within(overflown_m, corridor_m)].max()))

    needed_m = _rounded_up(np.maximum(safe_m, overlapping_m))
    heights_m = _over_each_leg(photos_m, cells, needed_m, corridor_m)
    if terrain.is_followed:
        # The legs out and home are flown level, at the height of the first photo and of the last.
        heights_m[[0, -1]] = np.maximum(heights_m[[0, -1]], return_height_m)
        heights_m = _gently(heights_m, photos_m, DESCENT_M_S / pattern.speed_m_s)
        return_height_m = float(np.ceil(heights_m[[0, -1]].max()))
    else:
        heights_m[:] = return_height_m = max(return_height_m, float(heights_m.max()))

    lowest = np.flatnonzero(at_takeoff)[cells.high_m[at_takeoff].argmin()]
    highest_takeoff_m = cells.high_m[at_takeoff].max()
    start_m = highest_takeoff_m if takeoff_places is None else cells.high_m[lowest]
    over_photos_m = start_m + (heights_m + _over_each_leg(photos_m, cells, -cells.low_m, 0.0)).max()
    over_way_home_m = start_m + return_height_m - cells.low_m[cells.within(overflown_m)].min()
    return Cleared(
        heights_m=heights_m,
        return_height_m=return_height_m,
        over_ground_m=float(max(over_photos_m, over_way_home_m)),
        over_cocoa_m=float(over_photos_m - USUAL_CANOPY_M),
        takeoff_lonlat=sortie.takeoff_lonlat if takeoff_places is None else frame.to_lonlat(cells.xy_m[lowest]),
        takeoff_area=None if takeoff_places is None else shapely.transform(takeoff_m, frame.to_lonlat),
        higher_takeoff_m=float(highest_takeoff_m - start_m),
        rise_m=float(ground_m.max()),
    )


def _takeoff_area_m(route_m: Geometry, frame: LocalFrame, places: Sequence[Geometry], pattern: Pattern) -> Geometry:
    """Around the route and the places that it photographs, or the nearest, as far as the pilot can see the aircraft."""
    hulls_m = shapely.transform(shapely.convex_hull(np.array(places, object)), frame.to_xy)
    distances_m = shapely.distance(hulls_m, route_m)
    flown_m = hulls_m[distances_m <= max(pattern.strip_spacing_m, distances_m.min())]
    in_sight_m = shapely.intersection(flown_m, route_m.buffer(LONGEST_HOP_M))
    return shapely.union_all([route_m.buffer(TAKEOFF_DOUBT_M), *in_sight_m]).convex_hull


def _over_each_leg(photos_m: Array, cells: Cells, values: Array, corridor_m: float) -> Array:
    """For each photo, the greatest value beside the legs to and from it.

    Both ends of a leg then clear all of it, so it does not matter how an autopilot shares out the climb between them.
    """
    legs = shapely.linestrings(list(pairwise(photos_m)))
    leg, cell = shapely.STRtree(shapely.points(cells.xy_m)).query(legs, "dwithin", corridor_m + CELL_M)
    at_photo = np.full(len(photos_m), -np.inf)
    np.maximum.at(at_photo, leg, values[cell])
    np.maximum.at(at_photo, leg + 1, values[cell])
    return at_photo


def _gently(heights_m: Array, photos_m: Array, gradient: float) -> Array:
    """The lowest heights, at or over these, that are nowhere steeper than the aircraft can follow at its speed."""
    steps_m = np.linalg.norm(np.diff(photos_m, axis=0), axis=1)
    ramp_m = gradient * np.concatenate([[0], steps_m.cumsum()])
    coming_down_m = np.maximum.accumulate(heights_m + ramp_m) - ramp_m
    going_up_m = np.maximum.accumulate((heights_m - ramp_m)[::-1])[::-1] + ramp_m
    return _rounded_up(np.maximum(coming_down_m, going_up_m))


def _rounded_up(heights_m: Array) -> Array:
    """To 0.1 m."""
    return np.asarray(np.ceil((10 * heights_m).round(4)) / 10)
