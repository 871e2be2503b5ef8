"""Keeps a close-up model from diagnosing a photo that is blurred, or is not cocoa."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.models.pictures import resized

GATE = "gate.npz"
SIDE_PX = 320
MARGIN_PX = 32
FINE_PX, COARSE_PX = 2, 8
NOISE = 4


def sharpness(rgb: Rgb) -> float:
    """Fine detail over coarse detail, in the sharpest parts of the picture and along its worst direction.

    A ratio is blind to contrast, the sharpest parts forgive a soft background, and the worst direction catches shake.
    """
    grey = cv2.cvtColor(resized(rgb, SIDE_PX, SIDE_PX), cv2.COLOR_RGB2GRAY).astype(np.float32)

    def shifted(dy: int, dx: int) -> Array:
        return np.asarray(grey[MARGIN_PX + dy : dy - MARGIN_PX, MARGIN_PX + dx : dx - MARGIN_PX])

    def detail(dy: int, dx: int) -> Array:
        bend = 2 * shifted(0, 0) - shifted(dy, dx) - shifted(-dy, -dx)
        return np.asarray(np.sqrt(cv2.resize(bend**2, (6, 6), interpolation=cv2.INTER_AREA)))

    ratios = (
        detail(dy * FINE_PX, dx * FINE_PX) / (detail(dy * COARSE_PX, dx * COARSE_PX) + NOISE)
        for dy, dx in ((0, 1), (1, 0), (1, 1), (1, -1))
    )
    return float(min(np.percentile(ratio, 90) for ratio in ratios))


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9))


@dataclass(frozen=True, eq=False)
class References:
    """The first backbone's first output, as unit vectors, for photos of cocoa and of things that pass for it."""

    cocoa: Array
    unrelated: Array

    def likeness(self, features: Array) -> Array:
        """The cosine to the nearest cocoa photo; 0 where an unrelated one is nearer."""
        vectors = unit(features[:, : self.cocoa.shape[1]])
        nearest = (vectors @ self.cocoa.T).max(1)
        return np.where(nearest > (vectors @ self.unrelated.T).max(1, initial=0), nearest, 0)

    def save(self, folder: Path) -> None:
        np.savez(folder / GATE, cocoa=self.cocoa.astype(np.float16), unrelated=self.unrelated.astype(np.float16))

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            with np.load(folder / GATE) as stored:
                return cls(stored["cocoa"].astype(np.float32), stored["unrelated"].astype(np.float32))
        except (BadZipFile, KeyError) as error:
            raise ValueError(GATE) from error
