"""Refits a canopy model's heads to verdicts from the field. It needs neither torch nor the first training pictures."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.core.parallel import ordered_map
from cocoascout.core.progress import Progress, silent
from cocoascout.models.canopy.colour import CELL_PX
from cocoascout.models.canopy.fitting import SVM_CELLS, Memory, joined, read_memory, write_model
from cocoascout.models.canopy.model import CanopyModel
from cocoascout.models.manifest import DataSource, Figure, Manifest
from cocoascout.models.training.card import write_card

FEWEST_PLACES = 4
FOLDS = 3
SUSPECT_CELLS = 5
"""A view flags a place when this many of its cells do: about the smallest patch that a map shows."""
PLACE_CELLS = 150
"""The most that one place adds to the model's memory, however large it is."""
VERDICT_WEIGHT = 15.0
"""Of a cell, against one from the first training: a team's own farms outrank other people's forests."""
OTHER_LIGHT = (0.8, 1.2)
LEFT_OUT = "places with a verdict, each judged by heads fitted without it"
COUNTS = (
    "confirmed places",
    "rejected places",
    "confirmed places flagged before",
    "rejected places flagged before",
    "confirmed places flagged after",
    "rejected places flagged after",
)


@dataclass(frozen=True, eq=False)
class Example:
    """One view of a place that someone has judged."""

    place: str
    confirmed: bool
    rgb: Rgb
    """The whole frame, at the model's ground resolution."""
    xy_px: Array
    """Pixels of the frame that lie in the place."""


@dataclass(frozen=True)
class Flagged:
    found: int
    """Confirmed places."""
    false: int
    """Rejected places."""


@dataclass(frozen=True)
class Comparison:
    confirmed: int
    rejected: int
    old: Flagged
    new: Flagged


@dataclass(frozen=True, eq=False)
class Place:
    confirmed: bool
    views: Sequence[Array]
    """For each view, features of shape (lights, cells, features). The first light is the real one."""


def comparison(manifest: Manifest) -> Comparison | None:
    """Old against new on left-out places; None unless the model was refitted from verdicts."""
    values = {figure.name: int(figure.value) for figure in manifest.figures if figure.name in COUNTS}
    if len(values) < len(COUNTS):
        return None
    confirmed, rejected, *flagged = (values[name] for name in COUNTS)
    return Comparison(confirmed, rejected, Flagged(*flagged[:2]), Flagged(*flagged[2:]))


def refit(
    model: CanopyModel, examples: Iterable[Example], out: Path, about: str, progress: Progress = silent
) -> Manifest:
    """Write a new model to `out`, which appears only once it is whole. `about` names the verdicts' source."""
    places = _described(model, examples)
    if len(places) < FEWEST_PLACES:
        raise UserError(
            "Learning needs verdicts on at least {needed} photographed places, and there are {count}. "
            "Confirm or reject more suspects first.",
            needed=FEWEST_PLACES,
            count=len(places),
        )
    memory, step = read_memory(model.folder), Message("Learning from the verdicts")
    lessons = [_lesson(model, place, min(PLACE_CELLS, SVM_CELLS // 2 // len(places))) for place in places]
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".part-", dir=out.parent) as scratch:
        folder = Path(scratch) / "model"
        after = np.zeros(len(places), bool)
        for fold in range(FOLDS):
            progress(step, fold, FOLDS + 1)
            taught = _taught(memory, [lesson for index, lesson in enumerate(lessons) if index % FOLDS != fold])
            trial = CanopyModel(folder, write_model(folder, model.manifest, model.projections, taught), silent)
            after[fold::FOLDS] = [_flags(trial, place) for place in places[fold::FOLDS]]
        progress(step, FOLDS, FOLDS + 1)
        confirmed, before = np.array([(place.confirmed, _flags(model, place)) for place in places]).T
        counts = [(kind & flagged).sum() for flagged in (True, before, after) for kind in (confirmed, ~confirmed)]
        manifest = replace(
            model.manifest,
            name=out.name,
            training_data=(*model.manifest.training_data, DataSource("verdicts", f"{len(places)} places {about}.")),
            figures=tuple(Figure(name, float(count), LEFT_OUT) for name, count in zip(COUNTS, counts)),
            limits=(*model.manifest.limits, "Its figures count only places that have a verdict."),
        )
        manifest = write_model(folder, manifest, model.projections, _taught(memory, lessons))
        write_card(folder, manifest)
        progress(step, FOLDS + 1, FOLDS + 1)
        if out.exists():
            out.rmdir()
        folder.rename(out)
    return manifest


def _described(model: CanopyModel, examples: Iterable[Example]) -> list[Place]:
    """Sorted by verdict, so that folds taken in turn share each kind evenly."""

    def describe(example: Example) -> tuple[tuple[bool, str], Array]:
        xy_px = np.unique(example.xy_px // CELL_PX, axis=0) * CELL_PX
        pictures = (cv2.convertScaleAbs(example.rgb, alpha=gain) for gain in (1, *OTHER_LIGHT))
        return (example.confirmed, example.place), np.stack([model.describer.describe(rgb, xy_px) for rgb in pictures])

    views = defaultdict(list)
    for key, features in ordered_map(describe, examples):
        views[key].append(features)
    return [Place(confirmed, features) for (confirmed, _name), features in sorted(views.items())]


def _flags(model: CanopyModel, place: Place) -> bool:
    peaks = [np.sort(model.score_cells(view[0]))[-SUSPECT_CELLS:][0] for view in place.views]
    return bool(np.median(peaks) >= model.manifest.threshold)


def _lesson(model: CanopyModel, place: Place, most: int) -> Memory:
    """Cells from the part of a place that looks worst, since an outbreak's outline also holds sound trees."""
    features = np.concatenate([view.reshape(-1, view.shape[-1]) for view in place.views])
    worse = np.argsort(model.score_cells(features))[len(features) // 2 if place.confirmed else len(features) // 5 :]
    chosen = np.random.default_rng(0).permutation(worse)[:most]
    return Memory(features[chosen], np.full(len(chosen), place.confirmed), np.full(len(chosen), VERDICT_WEIGHT))


def _taught(memory: Memory, lessons: Sequence[Memory]) -> Memory:
    """The lessons join the cells that the SVM sees, mixed in so that a later refit drops old and new alike."""
    both = joined([*lessons, memory])
    order = np.arange(len(both.sick))
    np.random.default_rng(0).shuffle(order[:SVM_CELLS])
    return both[order]
