import numpy as np
import pytest
import shapely

from cocoascout.core.geo import Grid
from cocoascout.field.outbreaks import deepest_point, find_outbreaks
from cocoascout.field.shapes import traced
from tests.mapping.farms import make_site


def outlines(*patches):
    site = make_site(patches, half_m=30)
    return find_outbreaks(site.grid, site.score, 0.5)


@pytest.mark.parametrize(
    ("patches", "count"),
    [
        ([(0, 0, 1.7)], 1),
        ([(0, 0, 0.6)], 0),
        ([(0, 0, 1.7), (6, 0, 1.7)], 1),
        ([(-6, 0, 3.2), (6, 0, 3.2)], 2),
        ([(-6, 0, 3.2), (0, 0, 0.6), (6, 0, 3.2)], 2),
    ],
    ids=["one crown", "a speck", "a healthy tree between", "12 m apart", "a speck is no bridge"],
)
def test_one_outbreak_is_one_outline(patches, count):
    assert len(outlines(*patches)) == count


def test_an_outline_keeps_the_place_and_size_of_its_patch():
    (outline,) = outlines((10, -5, 6))
    assert outline.area == pytest.approx(np.pi * 36, rel=0.06)
    assert outline.centroid.distance(shapely.Point(10, -5)) < 0.1


def test_the_point_of_a_ring_is_on_sick_trees():
    (ring,) = outlines(*[(12 * np.cos(turn), 12 * np.sin(turn), 2.5) for turn in np.arange(0, 6.2, 0.25)])
    assert not ring.contains(ring.centroid)
    assert deepest_point(ring).distance(shapely.Point(0, 0)) == pytest.approx(12, abs=1)


@pytest.mark.parametrize(("inside", "is_filled"), [(0.1, True), (0.9, False), (np.nan, False)])
def test_a_ring_takes_in_a_gap_but_not_standing_trees_or_unseen_ground(inside, is_filled):
    site = make_site([(9 * np.cos(turn), 9 * np.sin(turn), 2.5) for turn in np.arange(0, 6.2, 0.25)], half_m=30)
    (outline,) = find_outbreaks(site.grid, site.score, 0.5, crown=np.where(site.score > 0.5, 1, inside))
    assert outline.contains(shapely.Point(0, 0)) == is_filled
    assert outline.area == pytest.approx(np.pi * (11.5**2 - (0 if is_filled else 6.5**2)), rel=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_tracing_keeps_exactly_the_marked_cells(seed):
    grid = Grid(-3, 7, 0.5, 20, 30)
    mask = np.random.default_rng(seed).random(grid.shape) < 0.2 * seed + 0.1
    shape = traced(grid, mask)
    assert shape.is_valid
    assert shape.area == pytest.approx(mask.sum() / 4)
    assert (shapely.contains_xy(shape, *np.moveaxis(grid.centres(), -1, 0)) == mask).all()


@pytest.mark.parametrize(("radius_m", "count"), [(3.6, 1), (1.7, 36)], ids=["a third of the ground", "a thirteenth"])
def test_where_decline_is_widespread_the_trees_between_are_not_called_sound(radius_m, count):
    patches = [(east_m, north_m, radius_m) for east_m in range(-30, 31, 12) for north_m in range(-30, 31, 12)]
    site = make_site(patches, half_m=40)
    found = find_outbreaks(site.grid, site.score, 0.5)
    assert len(found) == count
    assert any(outline.contains(shapely.Point(0, 0)) for outline in found) == (count == 1)
    assert shapely.box(-35, -35, 35, 35).contains(shapely.union_all(found))
