"""Keeps shade trees out of the scores: a flight sees under them, and in an orthomosaic they hide the ground."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cocoascout.core.evidence import Cover, Mosaic, Site
from cocoascout.core.heights import Heights
from cocoascout.core.rasters import disc_of_cells
from cocoascout.results.stored_work import Layout
from cocoascout.seeing.check import Quality
from cocoascout.survey.choose import CELL_M, Choice, Scale, choose
from cocoascout.survey.depth.measure import on_canopy
from cocoascout.survey.depth.shade import among_crowns
from cocoascout.survey.vote import Ballots, vote

SPILL_M = 1.5
"""A model's score for a crown reaches this far over its edge."""


@dataclass(frozen=True, eq=False)
class Scored:
    layout: Layout
    choice: Choice
    ballots: Ballots

    def voted(self, mosaic: Mosaic | None) -> Site:
        return vote(self.layout, self.choice, self.ballots, mosaic)


def score_around_shade(
    layout: Layout,
    heights: Heights | None,
    *,
    qualities: Sequence[Quality],
    scale: Scale,
    ask: Callable[[Layout, Choice, Ballots | None], Ballots],
) -> Scored:
    """Only the model knows a canopy from a lawn. Where it finds none around a crown, that crown is judged after all.

    The best views settle that, so the others are asked only once. `ask` is given their answers when there are some.
    """
    placed = on_canopy(layout, heights)
    choice = choose(placed.views, placed.surface, scale, qualities, heights)
    best = ask(placed, _best_views(choice), None)
    if heights is None or (checked := among_crowns(heights, choice.grid, best.crown[0])) is heights:
        return Scored(placed, choice, ask(placed, choice, best))

    placed = on_canopy(layout, checked)
    again = choose(placed.views, placed.surface, scale, qualities, checked)
    has_moved = np.abs(again.ground_m[..., 2] - choice.ground_m[..., 2]) > 1
    is_changed = has_moved | (again.ranked[0] != choice.ranked[0]) | (again.cover[0] != choice.cover[0])
    fresh = ask(placed, _best_views(replace(again, cover=np.where(is_changed, again.cover, Cover.DECLINED))), None)
    best = Ballots(*np.where(is_changed, [fresh.score, fresh.crown], [best.score, best.crown]))
    return Scored(placed, again, ask(placed, again, best))


def _best_views(choice: Choice) -> Choice:
    return replace(choice, ranked=choice.ranked[:1], cover=choice.cover[:1])


def hidden_under_shade(scored: Scored) -> Scored:
    """For an orthomosaic, whose windows were scored crowns and all."""
    choice, ballots = scored.choice, scored.ballots
    if choice.heights is None:
        return scored
    heights = among_crowns(choice.heights, choice.grid, ballots.crown[0])
    is_shade = heights.grid.resampled(heights.shade > 0, choice.grid).astype(np.uint8)
    spill = disc_of_cells(round(SPILL_M / CELL_M))
    is_hidden = (cv2.dilate(is_shade, spill) > 0) & (choice.cover == Cover.JUDGED)
    choice = replace(choice, heights=heights, cover=np.where(is_hidden, np.uint8(Cover.HIDDEN), choice.cover))
    return Scored(scored.layout, choice, Ballots(*np.where(is_hidden, np.nan, [ballots.score, ballots.crown])))
