"""The level of the cocoa's canopy, and the canopy itself with shade trees taken away. Cells are a metre wide."""

import cv2
import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.rasters import disc_of_cells

BLOCK_CELLS, WINDOW_BLOCKS = 5, 13
"""The level is a median over 65 m: more than twice the widest crown, so a tree is always outvoted."""
LEAST_BLOCKS = 20
FILLING_BLOCKS, FILLING_CELLS = (3, 1), (6, 2)
WIDEST_GAP_CELLS = 7
"""Narrower gaps are bridged at the height of their rim. That is where a dead tree's branches are, though they are too
thin to be measured, and seen from there the floor of a mere gap shifts from view to view."""


def cocoa_level_m(top_m: Array, base_m: Array) -> Array:
    """It follows slopes, and steps between wide stands. Far from any measured cell it is `base_m`."""
    blocks_m = _block_medians(top_m)
    # Each window is levelled first. On a slope, a tree or a gap on one side would otherwise move its median.
    south_m, east_m = (_window_medians(_windows(np.diff(blocks_m, axis=axis, append=np.nan))) for axis in (0, 1))
    steps = np.arange(WINDOW_BLOCKS, dtype=np.float32) - WINDOW_BLOCKS // 2
    levelled_m = _windows(blocks_m) - south_m[..., None, None] * steps[:, None] - east_m[..., None, None] * steps
    guess_m = cv2.resize(base_m, blocks_m.shape[::-1], interpolation=cv2.INTER_AREA)
    level_m = guess_m + _filled(_window_medians(levelled_m) - guess_m, FILLING_BLOCKS)
    return cv2.resize(level_m, None, fx=BLOCK_CELLS, fy=BLOCK_CELLS)[: top_m.shape[0], : top_m.shape[1]]


def canopy_m(top_m: Array, cocoa_m: Array, is_shade: Array) -> Array:
    """The surface that is judged: never NaN, and running on under shade trees."""
    above_m = _filled(np.where(is_shade, np.nan, top_m - cocoa_m), FILLING_CELLS)
    above_m = np.where(is_shade, np.minimum(above_m, 0), above_m)
    gap = disc_of_cells(WIDEST_GAP_CELLS // 2)
    bridged_m = np.maximum(above_m, np.minimum(cv2.morphologyEx(above_m, cv2.MORPH_CLOSE, gap), 0))
    return np.asarray(cocoa_m + cv2.medianBlur(bridged_m, 3))


def _filled(values: Array, reaches_cells: tuple[float, ...]) -> Array:
    """NaN takes the mean of the values around it, from broad to fine, and fades to zero far from any."""
    is_known, guess = np.isfinite(values), np.zeros(values.shape, np.float32)
    for reach in reaches_cells:
        rest = np.where(is_known, values - guess, 0).astype(np.float32)
        window = (2 * round(1.5 * reach) + 1,) * 2
        guess += cv2.blur(rest, window) / (cv2.blur(is_known.astype(np.float32), window) + np.float32(0.02))
    return np.where(is_known, values, guess).astype(np.float32)


def _block_medians(values: Array) -> Array:
    padded = np.pad(values, [(0, -side % BLOCK_CELLS) for side in values.shape], constant_values=np.nan)
    blocks = np.lib.stride_tricks.sliding_window_view(padded, (BLOCK_CELLS,) * 2)[::BLOCK_CELLS, ::BLOCK_CELLS]
    return _medians(blocks, least=BLOCK_CELLS**2 // 4)


def _windows(blocks: Array) -> Array:
    padded = np.pad(blocks.astype(np.float32), WINDOW_BLOCKS // 2, constant_values=np.nan)
    return np.lib.stride_tricks.sliding_window_view(padded, (WINDOW_BLOCKS,) * 2)


def _window_medians(windows: Array) -> Array:
    return _medians(windows, least=LEAST_BLOCKS)


def _medians(windows: Array, *, least: int) -> Array:
    """Over the last two axes, leaving out NaN. Of two middle values it takes the higher."""
    ordered = np.sort(windows.reshape(*windows.shape[:2], -1))  # NaN sorts last
    counts = np.isfinite(ordered).sum(-1)
    return np.where(counts >= least, np.take_along_axis(ordered, counts[..., None] // 2, -1)[..., 0], np.nan)
