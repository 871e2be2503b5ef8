"""Where scouts go, and in what order."""

import random
from collections.abc import Sequence

import numpy as np
import shapely

from cocoascout.core.arrays import Array
from cocoascout.core.evidence import Cover
from cocoascout.field.findings import Findings
from cocoascout.field.shapes import METRE_DEG, Shape, disc, merged
from cocoascout.field.zones import Kind

SPOT_RADIUS_M = 5.0
HALF_A_TREE_M = 1.0


def random_spots(findings: Findings, seeds: Sequence[str]) -> list[tuple[float, float]]:
    """A point for each seed while there is room, anywhere on the farm that was judged and not flagged.

    Every second spot, from the first, is on ground that tall trees hid from every picture, while there is any.
    """
    farmland = findings.judged & merged([areas.plot.shape for areas in findings.plots if areas.flown])
    flagged = [
        *findings.shapes(Kind.REMOVAL),
        *(suspect.outline for suspect in findings.suspects),
        findings.rules.not_cocoa,
    ]
    ground = merged(farmland if farmland.area else findings.judged) - merged(flagged)
    taken = merged([_room(spot.lonlat) for spot in findings.spots])
    free = ground.buffer(-SPOT_RADIUS_M * METRE_DEG, quad_segs=2) - taken
    hidden = merged([zone.shape for zone in findings.zones if zone.cause == Cover.HIDDEN]) - merged(flagged)
    hidden = hidden.buffer(-HALF_A_TREE_M * METRE_DEG, quad_segs=2) - taken
    spots = []
    for number, generator in enumerate(map(random.Random, seeds), len(findings.spots)):
        choices = (free, hidden) if number % 2 else (hidden, free)
        if (room := next((room for room in choices if room.area), None)) is None:
            break
        spots.append(_anywhere_in(room, generator))
        free, hidden = free - _room(spots[-1]), hidden - _room(spots[-1])
    return spots


def _anywhere_in(ground: Shape, generator: random.Random) -> tuple[float, float]:
    triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(merged(ground)))
    corners = shapely.get_coordinates(generator.choices(list(triangles), shapely.area(triangles))[0])[:3]
    low, high = sorted((generator.random(), generator.random()))
    lon, lat = (np.array([low, high - low, 1 - high]) @ corners).tolist()
    return lon, lat


def walking_order(start_m: Array, stops_m: Array) -> list[int]:
    """A short round from the start and back: always to the nearest stop, then with its crossings undone."""
    points = np.vstack([start_m, stops_m]) @ (1, 1j)
    order, left = [0], list(range(1, len(points)))
    while left:
        order.append(left.pop(int(np.abs(points[left] - points[order[-1]]).argmin())))
    tour, improved = np.array([*order, 0]), True
    while improved:
        improved = False
        for first in range(1, len(tour) - 2):
            before, here, ends, after = (
                points[tour[first - 1]],
                points[tour[first]],
                points[tour[first:-1]],
                points[tour[first + 1 :]],
            )
            saved_m = abs(here - before) + abs(after - ends) - abs(ends - before) - abs(after - here)
            if saved_m.max() > 0.01:
                last = first + int(saved_m.argmax()) + 1
                tour[first:last], improved = tour[first:last][::-1].copy(), True
    return [int(stop) - 1 for stop in tour[1:-1]]


def _room(lonlat: tuple[float, float]) -> Shape:
    """Where another spot would look at the same trees."""
    return disc(lonlat, 3 * SPOT_RADIUS_M)
