"""Lays strips of photos over ground of any shape. A strip is its photos' positions, in the order flown."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import shapely
from shapely import Geometry, affinity

from cocoascout.core.arrays import Array
from cocoascout.missions.plans.pattern import Pattern

MIN_PHOTOS = 3
"""Views vote, and are aligned with their neighbours, so even a single suspect gets a short strip."""
BRIDGED_PHOTOS = 3
"""A gap in the ground of up to this many photos is flown through: turning would take longer."""
TURN_S = 5.0


def lay_strips(ground: Geometry, pattern: Pattern) -> list[Array]:
    """Every point lies within half a spacing of a photo, each way. Each patch gets its own quickest heading."""
    parts = shapely.get_parts(ground)
    patches = shapely.get_parts(shapely.union_all(shapely.buffer(parts, pattern.strip_spacing_m / 2, quad_segs=2)))
    index = shapely.STRtree(parts)
    strips: list[Array] = []
    for outline in patches:
        patch = shapely.multipolygons(parts[index.query(outline, "intersects")])
        choices = [(in_order(list(_across(patch, angle, pattern))), cost) for angle, cost in _angles_rad(patch)]
        strips += min(choices, key=lambda choice: choice[1] * flying_s(choice[0], pattern))[0]
    return strips


def in_order(strips: Sequence[Array], start_m: Array | None = None) -> list[Array]:
    """Always on to the nearest end of a strip not yet flown. By default from the start of the first."""
    ends_m = np.array([(strip[0], strip[-1]) for strip in strips])
    ordered: list[Array] = []
    here_m = strips[0][0] if start_m is None else start_m
    for _step in strips:
        nearest, backwards = divmod(int(((ends_m - here_m) ** 2).sum(-1).argmin()), 2)
        ordered.append(strips[nearest][::-1] if backwards else strips[nearest])
        ends_m[nearest], here_m = np.inf, ordered[-1][-1]
    return ordered


def flying_s(legs: Sequence[Array], pattern: Pattern) -> float:
    """From the start of the first leg to the end of the last, with a turn at both ends of each."""
    path_m = np.concatenate([leg[[0, -1]] for leg in legs])
    return float(np.linalg.norm(np.diff(path_m, axis=0), axis=1).sum() / pattern.speed_m_s + 2 * TURN_S * len(legs))


def _angles_rad(patch: Geometry) -> list[tuple[float, float]]:
    """Each with a handicap: strips along the plot's sides are easier to follow, and worth a little more time."""
    sides = np.diff(shapely.get_coordinates(shapely.oriented_envelope(patch))[:3], axis=0)
    return [(math.atan2(y, x), 1.0) for x, y in sides] + [(step * math.pi / 12, 1.08) for step in range(12)]


def _across(patch: Geometry, angle_rad: float, pattern: Pattern) -> Iterator[Array]:
    """Turn the patch so that strips run along x, and cut it into one band for each."""
    turned = affinity.rotate(patch, -angle_rad, (0, 0), use_radians=True)
    west, south, east, north = turned.bounds
    band_m, step_m = pattern.strip_spacing_m, pattern.photo_spacing_m
    for y_m in _centred(south, north, band_m, math.ceil((north - south) / band_m)):
        band = shapely.clip_by_rect(turned, west - 1, y_m - band_m / 2, east + 1, y_m + band_m / 2)
        spans: list[list[float]] = []
        for start_m, end_m in sorted(shapely.bounds(shapely.get_parts(band))[:, ::2].tolist()):
            if spans and start_m - spans[-1][1] <= BRIDGED_PHOTOS * step_m:
                spans[-1][1] = max(spans[-1][1], end_m)
            else:
                spans.append([start_m, end_m])
        for start_m, end_m in spans:
            x_m = _centred(start_m, end_m, step_m, max(math.ceil((end_m - start_m) / step_m) + 1, MIN_PHOTOS))
            photos = (x_m + 1j * y_m) * np.exp(1j * angle_rad)
            yield np.column_stack([photos.real, photos.imag])


def _centred(low: float, high: float, step: float, count: int) -> Array:
    return (low + high) / 2 + step * (np.arange(count) - (count - 1) / 2)
