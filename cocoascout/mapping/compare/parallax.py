"""How much of a difference between two surveys may come from where their pictures were taken.

From the side, a tall tree hides what stands behind it, and its own crown seems to move.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial import KDTree

from cocoascout.core.arrays import Array
from cocoascout.core.geo import Grid
from cocoascout.core.surface import USUAL_CANOPY_M
from cocoascout.mapping.compare.register import Placed

NEIGHBOURS_M = 8.0
"""A tree this near may stand in the way."""
STEREO_LEAN = 0.45
"""Distance over height from the second nearest camera. Within usual strips it stays under 0.35."""
TALL_TREE_M = 15.0
"""Over the cocoa. It is assumed where too few pictures overlap to measure heights."""


def parallax_m(before: Sequence[Placed], after: Sequence[Placed], grid: Grid) -> Array:
    """For each cell, the width of ground that one survey may see and the other not."""
    leans, reliefs_m = zip(*(_lean_and_relief(sites, grid) for sites in (before, after)))
    return np.asarray(np.abs(leans[0] - leans[1]) * np.max(reliefs_m, 0))


def wider_than(mask: Array, width_m: Array, cell_m: float) -> Array:
    """The patches of a mask that somewhere exceed that width."""
    count, patches = cv2.connectedComponents(mask.astype(np.uint8))
    is_wide = np.bincount(patches[2 * depth_m(mask, cell_m) > width_m], minlength=count) > 0
    return np.asarray(mask & is_wide[patches.astype(int)])


def depth_m(mask: Array, cell_m: float) -> Array:
    """How far each cell lies inside a mask."""
    return cell_m * cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def _lean_and_relief(sites: Sequence[Placed], grid: Grid) -> tuple[Array, Array]:
    """Each cell's run over drop from the nearest camera, as a complex number, and the range of heights around it."""
    centres_m = grid.centres()
    placed = max(sites, key=lambda placed: placed.photographed(centres_m).sum())
    cameras_m = np.array([view.pose.position_m for view in placed.site.views if not (view.is_window or view.fault)])
    if not len(cameras_m):  # an orthomosaic is seen from straight above
        return np.zeros(grid.shape, complex), np.zeros(grid.shape)
    ground_m = placed.site.surface.lift(placed.to_own(centres_m))
    distances_m, nearest = KDTree(cameras_m[:, :2]).query(ground_m[..., :2], 2)
    offset_m = ground_m - cameras_m[nearest[..., 0]]
    drop_m = np.maximum(-offset_m[..., 2], 1)
    lean = placed.turn * (offset_m[..., :2] @ (1, 1j)) / drop_m
    # The surface is smoother than the trees, and knows nothing of those that one picture alone shows.
    least_m = np.where(distances_m[..., 1] > STEREO_LEAN * drop_m, TALL_TREE_M, USUAL_CANOPY_M)
    around = np.ones((2 * round(NEIGHBOURS_M / grid.cell_m) + 1,) * 2, np.uint8)
    up_m, heights = ground_m[..., 2], placed.site.heights
    if heights:
        up_m = np.fmax(up_m, heights.grid.values_at(heights.crowns_m, ground_m[..., :2]))
    measured_m = cv2.morphologyEx(up_m.astype(np.float32), cv2.MORPH_GRADIENT, around)
    return lean, np.maximum(measured_m, least_m)
