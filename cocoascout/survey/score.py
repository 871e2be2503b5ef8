"""Scores the chosen views, and lets them vote."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.evidence import Cover, Mosaic, Site, View
from cocoascout.core.i18n import Message
from cocoascout.core.jpeg import from_jpeg
from cocoascout.core.parallel import ordered_map
from cocoascout.core.progress import Progress
from cocoascout.core.scoring import Box, CanopyScorer, ScoreGrid
from cocoascout.core.surface import Surface
from cocoascout.models.base import OverheadModel
from cocoascout.models.pictures import scaled
from cocoascout.results.records import Layout
from cocoascout.results.store import Store
from cocoascout.survey.boxes import boxes_around
from cocoascout.survey.choose import CELL_M, NO_VIEW, Choice, Scale, m_per_px

DOUBT = 0.75
"""Ground that its best view scores over this share of the threshold is put to the other views as well."""
NEARBY = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(2 / CELL_M) + 1,) * 2)
"""The cells within 2 m. Parallax moves a tall crown that far between views."""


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


def scores_at(scores: ScoreGrid, xy_px: Array) -> Array:
    """Interpolate between tile centres, for a two-dimensional array of pixels."""
    corner, far_corner = np.reshape(scores.box_px, (2, 2))
    tiles = (np.nan_to_num(xy_px) - corner) / (far_corner - corner) * scores.score.shape[::-1] - 0.5
    x, y = np.moveaxis(tiles, -1, 0).astype(np.float32)
    return cv2.remap(scores.score.astype(np.float32), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@dataclass(frozen=True, eq=False)
class _Question:
    """What is asked of one view."""

    index: int
    entries: Array
    """Its entries of `Choice.ranked`, within its window."""
    xy_px: Array
    """Where the window's cells lie in its picture, at the model's scale."""
    answers: dict[Box, ScoreGrid | None]
    """Boxes that hold the entries, with the scores that are already stored."""
    jpeg: bytes


def score(choice: Choice, surface: Surface, judge: Judge, store: Store, run: str, progress: Progress) -> Array:
    """A score for each entry of `choice.ranked`; NaN where that view was not asked or would not say."""
    ballots = np.full(choice.ranked.shape, np.nan, np.float32)

    def question(index: int, wanted: Array) -> _Question:
        view, window = choice.views[index], choice.windows[index]
        entries = wanted[:, *window] & (choice.ranked[:, *window] == index)
        size_px = size_at_scale_px(view, surface, judge.scale)
        xy_px = np.clip(choice.pixels(index, window) * size_px, 0, size_px - 2)
        answers = {box: store.observation(run, f"{view.key} {box}") for box in boxes_around(xy_px[entries.any(0)])}
        return _Question(index, entries, xy_px, answers, store.jpeg(view.key))

    def answer(asked: _Question) -> dict[str, ScoreGrid]:
        view, window = choice.views[asked.index], choice.windows[asked.index]
        picture = cache(lambda: at_scale(from_jpeg(asked.jpeg), view, surface, judge.scale))
        (x, y), fresh = np.moveaxis(asked.xy_px, -1, 0), {}
        for box, scores in asked.answers.items():
            if scores is None:
                scores = fresh[f"{view.key} {box}"] = judge.model.score_grid(picture(), box)
            inside = (x >= box[0]) & (y >= box[1]) & (x < box[2]) & (y < box[3])
            np.copyto(ballots[:, *window], scores_at(scores, asked.xy_px), where=asked.entries & inside)
        return fresh

    def ask(wanted: Array, step: Message) -> None:
        wanted = wanted & (choice.cover == Cover.JUDGED)
        views = np.unique(choice.ranked[wanted]).tolist()
        for done, fresh in enumerate(ordered_map(answer, (question(index, wanted) for index in views)), 1):
            for key, scores in fresh.items():
                store.add_observation(run, key, scores)
            progress(step, done, len(views))
        store.commit()

    best = (np.arange(len(ballots)) == 0)[:, None, None]
    ask(best, Message("Scoring the canopy"))
    doubtful = (choice.cover[0] == Cover.JUDGED) & ~(ballots[0] < DOUBT * judge.threshold)
    ask(~best & (cv2.dilate(doubtful.astype(np.uint8), NEARBY) > 0), Message("Checking doubtful ground in other views"))
    return ballots


def vote(layout: Layout, choice: Choice, ballots: Array, mosaic: Mosaic | None) -> Site:
    """Each cell takes the median of its views, so that one glint or smear neither makes nor hides a suspect."""
    votes = np.isfinite(ballots).sum(0)
    # Another view that sees the same thing a little to one side backs the best view, though never beyond its score.
    nearby = np.array([cv2.dilate(np.nan_to_num(ballot), NEARBY) for ballot in ballots[1:]])
    ordered = np.sort([ballots[0], *np.maximum(ballots[1:], np.minimum(nearby, np.nan_to_num(ballots[0])))], 0)
    middle = np.take_along_axis(ordered, np.stack([np.maximum(votes - 1, 0) // 2, votes // 2]), 0)
    cover = np.where((votes == 0) & (choice.cover[0] == Cover.JUDGED), Cover.DECLINED, choice.cover[0])
    errors_m = np.array([view.error_m for view in choice.views], np.float32)
    error_m = np.where(choice.ranked[0] == NO_VIEW, np.float32("nan"), errors_m[choice.ranked[0]])
    rasters = middle.mean(0), votes.astype(np.uint8), error_m, cover.astype(np.uint8)
    return Site(layout.frame, choice.grid, *rasters, layout.surface, choice.views, mosaic)
