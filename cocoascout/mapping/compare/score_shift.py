"""Where one patch of ground scores clearly higher or lower than it did. Both ways round, the test is the same."""

from dataclasses import dataclass

import cv2
import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.geo import Grid
from cocoascout.core.rasters import disc_of_cells
from cocoascout.field.shapes import Shape, cells_inside
from cocoascout.mapping.compare.parallax import depth_m, wider_than

CLEAR_STEP = 0.3
"""A score that moves less than this has only wandered across the threshold."""


@dataclass(frozen=True, eq=False)
class ScoreShift:
    grid: Grid
    earlier: Array
    later: Array
    """Scores over each survey's threshold; NaN where it did not judge."""
    tolerance_m: float
    parallax_m: Array

    def within(self, shape_m: Shape) -> Array:
        return cells_inside(self.grid, shape_m)

    def risen(self, marked_m: Shape, *, beyond_m: Shape) -> Array:
        return self._clearly_over(self.later, self.earlier, marked_m) & ~self.within(beyond_m)

    def fallen(self, marked_m: Shape, *, beyond_m: Shape) -> Array:
        return self._clearly_over(self.earlier, self.later, marked_m) & ~self.within(beyond_m)

    def _clearly_over(self, score: Array, other: Array, marked_m: Shape) -> Array:
        """A mark so narrow that the other survey's angle could hide it, or move it out of sight, shows nothing."""
        is_marked = wider_than(self.within(marked_m), self.parallax_m, self.grid.cell_m)
        is_in_sight = depth_m(np.isfinite(other), self.grid.cell_m) > self.parallax_m
        return np.asarray(is_marked & is_in_sight & (score - self._worst_nearby(other) > CLEAR_STEP))

    def _worst_nearby(self, score: Array) -> Array:
        """The highest score that each cell could stand for, given how loosely the flights agree. NaN stays NaN."""
        disc = disc_of_cells(round(self.tolerance_m / self.grid.cell_m))
        return np.asarray(np.maximum(score, cv2.dilate(np.nan_to_num(score, nan=-1), disc)))
