"""Runs the canopy models that users learnt with 0.1.0. They know no crown from the ground, and cannot learn more."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.progress import Progress
from cocoascout.core.scoring import Box, ScoreGrid
from cocoascout.models.backbones import open_backbone
from cocoascout.models.base import OverheadModel
from cocoascout.models.canopy.cells import (
    CLAHE_CELLS,
    CLAHE_PX,
    HALO_CELLS,
    CellDescriber,
    CellFrame,
    blocks,
    box_of,
    enhanced,
    shape_of,
    within,
)
from cocoascout.models.canopy.colour import COLOUR_FEATURES, Cells, fading
from cocoascout.models.manifest import Manifest, parse
from cocoascout.models.runtime import Session


@dataclass(frozen=True)
class Format1Settings:
    pass_mark: float
    """The screen's score from which a cell goes to the ViT."""
    fading_share: float
    """Colour's own share of the score."""


class Format1CanopyModel(OverheadModel):
    def __init__(self, folder: Path, manifest: Manifest, progress: Progress) -> None:
        super().__init__(folder, manifest)
        self._settings = parse(Format1Settings, manifest.preprocessing)
        self._describe_cells = CellDescriber(progress)
        self._vit = open_backbone("deit_tiny", ("map5",), progress=progress)
        self._projections = {name: np.load(folder / f"{name}.npy") for name in ("cnn_fine", "cnn_coarse", "vit")}
        self._screen, *self._heads = (Session(folder / f"{name}.onnx") for name in ("screen", "svm", "lightgbm"))

    def score_grid(self, rgb: Rgb, box_px: Box | None = None) -> ScoreGrid:
        frame = CellFrame.of(rgb, may_be_yellow=True)  # as its heads were fitted
        cells = frame.cells_in(box_px or (0, 0, rgb.shape[1], rgb.shape[0]))
        score = np.empty(shape_of(cells), np.float32)
        for block in blocks(cells):
            score[within(block, cells)] = self._score_block(frame, block)
        score[frame.is_blank[cells]] = np.nan
        return ScoreGrid(box_of(cells), score)

    def _score_block(self, frame: CellFrame, cells: Cells) -> Array:
        fine_end = COLOUR_FEATURES + len(self._projections["cnn_fine"])
        colour, fine, coarse = np.split(self._describe_cells(frame, cells), [COLOUR_FEATURES, fine_end], axis=2)
        features = np.dstack([colour, fine @ self._projections["cnn_fine"], coarse @ self._projections["cnn_coarse"]])
        sick = self._screen(features.reshape(-1, features.shape[2]))[0][:, 1].reshape(shape_of(cells))
        passed = sick >= self._settings.pass_mark
        if passed.any():
            studied = np.hstack([features[passed], self._vit_features(frame, cells, np.argwhere(passed))])
            sick[passed] = np.mean([head(studied)[0][:, 1] for head in self._heads], axis=0)
        return np.asarray(sick + self._settings.fading_share * (fading(colour) - sick))

    def _vit_features(self, frame: CellFrame, cells: Cells, wanted: Array) -> Array:
        """For rows and columns within `cells`. The ViT's windows are the blocks of CLAHE."""
        windows = frame.grown(cells, by=HALO_CELLS, step=CLAHE_CELLS)
        picture, corner = enhanced(frame, windows), [span.start for span in within(cells, windows)]
        window, inside = np.divmod(wanted + corner, CLAHE_CELLS)
        opened, index = np.unique(window, axis=0, return_inverse=True)
        pictures = [picture[y : y + CLAHE_PX, x : x + CLAHE_PX] for y, x in opened * CLAHE_PX]
        tokens = (self._vit(np.stack(pictures))[0] @ self._projections["vit"])[index.ravel()]
        # Each cell takes a blend of the tokens within about a crown of it.
        side = tokens.shape[1]
        stretched = cv2.resize(np.eye(side, dtype=np.float32), (side, CLAHE_CELLS))
        down, across = cv2.blur(stretched, (1, 3), borderType=cv2.BORDER_REPLICATE)[inside.T]
        return np.asarray(np.einsum("nr,nc,nrcf->nf", down, across, tokens))
