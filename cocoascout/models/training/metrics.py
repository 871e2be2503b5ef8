"""Measures of a model's answers, each with a 95% interval."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.stats import rankdata

from cocoascout.core.arrays import Array
from cocoascout.core.i18n import Message
from cocoascout.models.training.dataset import Dataset

RESAMPLES = 300
MIN_GROUPS_TO_RESAMPLE = 5
FIGURE_NAMES = {
    "accuracy": Message("Accuracy"),
    "precision": Message("Precision"),
    "recall": Message("Recall"),
    "specificity": Message("Specificity"),
    "f1": Message("F1"),
    "mcc": Message("MCC"),
    "mse": Message("MSE"),
    "auc": Message("AUC"),
    "map50": Message("mAP at IoU 0.5"),
    "ap50_any_class": Message("AP at IoU 0.5, classes merged"),
    "ap_centre": Message("AP by centre in a true box"),
}


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Count:
    """Of the examples of one class in a slice of the data, how many were rightly named."""

    slice: str
    label: str
    right: int
    total: int


@dataclass(frozen=True)
class BoxPrecision:
    """A detector's average precision at IoU 0.5, for one class in one group."""

    slice: str
    label: str
    ap50: float
    total: int


@dataclass(frozen=True)
class Measured:
    examples: int
    figures: Mapping[str, Estimate]
    """A figure that the data cannot give, such as specificity with nothing healthy, is absent."""
    confusion: list[list[int]] = field(default_factory=list)
    """Rows are the true classes."""
    parts: tuple[Count, ...] = ()
    groups: tuple[Count, ...] = ()
    boxes_by_group: tuple[BoxPrecision, ...] = ()


@dataclass(frozen=True, eq=False)
class Answers:
    """What a model said of each example of a data set."""

    label: Array
    score: Array


def with_intervals(measure: Callable[[Array], Mapping[str, float]], groups: Array, twins: Array) -> dict[str, Estimate]:
    """Resamples whole groups, since pictures of one group err together; with too few groups, pictures."""
    units = np.unique(groups if len(set(groups)) >= MIN_GROUPS_TO_RESAMPLE else twins, return_inverse=True)[1]
    random, count = np.random.default_rng(0), units.max() + 1
    rows = np.arange(len(units))
    draws = [
        measure(rows.repeat(np.bincount(random.integers(count, size=count), minlength=count)[units]))
        for _draw in range(RESAMPLES)
    ]
    return {
        name: Estimate(float(value), *np.nanpercentile([value, *(draw[name] for draw in draws)], (2.5, 97.5)).tolist())
        for name, value in measure(rows).items()
        if np.isfinite(value)
    }


def confusion(truth: Array, said: Array, classes: int) -> Array:
    return np.bincount(truth * classes + said, minlength=classes**2).reshape(classes, classes)


def figures(truth: Array, said: Array, score: Array, classes: int) -> dict[str, float]:
    """Between two classes, precision to F1 are the diseased one's; among more, the mean over the classes present.

    MSE and AUC hold the score against whether the example is diseased at all.
    """
    table = confusion(truth, said, classes).astype(float)
    right, true, named, total = table.diagonal(), table.sum(1), table.sum(0), table.sum()
    counted = [1] if classes == 2 else np.flatnonzero(true)
    sick = truth > 0
    with np.errstate(invalid="ignore", divide="ignore"):
        by_class = {
            "precision": right / (named if classes == 2 else np.maximum(named, 1)),
            "recall": right / true,
            "specificity": 1 - (named - right) / (total - true),
            "f1": 2 * right / (true + named),
        }
        spread = np.sqrt((total**2 - named @ named) * (total**2 - true @ true))
        wins = rankdata(score)[sick].sum() - sick.sum() * (sick.sum() + 1) / 2
        return {
            "accuracy": right.sum() / total,
            **{name: values[counted].mean() for name, values in by_class.items()},
            "mcc": (right.sum() * total - named @ true) / spread,
            "mse": np.mean((score - sick) ** 2),
            "auc": wins / (sick.sum() * (~sick).sum()),
        }


def measure(data: Dataset, answers: Answers) -> Measured:
    truth, classes = data.labels, len(data.classes)

    def counts(slices: Array) -> tuple[Count, ...]:
        return tuple(
            Count(str(name), label, int((answers.label[rows] == index).sum()), int(rows.sum()))
            for name in np.unique(slices)
            for index, label in enumerate(data.classes)
            if name and (rows := (slices == name) & (truth == index)).any()
        )

    return Measured(
        len(truth),
        with_intervals(
            lambda r: figures(truth[r], answers.label[r], answers.score[r], classes), data.groups, data.twins
        ),
        confusion(truth, answers.label, classes).tolist(),
        counts(np.array([example.part for example in data.examples])),
        counts(data.groups) if data.grouped else (),
    )
