from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cocoascout.core.camera import Camera, Pose, to_pixels
from cocoascout.core.evidence import View
from cocoascout.core.geo import Grid
from cocoascout.core.heights import Heights
from cocoascout.core.surface import Surface
from tests.mapping.farms import make_site

GRID = Grid(-60, 60, 1.0, 120, 120)
LEVEL_M = np.zeros(GRID.shape, np.float32)
IS_CROWN = np.linalg.norm(GRID.centres(), axis=-1) < 6
HEIGHTS = Heights(GRID, np.float32(20) * IS_CROWN, LEVEL_M, IS_CROWN.astype(np.uint16))
SITE = replace(make_site(), surface=Surface(GRID, LEVEL_M), heights=HEIGHTS)
"""A flat crown of radius 6 m, 20 m above level cocoa."""


def view(east_m, north_m):
    return View("", "", None, Camera(4000, 3000, 1500), Pose(east_m, north_m, 60, 0), 1.0, True)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(east_m=st.floats(-50, 50), north_m=st.floats(-50, 50))
def test_a_crown_hides_its_own_shadow_from_the_camera(east_m, north_m):
    """A third of the way up, it casts a disc half as wide again, on the far side.

    Its underside is 1 m lower, and as it may be bare it is taken to be a metre wider all round.
    """
    xy_m = GRID.centres()
    from_middle_m = np.linalg.norm(xy_m + np.array([east_m, north_m]) / 2, axis=-1)
    is_hidden = SITE.hides(view(east_m, north_m), xy_m)
    underside_m = np.hypot(east_m, north_m) * (20 / 40 - 19 / 41)
    assert is_hidden[from_middle_m < 9].all() and not is_hidden[from_middle_m > 12 + underside_m].any()


def test_the_cocoa_under_a_crown_shows_from_the_side_only():
    assert [SITE.hides(view(east_m, 0), np.zeros((1, 2)))[0] for east_m in (0, 10, 30)] == [True, True, False]


def test_a_green_crown_hides_less_than_a_bare_one_which_may_go_on_where_nothing_was_measured():
    lost_m = np.where(~IS_CROWN & (GRID.centres()[..., 0] > 0), np.nan, HEIGHTS.top_m)
    cases = replace(HEIGHTS, leafy=frozenset([1])), HEIGHTS, replace(HEIGHTS, top_m=lost_m)
    xy_m = np.array([(6.0, 0), (10, 0), (16, 0)])
    hidden = [replace(SITE, heights=heights).hides(view(0, 0), xy_m).tolist() for heights in cases]
    assert hidden == [[True, False, False], [True, True, False], [True, True, True]]


def test_a_bare_crown_that_is_small_for_its_height_is_taken_to_be_wider():
    is_part = np.linalg.norm(GRID.centres(), axis=-1) < 3
    site = replace(SITE, heights=Heights(GRID, np.float32(20) * is_part, LEVEL_M, is_part.astype(np.uint16)))
    assert site.hides(view(0, 0), np.array([(10.0, 0), (15, 0)])).tolist() == [True, False]


def test_the_flank_of_a_tall_stand_hides_the_ground_behind_it():
    wall_m = np.float32(15) * (GRID.centres()[..., 0] > 0)
    site = replace(SITE, surface=Surface(GRID, wall_m), heights=Heights(GRID, wall_m, wall_m, 0 * HEIGHTS.shade))
    xy_m = np.array([(-14.0, 0), (-7, 0), (-3, 0), (5, 0)])  # its shadow ends at 30 * 15 / 45 = 10 m
    assert site.hides(view(30, 0), xy_m).tolist() == [False, True, True, False]
    assert not site.hides(view(-30, 0), xy_m).any()


def test_a_pixel_is_placed_on_the_crown_or_on_the_cocoa_as_it_shows():
    slanted = view(30, 0)
    on_crown, on_cocoa = (to_pixels(slanted.camera, slanted.pose, Surface.level(up_m), np.ones(2)) for up_m in (20, 0))
    assert SITE.place(slanted, np.array([on_crown, on_cocoa])) == pytest.approx(np.ones((2, 2)), abs=0.1)
