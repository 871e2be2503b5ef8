"""Turns what each view said of a cell into one score."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.evidence import Cover, Mosaic, Site
from cocoascout.core.rasters import disc_of_cells
from cocoascout.core.scoring import ScoreGrid
from cocoascout.field.outbreaks import SPECK_M2
from cocoascout.results.stored_work import Layout
from cocoascout.survey.choose import CELL_M, NO_VIEW, Choice, Window

NEARBY = disc_of_cells(round(2 / CELL_M))
"""The cells within 2 m. Parallax moves a crown of unknown height that far between views."""
ADJOINING = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
"""Where its height is measured, only the error of the poses is left."""
AGREED_PATCH = np.ones((4, 4), np.uint8)
"""Just over a map's smallest suspect."""
FLOOR_BELOW_M, SURE_CROWN = 3.5, 0.8
"""So far under the cocoa's level, over half of its usual height, the model must be this sure to call a cell a crown."""


@dataclass(frozen=True, eq=False)
class Ballots:
    """A `ScoreGrid`'s values for each entry of `Choice.ranked`; NaN where that view was not asked or would not say."""

    score: Array
    crown: Array

    @classmethod
    def blank(cls, choice: Choice) -> Self:
        return cls(*np.full((2, *choice.ranked.shape), np.nan, np.float32))

    def cast(self, scores: ScoreGrid, window: Window, xy_px: Array, entries: Array) -> None:
        """Fill in one view's entries within a window, whose cells lie at these pixels."""
        for ballots, tiles in ((self.score, scores.score), (self.crown, scores.crown)):
            if tiles is not None:
                np.copyto(ballots[:, *window], _interpolated(tiles, scores, xy_px), where=entries)


def vote(layout: Layout, choice: Choice, ballots: Ballots, mosaic: Mosaic | None) -> Site:
    """Each cell takes the median of its views, so that one glint or smear neither makes nor hides a suspect."""
    has_voted = np.isfinite(ballots.score)
    votes = has_voted.sum(0, dtype=np.uint8)
    score = _voted(choice, ballots)
    crown = _median(np.where(has_voted, ballots.crown, np.nan)) if np.isfinite(ballots.crown).any() else None
    if crown is not None:  # a dead crown is measured at the floor too, so it stays one as far as it scores
        is_floor = (_above_cocoa_m(choice) < -FLOOR_BELOW_M) & (crown < SURE_CROWN)
        crown = np.where(is_floor, np.minimum(crown, score), crown)

    is_declined = (choice.cover[0] == Cover.JUDGED) & (votes == 0)
    cover = np.where(is_declined, Cover.DECLINED, choice.cover[0]).astype(np.uint8)
    cover[is_declined & with_nearby(_is_shaded(choice))] = Cover.HIDDEN
    view_errors_m = np.array([view.error_m for view in choice.views], np.float32)
    error_m = np.where(choice.ranked[0] == NO_VIEW, np.nan, view_errors_m[choice.ranked[0]])
    rasters = score, votes, error_m, cover
    return Site(layout.frame, choice.grid, *rasters, layout.surface, choice.views, mosaic, crown, choice.heights)


def with_nearby(cells: Array) -> Array:
    return cv2.dilate(cells.astype(np.uint8), NEARBY) > 0


def disputed(choice: Choice, ballots: Ballots, is_doubtful: Array, threshold: float) -> Array:
    """Where the first two views leave it to a third whether there is a suspect.

    Two that agree outvote it. Along the rim of a suspect that both see, they always differ, and their mean will do.
    """
    best, second = ballots.score[:2]
    is_measured = np.isfinite(_above_cocoa_m(choice))
    by_best, by_second = best >= threshold, _backing(second, best, is_measured) >= threshold
    is_agreed = cv2.morphologyEx((by_best & by_second).astype(np.uint8), cv2.MORPH_OPEN, AGREED_PATCH)
    lacks_a_vote = is_doubtful & (np.isnan(best) | np.isnan(second))
    return np.asarray(lacks_a_vote | ((by_best != by_second) & ~with_nearby(is_agreed)))


def without_doubts_under_shade(choice: Choice, ballots: Ballots, *, doubt: float, threshold: float) -> Ballots:
    """Under a shade tree, ground that nearly makes a suspect is left unjudged.

    It shows only at the edge of a picture or of a crown, where a model is at its weakest, so it is not called sound.
    """
    if not (is_shaded := _is_shaded(choice)).any():
        return ballots
    score = _voted(choice, ballots)
    is_high = score >= threshold
    patches = cv2.connectedComponents(is_high.astype(np.uint8), connectivity=4)[1].astype(np.intp)
    is_spared = with_nearby(is_high & (np.bincount(patches.ravel())[patches] * CELL_M**2 >= SPECK_M2))
    is_unsure = cv2.morphologyEx(
        (is_shaded & (score >= doubt) & ~is_spared).astype(np.uint8), cv2.MORPH_OPEN, ADJOINING
    )
    is_beside = with_nearby(with_nearby(is_unsure) & is_shaded)  # the next tree is as poorly seen
    return Ballots(*np.where(is_beside & ~is_spared, np.nan, [ballots.score, ballots.crown]))


def _voted(choice: Choice, ballots: Ballots) -> Array:
    best, *others = ballots.score
    is_measured = np.isfinite(_above_cocoa_m(choice))
    return _median(np.stack([best, *(_backing(other, best, is_measured) for other in others)]))


def _is_shaded(choice: Choice) -> Array:
    heights = choice.heights
    return heights.grid.resampled(heights.shade > 0, choice.grid) if heights else np.zeros(choice.grid.shape, bool)


def _above_cocoa_m(choice: Choice) -> Array:
    """NaN where it is not known exactly."""
    if choice.heights is None or not choice.heights.is_exact:
        return np.array(np.nan)
    return choice.heights.grid.resampled(choice.heights.above_cocoa_m, choice.grid)


def _backing(other: Array, best: Array, is_measured: Array) -> Array:
    """Another view that sees the same thing a little to one side backs the best view, though never beyond its score."""
    said = np.nan_to_num(other)
    highest_nearby = np.where(is_measured, cv2.dilate(said, ADJOINING), cv2.dilate(said, NEARBY))
    backed = np.minimum(highest_nearby, np.nan_to_num(best))
    return np.asarray(np.maximum(other, backed))


def _median(ballots: Array) -> Array:
    """Over the first axis, leaving out NaN. NumPy's own is slow on so short an axis, and warns of empty cells."""
    count = np.isfinite(ballots).sum(0, keepdims=True, dtype=np.int8)
    ordered = np.sort(ballots, axis=0)  # NaN sorts last
    lower = np.take_along_axis(ordered, np.maximum(count - 1, 0) // 2, axis=0)
    upper = np.take_along_axis(ordered, count // 2, axis=0)
    return np.asarray((lower[0] + upper[0]) / 2)


def _interpolated(tiles: Array, scores: ScoreGrid, xy_px: Array) -> Array:
    """Between tile centres, for a two-dimensional array of pixels."""
    corner_px, far_corner_px = np.reshape(scores.box_px, (2, 2))
    shares = (np.nan_to_num(xy_px) - corner_px) / (far_corner_px - corner_px)
    x, y = np.moveaxis(shares * tiles.shape[::-1] - 0.5, -1, 0).astype(np.float32)
    return cv2.remap(tiles.astype(np.float32), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
