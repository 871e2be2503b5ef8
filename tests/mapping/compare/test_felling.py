"""One picture straight down on a clearing of 20 m radius, at 10 cm a pixel, so that areas can be worked out."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely

from cocoascout.core.camera import Camera, Pose
from cocoascout.mapping.compare.felling import Audit, Outcome, plantable, sort_ground
from cocoascout.mapping.compare.open_ground import Ground
from cocoascout.mapping.compare.register import Placed
from tests.mapping.farms import make_site

ZONE_M, REPLANT_M = shapely.Point(0, 0).buffer(21.5), shapely.Point(0, 0).buffer(11.5)
GREEN, BROWN = (60, 120, 50), (130, 100, 80)


def audit(*left):
    """Each tree left is its east, north and colour."""
    east_m, north_m = np.meshgrid(np.linspace(-40, 40, 800), np.linspace(40, -40, 800))
    leaves = cv2.resize(np.random.default_rng(0).uniform(0.5, 1.5, (270, 270)), (800, 800))[..., None]
    rgb = np.where(np.hypot(east_m, north_m)[..., None] < 20, BROWN, leaves * GREEN)
    for x_m, y_m, colour in left:
        rgb = np.where(np.hypot(east_m - x_m, north_m - y_m)[..., None] < 2, leaves * colour, rgb)
    site = make_site([])
    view = replace(site.views[0], camera=Camera(800, 800, 600), pose=Pose(0, 0, 60, 0))
    ground_m = sort_ground(
        ZONE_M, [Placed(replace(site, views=[view]), 1, 0, 0.3, 0)], lambda view: rgb.astype("uint8")
    )
    return Audit(["A"], ZONE_M, ZONE_M - REPLANT_M, ground_m, plantable(REPLANT_M, ground_m, 10))


def test_a_whole_felling_is_complete_though_neighbours_overhang_its_edge():
    done = audit()
    assert (done.outcome, done.breaches_m) == (Outcome.COMPLETE, [])
    assert done.ground_m[Ground.CLEARED].area == pytest.approx(np.pi * 20**2, rel=0.1)
    assert done.plantable_m.area == pytest.approx(REPLANT_M.area)


def test_only_a_crown_in_the_cordon_is_a_breach_and_both_keep_seedlings_away():
    done = audit((0, 15, GREEN), (-5, 0, GREEN))
    (breach_m,) = done.breaches_m
    assert done.outcome == Outcome.INCOMPLETE
    assert breach_m.centroid.coords[0] == pytest.approx((0, 15), abs=0.3)
    assert done.plantable_m.distance(shapely.MultiPoint([(0, 15), (-5, 0)])) >= 12


def test_a_dead_tree_the_colour_of_the_ground_leaves_the_felling_in_doubt():
    done = audit((4, -6, BROWN))
    assert done.outcome == Outcome.DOUBTFUL
    assert done.ground_m[Ground.LEAFLESS].contains(shapely.Point(4, -6).buffer(2))
