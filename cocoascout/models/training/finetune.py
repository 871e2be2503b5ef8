"""Training a whole network with torch. Its last layer becomes the head, so it is saved and run like a frozen one."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn

from cocoascout.core.arrays import Array
from cocoascout.core.parallel import ordered_map
from cocoascout.core.progress import Progress
from cocoascout.models import onnx_tools
from cocoascout.models.runtime import Session
from cocoascout.models.training import torch_export
from cocoascout.models.training.augment import turned
from cocoascout.models.training.dataset import Dataset, LabelledPicture
from cocoascout.models.training.fitted import Fitted
from cocoascout.models.training.head import Dense, Head
from cocoascout.models.training.recipes import SMALL_CNN, Recipe
from cocoascout.models.training.splits import folds
from cocoascout.models.training.torch_loop import KEPT_BYTES, Batch, in_batches, optimise
from cocoascout.models.training.views import input_of

HIDDEN_UNITS = 256
DROPOUT = 0.2
SMALL_CNN_CHANNELS = (3, 16, 32, 64, 128)
CHECK_FOLDS = 5


def _small_cnn() -> Any:
    layers: list[Any] = []
    for inputs, outputs in pairwise(SMALL_CNN_CHANNELS):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.MaxPool2d(2), nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())


class FineTuner:
    def __init__(self, data: Dataset, recipe: Recipe, progress: Progress) -> None:
        self._data, self._recipe, self._progress = data, recipe, progress
        kept = KEPT_BYTES // (3 * recipe.preprocessing.size_px**2)
        self._input_of = lru_cache(kept)(partial(input_of, settings=recipe.preprocessing))

    def _pictures(self, examples: Sequence[LabelledPicture]) -> Iterator[Array]:
        return ordered_map(self._input_of, examples)

    def _batch(self, rows: Array, turns: Array) -> Batch:
        pictures = self._pictures(self._data.at(rows))
        return np.stack([turned(picture, turn) for picture, turn in zip(pictures, turns)]), self._data.labels[rows]

    def __call__(self, rows: Array, choose: bool = True) -> Fitted:
        data, recipe = self._data, self._recipe
        name, size_px = recipe.preprocessing.parts[0].backbone, recipe.preprocessing.size_px
        torch.manual_seed(recipe.seed)
        random = np.random.default_rng(recipe.seed)
        backbone = _small_cnn() if name == SMALL_CNN else torch_export.sized(name, size_px, self._progress)
        width = backbone.eval()(torch.zeros(1, 3, size_px, size_px)).shape[1]
        net = nn.Sequential(backbone, nn.Linear(width, HIDDEN_UNITS), nn.ReLU(), nn.Dropout(DROPOUT))
        config = getattr(backbone, "pretrained_cfg", torch_export.IMAGENET)
        body = torch_export.OnPictures(net, lambda net, x: [net(x)], config)
        last = nn.Linear(HIDDEN_UNITS, len(data.classes))

        # Early stopping watches left-out groups that hold every class, or it would reward always naming one.
        splits = folds(rows, data.labels, data.groups, CHECK_FOLDS, recipe.seed)
        fair = [(a, b) for a, b in splits if len(set(data.labels[b])) == len(data.classes) and len(b) < len(a)]
        train, check = min(fair, key=lambda fold: abs(len(fold[1]) - len(rows) / CHECK_FOLDS), default=(rows, rows[:0]))
        weights = torch.tensor(1 / np.bincount(data.labels[train]), dtype=torch.float32)

        def loss_of(pictures: Any, labels: Any) -> Any:
            return nn.functional.cross_entropy(last(body(pictures)[0]), labels, weights.to(labels.device))

        def batches() -> Iterator[Batch]:
            for batch in in_batches(random.permutation(train)):
                yield self._batch(batch, random.integers(8, size=len(batch)))

        checks = [self._batch(batch, 0 * batch) for batch in in_batches(random.permutation(check))] if fair else []
        slow = nn.Identity() if name == SMALL_CNN else backbone
        epoch = optimise(nn.ModuleList([body, last]), slow, loss_of, batches, checks, recipe.epochs, self._progress)

        exported = onnx_tools.folded(torch_export.to_onnx(body, self._batch(rows[:2], np.zeros(2, int))[0], ["pooled"]))
        layer = Dense(last.weight.detach().numpy().T, last.bias.detach().numpy())
        head = Head(np.zeros(HIDDEN_UNITS, np.float32), np.ones(HIDDEN_UNITS, np.float32), [layer], np.ones(1))

        @cache
        def graph(index: int, int8: bool) -> bytes:
            return onnx_tools.quantised(exported) if int8 else exported

        def features(examples: Sequence[LabelledPicture], int8: bool) -> Array:
            network = Session(graph(0, int8))
            return np.vstack([network(picture[None])[0] for picture in self._pictures(examples)])

        return Fitted(head, features, graph, f"epoch {epoch}")
