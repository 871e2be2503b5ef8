"""Training on the features of frozen backbones. It needs no torch."""

from collections.abc import Sequence

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.progress import Progress
from cocoascout.models.training.dataset import Dataset, LabelledPicture
from cocoascout.models.training.extraction import part_features, part_graph
from cocoascout.models.training.fitted import Fitted
from cocoascout.models.training.head import Head, balanced, fit_head, fit_sharpness, log_loss, sharpened
from cocoascout.models.training.recipes import HeadChoice, Recipe
from cocoascout.models.training.splits import folds, sample

MAX_ROWS = 10_000
"""An SVM's memory grows with the square of its rows. Past this, views are dropped first and then pictures."""
INNER_FOLDS = 5


class FrozenLearner:
    def __init__(self, data: Dataset, recipe: Recipe, progress: Progress) -> None:
        self._data, self._recipe, self._progress = data, recipe, progress
        self._parts = recipe.preprocessing.parts
        views = int(np.clip(MAX_ROWS // len(data.examples), 1, recipe.views))
        blocks = [part_features(data.examples, part, recipe, views, False, progress) for part in self._parts]
        self._features = np.concatenate(blocks, axis=2)
        self._emphasis = np.repeat([part.emphasis for part in self._parts], [block.shape[2] for block in blocks])

    def __call__(self, rows: Array, choose: bool = True) -> Fitted:
        choices = self._recipe.choices
        choice = self._best(rows) if choose and len(choices) > 1 else choices[0]
        return Fitted(self._fit(rows, choice), self._extract, self._graph, str(choice) if len(choices) > 1 else "")

    def _extract(self, examples: Sequence[LabelledPicture], int8: bool) -> Array:
        return np.hstack([part_features(examples, p, self._recipe, 1, int8, self._progress)[:, 0] for p in self._parts])

    def _graph(self, index: int, int8: bool) -> bytes:
        return part_graph(self._parts[index], self._recipe.preprocessing.size_px, int8, self._progress)

    def _fit(self, rows: Array, choice: HeadChoice) -> Head:
        data, views = self._data, self._features.shape[1]
        rows = sample(rows, data.labels, MAX_ROWS, np.random.default_rng(self._recipe.seed))
        labels = data.labels[rows]
        group = np.unique(data.groups[rows], return_inverse=True)[1] * len(data.classes) + labels
        # Views of one picture share its weight, so that adding views does not loosen the regularisation.
        weights = balanced(labels, np.bincount(group)[group] ** -float(choice.group_balance)) / views
        features = self._features[rows].reshape(len(rows) * views, -1)
        return fit_head(
            features,
            labels.repeat(views),
            choice.head,
            weights.repeat(views),
            self._emphasis,
            self._recipe.seed,
        )

    def _best(self, rows: Array) -> HeadChoice:
        """By how well each predicts groups left out from among these rows."""
        inner = folds(rows, self._data.labels, self._data.groups, INNER_FOLDS, self._recipe.seed)
        if not inner:
            return self._recipe.choices[0]
        labels = self._data.labels[np.concatenate([test for _train, test in inner])]

        def loss(choice: HeadChoice) -> float:
            left_out = np.vstack([self._fit(train, choice).predict(self._features[test, 0]) for train, test in inner])
            return log_loss(sharpened(left_out, fit_sharpness(left_out, labels)), labels)

        return min(self._recipe.choices, key=loss)
