"""What stands between a camera and the canopy: shade trees' crowns, and the flanks of anything else that is tall."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.geo import Grid
from cocoascout.core.heights import RAISED_M, Heights, ShadeTree
from cocoascout.core.rasters import disc_of_cells
from cocoascout.core.surface import Surface

FLANK_CELLS, UNMEASURED_CELLS = 9, 7
RADIUS_SHARE = 0.3
"""A crown's usual radius, as a share of its height above the cocoa."""
UNDER_RIM_M, STEP_M = 1.0, 1.5
OUTLINE_CELL_M, BRIDGED_CELLS = 0.5, 7
"""Of a silhouette, on the canopy. Obstacles are sampled every metre, and loom up to three times as wide."""
NEAREST_M = 3.0
"""Under the camera."""


@dataclass(frozen=True, eq=False)
class Silhouettes:
    """The obstacles as one camera sees them, cast onto a level plane."""

    camera_m: Array
    drop_m: float
    """From the camera to the plane."""
    grid: Grid
    up_m: Array
    """The height of the first obstacle along each line of sight, or minus infinity."""

    def first_m(self, points_m: Array, margin_m: float = 0.0) -> Array:
        """`up_m` along the lines through some points. A margin widens every silhouette, or narrows it if negative."""
        disc = disc_of_cells(round(abs(margin_m) / OUTLINE_CELL_M))
        up_m = (cv2.dilate if margin_m > 0 else cv2.erode)(self.up_m, disc)
        return self.grid.values_at(up_m, _cast_m(self.camera_m, points_m, self.drop_m))

    def hide(self, points_m: Array, margin_m: float = 0.0) -> Array:
        return np.asarray(self.first_m(points_m, margin_m) > points_m[..., 2] + RAISED_M)


@dataclass(frozen=True, eq=False)
class Obstacles:
    """Each cell is filled from its bottom to its top. Both are NaN where nothing stands out."""

    grid: Grid
    top_m: Array
    bottom_m: Array

    @classmethod
    def of(cls, heights: Heights, canopy: Surface) -> Self:
        """The canopy is on the heights' grid."""
        foot_m = cv2.erode(canopy.up_m, np.ones((FLANK_CELLS, FLANK_CELLS), np.uint8))
        bottom_m = np.where(canopy.up_m > foot_m + RAISED_M, foot_m + RAISED_M, np.nan)
        top_m = np.where(np.isnan(bottom_m), np.nan, canopy.up_m)
        for tree in heights.shade_trees:
            window, cells = _footprint(heights, tree)
            cocoa_m = heights.cocoa_m[window]
            crown_m = np.where(heights.shade[window] == tree.number, heights.crowns_m[window], cocoa_m + tree.rim_m)
            top_m[window][cells] = np.fmax(top_m[window], crown_m)[cells]
            bottom_m[window][cells] = np.fmin(bottom_m[window], cocoa_m + tree.rim_m - UNDER_RIM_M)[cells]
        return cls(heights.grid, top_m, bottom_m)

    def seen_from(self, camera_m: Array, towards_m: Array, margin_m: float = 0.0) -> Silhouettes | None:
        """Those that may lie before some points of the canopy, within a margin. None if there are none."""
        points_m = towards_m.reshape(-1, 3)
        if not len(points_m):
            return None
        lowest_m, highest_m = points_m.min(0), points_m.max(0)
        reach_m = margin_m + BRIDGED_CELLS * OUTLINE_CELL_M
        window, part = self.grid.window(np.array([lowest_m - reach_m, highest_m + reach_m, camera_m])[:, :2])
        rows, columns = np.nonzero(np.isfinite(self.top_m[window]))
        if not len(rows):
            return None
        top_m, bottom_m = self.top_m[window][rows, columns], self.bottom_m[window][rows, columns]
        steps = np.ceil((top_m - bottom_m) / STEP_M).astype(int) + 1
        cell = np.repeat(np.arange(len(rows)), steps)
        step = np.arange(len(cell)) - (np.cumsum(steps) - steps)[cell]
        up_m = np.maximum(top_m[cell] - STEP_M * step, bottom_m[cell])
        filled_m = np.c_[part.to_xy(np.c_[columns, rows] + 0.5)[cell], up_m]

        drop_m = max(float(camera_m[2] - points_m[:, 2].mean()), NEAREST_M)
        corners_m = np.array([(*xy_m[:2], up_m[2]) for xy_m in (lowest_m, highest_m) for up_m in (lowest_m, highest_m)])
        corners_m[:, 2] = np.minimum(corners_m[:, 2], camera_m[2] - drop_m / 2)
        grid = Grid.around(_cast_m(camera_m, corners_m, drop_m), OUTLINE_CELL_M, reach_m)
        column, row = np.floor(grid.to_cells(_cast_m(camera_m, filled_m, drop_m))).astype(np.intp).T
        is_shown = (column >= 0) & (column < grid.columns) & (row >= 0) & (row < grid.rows)
        first_m = np.full(grid.shape, -np.inf, np.float32)
        np.maximum.at(first_m.ravel(), (row * grid.columns + column)[is_shown], up_m[is_shown].astype(np.float32))
        bridged_m = cv2.morphologyEx(first_m, cv2.MORPH_CLOSE, np.ones((BRIDGED_CELLS, BRIDGED_CELLS), np.uint8))
        return Silhouettes(camera_m, drop_m, grid, cv2.dilate(bridged_m, np.ones((3, 3), np.uint8)))  # cells' own width


def _footprint(heights: Heights, tree: ShadeTree) -> tuple[tuple[slice, slice], Array]:
    """A solid crown is measured a cell too wide. A thin one is measured too narrow, and its score spills over its edge.

    Where nothing could be measured beside a thin crown, that is likely to be more of it. One that is small for its
    height was measured on one side only.
    """
    rows, columns = (slice(max(at.min() - UNMEASURED_CELLS, 0), at.max() + UNMEASURED_CELLS + 1) for at in tree.cells)
    own = (heights.shade[rows, columns] == tree.number).astype(np.uint8)
    if tree.number in heights.leafy:
        return (rows, columns), cv2.erode(own, disc_of_cells(1)) > 0
    is_lost = np.isnan(heights.top_m[rows, columns]) & (cv2.dilate(own, disc_of_cells(UNMEASURED_CELLS - 1)) > 0)
    lacking_cells = RADIUS_SHARE * tree.height_m / heights.grid.cell_m - math.sqrt(own.sum() / math.pi)
    reach_cells = int(np.clip(1 + 2 * lacking_cells, 1, UNMEASURED_CELLS - 2))
    is_near = cv2.dilate(own, disc_of_cells(reach_cells)) > 0
    return (rows, columns), is_near | (cv2.dilate(is_lost.astype(np.uint8), disc_of_cells(1)) > 0)


def _cast_m(camera_m: Array, points_m: Array, drop_m: float) -> Array:
    """Where the lines from the camera through some points meet a level plane under it."""
    gain = drop_m / np.maximum(camera_m[2] - points_m[..., 2:], NEAREST_M)
    return np.asarray(camera_m[:2] + (points_m[..., :2] - camera_m[:2]) * gain)
