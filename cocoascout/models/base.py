"""What every loaded model offers."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.i18n import Message
from cocoascout.core.scoring import Box, ScoreGrid
from cocoascout.models.manifest import Manifest


@dataclass(frozen=True)
class Tile:
    box_px: Box
    score: float


def grid_tiles(box_px: Array, scores: Array, within_px: tuple[float, float] = (np.inf, np.inf)) -> tuple[Tile, ...]:
    """The box cut evenly into a tile for each score that is not NaN, trimmed to a picture's width and height."""
    xs = np.linspace(box_px[0], box_px[2], scores.shape[1] + 1).clip(0, within_px[0]).round().astype(int).tolist()
    ys = np.linspace(box_px[1], box_px[3], scores.shape[0] + 1).clip(0, within_px[1]).round().astype(int).tolist()
    cells = np.argwhere(np.isfinite(scores)).tolist()
    return tuple(Tile((xs[c], ys[r], xs[c + 1], ys[r + 1]), float(scores[r, c])) for r, c in cells)


@dataclass(frozen=True)
class Opinion:
    """What a model makes of one photo."""

    label: str
    """One of the model's classes or, when it declines, the cause: `blurred`, `not_cocoa` and the like."""
    score: float | None
    """From 0 to 1, and high means diseased. None when the model declines."""
    declined: Message | None = None
    tiles: tuple[Tile, ...] = ()
    """Where the evidence lies."""

    def to_json(self) -> dict[str, object]:
        return {
            "label": self.label,
            "score": None if self.score is None else round(self.score, 5),
            "reason": self.declined and str(self.declined),
            "tiles": [dict(zip(("x0", "y0", "x1", "y1"), t.box_px), score=round(t.score, 5)) for t in self.tiles],
        }


class Model:
    """A kind's class is built as `Kind(folder, manifest, progress)`, and is safe to call from several threads."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        self.manifest = manifest
        # Loading has checked the files against the manifest's checksums, so this covers them too.
        self.fingerprint = hashlib.sha256(repr(manifest).encode()).hexdigest()[:16]


class OverheadModel(Model, ABC):
    """A `core.scoring.CanopyScorer`. Its manifest has an `m_per_px`."""

    @abstractmethod
    def score_grid(self, rgb: Rgb, box_px: Box | None = None) -> ScoreGrid: ...

    def score_boxes(self, rgb: Rgb, boxes_px: Sequence[Box], wanted_px: Array) -> list[ScoreGrid]:
        return [self.score_grid(rgb, box_px) for box_px in boxes_px]


class CloseupModel(Model, ABC):
    @abstractmethod
    def judge(self, rgb: Rgb, m_per_px: float | None = None) -> Opinion:
        """Judge an upright photo of any size, on one core. Given its scale, a wide view is judged piece by piece."""
