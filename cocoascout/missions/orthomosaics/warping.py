"""Reads a piece of ground from orthomosaics in any coordinate system, onto a north-up grid in metres."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.geo import Grid, LocalFrame
from cocoascout.missions.orthomosaics.geotiffs import Orthomosaic, opened, to_8_bits

SLAB_PX = 1_000_000
"""So many of a file's pixels are held at once, however fine it is."""
KERNEL_PX = 4
"""Interpolation looks this far beyond the grid."""
BLACK_UP_TO, WHITE_FROM = 3, 252
SMALLEST_BLANK_M2 = 4.0
"""Pure black or white over more than this is a border or a hole. Less is a deep shadow or a glint."""
FRINGE_M = 0.6
"""JPEG smears a border into the picture by one block: 8 pixels of 7.5 cm."""
Window = tuple[tuple[int, int], tuple[int, int]]
"""The first row and the one past the last, then the same for columns."""


def read_ground(mosaics: Sequence[Orthomosaic], frame: LocalFrame, grid: Grid) -> tuple[Rgb, Array]:
    """The picture, and which of its pixels show ground. Each file fills only what those before it left empty.

    Layers hold red, green and blue already multiplied by opacity, then opacity. So averaging never mixes a border into
    the picture, and a pixel that two tiles share comes out whole.
    """
    laid = np.zeros((*grid.shape, 4), np.float32)
    for mosaic in mosaics:
        if (layer := _layer(mosaic, frame, grid)) is not None:
            room = 255 - laid[..., 3:]
            layer *= np.clip(room / np.maximum(layer[..., 3:], 1), 0, 1)
            laid += layer
    is_shown = laid[..., 3] > 127
    laid *= 255 / np.maximum(laid[..., 3:], 1)
    rgba = cv2.convertScaleAbs(laid.clip(0, None, out=laid))
    return cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), is_shown


def band_on_grid(raster: Any, frame: LocalFrame, grid: Grid, pick: str) -> Array:
    """One value of the first band for each cell, such as the "min" or the "nearest"; NaN where there is none."""
    import rasterio  # it takes long to import
    from rasterio.warp import Resampling, reproject

    values = np.full(grid.shape, np.nan, np.float32)
    reproject(
        rasterio.band(raster, 1),
        values,
        dst_transform=rasterio.Affine(grid.cell_m, 0, grid.west_m, 0, -grid.cell_m, grid.north_m),
        dst_crs=frame.proj_string,
        dst_nodata=np.nan,
        src_alpha=raster.count if raster.count > 1 else 0,
        resampling=Resampling[pick],
    )
    return np.asarray(values.astype(float) * raster.scales[0] + raster.offsets[0])


def _layer(mosaic: Orthomosaic, frame: LocalFrame, grid: Grid) -> Array | None:
    """None if the file lies elsewhere. Over a hectare, any projection is affine to within millimetres."""
    corners = np.array([(0, 0), (1, 0), (0, 1), (1, 1)]) * (grid.columns, grid.rows)
    corners_px = mosaic.place.to_pixels(frame.to_lonlat(grid.to_xy(corners)))
    to_grid = np.linalg.lstsq(np.c_[corners_px - corners_px[0], np.ones(4)], corners, rcond=None)[0][:2]
    px_per_cell = 1 / np.linalg.norm(to_grid, axis=1)
    first_px = np.clip(np.floor(corners_px.min(0) - KERNEL_PX * px_per_cell), 0, mosaic.place.size_px).astype(int)
    last_px = np.clip(np.ceil(corners_px.max(0) + KERNEL_PX * px_per_cell), 0, mosaic.place.size_px).astype(int)
    if (first_px >= last_px).any():
        return None
    (left, top), (right, bottom) = first_px.tolist(), last_px.tolist()
    rgba, shrink = _averaged(mosaic, ((top, bottom), (left, right)), px_per_cell, grid.cell_m)
    # OpenCV counts from the centre of the first pixel.
    origin = (first_px + shrink / 2 - corners_px[0]) @ to_grid - 0.5
    warp = np.c_[(shrink[:, None] * to_grid).T, origin]
    return cv2.warpAffine(rgba.astype(np.float32), warp, (grid.columns, grid.rows), flags=cv2.INTER_CUBIC)


def _averaged(mosaic: Orthomosaic, window: Window, px_per_cell: Array, cell_m: float) -> tuple[Array, Array]:
    """A window at about the grid's scale, and how many of the file's pixels each of its own spans, across and down.

    The file's overviews are not used, since many were made by dropping pixels.
    """
    (top, bottom), (left, right) = window
    step = max(int(px_per_cell.min()), 1)
    slab_rows = max(SLAB_PX // (right - left) // step, 1) * step
    slabs = []
    with opened(mosaic.entry) as raster:
        for row in range(top, bottom, slab_rows):
            slab = _read(mosaic, raster, ((row, min(row + slab_rows, bottom)), (left, right)))
            slab = cv2.copyMakeBorder(slab, 0, -len(slab) % step, 0, (left - right) % step, cv2.BORDER_CONSTANT)
            slabs.append(cv2.resize(slab, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA))
        has_fringe = raster.nodata is not None and raster.profile.get("compress") in ("jpeg", "webp")
    rgba = np.concatenate(slabs)
    spanned_px = step * np.array(rgba.shape[1::-1])
    size = np.clip(np.rint(spanned_px / px_per_cell), 1, rgba.shape[1::-1]).astype(int)
    rgba = cv2.resize(rgba, size.tolist(), interpolation=cv2.INTER_AREA)
    rgba[_blank(rgba, cell_m, has_fringe)] = 0
    return rgba, spanned_px / size


def _read(mosaic: Orthomosaic, raster: Any, window: Window) -> Array:
    colours = raster.read(mosaic.colour_bands, window=window)
    if mosaic.alpha_band:
        is_shown = raster.read(mosaic.alpha_band, window=window) > 0
    else:
        is_shown = raster.dataset_mask(window=window) > 0
    if raster.nodata is not None:
        is_shown &= (colours != raster.nodata).any(0)
    if colours.dtype.kind == "f":
        is_shown &= np.isfinite(colours).all(0)
    if mosaic.mask_file:
        with opened(mosaic.mask_file) as mask:
            is_shown &= mask.read(1, window=window) > 0
    bands: list[Array] = [*(to_8_bits(colours, mosaic.white) * is_shown), is_shown * np.uint8(255)]
    return np.asarray(cv2.merge(bands))


def _blank(rgba: Array, cell_m: float, has_fringe: bool) -> Array:
    """Black or white that the file does not declare as empty, with the fringe around it."""
    black = cv2.inRange(rgba, np.array((0, 0, 0, 0 if has_fringe else 255)), np.array((*[BLACK_UP_TO] * 3, 255)))
    white = cv2.inRange(rgba, np.full(4, WHITE_FROM), np.full(4, 255))
    _, patches, statistics, _ = cv2.connectedComponentsWithStats(cv2.bitwise_or(black, white))
    is_large = statistics[:, cv2.CC_STAT_AREA] * cell_m**2 >= SMALLEST_BLANK_M2
    is_large[0] = False  # the picture itself
    reach = np.ones((2 * round(FRINGE_M / cell_m) + 1,) * 2, np.uint8)
    return np.asarray(cv2.dilate(is_large.astype(np.uint8)[np.asarray(patches, np.int32)], reach) > 0)
