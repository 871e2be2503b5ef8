"""Runs a canopy model: a cheap screen on every cell, then the ViT and the heads around the cells that pass it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.special import expit, logit

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.progress import Progress
from cocoascout.core.scoring import Box, ScoreGrid
from cocoascout.models.base import OverheadModel
from cocoascout.models.canopy.cells import (
    GLANCED_FEATURES,
    CellDescriber,
    CellFrame,
    blocks,
    box_of,
    enclosing,
    overlap,
    shape_of,
    widened,
    within,
)
from cocoascout.models.canopy.colour import Cells, around, fading
from cocoascout.models.canopy.correction import Correction
from cocoascout.models.canopy.format1 import Format1CanopyModel
from cocoascout.models.canopy.windows import WindowDescriber, place_cores
from cocoascout.models.manifest import Manifest, parse
from cocoascout.models.runtime import Session

FEATURES = 2
"""Raise it when cells are described differently: heads fitted before would then misread them."""
SCREEN, STUDY = "screen", "study"
BATCH_ROWS = {SCREEN: 1024, STUDY: 64}
"""So many cells' workings stay in the processor's cache. The study takes a third longer on all at once."""
SMOOTHING_CELLS, SMOOTHING_REACH_CELLS = 1.0, 3
"""Log odds are blurred over about a crown, so that one odd cell neither makes nor splits a suspect."""
BEARING_CELLS = 2
"""A cell further off than this has under 1% of the weight in that blur."""
SECOND_LOOK_FROM = 0.3
"""Cells with this chance are studied again, upside down and in a window centred on them. The two looks err apart."""
SECOND_LOOK_UNDER = 0.9
"""A crown that reaches this is a suspect either way. On left-out places, a second look changed none of them."""
FEWEST_STUDIED_CELLS = 5
"""A map's smallest suspect. No window is spent on less: on left-out places that lost one crown in 765."""
SURE_LOG_ODDS = 7.0
BEYOND_EDGE_LOG_ODDS = -4.0
"""What is blurred in from outside the picture. Ground cut off by the edge is the most often mistaken for a crown."""


@dataclass(frozen=True)
class CanopySettings:
    features: int
    pass_mark: float
    """The screen's chance of a declining crown from which a cell is studied."""
    fading_share: float
    """Colour's own share of a crown's score. It ranks the crowns that are too little touched to be suspects."""


@dataclass(frozen=True, eq=False)
class Reading:
    """What one stage makes of some cells, one to a row."""

    log_odds: Array
    """Of a declining crown."""
    crown: Array
    """The chance of any crown."""
    looks: Array
    """The features in brief. Cells that are near in these look alike."""


class Stage:
    """The screen or the study, with what verdicts have taught it."""

    def __init__(self, folder: Path, name: str) -> None:
        self._graph = Session(folder / f"{name}.onnx")
        self._batch_rows = BATCH_ROWS[name]
        path = correction_path(folder, name)
        self._correction = Correction.read(path) if path.exists() else None

    def untaught(self, features: Array) -> Reading:
        batches = np.array_split(features, max(len(features) // self._batch_rows, 1))
        log_odds, crown, looks = (np.concatenate(parts) for parts in zip(*map(self._graph, batches)))
        return Reading(log_odds[:, 0].clip(-SURE_LOG_ODDS, SURE_LOG_ODDS), crown[:, 0], looks)

    def __call__(self, features: Array) -> Reading:
        reading = self.untaught(features)
        if self._correction is not None:
            reading.log_odds[:] += self._correction(reading.looks)
        return reading


def correction_path(folder: Path, stage: str) -> Path:
    return folder / f"{stage}-correction.npz"


def open_canopy(folder: Path, manifest: Manifest, progress: Progress) -> OverheadModel:
    versions = {1: Format1CanopyModel, FEATURES: CanopyModel}
    features = parse(CanopySettings, manifest.preprocessing).features
    if features not in versions:
        raise ValueError("it was trained by another version of cocoascout")
    model: OverheadModel = versions[features](folder, manifest, progress)
    return model


class CanopyModel(OverheadModel):
    def __init__(self, folder: Path, manifest: Manifest, progress: Progress) -> None:
        super().__init__(folder, manifest)
        self.settings = parse(CanopySettings, manifest.preprocessing)
        self._describe_cells, self._describe_window = CellDescriber(progress), WindowDescriber(progress)
        self.screen, self.study = Stage(folder, SCREEN), Stage(folder, STUDY)

    def score_grid(self, rgb: Rgb, box_px: Box | None = None) -> ScoreGrid:
        return self.score_boxes(rgb, [box_px or (0, 0, rgb.shape[1], rgb.shape[0])])[0]

    def score_boxes(self, rgb: Rgb, boxes_px: Sequence[Box], wanted_px: Array | None = None) -> list[ScoreGrid]:
        """Every cell of the boxes is screened. Only those that bear on the wanted pixels are studied."""
        frame = CellFrame.of(rgb)
        asked = [frame.cells_in(box_px) for box_px in boxes_px]
        parts = [overlap(frame.grown(box, by=SMOOTHING_REACH_CELLS), frame.shown) for box in asked]
        matters = ~frame.is_blank
        if wanted_px is not None:
            matters &= widened(frame.holding(wanted_px), by_cells=1)  # scores are read between cells
        cells = enclosing(parts)
        log_odds, crown, faded = layers = np.empty((3, *shape_of(cells)), np.float32)
        for block in blocks(cells):
            layers[:, *within(block, cells)] = self._read_block(frame, block, parts, matters[block])
        declining = expit(_smoothed(log_odds))
        crown = np.maximum(around(crown, 3), declining)
        score = declining + self.settings.fading_share * (1 - declining) * faded * crown
        score[frame.is_blank[cells]] = np.nan
        return [ScoreGrid(box_of(box), score[within(box, cells)], crown[within(box, cells)]) for box in asked]

    def readings(self, rgb: Rgb, xy_px: Array) -> tuple[Reading, Reading]:
        """The screen's and the study's, before any verdict, of every cell that holds one of these pixels."""
        frame = CellFrame.of(rgb)
        cells, wanted = frame.cells_at(xy_px)
        glanced = self._describe_cells(frame, cells)
        _, seen = self._describe_window.around(frame, cells, place_cores(wanted), wanted)
        return self.screen.untaught(glanced[wanted]), self.study.untaught(np.hstack([glanced[wanted], seen]))

    def _screened(self, frame: CellFrame, cells: Cells, parts: Sequence[Cells]) -> tuple[Array, Array, Array]:
        """Each cell's features, and the screen's log odds and chance of a crown. Outside the parts, it is sound."""
        glanced = np.zeros((*shape_of(cells), GLANCED_FEATURES), np.float32)
        log_odds, crown = np.full(shape_of(cells), -SURE_LOG_ODDS, np.float32), np.zeros(shape_of(cells), np.float32)
        for part in (overlap(part, cells) for part in parts):
            if min(shape := shape_of(part)) > 0:
                here = within(part, cells)
                glanced[here] = features = self._describe_cells(frame, part)
                reading = self.screen(features.reshape(-1, GLANCED_FEATURES))
                log_odds[here], crown[here] = reading.log_odds.reshape(shape), reading.crown.reshape(shape)
        return glanced, log_odds, crown

    def _read_block(
        self, frame: CellFrame, cells: Cells, parts: Sequence[Cells], matters: Array
    ) -> tuple[Array, Array, Array]:
        """Each cell's log odds of a declining crown, its chance of any crown, and its fading."""
        glanced, log_odds, crown = self._screened(frame, cells, parts)

        def study(wanted: Array, *, upside_down: bool) -> tuple[Array, Reading] | None:
            if not (cores := place_cores(wanted & matters, FEWEST_STUDIED_CELLS)):
                return None
            nearby = widened(wanted, BEARING_CELLS) & widened(matters, BEARING_CELLS)
            is_seen, seen = self._describe_window.around(frame, cells, cores, nearby, upside_down=upside_down)
            return is_seen, self.study(np.hstack([glanced[is_seen], seen]))

        passed = around(expit(log_odds), 3) >= self.settings.pass_mark
        log_odds = np.minimum(log_odds, logit(self.settings.pass_mark))
        if studied := study(passed, upside_down=False):
            is_seen, first = studied
            log_odds[is_seen], crown[is_seen] = first.log_odds, first.crown
        chance = around(expit(log_odds), 3)
        doubtful = (chance >= SECOND_LOOK_FROM) & ~widened(chance >= SECOND_LOOK_UNDER, SMOOTHING_REACH_CELLS)
        if studied := study(doubtful, upside_down=True):
            is_seen, second = studied
            log_odds[is_seen] = (log_odds[is_seen] + second.log_odds) / 2
        return log_odds, crown, fading(glanced)


def _smoothed(log_odds: Array) -> Array:
    size = (2 * SMOOTHING_REACH_CELLS + 1,) * 2
    above_edge = log_odds - np.float32(BEYOND_EDGE_LOG_ODDS)
    return cv2.GaussianBlur(above_edge, size, SMOOTHING_CELLS, borderType=cv2.BORDER_CONSTANT) + BEYOND_EDGE_LOG_ODDS
