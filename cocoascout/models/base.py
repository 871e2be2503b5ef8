"""What every loaded model offers."""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from cocoascout.core.arrays import Rgb
from cocoascout.core.i18n import Message
from cocoascout.core.scoring import Box, ScoreGrid
from cocoascout.models.manifest import Manifest


@dataclass(frozen=True)
class Tile:
    box_px: Box
    score: float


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


class CloseupModel(Model, ABC):
    @abstractmethod
    def judge(self, rgb: Rgb) -> Opinion:
        """Judge an upright photo of any size, on one core."""
