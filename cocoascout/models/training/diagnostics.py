"""What an evaluation shows beside its figures: learning curve, cost, worst mistakes and a map of the features."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.i18n import Message
from cocoascout.core.progress import Progress
from cocoascout.models.features import GCC
from cocoascout.models.runtime import Session
from cocoascout.models.training import validation
from cocoascout.models.training.dataset import Dataset
from cocoascout.models.training.fitted import Fitted
from cocoascout.models.training.metrics import Answers
from cocoascout.models.training.recipes import Recipe
from cocoascout.models.training.results import Cost, CurvePoint, Mistake
from cocoascout.models.training.splits import sample
from cocoascout.models.training.views import tile_box

MISTAKES_SHOWN = 12
MAP_POINTS = 1000
FEWEST_LABELS = 10


def learning_curve(
    data: Dataset, recipe: Recipe, quality: Callable[[Array, Array], float], progress: Progress
) -> tuple[CurvePoint, ...]:
    """The quality on groups left out as the labels double, or quadruple where each point costs a network."""
    frozen = recipe.path == "frozen"
    splits = validation.grouped_folds(data, recipe, validation.FROZEN_FOLDS if frozen else 2)
    most, sizes = sum(len(train) for train, _test in splits) // len(splits), [max(FEWEST_LABELS, 2 * len(data.classes))]
    while sizes[-1] < most:
        sizes.append(sizes[-1] * (2 if frozen else 4))
    random, points = np.random.default_rng(recipe.seed), []

    def some(rows: Array, size: int) -> Array:
        if recipe.path != "boxes":
            return sample(rows, data.labels, size, random)
        sick = rows[
            data.labels[rows] > 0
        ]  # whole frames, since a box left out would teach that a sick crown is healthy
        frames = random.permutation(np.unique(data.twins[sick]))
        enough = np.cumsum([np.sum(data.twins[sick] == frame) for frame in frames]).searchsorted(size) + 1
        return rows[np.isin(data.twins[rows], frames[:enough])]

    for done, size in enumerate(sizes, 1):
        values = [quality(train if size >= most else some(train, size), test) for train, test in splits]
        points.append(CurvePoint(min(size, most), float(np.average(values, weights=[len(t) for _, t in splits]))))
        progress(Message("Drawing the learning curve"), done, len(sizes))
    return tuple(points)


def cost_of(runs: Sequence[tuple[bytes, Array]]) -> Cost:
    """Of these graphs, each on its input."""
    seconds = 0.0
    for graph, given in runs:
        session, calls = Session(graph), 0
        session(given)
        start = time.thread_time()
        while time.thread_time() - start < 0.1:  # Windows counts in steps of 16 ms
            session(given)
            calls += 1
        seconds += (time.thread_time() - start) / max(calls, 1)
    return Cost(sum(len(graph) for graph, _given in runs) / 1e6, 1000 * seconds)


def classifier_cost(fitted: Fitted, data: Dataset, recipe: Recipe, int8: bool) -> Cost:
    settings = recipe.preprocessing
    picture = np.zeros((1, settings.size_px, settings.size_px, 3), np.uint8)
    features = fitted.features(data.examples[:: max(1, len(data.examples) // 50)], False)
    runs = [(fitted.graph(index, int8), picture) for index, part in enumerate(settings.parts) if part.backbone != GCC]
    return cost_of([*runs, (fitted.head_graph(features, int8), features[:1])])


def worst_mistakes(data: Dataset, answers: Answers, tile_px: int) -> tuple[Mistake, ...]:
    wrong = np.flatnonzero(answers.label != data.labels)
    worst = wrong[np.argsort(-np.abs(answers.score - (data.labels > 0))[wrong])][:MISTAKES_SHOWN]
    return tuple(
        Mistake(str(e.path), e.label, data.classes[answers.label[row]], float(answers.score[row]), tile_box(e, tile_px))
        for row, e in zip(worst, data.at(worst))
    )


def feature_map(data: Dataset, fitted: Fitted, seed: int) -> tuple[tuple[float, float, int], ...]:
    from sklearn.manifold import TSNE

    rows = sample(data.rows, data.labels, MAP_POINTS, np.random.default_rng(seed))
    features = (fitted.features(data.at(rows), False) - fitted.head.mean) * fitted.head.scale
    tsne = TSNE(perplexity=min(30, len(rows) / 4), max_iter=500, init="random", random_state=seed)
    xy = tsne.fit_transform(features).astype(float).round(2).tolist()
    return tuple((x, y, int(label)) for (x, y), label in zip(xy, data.labels[rows]))
