"""Lays a later survey over an earlier one by their imagery, since each flight's GPS is off by its own few metres."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
import shapely
from shapely import Geometry

from cocoascout.core.arrays import Array
from cocoascout.core.evidence import Cover, Site
from cocoascout.core.geo import Grid, LocalFrame

M_PER_PX = 0.3
PATCH_PX = 32
SEARCH_PX = 85
MAX_PATCHES = 150
AGREE_M = 1.0
MIN_AGREEING = 6
MIN_AGREEING_SHARE = 0.15
MAX_TWIST = 0.1
"""How far scale and heading may differ between two surveys, as a share and in radians."""
GPS_ERROR_M = 6.0
"""How far apart two flights may put one spot when their imagery cannot be matched."""


@dataclass(frozen=True, eq=False)
class Placed:
    """A site in a common frame. As complex numbers, common = turn * own + shift."""

    site: Site
    turn: complex
    shift: complex
    error_m: float = GPS_ERROR_M
    offset_m: complex | None = None
    """How far matching moved it; None if it stands where its GPS put it."""

    @classmethod
    def by_gps(cls, site: Site, frame: LocalFrame) -> Self:
        origin, east = frame.to_xy(site.frame.to_lonlat([(0, 0), (100, 0)])) @ (1, 1j)
        return cls(site, (east - origin) / 100, origin)

    def to_common(self, own_m: Array) -> Array:
        return _pairs(self.turn * (own_m @ (1, 1j)) + self.shift)

    def to_own(self, common_m: Array) -> Array:
        return _pairs((common_m @ (1, 1j) - self.shift) / self.turn)

    @property
    def extent(self) -> Geometry:
        return shapely.transform(shapely.box(*self.site.grid.bounds_m), self.to_common)

    def sample(self, raster: Array, common_m: Array, outside: float) -> Array:
        """One of the site's rasters at these places."""
        column, row = np.moveaxis(np.floor(self.site.grid.to_cells(self.to_own(common_m))).astype(int), -1, 0)
        inside = (row >= 0) & (row < raster.shape[0]) & (column >= 0) & (column < raster.shape[1])
        return np.where(inside, raster[row * inside, column * inside], outside)

    def photographed(self, common_m: Array) -> Array:
        return np.asarray(self.sample(self.site.cover, common_m, Cover.NOT_PHOTOGRAPHED) != Cover.NOT_PHOTOGRAPHED)

    def imagery(self, grid: Grid, flags: int = cv2.IMREAD_COLOR_RGB) -> Array:
        """The site's mosaic on a grid of the common frame."""
        mosaic = self.site.mosaic
        assert mosaic is not None
        corners = np.array([(0, 0), (100, 0), (0, 100)], np.float32)
        source = mosaic.grid.to_cells(self.to_own(grid.to_xy(corners + 0.5))) - 0.5
        warp = cv2.getAffineTransform(source.astype(np.float32), corners)
        image = np.asarray(cv2.imdecode(np.frombuffer(mosaic.jpeg, np.uint8), flags))
        return cv2.warpAffine(image, warp, grid.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


def register(later: Placed, earlier: Sequence[Placed]) -> Placed:
    """Move a site onto the earlier one that it overlaps most. It stays where it is if too few patches agree."""
    fixed = max(earlier, key=lambda other: (other.extent & later.extent).area)
    overlap = fixed.extent & later.extent
    if not overlap.area or fixed.site.mosaic is None or later.site.mosaic is None:
        return later
    grid = Grid.around(shapely.get_coordinates(overlap), M_PER_PX, SEARCH_PX * M_PER_PX)
    here_m, there_m = _match_patches(later, fixed, grid)
    if len(here_m) < MIN_AGREEING:
        return later
    # About their middle, since OpenCV fits in single precision.
    middle_m = here_m.mean(0)
    motion, flags = cv2.estimateAffinePartial2D(here_m - middle_m, there_m - middle_m, ransacReprojThreshold=AGREE_M)
    agree = flags.ravel() > 0
    if motion is None or agree.sum() < max(MIN_AGREEING, MIN_AGREEING_SHARE * len(agree)):
        return later
    turn, offset, middle = complex(*motion[:, 0]), complex(*motion[:, 2]), complex(*middle_m)
    if abs(turn - 1) > MAX_TWIST:
        return later
    moved = replace(later, turn=turn * later.turn, shift=turn * (later.shift - middle) + middle + offset)
    missed_m = np.linalg.norm(moved.to_common(later.to_own(here_m)) - there_m, axis=1)
    # Near misses count: they are where one of the mosaics is warped.
    error_m = max(float(np.percentile(missed_m[missed_m < 3 * AGREE_M], 90)), M_PER_PX)
    return replace(moved, error_m=error_m, offset_m=offset)


def _match_patches(later: Placed, fixed: Placed, grid: Grid) -> tuple[Array, Array]:
    """Where patches lie in the later imagery, and where each looks most alike in the earlier."""
    reach = SEARCH_PX + PATCH_PX // 2
    rows, columns = np.mgrid[reach : grid.rows - reach : PATCH_PX, reach : grid.columns - reach : PATCH_PX]
    centres_px = np.column_stack([columns.ravel(), rows.ravel()])
    corners_m = grid.to_xy(centres_px[:, None] + PATCH_PX / 2 * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)]))
    centres_px = centres_px[(later.photographed(corners_m) & fixed.photographed(corners_m)).all(1)]
    centres_px = centres_px[np.random.default_rng(0).permutation(len(centres_px))[:MAX_PATCHES]]
    moving, still = (_detail(placed.imagery(grid, cv2.IMREAD_GRAYSCALE)) for placed in (later, fixed))

    def around(image: Array, x: int, y: int, radius: int) -> Array:
        return image[y - radius : y + radius, x - radius : x + radius]

    found_px = np.zeros(centres_px.shape)
    for index, (x, y) in enumerate(centres_px):
        likeness = cv2.matchTemplate(
            around(still, x, y, reach), around(moving, x, y, PATCH_PX // 2), cv2.TM_CCOEFF_NORMED
        )
        _, best, _, peak_px = cv2.minMaxLoc(likeness)
        # Blank patches all peak in the same corner, and would seem to agree.
        found_px[index] = np.add(peak_px, (x - SEARCH_PX, y - SEARCH_PX)) if min(peak_px) > 0 and best > 0.2 else np.nan
    kept = np.isfinite(found_px[:, 0])
    return grid.to_xy(centres_px[kept]), grid.to_xy(found_px[kept])


def _detail(gray: Array) -> Array:
    """Crowns and gaps, without the exposure and the passing cloud."""
    level = np.log(gray.astype(np.float32) + 20)
    return np.asarray(cv2.GaussianBlur(level, (0, 0), 0.8) - cv2.GaussianBlur(level, (0, 0), 5))


def _pairs(points: Array) -> Array:
    return np.stack([points.real, points.imag], -1)
