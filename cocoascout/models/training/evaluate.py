"""Measures a recipe, or a saved model, on a data set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.core.parallel import ordered_map
from cocoascout.core.progress import Progress, silent
from cocoascout.models.base import CloseupModel
from cocoascout.models.loading import load_model
from cocoascout.models.onnx_tools import quantised
from cocoascout.models.training import diagnostics, validation
from cocoascout.models.training.boxes import best_threshold, box_mistakes, frames_of, measure_boxes, run_detector
from cocoascout.models.training.dataset import Dataset, read_test_set
from cocoascout.models.training.fitted import Learner
from cocoascout.models.training.metrics import Answers, Measured, measure
from cocoascout.models.training.recipes import Recipe
from cocoascout.models.training.results import Result
from cocoascout.models.training.splits import Fold, folds
from cocoascout.models.training.views import picture_of, with_background

NEAR = 0.02


@dataclass(frozen=True)
class EvaluateOptions:
    folds: int | None = None
    tests: Sequence[Dataset] = ()
    """Scored by a model trained on all the main data."""
    random: bool = True
    curve: bool = True
    quantise: bool = True


def evaluate_recipe(data: Dataset, recipe: Recipe, options: EvaluateOptions, progress: Progress = silent) -> Result:
    data, recipe = validation.adapted(data, recipe)
    for test in options.tests:
        if test.has_boxes != data.has_boxes:
            raise UserError("{name} and the main data must both have boxes, or neither.", name=test.name)
    splits = validation.grouped_folds(data, recipe, options.folds)
    count = min(len(splits), validation.FROZEN_FOLDS)
    random = (
        folds(data.rows, data.labels, data.twins, max(count, 2), recipe.seed) if options.random and data.grouped else []
    )
    evaluate = _detector if recipe.path == "boxes" else _classifier
    result = evaluate(data, recipe, splits, random, options, progress)
    near = [point.labels for point in result.curve[:-1] if point.value >= result.curve[-1].value - NEAR]
    return replace(result, labels_needed=min(near, default=None))


def _classifier(
    data: Dataset, recipe: Recipe, splits: list[Fold], random: list[Fold], options: EvaluateOptions, progress: Progress
) -> Result:
    learner = validation.learner_for(data, recipe, progress)
    left_out = validation.cross_validate(learner, data, splits, options.quantise, progress)

    def accuracy(train: Array, test: Array) -> float:
        said = validation.answers_from(learner(train, choose=False).predict(data.at(test))).label
        return float(np.mean(said == data.labels[test]))

    return Result(
        recipe.name,
        recipe.description,
        measure(data, left_out.answers),
        len(splits),
        measure(data, validation.cross_validate(learner, data, random, False, progress).answers) if random else None,
        measure(data, left_out.int8_answers) if left_out.int8_answers else None,
        _tested(learner, data, recipe, left_out.probabilities, options.tests),
        tuple(
            diagnostics.classifier_cost(left_out.last, data, recipe, int8)
            for int8 in (False, True)[: 1 + options.quantise]
        ),
        diagnostics.learning_curve(data, recipe, accuracy, progress) if options.curve else (),
        mistakes=diagnostics.worst_mistakes(data, left_out.answers, recipe.preprocessing.tile_px),
        map_xy=diagnostics.feature_map(data, left_out.last, recipe.seed),
        choices={choice: count for choice, count in left_out.choices.most_common() if choice},
    )


def _tested(
    learner: Learner, data: Dataset, recipe: Recipe, left_out: Array, tests: Sequence[Dataset]
) -> dict[str, Measured]:
    if not tests:
        return {}
    fitted = learner(data.rows)
    fitted = replace(fitted, head=fitted.head.calibrated(left_out, data.labels))
    tests = [with_background(test, recipe.preprocessing.tile_px, recipe.seed) for test in tests]
    return {test.name: measure(test, validation.answers_from(fitted.predict(test.examples))) for test in tests}


def _detector(
    data: Dataset, recipe: Recipe, splits: list[Fold], random: list[Fold], options: EvaluateOptions, progress: Progress
) -> Result:
    def measured(train: Array, *tests: tuple[Dataset, Array]) -> list[Measured]:
        fitted = validation.fit_detector(data, recipe, train, progress)
        return [measure_boxes(run_detector(*fitted, frames_of(each, rows)), each) for each, rows in tests]

    def precision(train: Array, test: Array) -> float:
        figure = measured(train, (data, test))[0].figures.get("map50")
        return figure.value if figure else 0.0

    found, found_int8, graph = validation.cross_validate_detector(data, recipe, splits, options.quantise, progress)
    at_random = validation.cross_validate_detector(data, recipe, random, False, progress)[0] if random else []
    tested = measured(data.rows, *((test, test.rows) for test in options.tests)) if options.tests else []
    picture = np.zeros((1, 512, 512, 3), np.uint8)
    return Result(
        recipe.name,
        recipe.description,
        measure_boxes(found, data),
        len(splits),
        measure_boxes(at_random, data) if at_random else None,
        measure_boxes(found_int8, data) if found_int8 else None,
        {test.name: figures for test, figures in zip(options.tests, tested)},
        tuple(diagnostics.cost_of([(g, picture)]) for g in (graph, quantised(graph))[: 1 + options.quantise]),
        diagnostics.learning_curve(data, recipe, precision, progress) if options.curve else (),
        mistakes=box_mistakes(found, data.classes, best_threshold(found), diagnostics.MISTAKES_SHOWN),
    )


def evaluate_model(
    name_or_dir: str, source: Path, tests: Sequence[Path] = (), progress: Progress = silent
) -> tuple[Dataset, Result]:
    """Score a saved close-up model as it is. Photos that it declines are counted, and left out of the figures."""
    model = load_model(name_or_dir, progress)
    if not isinstance(model, CloseupModel):
        raise UserError("--model takes a close-up model. To measure an overhead recipe, use --recipe with --test.")
    judge, classes = model.judge, model.manifest.classes

    def judged(data: Dataset) -> tuple[Dataset, Answers]:
        if data.has_boxes:
            raise UserError("{name} has boxes, and a close-up model judges whole photos.", name=data.name)
        kept = []
        for done, opinion in enumerate(ordered_map(lambda example: judge(picture_of(example)), data.examples), 1):
            kept += [] if opinion.declined else [(data.examples[done - 1], classes.index(opinion.label), opinion.score)]
            progress(Message("Judging pictures"), done, len(data.examples))
        if not kept:
            raise UserError("The model declined every photo of {name}. Run classify to see why.", name=data.name)
        examples, labels, scores = zip(*kept)
        return replace(data, examples=examples), Answers(np.array(labels), np.array(scores))

    data, *others = (read_test_set(path, classes, progress) for path in (source, *tests))
    scored, answers = judged(data)
    return data, Result(
        model.manifest.name,
        model.manifest.description,
        measure(scored, answers),
        folds=0,
        tests={other.name: measure(*judged(other)) for other in others},
        mistakes=diagnostics.worst_mistakes(scored, answers, 0),
        declined=len(data.examples) - len(scored.examples),
    )
