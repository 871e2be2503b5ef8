"""Scores every example with a model that never saw its group. `train` and `evaluate` both report these figures."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.core.progress import Progress
from cocoascout.models.detector import MOST_ZOOM, DetectorSettings
from cocoascout.models.features import decide, disease_score
from cocoascout.models.onnx_tools import quantised
from cocoascout.models.training.boxes import Found, frames_of, run_detector
from cocoascout.models.training.dataset import Dataset
from cocoascout.models.training.fitted import Fitted, Learner
from cocoascout.models.training.frozen import FrozenLearner
from cocoascout.models.training.head import fit_sharpness, sharpened
from cocoascout.models.training.metrics import Answers
from cocoascout.models.training.recipes import Recipe
from cocoascout.models.training.splits import Fold, folds
from cocoascout.models.training.views import tile_side_px, typical_box_px, with_background

EACH_GROUP_UP_TO = 25
FROZEN_FOLDS = 5
TORCH_FOLDS = 3
DETECTOR_BOX_PX = 32
"""Frames are resized to give a typical box this side: four cells of the detector's finer map."""


@dataclass(frozen=True, eq=False)
class LeftOut:
    probabilities: Array
    """Before calibration."""
    answers: Answers
    int8_answers: Answers | None
    last: Fitted
    choices: Counter[str]


def adapted(data: Dataset, recipe: Recipe) -> tuple[Dataset, Recipe]:
    """The examples and the tile size that this recipe takes from this data."""
    if recipe.path == "boxes":
        if not data.has_boxes:
            raise UserError("The recipe {name} needs a table of boxes: file, label, x0, y0, x1, y1.", name=recipe.name)
        return data, recipe
    settings = replace(recipe.preprocessing, tile_px=tile_side_px(data))
    return with_background(data, settings.tile_px, recipe.seed), replace(recipe, preprocessing=settings)


def grouped_folds(data: Dataset, recipe: Recipe, count: int | None = None) -> list[Fold]:
    groups = len(set(data.groups))
    usual = TORCH_FOLDS if recipe.path != "frozen" else groups if groups <= EACH_GROUP_UP_TO else FROZEN_FOLDS
    return folds(data.rows, data.labels, data.groups, count or usual, recipe.seed)


def learner_for(data: Dataset, recipe: Recipe, progress: Progress) -> Learner:
    if recipe.path == "frozen":
        return FrozenLearner(data, recipe, progress)
    from cocoascout.models.training.finetune import FineTuner

    return FineTuner(data, recipe, progress)


def answers_from(probabilities: Array) -> Answers:
    return Answers(decide(probabilities), disease_score(probabilities))


def cross_validate(learner: Learner, data: Dataset, splits: list[Fold], int8: bool, progress: Progress) -> LeftOut:
    """Each fold's scores are calibrated on the other folds' alone."""
    raw = np.zeros((1 + int8, len(data.examples), len(data.classes)))
    choices: Counter[str] = Counter()
    for done, (train, test) in enumerate(splits, 1):
        fitted = learner(train)
        choices[fitted.choice] += 1
        raw[:, test] = [fitted.predict(data.at(test), small) for small in (False, True)[: len(raw)]]
        progress(Message("Testing on pictures left out"), done, len(splits))
    calibrated = raw.copy()
    for train, test in splits:
        sharpness = fit_sharpness(raw[0, train], data.labels[train])
        calibrated[:, test] = [sharpened(probabilities[test], sharpness) for probabilities in raw]
    return LeftOut(raw[0], answers_from(calibrated[0]), answers_from(calibrated[1]) if int8 else None, fitted, choices)


def fit_detector(data: Dataset, recipe: Recipe, rows: Array, progress: Progress) -> tuple[bytes, DetectorSettings]:
    from cocoascout.models.training.ssd import train_detector

    box_px = typical_box_px(data.at(rows[data.labels[rows] > 0]))
    zoom = min(DETECTOR_BOX_PX / box_px, MOST_ZOOM)
    settings = DetectorSettings(box_px * zoom, zoom)
    return train_detector(frames_of(data, rows), len(data.classes), settings, recipe, progress), settings


def cross_validate_detector(
    data: Dataset, recipe: Recipe, splits: list[Fold], int8: bool, progress: Progress
) -> tuple[list[Found], list[Found], bytes]:
    """What was found in the frames left out, the same in 8 bits if asked for, and the last fold's network."""
    found, found_int8 = [], []
    for done, (train, test) in enumerate(splits, 1):
        graph, settings = fit_detector(data, recipe, train, progress)
        found += run_detector(graph, settings, frames_of(data, test))
        found_int8 += run_detector(quantised(graph), settings, frames_of(data, test)) if int8 else []
        progress(Message("Testing on pictures left out"), done, len(splits))
    return found, found_int8, graph
