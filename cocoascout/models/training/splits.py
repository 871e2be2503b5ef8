"""Splits that never put one group on both sides."""

import warnings

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from cocoascout.core.arrays import Array

Fold = tuple[Array, Array]
"""The rows to learn from, and the rows left out."""


def folds(rows: Array, labels: Array, groups: Array, count: int, seed: int) -> list[Fold]:
    """Leave out each of `count` sets of groups in turn, or each group if there are no more than that.

    `labels` and `groups` cover the whole data set. Every fold learns from every class, so a group that is alone in
    holding a class is never left out.
    """
    labels, names, groups = labels[rows], *np.unique(groups[rows], return_inverse=True)

    def usable(left_out: Array) -> bool:
        return bool(left_out.any()) and set(labels[~left_out]) == set(labels)

    singly = (groups == group for group in range(len(names)))
    if len(names) <= count or np.bincount(labels).max() < count:
        return [(rows[~mask], rows[mask]) for mask in singly if usable(mask)]
    with warnings.catch_warnings(action="ignore"):  # a class with fewer members than there are folds
        tests = [
            test
            for _train, test in StratifiedGroupKFold(count, shuffle=True, random_state=seed).split(rows, labels, groups)
        ]
    masks = []
    for test in tests:
        mask = np.isin(groups, groups[test])
        masks += [mask] if usable(mask) else [groups == group for group in np.unique(groups[test])]
    return [(rows[~mask], rows[mask]) for mask in masks if usable(mask)]


def sample(rows: Array, labels: Array, count: int, random: np.random.Generator) -> Array:
    """Up to `count` of the rows, taking from each class in turn."""
    rows = random.permutation(rows)
    place_in_class = np.zeros(len(rows))
    for label in np.unique(labels[rows]):
        members = labels[rows] == label
        place_in_class[members] = np.arange(members.sum())
    return np.sort(rows[np.argsort(place_in_class, kind="stable")[:count]])
