"""What a team's verdicts add to the built-in model: a shift of the log odds, for cells that look like judged ones."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.models.kernel import rbf_kernel

SLIGHT = 0.5
"""Taken off every shift, so that ground unlike any judged place scores exactly as it did."""
STIFFNESS = 0.05
"""The cost of a large or bumpy correction, against that of a cell's unmet wish."""
ROUNDS = 8
HOLDING = 3.0
"""How much more it weighs that a cell is not moved the wrong way, than that one is moved the right way."""


@dataclass(frozen=True, eq=False)
class Correction:
    centres: Array
    """Looks of judged cells."""
    weights: Array
    gamma: float
    """Of the RBF kernel. The higher, the more alike two cells must look to be shifted alike."""
    lowest: float
    """No shift is below this."""

    def __call__(self, looks: Array) -> Array:
        rows = looks.reshape(-1, looks.shape[-1])
        shift = (rbf_kernel(rows, self.centres, self.gamma) @ self.weights).reshape(looks.shape[:-1])
        return np.asarray(np.maximum(shift - shift.clip(-SLIGHT, SLIGHT), self.lowest), np.float32)

    @classmethod
    def read(cls, path: Path) -> "Correction":
        with np.load(path) as kept:
            return cls(kept["centres"], kept["weights"], float(kept["gamma"]), float(kept["lowest"]))

    def write(self, path: Path) -> None:
        np.savez(path, centres=self.centres, weights=self.weights, gamma=self.gamma, lowest=self.lowest)


@dataclass(frozen=True, eq=False)
class Wishes:
    """For each cell: that its log odds move at least so far one way. A distance of 0 only forbids the other way."""

    looks: Array
    direction: Array
    """1 for up, -1 for down."""
    distance: Array


def fit_correction(wishes: Wishes, *, most_centres: int, gamma: float, lowest: float) -> Correction:
    """Kernel least squares on the wishes that are not yet met, solved again as its answer breaks others."""
    (moving,) = np.nonzero(wishes.distance > 0)
    centres = wishes.looks[np.random.default_rng(0).permutation(moving)[:most_centres]]
    weighed = wishes.direction * np.where(wishes.distance > 0, 1, HOLDING).astype(np.float32)
    pull = rbf_kernel(wishes.looks, centres, gamma) * weighed[:, None]
    stiffness = STIFFNESS * (rbf_kernel(centres, centres, gamma) + 0.01 * np.eye(len(centres)))
    needed = np.where(wishes.distance > 0, wishes.distance + SLIGHT, 0)
    is_unmet = needed > 0
    for _ in range(ROUNDS):
        unmet = pull[is_unmet].astype(np.float64)
        weights = np.linalg.solve(unmet.T @ unmet + stiffness, unmet.T @ needed[is_unmet])
        is_unmet |= pull @ weights < needed
    return Correction(centres, weights.astype(np.float32), gamma, lowest)
