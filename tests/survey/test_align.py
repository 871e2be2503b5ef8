from dataclasses import replace

import numpy as np
import pytest

from cocoascout.core.camera import to_ground
from cocoascout.core.evidence import Cover
from cocoascout.core.frames import Frame
from cocoascout.core.geo import Grid
from cocoascout.core.matching import detect
from cocoascout.core.progress import silent
from cocoascout.core.surface import Surface
from cocoascout.missions.simulated.farm import grow_farm
from cocoascout.missions.simulated.flight import SimulatedFlight
from cocoascout.survey.align.layout import lay_out
from cocoascout.survey.align.links import find_links
from cocoascout.survey.align.resect import resect
from cocoascout.survey.align.transfer import Block, Ties, transfer
from cocoascout.survey.sample import positions_m

PIXELS = np.array([(100.0, 100), (1100, 100), (600, 450), (100, 800), (1100, 800)])


@pytest.fixture(scope="module")
def flight():
    return SimulatedFlight(grow_farm(3), seed=3)


@pytest.fixture(scope="module")
def links(flight):
    pictures = [flight.render(time_s) for time_s in flight.photo_times_s]
    xy_m = positions_m(flight.frame, frames_of(flight))
    return find_links(xy_m, [detect(rgb) for rgb in pictures], pictures.__getitem__, silent)


def frames_of(flight, tags=lambda index, fix: {}):
    fixes = [flight.fix(time_s) for time_s in flight.photo_times_s]
    return [
        Frame(str(i), f"{i}.jpg", None, None, flight.camera, replace(fix, **tags(i, fix)))
        for i, fix in enumerate(fixes)
    ]


def error_m(flight, time_s, camera, pose, surface):
    true_m = to_ground(flight.camera, flight.true_pose(time_s), flight.surface, PIXELS)
    return np.hypot(*(to_ground(camera, pose, surface, PIXELS) - true_m).T).max()


def errors_m(flight, layout):
    views = zip(flight.photo_times_s, layout.views, strict=True)
    return np.array([error_m(flight, time_s, view.camera, view.pose, layout.surface) for time_s, view in views])


def assert_true_to_the_ground(flight, layout):
    """The shape is exact. Position, size and heading share the GPS's lasting error, which the radius must cover."""
    true = [to_ground(flight.camera, flight.true_pose(t), flight.surface, PIXELS) for t in flight.photo_times_s]
    found = [to_ground(view.camera, view.pose, layout.surface, PIXELS) for view in layout.views]
    true, found = (np.concatenate(xy_m) @ (1, 1j) for xy_m in (true, found))
    fit = np.polyfit(true, found, 1)
    assert np.abs(np.polyval(fit, true) - found).max() < 0.4
    assert fit[0] == pytest.approx(1, abs=0.02)
    assert errors_m(flight, layout).max() < min(view.error_m for view in layout.views) < 4


TAGS = {
    "as recorded": lambda i, fix: {},
    "a strip reversed": lambda i, fix: {"yaw_deg": fix.yaw_deg + 180 * (7 <= i < 14)},
    "none": lambda i, fix: dict.fromkeys(("yaw_deg", "pitch_deg", "roll_deg", "height_above_takeoff_m", "altitude_m")),
    "take-off in a valley": lambda i, fix: {"height_above_takeoff_m": fix.height_above_takeoff_m + 90},
    "a second battery": lambda i, fix: {"height_above_takeoff_m": fix.height_above_takeoff_m - 25 * (i > 9)},
    "one wild position": lambda i, fix: {"lon": fix.lon + 0.0005 * (i == 10)},
}


@pytest.mark.parametrize("tags", TAGS.values(), ids=TAGS)
def test_wrong_or_missing_tags_do_not_matter(flight, links, tags):
    layout = lay_out(flight.frame, frames_of(flight, tags), links)
    assert all(view.aligned for view in layout.views)
    assert_true_to_the_ground(flight, layout)


def test_the_canopy_is_found_with_its_slope(flight, links):
    layout = lay_out(flight.frame, frames_of(flight), links)
    corners_m = np.array([(-25.0, -25), (25, -25), (0, 25)])
    assert layout.surface.height(corners_m) == pytest.approx(flight.surface.height(corners_m), abs=1.5)


def test_a_wrong_focal_length_does_not_move_the_ground(flight, links):
    camera = replace(flight.camera, focal_px=1.3 * flight.camera.focal_px, focal_known=False)
    layout = lay_out(flight.frame, [replace(frame, camera=camera) for frame in frames_of(flight)], links)
    assert_true_to_the_ground(flight, layout)


def test_a_photo_that_matches_nothing_keeps_its_tags_and_an_honest_error(flight, links):
    frames = frames_of(flight)
    layout = lay_out(flight.frame, frames, {pair: matches for pair, matches in links.items() if 10 not in pair})
    view = layout.views[10]
    assert [v.aligned for v in layout.views] == [index != 10 for index in range(len(frames))]
    assert view.pose.yaw_deg == frames[10].fix.yaw_deg
    assert view.error_m > max(errors_m(flight, layout)[10], 2 * layout.views[9].error_m)


def test_with_no_overlap_and_no_height_there_is_no_scale(flight):
    layout = lay_out(flight.frame, frames_of(flight, TAGS["none"]), {})
    assert {view.fault for view in layout.views} == {Cover.OUT_OF_SCALE}


def test_an_absurd_height_on_an_unaligned_photo_does_not_spread_it_over_the_district(flight):
    frames = frames_of(flight, lambda i, fix: {"height_above_takeoff_m": 9999} if i == 3 else {})
    view = lay_out(flight.frame, frames, {}).views[3]
    assert (view.fault, view.pose.up_m < 100) == (Cover.OUT_OF_SCALE, True)


def test_a_false_link_is_cast_out(flight, links):
    layout = lay_out(flight.frame, frames_of(flight), links | {(2, 17): links[0, 1]})
    assert_true_to_the_ground(flight, layout)


def test_a_picture_between_two_views_is_placed_from_them(flight, links):
    layout = lay_out(flight.frame, frames_of(flight), links)
    times_s = flight.photo_times_s[6:8]
    known = [(view, detect(flight.render(time_s))) for view, time_s in zip(layout.views[6:8], times_s)]
    pose = resect(detect(flight.render(np.mean(times_s))), flight.camera, known, layout.surface)
    assert error_m(flight, np.mean(times_s), flight.camera, pose, layout.surface) < 1.5


@pytest.mark.parametrize("seed", range(3))
def test_derivatives_agree_with_differences(seed):
    rng = np.random.default_rng(seed)
    poses = np.array([(0, 0, 50, 20, 3, -2), (9, 4, 52, 170, -4, 1)]) + rng.normal(0, 1, (2, 6))
    block = Block(
        poses,
        np.array([(-0.4, 0.02, 0.3), (-0.3, -0.01, 0.1)]),
        np.arange(2),
        Surface(Grid(0, 0, 1, 1, 1), np.zeros((1, 1))),
    )
    ties = Ties(np.array([[0] * 5, [1] * 5]), rng.uniform(-0.4, 0.4, (2, 5, 2)), np.zeros(5, int))
    moved = transfer(block, ties)
    for name, slopes in (("poses", moved.by_pose), ("lenses", moved.by_lens)):
        values = getattr(block, name)
        for column, nudge in enumerate(1e-6 * np.eye(values.size)):
            nudged = transfer(replace(block, **{name: values + nudge.reshape(values.shape)}), ties)
            # Squares, because the axes of a miss turn with the poses.
            difference = ((nudged.miss**2).sum(1) - (moved.miss**2).sum(1)) / 1e-6
            assert 2 * (moved.miss * slopes[..., column]).sum(1) == pytest.approx(difference, rel=1e-3, abs=1e-5)


def test_a_slanted_camera_with_no_recorded_pitch_is_not_taken_for_a_vertical_one():
    class Slanted(SimulatedFlight):
        def true_pose(self, time_s):
            return replace(super().true_pose(time_s), pitch_deg=35)

    flight = Slanted(grow_farm(3, side_m=40, margin_m=70, m_per_px=0.1), size_px=(640, 360), height_above_takeoff_m=45)
    frames, pictures = frames_of(flight, TAGS["none"]), [flight.render(time_s) for time_s in flight.photo_times_s]
    links = find_links(positions_m(flight.frame, frames), list(map(detect, pictures)), pictures.__getitem__, silent)
    assert [view.pose.pitch_deg for view in lay_out(flight.frame, frames, links).views] == pytest.approx(
        [35] * len(frames), abs=3
    )
