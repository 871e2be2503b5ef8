"""The top of the canopy, on which pixels are placed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.geo import Grid

SHALLOWEST_RAY = 0.17
"""The sine of about 10 degrees below the horizon. Flatter rays say nothing about where they land."""

USUAL_CANOPY_M = 6.0
"""The height of grown cocoa. It is assumed until the pictures show otherwise."""


@dataclass(frozen=True, eq=False)
class Surface:
    """Heights at a grid's cell centres, in the datum of the poses. It is level beyond the grid."""

    grid: Grid
    up_m: Array

    @classmethod
    def level(cls, up_m: float) -> Self:
        return cls(Grid(0, 0, 1, 1, 1), np.full((1, 1), float(up_m)))

    def corners(self, xy_m: Array) -> tuple[Array, Array]:
        """The four heights that each point lies between, as flat indices and bilinear weights on a first axis."""
        grid = self.grid
        # `fmax` also turns NaN into 0. On a few points, `clip` and `nan_to_num` would take most of the time.
        x = np.minimum(np.fmax((xy_m[..., 0] - grid.west_m) / grid.cell_m - 0.5, 0), grid.columns - 1)
        y = np.minimum(np.fmax((grid.north_m - xy_m[..., 1]) / grid.cell_m - 0.5, 0), grid.rows - 1)
        left, top = x.astype(np.intp), y.astype(np.intp)
        x, y = x - left, y - top
        first, right, below = top * grid.columns + left, x > 0, (y > 0) * grid.columns
        indices = np.array([first, first + right, first + below, first + below + right])
        return indices, np.array([(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y])

    def height(self, xy_m: Array) -> Array:
        indices, weights = self.corners(xy_m)
        return np.asarray((self.up_m.ravel()[indices] * weights).sum(0))

    def lift(self, xy_m: Array) -> Array:
        """East, north and up of the canopy at these places."""
        return np.concatenate([xy_m, self.height(xy_m)[..., None]], -1)

    def intersect(self, origin_m: Array, rays: Array) -> Array:
        """East and north where rays meet the canopy; NaN for those that do not."""
        drop = -rays[..., 2:]
        run = rays[..., :2] / np.where(drop > SHALLOWEST_RAY * np.linalg.norm(rays, axis=-1)[..., None], drop, np.nan)
        up_m = self.height(origin_m[..., :2]) + np.zeros(rays.shape[:-1])
        # Shortening the steps lets a ray settle on the flank of a crown instead of hopping across it.
        for step in (1, 1, 0.5, 0.5, 0.5, 0.3):
            up_m = up_m + step * (self.height(origin_m[..., :2] + run * (origin_m[..., 2] - up_m)[..., None]) - up_m)
        clearance_m = (origin_m[..., 2] - up_m)[..., None]
        return np.asarray(origin_m[..., :2] + run * np.where(clearance_m > 0, clearance_m, np.nan))
