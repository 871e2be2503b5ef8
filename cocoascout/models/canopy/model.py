"""Runs a canopy model: a cheap screen on every cell, then the ViT, SVM and LightGBM on the cells that pass it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.progress import Progress
from cocoascout.core.scoring import Box, ScoreGrid
from cocoascout.models.base import OverheadModel
from cocoascout.models.canopy.colour import CELL_PX, Cells, around, fading
from cocoascout.models.canopy.features import Describer, Frame, within
from cocoascout.models.manifest import Manifest, parse
from cocoascout.models.runtime import Session

HEADS = ("screen", "svm", "lightgbm")
PROJECTIONS = ("cnn_fine", "cnn_coarse", "vit")
FEATURES = 1
"""Raise it when cells are described differently: heads fitted before would then misread them."""
BLOCK_CELLS = 96
"""A large box is scored in blocks of this side, so that memory stays flat."""
BLANK_LEVELS = (8, 250)
"""Ground that stays darker or brighter than these for metres around shows nothing to judge."""


@dataclass(frozen=True)
class Settings:
    features: int
    pass_mark: float
    """The screen's score from which a cell is studied."""
    fading_share: float
    """Colour's own share of the score. It keeps the ranking sound in woods unlike any that the heads have seen."""


class CanopyModel(OverheadModel):
    def __init__(self, folder: Path, manifest: Manifest, progress: Progress) -> None:
        super().__init__(folder, manifest)
        self.settings = parse(Settings, manifest.preprocessing)
        if self.settings.features != FEATURES:
            raise ValueError("it was trained by another version of cocoascout")
        self.projections = [np.load(folder / f"{name}.npy") for name in PROJECTIONS]
        self.describer = Describer(self.projections, progress)
        self._screen, *self._heads = (Session(folder / f"{name}.onnx") for name in HEADS)

    def score_grid(self, rgb: Rgb, box_px: Box | None = None) -> ScoreGrid:
        frame = Frame.of(rgb)
        left, top, right, bottom = box_px or (0, 0, rgb.shape[1], rgb.shape[0])
        asked = slice(top // CELL_PX, -(-bottom // CELL_PX)), slice(left // CELL_PX, -(-right // CELL_PX))
        rows, columns = frame.grown(asked, 0)
        score = np.empty((rows.stop - rows.start, columns.stop - columns.start), np.float32)
        for block in ((down, across) for down in _blocks(rows) for across in _blocks(columns)):
            score[within(block, (rows, columns))] = self._score_block(frame, block)
        level = around(frame.surroundings.means, 5)[rows, columns]
        score[(level.max(axis=2) < BLANK_LEVELS[0]) | (level.min(axis=2) > BLANK_LEVELS[1])] = np.nan
        return ScoreGrid(
            (columns.start * CELL_PX, rows.start * CELL_PX, columns.stop * CELL_PX, rows.stop * CELL_PX), score
        )

    def score_cells(self, features: Array) -> Array:
        """Scores for what `describer.describe` gives."""
        return self._cascade(features[:, : -self.projections[-1].shape[1]], features.__getitem__)

    def _score_block(self, frame: Frame, cells: Cells) -> Array:
        patch = self.describer.glance(frame, cells)
        rows, columns, width = patch.features.shape

        def study(passed: Array) -> Array:
            return self.describer.study(patch, *np.divmod(passed, columns))

        return self._cascade(patch.features.reshape(-1, width), study).reshape(rows, columns)

    def _cascade(self, glanced: Array, study: Callable[[Array], Array]) -> Array:
        sick = self._screen(glanced)[0][:, 1]
        (passed,) = np.nonzero(sick >= self.settings.pass_mark)
        if len(passed):
            features = study(passed)
            sick[passed] = np.mean([head(features)[0][:, 1] for head in self._heads], axis=0)
        return np.asarray(sick + self.settings.fading_share * (fading(glanced) - sick))


def _blocks(span: slice) -> list[slice]:
    return [slice(start, min(start + BLOCK_CELLS, span.stop)) for start in range(span.start, span.stop, BLOCK_CELLS)]
