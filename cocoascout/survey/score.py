"""Scores the chosen views."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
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
from cocoascout.survey.choose import Choice, Scale, Window, m_per_px
from cocoascout.survey.scoring_boxes import boxes_around
from cocoascout.survey.vote import Ballots, disputed, with_nearby, without_doubts_under_shade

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
    window: Window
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
    best: Ballots | None = None,
) -> Ballots:
    """Each cell's best view is asked, the second where that leaves a doubt, and the third where those two disagree.

    `best` holds the best views' answers, if they have been asked already.

    In flight, whole frames are scored as they come: `made_already` gives a view's scores, in its camera's pixels.
    They cost nothing, so then the third view is asked wherever the second is.
    """
    ballots = Ballots.blank(choice)

    @cache
    def size_px(index: int) -> Array:
        view = choice.views[index]
        return view.camera.size_px if made_already else size_at_scale_px(view, surface, judge.scale)

    def question(index: int, wanted: Array) -> _Question:
        view, window = choice.views[index], choice.windows[index]
        entries = wanted[:, *window] & (choice.ranked[:, *window] == index)
        window, entries = _trimmed(window, entries)
        xy_px = np.clip(choice.pixels(index, window) * size_px(index), 0, size_px(index) - 2)
        if made_already:
            whole = 0, 0, view.camera.width_px, view.camera.height_px
            return _Question(index, window, entries, xy_px, {whole: made_already(index)})
        stored_as = f"{view.key} {zlib.crc32(entries.tobytes()):08x}"
        answers = {box: store.observation(run, f"{stored_as} {box}") for box in boxes_around(xy_px[entries.any(0)])}
        return _Question(index, window, entries, xy_px, answers, store.jpeg(view.key), stored_as)

    def answer(asked: _Question) -> dict[str, ScoreGrid]:
        known, fresh = [scores for scores in asked.answers.values() if scores], {}
        if len(known) < len(asked.answers):
            rgb = from_jpeg(asked.jpeg)
            picture = scaled(rgb, size_px(asked.index)[0] / rgb.shape[1])
            known = judge.model.score_boxes(picture, list(asked.answers), asked.xy_px[asked.entries.any(0)])
            fresh = {f"{asked.stored_as} {box}": scores for box, scores in zip(asked.answers, known)}
        x, y = np.moveaxis(asked.xy_px, -1, 0)
        for box, scores in zip(asked.answers, known):
            inside = (x >= box[0]) & (y >= box[1]) & (x < box[2]) & (y < box[3])
            ballots.cast(scores, asked.window, asked.xy_px, asked.entries & inside)
        return fresh

    def ask(ranks: Sequence[int], cells: Array, step: Message) -> None:
        is_rank = np.isin(np.arange(len(choice.ranked)), ranks)[:, None, None]
        wanted = is_rank & cells & (choice.cover == Cover.JUDGED)
        views = np.unique(choice.ranked[wanted]).tolist()
        for done, fresh in enumerate(ordered_map(answer, (question(index, wanted) for index in views)), 1):
            for key, scores in fresh.items():
                store.add_observation(run, key, scores)
            progress(step, done, len(views))
        store.commit()

    if best is None:
        ask([0], np.ones(choice.grid.shape, bool), Message("Scoring the canopy"))
    else:
        ballots.score[0], ballots.crown[0] = best.score[0], best.crown[0]
    if len(choice.ranked) == 1:
        return ballots
    is_surely_sound = ballots.score[0] < DOUBT * judge.threshold
    is_doubtful = (choice.cover[0] == Cover.JUDGED) & ~is_surely_sound
    checking = Message("Checking doubtful ground in other views")
    if made_already:
        ask([1, 2], with_nearby(is_doubtful), checking)
    else:
        ask([1], with_nearby(is_doubtful), checking)
        ask([2], with_nearby(disputed(choice, ballots, is_doubtful, judge.threshold)), checking)
    return without_doubts_under_shade(choice, ballots, doubt=DOUBT * judge.threshold, threshold=judge.threshold)


def _trimmed(window: Window, entries: Array) -> tuple[Window, Array]:
    """The least part of a window that holds its entries, and those entries within it."""
    left, top, width, height = cv2.boundingRect(np.asarray(entries.any(0), np.uint8))
    first_row, first_column = window[0].start + top, window[1].start + left
    part = slice(first_row, first_row + height), slice(first_column, first_column + width)
    return part, entries[:, top : top + height, left : left + width]
