"""Scores built by hand. The imagery is left out, so the flights agree only as well as GPS does."""

from dataclasses import replace

import numpy as np
import pytest

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Cover
from cocoascout.core.geo import LocalFrame
from cocoascout.core.surface import Surface
from cocoascout.field.findings import assess
from cocoascout.field.log.record import FieldRecord
from cocoascout.field.suspects import Status
from cocoascout.mapping.compare.changes import Trend
from cocoascout.mapping.compare.comparison import compare
from tests.mapping.farms import FRAME, make_evidence, make_site

BLURRED = [((-20, -20, 20, 20), Cover.BLURRED)]


def survey(patches, gaps=(), peak=1.0, status=Status.SUSPECTED, east_m=0, cameras_east_m=0, tall_m=0):
    site = make_site(patches, gaps=gaps, frame=LocalFrame(*FRAME.to_lonlat((east_m, 0)).tolist()))
    views = [replace(view, pose=replace(view.pose, east_m=view.pose.east_m + cameras_east_m)) for view in site.views]
    tree = tall_m * (np.linalg.norm(site.grid.centres() - (5, 0), axis=-1) < 2)
    site = replace(site, views=views, surface=Surface(site.grid, tree))
    evidence = make_evidence(replace(site, mosaic=None, score=np.minimum(site.score, peak)))
    findings = assess(evidence, FieldRecord())
    return evidence, replace(findings, suspects=[replace(suspect, status=status) for suspect in findings.suspects])


@pytest.mark.parametrize(
    ("before", "after", "trends"),
    [
        ({"patches": []}, {"patches": [(0, 0, 4)]}, [Trend.NEW]),
        ({"patches": [(0, 0, 4)]}, {"patches": []}, [Trend.GONE]),
        ({"patches": [(0, 0, 2)]}, {"patches": [(5, 3, 2)]}, [Trend.UNCHANGED]),
        ({"patches": [(0, 0, 4)]}, {"patches": [(0, 0, 15)]}, [Trend.GROWN]),
        ({"patches": [(0, 0, 15)]}, {"patches": [(0, 0, 4)]}, [Trend.SHRUNK]),
        ({"patches": [(0, 0, 4)]}, {"patches": [], "gaps": BLURRED}, [Trend.NOT_SEEN]),
        ({"patches": [], "gaps": BLURRED}, {"patches": [(0, 0, 4)]}, [Trend.FIRST_SEEN]),
        ({"patches": [(0, 0, 4)], "peak": 0.45}, {"patches": [(0, 0, 4)], "peak": 0.55}, [Trend.BORDERLINE]),
        ({"patches": [(0, 0, 4)], "peak": 0.55}, {"patches": [(0, 0, 4)], "peak": 0.45}, [Trend.BORDERLINE]),
        ({"patches": [(0, 0, 4)], "status": Status.REJECTED}, {"patches": [(2, 0, 4)]}, []),
        ({"patches": [(0, 0, 4)], "status": Status.REJECTED}, {"patches": [(0, 0, 8.5)]}, []),
        ({"patches": [(0, 0, 4)]}, {"patches": [(0, 0, 4)], "status": Status.REJECTED}, [Trend.RULED_OUT]),
        (
            {"patches": [(0, 0, 4)], "status": Status.CONFIRMED},
            {"patches": [(0, 0, 4)], "status": Status.REJECTED},
            [Trend.UNCHANGED],
        ),
        ({"patches": []}, {"patches": []}, []),
    ],
)
def test_trends(before, after, trends):
    assert [change.trend for change in compare(*survey(**before), *survey(**after)).changes] == trends


def changes(before, after):
    return compare(*survey(**before), *survey(**after)).changes


def test_growth_and_loss_are_the_whole_difference_between_the_outlines():
    small, large = {"patches": [(0, 0, 4)]}, {"patches": [(0, 0, 15)]}
    (grown,), (shrunk,) = changes(small, large), changes(large, small)
    assert grown.gained_m.area == pytest.approx(np.pi * (15**2 - 4**2), rel=0.03)
    assert shrunk.lost_m.area == pytest.approx(grown.gained_m.area)
    (half_seen,) = changes(small | {"gaps": [((5, -20, 20, 20), Cover.BLURRED)]}, large)
    assert half_seen.gained_m.bounds[2] == pytest.approx(5, abs=0.5)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"patches": [(0, 0, 4)], "peak": 0.55}, {"patches": [(0, 0, 4)]}),
        ({"patches": [(0, 0, 4)]}, {"patches": [(0, 0, 14)]}),
        ({"patches": [(0, 0, 4)]}, {"patches": [(0, 0, 4)], "status": Status.CONFIRMED}),
    ],
)
def test_disease_at_a_place_once_rejected_is_new_and_whole(before, after):
    (change,) = changes(before | {"status": Status.REJECTED}, after)
    assert change.trend == Trend.NEW
    assert change.gained_m.area == pytest.approx(np.pi * after["patches"][0][2] ** 2, rel=0.1)


@pytest.mark.parametrize(
    ("patch", "land", "trends"),
    [
        ((0, 0, 2), {}, (Trend.NEW, Trend.GONE)),
        ((0, 0, 1.4), {}, (Trend.BORDERLINE, Trend.BORDERLINE)),  # under one crown
        ((0, 0, 2), {"tall_m": 25, "cameras_east_m": 10}, (Trend.BORDERLINE, Trend.BORDERLINE)),
        ((0, 0, 2), {"tall_m": 25}, (Trend.NEW, Trend.GONE)),  # from the same place, the tree hides the same ground
        ((0, 0, 2), {"cameras_east_m": 10}, (Trend.NEW, Trend.GONE)),
        ((-45, 0, 2), {"cameras_east_m": 25}, (Trend.BORDERLINE, Trend.BORDERLINE)),  # in one flight's margin
        ((-45, 0, 7), {"cameras_east_m": 25}, (Trend.NEW, Trend.GONE)),
    ],
)
def test_what_an_angle_could_hide_is_no_change_either_way_round(patch, land, trends):
    sound, marked = {"patches": [], **land}, {"patches": [patch]}
    assert (changes(sound, marked)[0].trend, changes(marked, sound)[0].trend) == trends


def test_neighbouring_farms_are_refused_and_a_flight_over_half_of_the_farm_is_not():
    with pytest.raises(UserError, match="only the margins"):
        changes({"patches": []}, {"patches": [], "east_m": 85})
    assert changes({"patches": []}, {"patches": [], "east_m": 45}) == []
    (felling,) = changes({"patches": [(48, 0, 3)], "status": Status.CONFIRMED}, {"patches": [], "east_m": 85})
    assert felling.trend == Trend.GONE
