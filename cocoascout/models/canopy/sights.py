"""Places as the model read them, in brief. Learning fits and tests its corrections on these, without the pictures."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.models.canopy.model import Reading

EXAMPLES = "examples.npz"
"""In a model's folder: sights of the places that the built-in model first learnt from."""
CROWN_CELLS = 9
"""A place scores as its worst cells do. This many, once blurred, make about the smallest suspect of a map."""


@dataclass(frozen=True, eq=False)
class Sights:
    """One row for each view of a place, and one column for each cell that is kept of it, the worst first."""

    is_declining: Array
    screen_log_odds: Array
    screen_looks: Array
    study_log_odds: Array
    study_looks: Array

    @classmethod
    def of(cls, screened: Reading, studied: Reading, *, is_declining: bool, cells: int) -> "Sights":
        """Half of the cells are the worst, and the others are spread over the rest. Too few are repeated."""
        worst_first = np.argsort(-studied.log_odds)
        last = len(worst_first) - 1
        worst = np.arange(max(cells // 2, CROWN_CELLS)) % len(worst_first)
        others = np.linspace(min(len(worst), last), last, cells - len(worst)).round().astype(int)
        kept = worst_first[np.concatenate([worst, others])][None]
        return cls(
            np.array([is_declining]),
            screened.log_odds[kept],
            screened.looks[kept],
            studied.log_odds[kept],
            studied.looks[kept],
        )

    @classmethod
    def joined(cls, parts: Sequence["Sights"]) -> "Sights":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __getitem__(self, rows: Array | slice) -> "Sights":
        return Sights(*(getattr(self, field.name)[rows] for field in fields(self)))


def read_examples(folder: Path) -> Sights:
    with np.load(folder / EXAMPLES) as kept:
        is_declining, *values = (kept[field.name] for field in fields(Sights))
    return Sights(is_declining, *(array.astype(np.float32) for array in values))


def write_examples(folder: Path, sights: Sights) -> None:
    arrays = {name: array if array.dtype == bool else array.astype(np.float16) for name, array in vars(sights).items()}
    np.savez_compressed(folder / EXAMPLES, **arrays)


def worst_crown(log_odds: Array) -> Array:
    return np.asarray(np.sort(log_odds, axis=1)[:, -CROWN_CELLS:].mean(axis=1))
