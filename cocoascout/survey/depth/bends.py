"""Straightens pairs whose points are bent, by a rolling shutter or a poor pose, towards what all the pairs show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cocoascout.core.arrays import Array

CELL_M = 4.0
REACH_M = 40.0
"""About half a picture. It keeps the terms of a bend of one size."""
TOLERANCES_M = np.maximum(6 * 0.85 ** np.arange(25), 1)
"""For each round. Points further from their cell's mean, such as those of a crown above it, lose their say."""
STIFFNESS = 0.002
"""For each point. It holds a pair as it is wherever no other overlaps it."""


@dataclass(frozen=True, eq=False)
class Bend:
    """A quadratic in east and north."""

    middle_m: Array
    terms_m: Array

    def undone(self, points_m: Array) -> Array:
        return np.asarray(np.c_[points_m[:, :2], points_m[:, 2] - _powers(points_m, self.middle_m) @ self.terms_m])


def find_bends(samples_m: Sequence[Array]) -> list[Bend]:
    """From some points of each pair. It fits each cell's mean height and each pair's bend by turns."""
    middles_m = [points_m[:, :2].sum(0) / max(len(points_m), 1) for points_m in samples_m]
    powers = [_powers(*pair) for pair in zip(samples_m, middles_m)]
    points_m, ends = np.concatenate(samples_m), np.cumsum([len(points_m) for points_m in samples_m])[:-1]
    cell = np.unique(points_m[:, :2] // CELL_M @ (1, 1j), return_inverse=True)[1]
    terms_m, weights = np.zeros((len(samples_m), 6)), np.ones(len(points_m))
    for tolerance_m in TOLERANCES_M:
        up_m = points_m[:, 2] - np.concatenate([own @ terms for own, terms in zip(powers, terms_m)])
        mean_m = (np.bincount(cell, weights * up_m) / np.bincount(cell, weights))[cell]
        weights = 1 / (1 + ((up_m - mean_m) / tolerance_m) ** 2) ** 2
        parts = zip(powers, np.split(weights, ends), np.split(points_m[:, 2] - mean_m, ends))
        terms_m = np.array([_fitted(*part) for part in parts])
    return list(map(Bend, middles_m, terms_m))


def _powers(points_m: Array, middle_m: Array) -> Array:
    x, y = ((points_m[:, :2] - middle_m) / REACH_M).T
    return np.asarray(np.c_[np.ones(len(x)), x, y, x * x, x * y, y * y])


def _fitted(powers: Array, weights: Array, misses_m: Array) -> Array:
    normal = powers.T * weights @ powers + STIFFNESS * (len(powers) + 1) * np.eye(6)
    return np.asarray(np.linalg.solve(normal, powers.T @ (weights * misses_m)))
