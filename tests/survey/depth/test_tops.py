from dataclasses import replace

import cv2
import numpy as np
import pytest

from cocoascout.core.evidence import View
from cocoascout.core.jpeg import from_jpeg, to_jpeg
from cocoascout.core.progress import silent
from cocoascout.missions.simulated.farm import grow_farm
from cocoascout.results.stored_work import Layout
from cocoascout.survey.depth.bends import find_bends
from cocoascout.survey.depth.measure import measure_heights, on_canopy
from tests.survey.depth.shaded_flight import STRAW, ShadedFlight, Tree

TREES = (Tree(-15, 10, 6, 22), Tree(14, -12, 6, 14, STRAW, leaf_share=0.35))


@pytest.fixture(scope="module")
def posed():
    """With the true poses, so that only the matching is on trial."""
    farm = grow_farm(3, side_m=80, m_per_px=0.1)
    flight = ShadedFlight(farm, seed=3, height_above_takeoff_m=70, size_px=(640, 480), trees=TREES)
    views = [View(str(t), "", t, flight.camera, flight.true_pose(t), 1.0, True) for t in flight.photo_times_s]
    jpegs = {view.key: to_jpeg(flight.render(view.time_s), 90) for view in views}
    return Layout(flight.frame, flight.surface, views, [], []), jpegs


def assert_true_to_the_farm(heights, layout):
    xy_m = heights.grid.centres()
    is_open = np.abs(xy_m).max(-1) < 30
    for tree in TREES:
        is_open &= np.linalg.norm(xy_m - (tree.east_m, tree.north_m), axis=-1) > tree.radius_m + 4
    errors_m = np.abs(heights.top_m - layout.surface.height(xy_m))[is_open]
    assert np.isfinite(errors_m).mean() > 0.97 and np.nanmedian(errors_m) < 0.4 and np.nanpercentile(errors_m, 99) < 1.5
    found = sorted(heights.shade_trees, key=lambda tree: -tree.height_m)
    assert np.array([tree.xy_m for tree in found]) == pytest.approx(np.array([(-15, 10), (14, -12)]), abs=1.5)
    leafy, thin = (tree.height_m for tree in found)
    assert leafy == pytest.approx(22, abs=1) and thin == pytest.approx(14, abs=3)  # a thin summit is seen through


def test_the_cocoa_a_leafy_tree_and_a_thin_one_are_measured(posed):
    layout, jpegs = posed
    heights = measure_heights(layout, jpegs.get, silent)
    assert_true_to_the_farm(heights, layout)
    assert heights.leafy == {max(heights.shade_trees, key=lambda tree: tree.height_m).number}
    assert np.isnan(heights.top_m[0, 0])  # one picture at most shows the corner


def test_a_badly_placed_picture_raises_no_tree(posed):
    layout, jpegs = posed
    views = list(layout.views)
    bad = views[len(views) // 2 + 3]
    views[views.index(bad)] = replace(bad, pose=replace(bad.pose, north_m=bad.pose.north_m + 2.5))
    assert_true_to_the_farm(measure_heights(replace(layout, views=views), jpegs.get, silent), layout)


def test_pairs_that_were_kept_follow_the_poses_and_are_not_matched_again(posed):
    layout, jpegs = posed
    kept = {}
    first = measure_heights(layout, jpegs.get, silent, kept)
    views = [replace(view, pose=replace(view.pose, up_m=view.pose.up_m + 3)) for view in layout.views]
    read = []
    again = measure_heights(replace(layout, views=views), lambda key: read.append(key) or jpegs[key], silent, kept)
    assert len(read) <= len(TREES)  # for their colour
    assert np.nanmedian(again.top_m) == pytest.approx(np.nanmedian(first.top_m) + 3, abs=0.1)
    views[5], read = replace(views[5], pose=replace(views[5].pose, pitch_deg=views[5].pose.pitch_deg + 0.3)), []
    measure_heights(replace(layout, views=views), lambda key: read.append(key) or jpegs[key], silent, kept)
    assert views[5].key in read and len(set(read)) < len(views) / 3


@pytest.mark.parametrize("fault", ["alone", "unaligned", "unrelated"])
def test_without_pictures_that_agree_there_are_no_heights(posed, fault):
    layout, jpegs = posed
    views = {"alone": layout.views[:1], "unaligned": [replace(view, aligned=False) for view in layout.views]}
    rng = np.random.default_rng(0)
    noise = {key: to_jpeg(rng.integers(0, 255, (240, 320, 3), np.uint8), 90) for key in jpegs}
    assert measure_heights(replace(layout, views=views.get(fault, layout.views)), noise.get, silent) is None


def test_pairs_that_are_each_bent_their_own_way_are_straightened():
    rng, samples_m = np.random.default_rng(0), []
    for middle_m in rng.uniform(-40, 40, (40, 2)):
        offsets_m = rng.uniform(-40, 40, (800, 2))
        bend_m = rng.normal(0, 2) + offsets_m @ rng.normal(0, 0.05, 2) + offsets_m**2 @ rng.normal(0, 0.001, 2)
        is_crown = rng.random(800) < 0.1
        samples_m.append(np.c_[middle_m + offsets_m, bend_m + 20 * is_crown])
    bent_m = np.concatenate(samples_m)
    straight_m = np.concatenate([bend.undone(own_m) for bend, own_m in zip(find_bends(samples_m), samples_m)])
    is_middle = (np.abs(bent_m[:, :2]).max(1) < 25) & (bent_m[:, 2] < 10)
    assert bent_m[is_middle, 2].std() > 2 and straight_m[is_middle, 2].std() < 0.6
    assert np.median(straight_m[bent_m[:, 2] > 14, 2] - straight_m[is_middle, 2].mean()) == pytest.approx(20, abs=1)


def test_where_many_pictures_are_badly_placed_no_tree_is_called_shade(posed):
    layout, jpegs = posed
    rng = np.random.default_rng(0)
    shaken = {key: to_jpeg(wobbled(from_jpeg(jpeg), rng), 90) for key, jpeg in jpegs.items()}
    heights = measure_heights(layout, shaken.get, silent)
    assert not heights.is_exact and not heights.shade.any() and on_canopy(layout, heights) is layout


def wobbled(rgb, rng):
    """As by a rolling shutter on a shaking aircraft."""
    y, x = np.indices(rgb.shape[:2], np.float32)
    return cv2.remap(rgb, x, y + np.float32(6) * np.sin(y / 20 + np.float32(rng.uniform(0, 6.3))), cv2.INTER_LINEAR)
