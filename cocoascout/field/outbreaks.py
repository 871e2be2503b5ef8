"""From a raster of scores to the outlines of outbreaks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import shapely

from cocoascout.core.arrays import Array
from cocoascout.core.evidence import Site
from cocoascout.core.geo import Grid
from cocoascout.core.heights import Heights
from cocoascout.field.crown_cover import CROWN_FROM
from cocoascout.field.shapes import NOTHING, Shape, cells_inside, merged, polygons, traced

SPECK_M2 = 3.0
"""A third of one crown."""
JOIN_M = 4.0
"""Patches this close are one outbreak: it is the width of one tree that does not show its symptoms yet."""
WIDESPREAD_M2, WIDESPREAD_SHARE, WIDESPREAD_JOIN_M = 2000.0, 0.25, 16.0
"""Where patches this close cover this share of so much ground, the trees between them are not called sound: they only
look better than their neighbours. Of real sound ground, the model marks under 1%."""
THINNEST_M = 0.9
CROWN_M2 = 9.0


@dataclass(frozen=True)
class Support:
    """What the flight says of an outline. Score and error are None on ground that was not judged."""

    score: float | None = None
    """The mean over its worst crown's worth of ground."""
    views: int = 0
    error_m: float | None = None
    height_m: float | None = None
    """Its median, above the cocoa around it. None if it was not measured."""
    is_under_shade: bool = False


def find_outbreaks(
    grid: Grid,
    score: Array,
    threshold: float,
    *,
    crown: Array | None = None,
    ignore_m: Shape = NOTHING,
    speck_m2: float = SPECK_M2,
) -> list[Shape]:
    """One outline for each outbreak, in the grid's metres. An outline may have several parts."""
    patches = polygons(traced(grid, score >= threshold))
    shapely.prepare(ignore_m)
    touched = shapely.intersects(ignore_m, patches)
    leftovers = polygons([_without(patch, ignore_m) for patch in patches[touched]])
    # A thin rim around ground that is already settled is only two runs disagreeing about its edge.
    leftovers = leftovers[~shapely.is_empty(shapely.buffer(leftovers, -THINNEST_M / 2))]
    patches = np.concatenate([patches[~touched], leftovers])
    patches = patches[shapely.area(patches) >= speck_m2]
    groups = polygons(merged(shapely.buffer([*patches, *_widespread(patches)], JOIN_M / 2, quad_segs=4)))
    if crown is not None:
        groups = polygons(merged([*groups, *_ringed_gaps(groups, grid, crown)]))
    outlines = shapely.simplify(shapely.buffer(groups, 0.05 - JOIN_M / 2, quad_segs=4), grid.cell_m / 2)
    return [_without(outline, ignore_m) for outline in outlines]


def deepest_point(outline_m: Shape) -> Shape:
    """The point deepest inside an outline. A centroid can fall on healthy ground."""
    return shapely.get_point(shapely.maximum_inscribed_circle(outline_m, 0.1), 0)


def support(site: Site, outline_m: Shape) -> Support:
    window, part = site.grid.window(shapely.get_coordinates(outline_m))
    inside = cells_inside(part, outline_m) & np.isfinite(site.score[window])
    if not inside.any():
        return Support()
    worst = np.sort(site.score[window][inside])[-max(1, round(CROWN_M2 / site.grid.cell_m**2)) :]
    votes, errors_m = np.sort(site.votes[window][inside]), np.sort(site.error_m[window][inside])
    middle = len(votes) // 2
    seen = Support(round(float(worst.mean()), 3), int(votes[middle]), round(float(errors_m[middle]), 2))
    return _with_height(seen, site.heights, part.centres()[inside]) if site.heights else seen


def _with_height(seen: Support, heights: Heights, xy_m: Array) -> Support:
    is_shaded = heights.grid.values_at(heights.shade, xy_m) > 0
    if is_shaded.mean() > 0.5:
        return replace(seen, is_under_shade=True)
    above_m = heights.grid.values_at(heights.above_cocoa_m, xy_m[~is_shaded])
    known_m = above_m[np.isfinite(above_m)]
    return (
        replace(seen, height_m=round(float(np.median(known_m)), 1) + 0.0) if 2 * len(known_m) > len(above_m) else seen
    )


def _widespread(patches_m: Array) -> list[Shape]:
    if shapely.area(patches_m).sum() < WIDESPREAD_SHARE * WIDESPREAD_M2:
        return []
    joined_m = merged(shapely.buffer(shapely.simplify(patches_m, 0.5), WIDESPREAD_JOIN_M / 2, quad_segs=4))
    stretches_m = polygons(joined_m.buffer(-WIDESPREAD_JOIN_M / 2, quad_segs=4))
    return [
        stretch_m
        for stretch_m in stretches_m[shapely.area(stretches_m) >= WIDESPREAD_M2]
        if shapely.area(shapely.intersection(stretch_m, patches_m)).sum() >= WIDESPREAD_SHARE * stretch_m.area
    ]


def _ringed_gaps(groups_m: Array, grid: Grid, crown: Array) -> Iterator[Shape]:
    """Holes that are mostly bare: an old outbreak's first trees have fallen, and only its rim still shows."""
    for group_m in groups_m:
        for hole_m in map(shapely.Polygon, group_m.interiors):
            window, part = grid.window(shapely.get_coordinates(hole_m))
            inside = crown[window][cells_inside(part, hole_m)]
            if 2 * np.count_nonzero(inside < CROWN_FROM) >= len(inside):
                yield hole_m


def _without(shape: Shape, ignore_m: Shape) -> Shape:
    return shape.difference(ignore_m) if ignore_m.intersects(shape) else shape
