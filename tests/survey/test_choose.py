from dataclasses import replace

import numpy as np
import pytest

from cocoascout.core.camera import Camera, Pose
from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Cover, View
from cocoascout.core.geo import LocalFrame
from cocoascout.core.heights import Heights
from cocoascout.core.surface import Surface
from cocoascout.results.stored_work import Layout
from cocoascout.seeing.check import Quality
from cocoascout.seeing.regions import Regions
from cocoascout.survey.choose import Scale, choose
from cocoascout.survey.vote import Ballots, vote, without_doubts_under_shade

LEVEL = Surface.level(0)


def view(east_m, up_m=50, **changes):
    """From 50 m it shows 50 m by 40 m."""
    return replace(View("", "", None, Camera(1000, 800, 1000), Pose(east_m, 0, up_m, 0), 3.0, True), **changes)


def chosen(*views, regions=None):
    qualities = [Quality(0.5, Cover.JUDGED, each) for each in regions or [None] * len(views)]
    return choose(views, LEVEL, Scale(0.1, 0.2), qualities)


def regions(*, brightness=100.0, detail=10.0):
    """Sunlit and sharp, but for the middle fifth."""
    arrays = np.array([100, 10, 1], np.float32)[:, None, None] * np.ones((16, 20), np.float32)
    arrays[0, 6:10, 8:12], arrays[1, 6:10, 8:12] = brightness, detail
    return Regions(*arrays)


def at(choice, raster, *xy_m):
    column, row = choice.grid.to_cells(np.array(xy_m)).astype(int)
    return raster[..., row, column].tolist()


def test_the_view_from_straight_above_comes_first_and_ground_outside_the_pictures_has_none():
    choice = chosen(view(0), view(10), view(20), view(30))
    assert at(choice, choice.ranked, 18, 0) == [2, 1, 3]
    assert at(choice, choice.cover, -24.5, 19.5)[0] == Cover.JUDGED
    assert at(choice, choice.cover, -25.5, 0)[0] == Cover.NOT_PHOTOGRAPHED


def test_a_faulty_view_gives_way_and_else_gives_its_reason():
    choice = chosen(view(0, fault=Cover.BLURRED), view(20))
    assert at(choice, choice.ranked, 0, 0)[0] == 1
    assert at(choice, choice.cover, -10, 0)[0] == Cover.BLURRED


@pytest.mark.parametrize("up_m", [5, 300])
def test_ground_seen_from_too_low_or_too_high_is_not_judged(up_m):
    choice = chosen(view(0, up_m))
    assert at(choice, choice.cover, 0, 0)[0] == Cover.OUT_OF_SCALE


def test_unaligned_views_cannot_outvote_an_aligned_one():
    choice = chosen(view(0, aligned=False, error_m=14), view(1, aligned=False, error_m=14), view(20))
    assert at(choice, choice.ranked, 0, 0)[0] == 2
    assert at(choice, choice.cover, 0, 0).count(Cover.JUDGED) == 1


@pytest.mark.parametrize(
    ("ballots", "score", "cover"),
    [
        ((0.9, 0.1, 0.2), 0.2, Cover.JUDGED),
        ((np.nan, 0.6, 0.8), 0.7, Cover.JUDGED),
        ((np.nan, np.nan, np.nan), np.nan, Cover.DECLINED),
    ],
)
def test_views_vote_by_their_median(ballots, score, cover):
    choice = chosen(view(0), view(1), view(2))
    layout = Layout(LocalFrame(0, 0), LEVEL, list(choice.views), [], [])
    scores = np.reshape(ballots, (3, 1, 1)) + np.zeros(choice.ranked.shape)
    site = vote(layout, choice, Ballots(scores, crown=np.full_like(scores, 0.8)), None)
    assert at(choice, site.crown, 0, 0) == pytest.approx(np.nan if cover else 0.8, nan_ok=True)
    assert at(choice, site.score, 0, 0) == pytest.approx(score, nan_ok=True)
    assert at(choice, site.cover, 0, 0) == cover


def test_a_crown_that_parallax_moves_is_kept_where_the_best_view_has_it_and_no_wider():
    choice = chosen(view(0), view(1), view(2))
    distances_m = [np.linalg.norm(choice.grid.centres() - (east_m, 0), axis=-1) for east_m in (0, 2, 40)]
    layout = Layout(LocalFrame(0, 0), LEVEL, list(choice.views), [], [])
    scores = np.where(np.array(distances_m) < 1, 0.9, 0.1)
    site = vote(layout, choice, Ballots(scores, Ballots.blank(choice).crown), None)
    assert site.crown is None
    assert [at(choice, site.score, east_m, 0) for east_m in (0, 2)] == pytest.approx([0.9, 0.1])


def test_where_the_height_is_measured_views_must_agree_on_the_place():
    choice = chosen(view(0), view(1), view(2))
    level_m = np.zeros(choice.grid.shape)
    choice = replace(choice, heights=Heights(choice.grid, level_m, level_m, level_m.astype(np.uint16)))
    layout = Layout(LocalFrame(0, 0), LEVEL, list(choice.views), [], [])

    def score_with_second_view_off_by(east_m):
        distances_m = [np.linalg.norm(choice.grid.centres() - (at_m, 0), axis=-1) for at_m in (0, east_m, 40)]
        ballots = Ballots(np.where(np.array(distances_m) < 1, 0.9, 0.1), Ballots.blank(choice).crown)
        return at(choice, vote(layout, choice, ballots, None).score, 0, 0)

    assert [score_with_second_view_off_by(east_m) for east_m in (1.2, 2)] == pytest.approx([0.9, 0.1])


@pytest.mark.parametrize(("score", "crown", "kept"), [(0.1, 0.6, 0.1), (0.1, 0.9, 0.9), (0.6, 0.6, 0.6)])
def test_a_low_cell_is_floor_unless_the_model_is_sure_or_finds_it_dead(score, crown, kept):
    choice = chosen(view(0), view(1), view(2))
    level_m = np.zeros(choice.grid.shape)
    choice = replace(choice, heights=Heights(choice.grid, level_m - 6, level_m, level_m.astype(np.uint16)))
    ballots = Ballots(*(np.full(choice.ranked.shape, value) for value in (score, crown)))
    site = vote(Layout(LocalFrame(0, 0), LEVEL, list(choice.views), [], []), choice, ballots, None)
    assert (at(choice, site.score, 0, 0), at(choice, site.crown, 0, 0)) == pytest.approx((score, kept))


@pytest.mark.parametrize(
    ("score", "east_m", "cover"),
    [(0.45, 0, Cover.HIDDEN), (0.3, 0, Cover.JUDGED), (0.6, 0, Cover.JUDGED), (0.45, 15, Cover.JUDGED)],
)
def test_a_near_suspect_under_a_shade_tree_is_not_called_sound(score, east_m, cover):
    choice = chosen(view(0), view(1), view(2))
    level_m, is_shaded = np.zeros(choice.grid.shape), np.linalg.norm(choice.grid.centres(), axis=-1) < 6
    choice = replace(choice, heights=Heights(choice.grid, 20.0 * is_shaded, level_m, is_shaded.astype(np.uint16)))
    is_patch = np.linalg.norm(choice.grid.centres() - (east_m, 0), axis=-1) < 2
    ballots = Ballots(np.array([np.where(is_patch, score, 0.1)] * 3), Ballots.blank(choice).crown)
    ballots = without_doubts_under_shade(choice, ballots, doubt=0.375, threshold=0.5)
    site = vote(Layout(LocalFrame(0, 0), LEVEL, list(choice.views), [], []), choice, ballots, None)
    assert at(choice, site.cover, east_m, 0) == cover


def test_a_flight_past_the_area_limit_is_refused():
    with pytest.raises(UserError, match="one survey takes 400 ha"):
        chosen(view(0), view(100_000))


@pytest.mark.parametrize("spoilt", [regions(brightness=25), regions(detail=0.5)], ids=["cloud", "drop"])
def test_a_clear_view_at_a_slant_is_preferred_and_the_spoilt_one_has_no_vote(spoilt):
    choice = chosen(view(0), view(20), regions=[spoilt, regions()])
    assert at(choice, choice.ranked, 0, 0)[:2] == [1, 0]
    assert [cover == Cover.JUDGED for cover in at(choice, choice.cover, 0, 0)[:2]] == [True, False]
    assert at(choice, choice.ranked, 0, 15)[:2] == [0, 1]


def test_ground_that_is_only_seen_through_a_drop_is_unseen_and_shade_alone_is_judged():
    wet, shaded = (chosen(view(0), regions=[each]) for each in (regions(detail=0.5), regions(brightness=25)))
    assert [at(wet, wet.cover[0], east_m, 0) for east_m in (0, 15)] == [Cover.SMEARED, Cover.JUDGED]
    assert at(shaded, shaded.cover[0], 0, 0) == Cover.JUDGED
