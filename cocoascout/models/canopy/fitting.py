"""Fits a canopy model's heads to labelled cells, and writes its folder.

The folder keeps those cells' features, so that the heads can be fitted again without the pictures and forget nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.models.canopy.model import HEADS, PROJECTIONS
from cocoascout.models.manifest import Manifest, write_manifest
from cocoascout.models.training.head import HeadSettings, fit_head

MEMORY = "memory.npz"
LEVELS = 64
"""Each feature is kept to this many steps of its range."""
SVM_CELLS = 6000
"""The SVM sees only the first cells, since its time and memory grow with their square."""
SCREEN = HeadSettings(("lightgbm",), trees=70, leaves=24, feature_share=0.3)
SVM = HeadSettings(("svm",), c=2.0, gamma=1.0)
LIGHTGBM = HeadSettings(("lightgbm",), trees=260, leaves=40, feature_share=0.15)


@dataclass(frozen=True, eq=False)
class Memory:
    features: Array
    sick: Array
    weights: Array

    def __getitem__(self, rows: Array | slice) -> "Memory":
        return Memory(self.features[rows], self.sick[rows], self.weights[rows])


def joined(parts: Sequence[Memory]) -> Memory:
    return Memory(*map(np.concatenate, zip(*((part.features, part.sick, part.weights) for part in parts))))


def read_memory(folder: Path) -> Memory:
    with np.load(folder / MEMORY) as kept:
        return Memory(kept["levels"].T * kept["step"] + kept["low"], kept["sick"], kept["weights"])


def write_model(folder: Path, manifest: Manifest, projections: Sequence[Array], memory: Memory) -> Manifest:
    folder.mkdir(parents=True, exist_ok=True)
    features, sick, weights = memory.features, memory.sick.astype(int), memory.weights
    unstudied = features[:, : -projections[-1].shape[1]]
    for name, settings, x in zip(HEADS, (SCREEN, SVM, LIGHTGBM), (unstudied, features[:SVM_CELLS], features)):
        head = fit_head(x, sick[: len(x)], settings, weights[: len(x)])
        (folder / f"{name}.onnx").write_bytes(head.to_onnx(x[:1000]))
    for name, projection in zip(PROJECTIONS, projections):
        np.save(folder / f"{name}.npy", projection)
    low = features.min(axis=0)
    step = np.maximum(features.max(axis=0) - low, np.float32(1e-9)) / np.float32(LEVELS - 1)
    levels = np.rint((features - low) / step).astype(np.uint8).T
    np.savez_compressed(folder / MEMORY, levels=levels, step=step, low=low, sick=memory.sick, weights=weights)
    return write_manifest(folder, manifest)
