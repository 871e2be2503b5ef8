"""Tells shade trees from cocoa by height and shape. Cells are a metre wide.

A tree that is called shade raises no suspect, so whatever could be old cocoa beside something low is left alone.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product

import cv2
import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.geo import Grid
from cocoascout.core.heights import RAISED_M, Heights
from cocoascout.core.rasters import disc_of_cells
from cocoascout.field.crown_cover import CROWN_FROM

SHADE_FROM_M = 10.0
"""Above the cocoa around it."""
TALLEST_COCOA_M = 16.0
"""Neglected cocoa reaches 12 to 15 m. Up to this height a crown could be cocoa, if it stands beside bare ground."""
NARROWEST_CROWN_CELLS = 5
NARROWEST_CROWN = disc_of_cells(NARROWEST_CROWN_CELLS // 2)
WIDEST_COCOA_M2, WIDEST_CLUMP_M2 = 40, 400
"""One crown of cocoa, and three shade trees. A patch of cocoa's height is a shade tree only between the two."""
CAP_M, CROWN_DEPTH_M, CROWN_DEPTH_SHARE = 1.0, 6.5, 0.4
"""How far under its top a crown's summit reaches; then its body, in metres or as a share of its height."""
SLENDEREST = 1.0
"""Metres of height for each square metre of crown. A repeating pattern, like a car park, can raise a thin ghost."""
FILLED_SHARE = 0.6
DIP_M, SUMMITS_APART = 1.0, 0.25
"""Two summits are two trees with such a dip between them, and a distance of this share of the height."""
RIM_CELLS, LOBE_CELLS = 3, 7
"""Raised cells this far beyond a crown's disc are its lower branches, and further out those as high as its body."""
WIDEST_PATCH_CELLS = 120
SURROUNDINGS_CELLS, LEAST_KNOWN_AROUND = 8, 0.5
FLOOR_FROM_M = 2.0
"""The lowest gap in the surroundings is taken for their floor, if it lies this far under their level."""
STAND_WITHIN_M, STAND_SHARE = 4.0, 0.15
"""A patch that runs on at its own height, for this share of its edge, is the rim of a stand."""


@dataclass(frozen=True, eq=False)
class _Crown:
    height_m: float
    cells: Array


def find_shade(top_m: Array, cocoa_m: Array) -> Array:
    """The number of the shade tree over each cell, from 1, or else 0."""
    above_m = cv2.medianBlur(np.nan_to_num(top_m - cocoa_m).astype(np.float32), 3)
    mended_m = cv2.morphologyEx(above_m, cv2.MORPH_CLOSE, NARROWEST_CROWN)
    is_raised = (mended_m >= RAISED_M).astype(np.uint8)
    above_m = np.where(is_raised & (above_m < RAISED_M), mended_m, above_m)  # the cocoa shows through a bare crown
    shade, trees = np.zeros(top_m.shape, np.uint16), 0
    for window, patch in _patches(is_raised):
        is_other = is_raised[window] > 0
        if above_m[window][patch].max() < SHADE_FROM_M or not _stands_alone(patch, top_m[window], is_other=is_other):
            continue
        crowns = _shade_crowns(patch, above_m[window], is_other=is_other)
        for crown in _with_rims(crowns, patch, above_m[window]):  # now over what was not a tree of its own
            trees += 1
            is_free = (shade[window] == 0) & ~patch
            shade[window][crown.cells | (_hull(crown.cells) & is_free)] = trees
    return shade


def among_crowns(heights: Heights, grid: Grid, crown: Array) -> Heights:
    """Without the trees that are low enough to be cocoa, unless the model finds crowns in most cells around them.

    `crown` is its chance of one in each cell of `grid`. If there is no such tree, the same object is returned.
    """
    chance, doubted = grid.resampled(crown, heights.grid), []
    for tree in (tree for tree in heights.shade_trees if tree.height_m < TALLEST_COCOA_M):
        window = _around(cv2.boundingRect(tree.column_row.astype(np.int32)), SURROUNDINGS_CELLS)
        shade = heights.shade[window]
        is_level = (shade == 0) & (heights.above_cocoa_m[window] < RAISED_M)  # and measured: not more of one clump
        beside = chance[window][_ring(shade == tree.number, SURROUNDINGS_CELLS) & is_level]
        if (beside >= CROWN_FROM).sum() <= (beside < CROWN_FROM).sum():
            doubted.append(tree.number)
    return replace(heights, shade=heights.shade * ~np.isin(heights.shade, doubted)) if doubted else heights


def _patches(is_raised: Array) -> Iterator[tuple[tuple[slice, slice], Array]]:
    """Each with the window that holds it and its surroundings. A vast one is cut up, to keep the work in proportion."""
    count, patches, boxes, _ = cv2.connectedComponentsWithStats(is_raised)
    for number in range(1, count):
        left, top, width, height = (int(side) for side in boxes[number, :4])
        for y, x in product(
            range(top, top + height, WIDEST_PATCH_CELLS), range(left, left + width, WIDEST_PATCH_CELLS)
        ):
            size = min(WIDEST_PATCH_CELLS, left + width - x), min(WIDEST_PATCH_CELLS, top + height - y)
            rows, columns = window = _around((x, y, *size), SURROUNDINGS_CELLS)
            piece = np.s_[y - rows.start :, x - columns.start :]
            is_inside = np.zeros(patches[window].shape, bool)
            is_inside[piece][: size[1], : size[0]] = True
            if (patch := is_inside & (patches[window] == number)).any():
                yield window, patch


def _around(box: Iterable[int], margin_cells: int) -> tuple[slice, slice]:
    """From OpenCV's left, top, width and height."""
    left, top, width, height = (int(side) for side in box)
    rows = slice(max(top - margin_cells, 0), top + height + margin_cells)
    return rows, slice(max(left - margin_cells, 0), left + width + margin_cells)


def _ring(cells: Array, width_cells: int) -> Array:
    return np.asarray((cv2.dilate(cells.astype(np.uint8), disc_of_cells(width_cells)) > 0) & ~cells)


def _stands_alone(patch: Array, top_m: Array, *, is_other: Array) -> bool:
    """Otherwise it is the rim of a stand, or the one part of a wood that could be measured."""
    if np.isfinite(top_m[_ring(patch, SURROUNDINGS_CELLS)]).mean() < LEAST_KNOWN_AROUND:
        return False
    is_known = np.isfinite(top_m)
    own_m, beside_m = top_m[patch & is_known], top_m[_ring(patch, 2) & is_known & ~is_other]
    return bool((beside_m > np.median(own_m) - STAND_WITHIN_M).sum() <= STAND_SHARE * len(beside_m))


def _shade_crowns(patch: Array, above_m: Array, *, is_other: Array) -> list[_Crown]:
    crowns = _with_rims(list(_crowns(patch, above_m)), patch, above_m)
    sure = [crown for crown in crowns if TALLEST_COCOA_M <= crown.height_m <= crown.cells.sum() * SLENDEREST]
    if not WIDEST_COCOA_M2 < patch.sum() - sum(crown.cells.sum() for crown in sure) <= WIDEST_CLUMP_M2:
        return sure
    beside_m = above_m[_ring(patch, SURROUNDINGS_CELLS) & ~is_other]
    floor_m = float(beside_m.min(initial=0))
    # Over a shallow floor the surroundings are young, and the crown is measured from that floor.
    least_m = max(TALLEST_COCOA_M + floor_m, SHADE_FROM_M) if floor_m < -FLOOR_FROM_M else SHADE_FROM_M
    lower = [crown for crown in crowns if least_m <= crown.height_m < TALLEST_COCOA_M]
    # A thin crown is measured in pieces. If none is wide enough alone, the tallest stands for them all.
    return sure + ([crown for crown in lower if crown.cells.sum() > WIDEST_COCOA_M2] or lower[:1])


def _crowns(patch: Array, above_m: Array) -> Iterator[_Crown]:
    """The tallest first. Each takes a disc around its summit, short of other summits, and the rest may hold another."""
    places = np.add.outer(1j * np.arange(patch.shape[0]), np.arange(patch.shape[1]))
    left, narrowest = patch.copy(), np.ones((3, 3), np.uint8)
    while True:
        is_wide = cv2.morphologyEx(left.astype(np.uint8), cv2.MORPH_OPEN, narrowest)
        # A summit is 3 m wide, so that the rim of a taller neighbour is not taken for one.
        summits_m = cv2.erode(np.where(left, above_m, 0), disc_of_cells(1)) * is_wide
        summit = np.unravel_index(summits_m.argmax(), patch.shape)
        if (summit_m := float(summits_m[summit])) < SHADE_FROM_M - CAP_M:
            return
        cap = _part_holding((is_wide > 0) & (above_m >= summit_m - CAP_M), summit)
        height_m = min(float(above_m[cap].max()), summit_m + 2 * CAP_M)
        middle = places[cap].mean()
        distances = np.abs(places - middle)
        is_body = above_m >= _body_from_m(height_m)
        radius = _radius(is_body, distances)
        cells = left & is_body & (distances <= radius)
        is_apart = distances >= max(NARROWEST_CROWN_CELLS, SUMMITS_APART * height_m)
        for other in places[_are_peaks(summits_m) & is_apart & (distances <= 2 * radius) & ~cap]:
            if _dip_m(above_m, middle, other) >= DIP_M:
                cells &= distances < np.abs(places - other)
        cells |= cap
        left &= ~cells
        narrowest = NARROWEST_CROWN  # or a taller crown's rim would pass for another
        yield _Crown(height_m, cells)


def _body_from_m(height_m: float) -> float:
    return height_m - max(CROWN_DEPTH_M, CROWN_DEPTH_SHARE * height_m)


def _radius(is_body: Array, distances: Array) -> int:
    """That of the first ring of cells which the crown no longer fills."""
    rings = np.rint(distances).astype(int).ravel()
    shares = np.bincount(rings, is_body.ravel()) / np.maximum(np.bincount(rings), 1)
    least = NARROWEST_CROWN_CELLS // 2
    return least + int(np.argmax(shares[least:] < FILLED_SHARE))


def _are_peaks(summits_m: Array) -> Array:
    return np.asarray((summits_m >= SHADE_FROM_M) & (summits_m == cv2.dilate(summits_m, NARROWEST_CROWN)))


def _dip_m(above_m: Array, start: complex, end: complex) -> float:
    """How far under the end the straight way there sinks."""
    way = np.linspace(start, end, math.ceil(abs(end - start)) + 1)
    heights_m = above_m[np.rint(way.imag).astype(int), np.rint(way.real).astype(int)]
    return float(heights_m[-1] - heights_m.min())


def _with_rims(crowns: list[_Crown], patch: Array, above_m: Array) -> list[_Crown]:
    """Cells that are left over go to a crown beside them that is no lower than they are."""
    left = patch.copy()
    for crown in crowns:
        left &= ~crown.cells
    for step in range(LOBE_CELLS):
        for crown in crowns:
            lowest_m = RAISED_M if step < RIM_CELLS else _body_from_m(crown.height_m)
            gained = _ring(crown.cells, 1) & left & (above_m >= lowest_m) & (above_m <= crown.height_m + 2 * CAP_M)
            crown.cells[gained], left[gained] = True, False
    return crowns


def _part_holding(cells: Array, cell: tuple[np.intp, ...]) -> Array:
    parts = cv2.connectedComponents(cells.astype(np.uint8))[1]
    return np.asarray(parts == parts[cell])


def _hull(cells: Array) -> Array:
    """A bare crown is measured only in patches."""
    corners = cv2.convexHull(np.argwhere(cells)[:, ::-1].astype(np.int32))
    return np.asarray(cv2.fillConvexPoly(np.zeros(cells.shape, np.uint8), corners, (1,)) > 0)
