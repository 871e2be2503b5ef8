"""Describes every cell of a frame, cheaply: by colour, and by a CNN run once over them all.

Cells and CLAHE's blocks are laid from the frame's corner, so a cell's features hardly depend on the box asked for.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.progress import Progress, silent
from cocoascout.core.scoring import Box
from cocoascout.models.backbones import open_backbone
from cocoascout.models.canopy.colour import (
    CELL_PX,
    COLOUR_FEATURES,
    Cells,
    Surroundings,
    around,
    colour_features,
    survey_frame,
)
from cocoascout.models.enhance import clahe

CNN, CNN_OUTPUTS = "mobilenetv4", ("map2", "map3")
CNN_FEATURES = 64 + 96
GLANCED_FEATURES = COLOUR_FEATURES + CNN_FEATURES
"""The features that the screen has."""
CLAHE_CELLS = 8
CLAHE_PX = CLAHE_CELLS * CELL_PX
HALO_CELLS = 3
"""Context around the cells asked for."""
BLOCK_CELLS = 160
"""A large box is scored in blocks of this side, so that memory stays flat."""
BLANK_LEVELS = (8, 250)
"""Ground that stays darker or brighter than these for metres around shows nothing to judge."""


@dataclass(frozen=True, eq=False)
class CellFrame:
    """A picture at the model's scale, cut into cells."""

    rgb: Rgb
    """Mirrored out to whole blocks of CLAHE."""
    surroundings: Surroundings
    shown: Cells
    """The cells that hold the picture itself."""
    is_blank: Array

    @classmethod
    def of(cls, rgb: Rgb, *, may_be_yellow: bool = False) -> "CellFrame":
        below, beside = (-side % CLAHE_PX for side in rgb.shape[:2])
        padded = cv2.copyMakeBorder(rgb, 0, below, 0, beside, cv2.BORDER_REFLECT)
        rows, columns = (slice(0, math.ceil(side / CELL_PX)) for side in rgb.shape[:2])
        surroundings = survey_frame(padded)
        level = around(surroundings.means, 5)
        is_blank = (level.max(axis=2) < BLANK_LEVELS[0]) | (level.min(axis=2) > BLANK_LEVELS[1])
        return cls(padded, surroundings if may_be_yellow else surroundings.never_yellow(), (rows, columns), is_blank)

    def cells_in(self, box_px: Box) -> Cells:
        left, top, right, bottom = box_px
        rows = slice(top // CELL_PX, math.ceil(bottom / CELL_PX))
        columns = slice(left // CELL_PX, math.ceil(right / CELL_PX))
        return overlap((rows, columns), self.shown)

    def holding(self, xy_px: Array) -> Array:
        """For each of the frame's cells, whether it holds one of these pixels."""
        columns, rows = (xy_px // CELL_PX).astype(int).T
        is_held = np.zeros(self.is_blank.shape, bool)
        is_held[rows, columns] = True
        return is_held

    def cells_at(self, xy_px: Array) -> tuple[Cells, Array]:
        """The least box of cells that holds some pixels, and which of its cells do."""
        columns, rows = (xy_px // CELL_PX).astype(int).T
        cells = slice(rows.min(), rows.max() + 1), slice(columns.min(), columns.max() + 1)
        return cells, self.holding(xy_px)[cells]

    def grown(self, cells: Cells, by: int, step: int = 1) -> Cells:
        """More cells on every side, out to a multiple of `step`, as far as the frame goes."""
        spans = []
        for span, limit in zip(cells, self.surroundings.means.shape):
            start = max(span.start - by, 0) // step * step
            stop = math.ceil((span.stop + by) / step) * step
            spans.append(slice(start, min(stop, limit)))
        return spans[0], spans[1]


def within(inner: Cells, outer: Cells) -> Cells:
    """Counted from the outer cells' corner."""
    rows, columns = (slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer))
    return rows, columns


def offset(inner: Cells, outer: Cells) -> Cells:
    """Undoes `within`."""
    rows, columns = (slice(a.start + b.start, a.stop + b.start) for a, b in zip(inner, outer))
    return rows, columns


def overlap(first: Cells, second: Cells) -> Cells:
    rows, columns = (slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(first, second))
    return rows, columns


def enclosing(parts: Sequence[Cells]) -> Cells:
    rows, columns = (slice(min(s.start for s in spans), max(s.stop for s in spans)) for spans in zip(*parts))
    return rows, columns


def widened(mask: Array, by_cells: int) -> Array:
    return cv2.dilate(mask.astype(np.uint8), np.ones((2 * by_cells + 1,) * 2, np.uint8)) > 0


def pixels(rgb: Rgb, cells: Cells) -> Rgb:
    rows, columns = (slice(span.start * CELL_PX, span.stop * CELL_PX) for span in cells)
    return rgb[rows, columns]


def box_of(cells: Cells) -> Box:
    rows, columns = cells
    return columns.start * CELL_PX, rows.start * CELL_PX, columns.stop * CELL_PX, rows.stop * CELL_PX


def shape_of(cells: Cells) -> tuple[int, int]:
    rows, columns = cells
    return rows.stop - rows.start, columns.stop - columns.start


def blocks(cells: Cells) -> Iterator[Cells]:
    rows, columns = cells
    for top in range(rows.start, rows.stop, BLOCK_CELLS):
        for left in range(columns.start, columns.stop, BLOCK_CELLS):
            yield slice(top, min(top + BLOCK_CELLS, rows.stop)), slice(left, min(left + BLOCK_CELLS, columns.stop))


def enhanced(frame: CellFrame, cells: Cells) -> Rgb:
    """The cells' pixels after CLAHE."""
    whole_blocks = frame.grown(cells, by=0, step=CLAHE_CELLS)
    return pixels(clahe(pixels(frame.rgb, whole_blocks), CLAHE_PX), within(cells, whole_blocks))


class CellDescriber:
    def __init__(self, progress: Progress = silent) -> None:
        self._cnn = open_backbone(CNN, CNN_OUTPUTS, progress=progress)

    def __call__(self, frame: CellFrame, cells: Cells) -> Array:
        """Colour, then the CNN's fine and coarse features, of shape (rows, columns, features)."""
        context = frame.grown(cells, by=HALO_CELLS, step=2)
        # The CNN's outputs are centred on every eighth pixel from the first, which this moves to the cells' centres.
        centred = enhanced(frame, context)[CELL_PX // 2 :, CELL_PX // 2 :]
        (fine,), (coarse,) = self._cnn(np.array([centred]))
        colour = colour_features(pixels(frame.rgb, context), frame.surroundings, context)
        return np.dstack([part[within(cells, context)] for part in (colour, around(fine, 3), cv2.pyrUp(coarse))])
