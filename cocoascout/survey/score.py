"""Scores the chosen views."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.evidence import Cover, View
from cocoascout.core.i18n import Message
from cocoascout.core.jpeg import from_jpeg
from cocoascout.core.parallel import ordered_map
from cocoascout.core.progress import Progress, silent
from cocoascout.core.scoring import Box, CanopyScorer, ScoreGrid
from cocoascout.core.surface import Surface
from cocoascout.models.base import OverheadModel
from cocoascout.models.pictures import scaled
from cocoascout.results.store import Store
from cocoascout.survey.choose import Choice, Scale, m_per_px
from cocoascout.survey.scoring_boxes import boxes_around
from cocoascout.survey.vote import NEARBY, Ballots

DOUBT = 0.75
"""Ground that its best view scores over this share of the threshold is put to the other views as well."""


@dataclass(frozen=True)
class Judge:
    model: CanopyScorer
    scale: Scale
    threshold: float

    @classmethod
    def of(cls, model: OverheadModel) -> Self:
        manifest = model.manifest
        assert manifest.m_per_px is not None, "loading checks that an overhead model has a scale"
        return cls(model, Scale(manifest.m_per_px, manifest.max_m_per_px), manifest.threshold)


def size_at_scale_px(view: View, surface: Surface, scale: Scale) -> Array:
    """Width and height of a view's picture at the model's ground resolution."""
    return np.asarray(np.maximum(np.rint(view.camera.size_px * m_per_px(view, surface) / scale.m_per_px), 1))


def at_scale(rgb: Rgb, view: View, surface: Surface, scale: Scale) -> Rgb:
    return scaled(rgb, size_at_scale_px(view, surface, scale)[0] / rgb.shape[1])


@dataclass(frozen=True, eq=False)
class _Question:
    """What is asked of one view."""

    index: int
    entries: Array
    """Its entries of `Choice.ranked`, within its window."""
    xy_px: Array
    """Where the window's cells lie in its picture, in the pixels of the answers."""
    answers: dict[Box, ScoreGrid | None]
    """Boxes that hold the entries, with the scores that are known already."""
    jpeg: bytes = b""
    stored_as: str = ""
    """With its box, the name of an answer. It holds only for these entries."""


def score(
    choice: Choice,
    surface: Surface,
    judge: Judge,
    store: Store,
    *,
    run: str,
    progress: Progress = silent,
    made_already: Callable[[int], ScoreGrid] | None = None,
) -> Ballots:
    """Each cell's best view is asked, and the others only where it leaves a doubt.

    In flight, whole frames are scored as they come: `made_already` gives a view's scores, in its camera's pixels.
    """
    ballots = Ballots.blank(choice)

    def question(index: int, wanted: Array, rank: int) -> _Question:
        view, window = choice.views[index], choice.windows[index]
        entries = wanted[:, *window] & (choice.ranked[:, *window] == index)
        size_px = view.camera.size_px if made_already else size_at_scale_px(view, surface, judge.scale)
        xy_px = np.clip(choice.pixels(index, window) * size_px, 0, size_px - 2)
        if made_already:
            whole = 0, 0, view.camera.width_px, view.camera.height_px
            return _Question(index, entries, xy_px, {whole: made_already(index)})
        stored_as = f"{view.key} {rank}"
        answers = {box: store.observation(run, f"{stored_as} {box}") for box in boxes_around(xy_px[entries.any(0)])}
        return _Question(index, entries, xy_px, answers, store.jpeg(view.key), stored_as)

    def answer(asked: _Question) -> dict[str, ScoreGrid]:
        view, window = choice.views[asked.index], choice.windows[asked.index]
        known = [scores for scores in asked.answers.values() if scores]
        fresh = {}
        if len(known) < len(asked.answers):
            picture = at_scale(from_jpeg(asked.jpeg), view, surface, judge.scale)
            known = judge.model.score_boxes(picture, list(asked.answers), asked.xy_px[asked.entries.any(0)])
            fresh = {f"{asked.stored_as} {box}": scores for box, scores in zip(asked.answers, known)}
        x, y = np.moveaxis(asked.xy_px, -1, 0)
        for box, scores in zip(asked.answers, known):
            inside = (x >= box[0]) & (y >= box[1]) & (x < box[2]) & (y < box[3])
            ballots.cast(scores, window, asked.xy_px, asked.entries & inside)
        return fresh

    def ask(wanted: Array, step: Message, rank: int) -> None:
        wanted = wanted & (choice.cover == Cover.JUDGED)
        views = np.unique(choice.ranked[wanted]).tolist()
        for done, fresh in enumerate(ordered_map(answer, (question(index, wanted, rank) for index in views)), 1):
            for key, scores in fresh.items():
                store.add_observation(run, key, scores)
            progress(step, done, len(views))
        store.commit()

    is_best = (np.arange(len(choice.ranked)) == 0)[:, None, None]
    ask(is_best, Message("Scoring the canopy"), 0)
    is_surely_sound = ballots.score[0] < DOUBT * judge.threshold
    is_doubtful = (choice.cover[0] == Cover.JUDGED) & ~is_surely_sound
    is_near_doubt = cv2.dilate(is_doubtful.astype(np.uint8), NEARBY) > 0
    ask(~is_best & is_near_doubt, Message("Checking doubtful ground in other views"), 1)
    return ballots
