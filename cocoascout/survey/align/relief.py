"""Adds crowns and clearings to the smooth surface, from the parallax of every matched spot."""

import cv2
import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.geo import Grid
from cocoascout.core.surface import Surface
from cocoascout.survey.align.transfer import SPOT_SIGMA, Block, Ties, transfer

CELL_M = 1.5
SMOOTHING_M = (8.0, 3.0, 1.2)
BATCH = 20_000


def add_relief(block: Block, ties: Ties) -> Surface:
    grid = Grid.around(np.reshape(block.surface.grid.bounds_m, (2, 2)), CELL_M)
    spots = [_triangulate(block, ties.part(slice(start, start + BATCH))) for start in range(0, len(ties.link), BATCH)]
    xy_m, above_m, sigma_m = (np.concatenate(column) for column in zip(*spots))
    column, row = np.clip(grid.to_cells(xy_m), 0, (grid.columns - 1, grid.rows - 1)).astype(int).T
    cell = row * grid.columns + column

    def spread(values: Array, smoothing_m: float) -> Array:
        sums = np.bincount(cell, values, grid.rows * grid.columns).reshape(grid.shape).astype(np.float32)
        return cv2.GaussianBlur(sums, (0, 0), smoothing_m / CELL_M) * 2 * np.pi * (smoothing_m / CELL_M) ** 2

    # From broad to fine. Each pass moves the surface only as far as the spots near by outweigh leaving it alone.
    relief_m = np.zeros(grid.shape)
    for smoothing_m in SMOOTHING_M:
        for _ in range(2):
            rest_m = above_m - relief_m.ravel()[cell]
            weight = 1 / (sigma_m**2 + 0.25 + np.abs(rest_m))
            relief_m += spread(weight * rest_m, smoothing_m) / (spread(weight, smoothing_m) + 0.3)
    return Surface(grid, (block.surface.height(grid.centres()) + relief_m).astype(np.float32))


def _triangulate(block: Block, ties: Ties) -> tuple[Array, Array, Array]:
    """Place, height over the surface and its uncertainty, for the spots whose two rays meet."""
    above_m = np.zeros(len(ties.link))
    for _ in range(3):
        moved = transfer(block, ties, above_m, with_slopes=False)
        per_m = np.maximum(moved.per_m, 1e-6)
        # A step is capped, since the miss grows ever faster as a spot nears the camera.
        step_m = np.clip(moved.miss[:, 0] / per_m, -12, 12)
        above_m = above_m - step_m
    sigma_m = SPOT_SIGMA / per_m
    sound = (np.abs(moved.miss[:, 1]) < 2.5 * SPOT_SIGMA) & (np.abs(step_m) < 4) & (sigma_m < 3)
    return moved.ground_m[sound, :2], above_m[sound], sigma_m[sound]
