"""Counts the points of many pairs in cubes of a metre, and reads from the counts what the pairs agree on."""

from collections.abc import Callable

import cv2
import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.geo import Grid
from cocoascout.survey.depth.stereo import HIGHEST_M, LOWEST_M, POINTS_PER_M2

LAYERS = HIGHEST_M - LOWEST_M
THICKNESS = 5
"""In layers. The points of one real crown spread this far."""
LEAST_COVER = 0.5
"""A surface is there if this share of it was matched, summed over the pairs. Stray matches reach about 0.3."""
EDGE_SHARE = 0.35
"""Counts are blurred, so a crown ends where they fall to this share of those a little further in."""
SKIN_SHARE = 0.3
"""Of the points in a surface's densest layer."""
BAND_ROWS, HALO_ROWS = 128, 3


class Voxels:
    """Layers follow `base_m`, a smooth surface on a grid of 1 m cells."""

    def __init__(self, grid: Grid, base_m: Array) -> None:
        self._grid, self._base_m = grid, base_m
        self._counts = np.zeros((*grid.shape, LAYERS), np.uint16)

    def add(self, points_m: Array) -> None:
        np.add.at(self._counts.ravel(), self._indices(points_m), np.uint16(1))

    def remove(self, points_m: Array) -> None:
        np.subtract.at(self._counts.ravel(), self._indices(points_m), np.uint16(1))

    def highest_m(self) -> Array:
        """The highest surface in each cell, even if more pairs saw one beneath it. NaN where there is none."""
        return self._read(_highest_layer)

    def likeliest_m(self) -> Array:
        """The surface that most points lie on."""
        return self._read(lambda cover: cover.argmax(-1))

    def _indices(self, points_m: Array) -> Array:
        column, row = np.floor(self._grid.to_cells(points_m[:, :2])).astype(np.intp).T
        is_inside = (column >= 0) & (column < self._grid.columns) & (row >= 0) & (row < self._grid.rows)
        cell = (row * self._grid.columns + column)[is_inside]
        layer = np.floor(points_m[is_inside, 2] - self._base_m.ravel()[cell] - LOWEST_M).astype(np.intp)
        return np.asarray((cell * LAYERS + layer)[(layer >= 0) & (layer < LAYERS)])

    def _read(self, pick_layer: Callable[[Array], Array]) -> Array:
        """In bands, so that memory stays flat."""
        above_m = np.empty(self._grid.shape, np.float32)
        for top in range(0, self._grid.rows, BAND_ROWS):
            start = max(top - HALO_ROWS, 0)
            counts = self._counts[start : top + BAND_ROWS + HALO_ROWS]
            thin = cv2.boxFilter(counts, cv2.CV_32F, (3, 3)) / np.float32(POINTS_PER_M2)
            cover = cv2.sepFilter2D(thin.reshape(-1, LAYERS), -1, _THROUGH, np.ones(1), borderType=cv2.BORDER_CONSTANT)
            cover = cover.reshape(thin.shape)
            above_m[top : top + BAND_ROWS] = _middle_m(thin, cover, pick_layer(cover))[top - start :][:BAND_ROWS]
        return np.asarray(self._base_m + above_m)


_THROUGH = np.minimum(np.bartlett(THICKNESS + 2)[1:-1] + 0.2, 1)
"""Weighs the layers of one surface. It has a peak, so that a thin surface is found in one layer."""


def _highest_layer(cover: Array) -> Array:
    is_surface = (cover >= LEAST_COVER) & (cover >= EDGE_SHARE * cv2.dilate(cover, np.ones((5, 5), np.uint8)))
    is_surface[..., 1:] &= cover[..., 1:] >= cover[..., :-1]
    highest = LAYERS - 1 - is_surface[..., ::-1].argmax(-1)
    return np.asarray(np.where(is_surface.any(-1), highest, cover.argmax(-1)))


def _middle_m(thin: Array, cover: Array, layer: Array) -> Array:
    """The mean height of the points in the upper skin of each cell's surface, since a thin crown shows all through."""

    def beside(middle: Array, steps: range) -> tuple[Array, Array]:
        layers = np.clip(middle[..., None] + steps, 0, LAYERS - 1).astype(np.intp)
        return layers, np.take_along_axis(thin, layers, -1) + 1e-6

    layers, weights = beside(layer, range(-1, THICKNESS))
    skin = (layers * (weights >= SKIN_SHARE * weights.max(-1, keepdims=True))).max(-1)
    layers, weights = beside(skin, range(-1, 2))
    middle_m = (weights * layers).sum(-1) / weights.sum(-1) + LOWEST_M + 0.5
    return np.where(np.take_along_axis(cover, layer[..., None], -1)[..., 0] >= LEAST_COVER, middle_m, np.nan)
