"""The farm in depth: what stands where, how high the cocoa is, and which crowns are shade trees."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.geo import Grid

HEIGHTS_CELL_M = 1.0
RAISED_M = 5.0
"""Above the cocoa's level. What is lower is part of its canopy."""
TOP_PERCENTILE, RIM_PERCENTILE = 95, 10
"""Of a crown's cells, so that a few stray ones count for nothing."""


@dataclass(frozen=True, eq=False)
class ShadeTree:
    number: int
    cells: tuple[Array, Array]
    """Rows and columns."""
    xy_m: Array
    """The middle of its crown."""
    height_m: float
    rim_m: float
    """Both are above the cocoa. Under its rim, it is open from the side."""

    @property
    def column_row(self) -> Array:
        """Its cells, one to a row, as `Grid.to_xy` takes them."""
        return np.column_stack(self.cells[::-1])


@dataclass(frozen=True, eq=False)
class Heights:
    """Heights are in the datum of the site's poses, which is take-off where the tags give that, or else of its file."""

    grid: Grid
    top_m: Array
    """The highest surface in each cell; NaN where the views do not agree on one."""
    cocoa_m: Array
    """The level of the cocoa's canopy, which follows the land and runs on under shade trees. Never NaN."""
    shade: Array
    """The number of the shade tree whose crown covers each cell, from 1; 0 where there is none."""
    is_exact: bool = True
    """If not, many of the views disagree. The heights are then shown, but have no shade trees and decide nothing."""
    leafy: frozenset[int] = frozenset()
    """The numbers of the shade trees that are known to be green."""

    @cached_property
    def above_cocoa_m(self) -> Array:
        return self.top_m - self.cocoa_m

    @cached_property
    def shade_trees(self) -> list[ShadeTree]:
        rows, columns = np.nonzero(self.shade)
        order = np.argsort(self.shade[rows, columns], kind="stable")
        numbers, starts = np.unique(self.shade[rows, columns][order], return_index=True)
        trees = []
        for number, own in zip(numbers.tolist(), np.split(order, starts[1:])):
            cells = rows[own], columns[own]
            above_m = self.above_cocoa_m[cells]
            raised_m = above_m[above_m >= RAISED_M] if (above_m >= RAISED_M).any() else [RAISED_M]
            height_m, rim_m = np.percentile(raised_m, [TOP_PERCENTILE, RIM_PERCENTILE]).tolist()
            xy_m = self.grid.to_xy(np.mean(cells, 1)[::-1] + 0.5)
            trees.append(ShadeTree(number, cells, xy_m, height_m, rim_m))
        return trees

    @cached_property
    def crowns_m(self) -> Array:
        """The shade trees' upper surface, with no holes; NaN elsewhere."""
        above_m = np.full(self.grid.shape, np.nan, np.float32)
        for tree in self.shade_trees:
            above_m[tree.cells] = np.fmin(np.fmax(self.above_cocoa_m[tree.cells], tree.rim_m), tree.height_m)
        return self.cocoa_m + above_m
