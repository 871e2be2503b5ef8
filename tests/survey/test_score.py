from types import SimpleNamespace

import numpy as np
import pytest

from cocoascout.core.jpeg import to_jpeg
from cocoascout.results.stored_work import Layout
from cocoascout.survey.choose import Scale
from cocoascout.survey.score import Judge, score
from cocoascout.survey.vote import vote
from tests.jobs.redness import Redness
from tests.survey.test_choose import LEVEL, at, chosen, view

SCALE = Scale(0.1, 0.2)
EASTS_M = (0, 6, 12)
"""The nearest view to 0,0 is its best."""


def picture(east_m, red_side_m):
    """Green, with a red square around 0,0."""
    rgb = np.full((400, 500, 3), (40, 120, 30), np.uint8)
    x_px, half_px = 250 - 10 * east_m, 5 * red_side_m
    rgb[200 - half_px : 200 + half_px, x_px - half_px : x_px + half_px, 0] = 200
    return to_jpeg(rgb, 95)


def three_views():
    return chosen(*(view(east_m, key=str(east_m)) for east_m in EASTS_M))


def store_of(red_sides_m):
    jpegs = {str(east_m): picture(east_m, side_m) for east_m, side_m in zip(EASTS_M, red_sides_m)}
    return SimpleNamespace(jpeg=jpegs.get, observation=lambda *_: None, add_observation=lambda *_: None, commit=list)


@pytest.mark.parametrize(
    ("red_sides_m", "votes", "is_suspect"),
    [
        ((0, 4, 4), 1, False),
        ((4, 4, 0), 2, True),
        ((4, 6, 0), 2, True),
        ((4, 0, 4), 3, True),
        ((4, 0, 0), 3, False),
    ],
)
def test_a_view_is_asked_only_if_it_could_change_the_vote(red_sides_m, votes, is_suspect):
    choice = three_views()
    ballots = score(choice, LEVEL, Judge(Redness(), SCALE, 0.5), store_of(red_sides_m), run="")
    site = vote(Layout(None, LEVEL, choice.views, [], []), choice, ballots, None)
    assert (at(choice, site.votes, 0, 0), at(choice, site.score, 0, 0) >= 0.5) == (votes, is_suspect)


def test_best_views_that_have_answered_are_not_asked_again():
    choice, first, second = three_views(), Redness(), Redness()
    store = store_of((4, 0, 4))
    whole = score(choice, LEVEL, Judge(first, SCALE, 0.5), store, run="")
    resumed = score(choice, LEVEL, Judge(second, SCALE, 0.5), store, run="", best=whole)
    assert np.array_equal(resumed.score, whole.score, equal_nan=True)
    assert second.asked and max(right - left for _, (left, _, right, _), _ in second.asked) < 150
