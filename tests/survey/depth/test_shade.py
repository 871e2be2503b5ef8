import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cocoascout.core.geo import Grid
from cocoascout.survey.depth.level import canopy_m
from cocoascout.survey.depth.measure import heights_from
from cocoascout.survey.depth.shade import among_crowns

GRID = Grid(-80, 80, 1.0, 160, 160)
EAST, NORTH = np.moveaxis(GRID.centres(), -1, 0)
COCOA_M = 6.0


def dome(east_m, north_m, radius_m, top_m):
    reach = np.hypot(EAST - east_m, NORTH - north_m) / radius_m
    return np.where(reach <= 1, top_m - 5 * reach**2, 0)


def measured(*things_m, slope=(0.0, 0.0)):
    top_m = np.max(np.broadcast_arrays(EAST * 0, *things_m), 0) + slope[0] * EAST + slope[1] * NORTH
    return heights_from(GRID, top_m.astype(np.float32), np.zeros(GRID.shape, np.float32))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    slope=st.tuples(*[st.floats(-0.25, 0.25)] * 2),
    at_m=st.tuples(*[st.floats(-60, 60)] * 2),
    size_m=st.tuples(st.floats(4.5, 10), st.floats(12.5, 45)) | st.tuples(st.floats(10, 15), st.floats(17, 45)),
)
def test_a_tall_crown_is_one_shade_tree_on_any_slope(slope, at_m, size_m):
    """A crown that is both as low as old cocoa and as wide as a plot of it is left in doubt."""
    radius_m, height_m = size_m
    heights = measured(COCOA_M, dome(*at_m, radius_m, COCOA_M + height_m), slope=slope)
    (tree,) = heights.shade_trees
    assert tree.xy_m == pytest.approx(at_m, abs=0.7)
    assert tree.height_m == pytest.approx(height_m, abs=1.2)
    assert len(tree.cells[0]) == pytest.approx(np.pi * radius_m**2, rel=0.2)
    assert np.abs(heights.above_cocoa_m[heights.shade == 0]).mean() < 0.3


def test_crowns_that_touch_are_counted_apart():
    trees = measured(COCOA_M, dome(0, 0, 7, 32), dome(11, 0, 6, 22), dome(-5, 11, 6, 31)).shade_trees
    assert sorted(tree.height_m for tree in trees) == pytest.approx([16, 25, 26], abs=1)


def test_a_long_row_of_crowns_that_touch_is_all_shade():
    row_m = [dome(east_m, 0, 7, 30) for east_m in range(-60, 61, 12)]
    heights = measured(COCOA_M, *row_m)
    assert heights.shade[np.max(row_m, 0) > 0].all() and len(heights.shade_trees) == 11


OLD_COCOA = {
    "a stand": EAST > 0,
    "a stand's corner": (EAST > 0) & (NORTH > 0),
    "a strip": np.abs(EAST) < 8,
    "a plot": np.maximum(np.abs(EAST), np.abs(NORTH)) < 14,
    "one tree": np.hypot(EAST, NORTH) < 3.4,
}


@pytest.mark.parametrize("beside_m", [0, 2.5])
@pytest.mark.parametrize("shape", OLD_COCOA)
def test_old_cocoa_beside_a_clearing_or_a_young_planting_is_not_shade(shape, beside_m):
    assert not measured(beside_m, 15.0 * OLD_COCOA[shape]).shade.any()


def test_a_clump_of_old_cocoa_is_not_shade_where_the_floor_shows_between_young_trees():
    young_m = 2.5 * (np.abs(NORTH % 12 - 6) > 1.5)
    assert not measured(young_m, 15.0 * (np.hypot(EAST, NORTH) < 7)).shade.any()


@pytest.mark.parametrize(("crown", "kept_m"), [(0.9, [13, 25]), (0.1, [25]), (np.nan, [25])])
def test_a_crown_of_cocoas_height_is_shade_only_among_crowns(crown, kept_m):
    heights = measured(dome(-30, 0, 7, 13), dome(30, 0, 7, 25))
    checked = among_crowns(heights, GRID, np.full(GRID.shape, crown))
    assert sorted(tree.height_m for tree in checked.shade_trees) == pytest.approx(kept_m, abs=1)


@pytest.mark.parametrize("is_forest", [EAST < 999, EAST > 0, (EAST > 0) & (NORTH > 0)])
def test_an_evenly_tall_forest_is_not_shade(is_forest):
    crowns_m = 28 + 3 * np.sin(EAST / 2) * np.sin(NORTH / 2)
    assert not measured(COCOA_M, crowns_m * is_forest).shade.any()


def test_the_unmeasured_rest_of_a_clump_on_a_lawn_is_not_the_cocoa_around_it():
    is_lost = (EAST > 2) & (np.hypot(EAST, NORTH) > 5) & (np.hypot(EAST, NORTH) < 15)
    heights = measured(np.where(is_lost, np.nan, 0), dome(0, 0, 5, 13))
    is_crown = is_lost | (np.hypot(EAST, NORTH) < 9)
    assert heights.shade.any() and not among_crowns(heights, GRID, is_crown.astype(float)).shade.any()


def test_a_measured_patch_of_an_unmeasured_wood_is_not_shade():
    is_lost = (EAST > 0) & (np.hypot(EAST - 15, NORTH) > 7)
    assert not measured(np.where(is_lost, np.nan, 0), dome(15, 0, 7, 25)).shade.any()


def test_the_canopy_runs_under_shade_and_over_a_dead_tree_but_down_into_a_clearing():
    is_open = (np.hypot(EAST + 30, NORTH) < 2.5) | (np.hypot(EAST - 30, NORTH) < 10)
    heights = measured(COCOA_M * ~is_open, dome(0, 0, 7, 30))
    up_m = canopy_m(heights.top_m, heights.cocoa_m, heights.shade > 0)
    assert GRID.values_at(up_m, np.array([(0, 0), (-30, 0), (30, 0)])) == pytest.approx([6, 6, 0], abs=0.1)
