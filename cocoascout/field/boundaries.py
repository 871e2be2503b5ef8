"""Whether a walked boundary can be mended in reasonable time."""

import numpy as np
import shapely

from cocoascout.field.shapes import Shape

MAX_CROSSINGS = 1000
"""A GPS that wanders under trees crosses its own track now and then. Mending takes the square of the crossings."""
SIDES_AT_A_TIME = 100
MET_ANYWAY = 3
"""A side meets itself and its two neighbours."""


def is_tangled(shape: Shape) -> bool:
    """Whether its lines or rings cross or touch themselves too often. Counting stops at the limit."""
    if shapely.is_simple(shape):
        return False
    parts = shapely.get_parts(shapely.get_parts(shape))
    lines = [*shapely.get_rings(parts), *parts[shapely.get_dimensions(parts) == 1]]
    corners, line_of = shapely.get_coordinates(lines, return_index=True)
    is_side = (line_of[:-1] == line_of[1:]) & (corners[:-1] != corners[1:]).any(axis=1)
    sides = shapely.linestrings(np.stack([corners[:-1], corners[1:]], axis=1)[is_side])
    tree, met_from_both_sides = shapely.STRtree(sides), 0
    for start in range(0, len(sides), SIDES_AT_A_TIME):
        some = sides[start : start + SIDES_AT_A_TIME]
        met_from_both_sides += tree.query(some, "intersects").shape[1] - MET_ANYWAY * len(some)
        if met_from_both_sides > 2 * MAX_CROSSINGS:
            return True
    return False
