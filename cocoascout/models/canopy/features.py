"""Describes the cells of a frame: by colour, by a CNN run once over them all, and by a ViT run on small windows.

Cells and windows are laid from the frame's corner, so a cell's features hardly depend on the box that was asked for.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.progress import Progress, silent
from cocoascout.models.backbones import open_backbone
from cocoascout.models.canopy.colour import CELL_PX, Cells, Surroundings, around, colour_features, survey_frame
from cocoascout.models.enhance import clahe

CNN, CNN_OUTPUTS = "mobilenetv4", ("map2", "map3")
VIT, VIT_OUTPUT = "deit_tiny", "map5"
WINDOW_CELLS = 8
WINDOW_PX = WINDOW_CELLS * CELL_PX
HALO_CELLS = 3
"""Context around the cells asked for."""


@dataclass(frozen=True, eq=False)
class Frame:
    rgb: Rgb
    """Mirrored out to whole windows."""
    surroundings: Surroundings

    @classmethod
    def of(cls, rgb: Rgb) -> "Frame":
        below, beside = (-side % WINDOW_PX for side in rgb.shape[:2])
        padded = cv2.copyMakeBorder(rgb, 0, below, 0, beside, cv2.BORDER_REFLECT)
        return cls(padded, survey_frame(padded))

    def grown(self, cells: Cells, by: int, step: int = 1) -> Cells:
        """More cells on every side, out to a multiple of `step`, as far as the frame goes."""
        rows, columns = (
            slice(max(span.start - by, 0) // step * step, min(-(-(span.stop + by) // step) * step, limit))
            for span, limit in zip(cells, self.surroundings.means.shape)
        )
        return rows, columns


@dataclass(frozen=True, eq=False)
class Patch:
    """A block of cells, described as far as the screen needs."""

    features: Array
    """Colour, then the CNN's, of shape (rows, columns, features)."""
    enhanced: Rgb
    """The windows that hold the block, after CLAHE."""
    in_windows: Cells


def within(inner: Cells, outer: Cells) -> Cells:
    rows, columns = (slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer))
    return rows, columns


def _pixels(rgb: Rgb, cells: Cells) -> Rgb:
    return rgb[tuple(slice(span.start * CELL_PX, span.stop * CELL_PX) for span in cells)]


class Describer:
    def __init__(self, projections: Sequence[Array] | None, progress: Progress = silent) -> None:
        """`projections` shorten the features of each CNN output and of the ViT; training starts without them."""
        self._cnn = open_backbone(CNN, CNN_OUTPUTS, progress=progress)
        self._vit = open_backbone(VIT, (VIT_OUTPUT,), progress=progress)
        self._projections = projections

    def _shortened(self, features: Array, which: int) -> Array:
        return features if self._projections is None else features @ self._projections[which]

    def glance(self, frame: Frame, cells: Cells) -> Patch:
        context = frame.grown(cells, HALO_CELLS, 2)
        windows = frame.grown(context, 0, WINDOW_CELLS)
        enhanced = clahe(_pixels(frame.rgb, windows), WINDOW_PX)
        # The CNN's outputs are centred on every eighth pixel from the first, which this moves to the cells' centres.
        pixels = _pixels(enhanced, within(context, windows))[CELL_PX // 2 :, CELL_PX // 2 :]
        fine, coarse = (self._shortened(maps[0], i) for i, maps in enumerate(self._cnn(np.array([pixels]))))
        colour = colour_features(_pixels(frame.rgb, context), frame.surroundings, context)
        features = np.dstack([part[within(cells, context)] for part in (colour, around(fine, 3), cv2.pyrUp(coarse))])
        return Patch(features, enhanced, within(cells, windows))

    def study(self, patch: Patch, rows: Array, columns: Array) -> Array:
        """Every feature of some of a patch's cells, of shape (cells, features). Only their windows go to the ViT."""
        window, inside = np.divmod(np.stack([rows, columns], 1) + [s.start for s in patch.in_windows], WINDOW_CELLS)
        opened, index = np.unique(window, axis=0, return_inverse=True)
        pictures = [patch.enhanced[y : y + WINDOW_PX, x : x + WINDOW_PX] for y, x in opened * WINDOW_PX]
        tokens = self._shortened(self._vit(np.stack(pictures))[0], 2)[index.ravel()]
        # Each cell takes a blend of the tokens within about a crown of it.
        side = tokens.shape[1]
        stretched = cv2.resize(np.eye(side, dtype=np.float32), (side, WINDOW_CELLS))
        down, across = cv2.blur(stretched, (1, 3), borderType=cv2.BORDER_REPLICATE)[inside.T]
        blend = (down[:, :, None] * across[:, None]).reshape(len(rows), 1, -1)
        return np.hstack([patch.features[rows, columns], (blend @ tokens.reshape(len(rows), side**2, -1))[:, 0]])

    def describe(self, rgb: Rgb, xy_px: Array) -> Array:
        """Every feature of the cells that hold these pixels."""
        columns, rows = (xy_px // CELL_PX).astype(int).T
        cells = slice(rows.min(), rows.max() + 1), slice(columns.min(), columns.max() + 1)
        return self.study(self.glance(Frame.of(rgb), cells), rows - rows.min(), columns - columns.min())
