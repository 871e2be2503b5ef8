import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cocoascout.core.camera import Camera, Pose, angles_of, from_gimbal, rotation, to_ground, to_pixels
from cocoascout.core.geo import Grid, LocalFrame
from cocoascout.core.surface import Surface

CAMERA = Camera(400, 300, 200)
LEVEL = Surface.level(10)


@pytest.mark.parametrize(
    ("angles_deg", "xy_px", "expected_m"),
    [
        ((0, 0, 0), (200, 150), (0, 0)),
        ((0, 0, 0), (200, 0), (0, 30)),  # the top of the picture is north
        ((0, 0, 0), (400, 150), (40, 0)),
        ((90, 0, 0), (200, 0), (30, 0)),  # flying east, the top is east and the right is south
        ((90, 0, 0), (400, 150), (0, -40)),
        ((0, 45, 0), (200, 150), (0, 40)),  # nose up looks ahead
        ((0, 0, 45), (200, 150), (-40, 0)),  # right wing down looks left
    ],
)
def test_ground_points_worked_out_on_paper(angles_deg, xy_px, expected_m):
    ground_m = to_ground(CAMERA, Pose(0, 0, 50, *angles_deg), LEVEL, np.array(xy_px, float))
    assert ground_m == pytest.approx(expected_m, abs=1e-9)


def test_a_ray_meets_a_slope_sooner_uphill():
    grid = Grid(-100, 100, 10, 20, 20)
    rising_east = Surface(grid, 0.25 * grid.centres()[..., 0])
    ground_m = to_ground(CAMERA, Pose(0, 0, 50, 0), rising_east, np.array([400.0, 150]))
    assert ground_m == pytest.approx((40, 0), abs=0.1)  # x = 50 - x / 4


def test_the_sky_and_ground_above_the_camera_have_no_position():
    middle = np.array([200.0, 150])
    assert np.isnan(to_ground(CAMERA, Pose(0, 0, 50, 0, 90), LEVEL, middle)).all()
    assert np.isnan(to_ground(CAMERA, Pose(0, 0, 5, 0), LEVEL, middle)).all()


def test_gimbal_angles():
    assert from_gimbal(45, -90, 0) == pytest.approx((45, 0, 0), abs=1e-9)
    assert from_gimbal(-135, -90, 180) == pytest.approx((45, 0, 0), abs=1e-9)
    assert from_gimbal(10, -60, 0) == pytest.approx((10, 30, 0), abs=1e-9)


def test_a_wide_crop_keeps_the_focal_length_of_its_sensor():
    assert Camera.from_35mm(4000, 2250, 20).focal_px == Camera.from_35mm(4000, 3000, 20).focal_px
    assert Camera.from_35mm(4000, 2250, 20).focal_px == pytest.approx(2311, abs=1)


@pytest.mark.parametrize("seed", range(20))
def test_pixels_survive_a_round_trip_at_any_size(seed):
    rng = np.random.default_rng(seed)
    camera = Camera(4000, 3000, rng.uniform(2300, 4000), k1=rng.uniform(-0.05, 0.05))
    pose = Pose(*rng.uniform(-50, 50, 2), rng.uniform(40, 120), rng.uniform(-180, 180), *rng.uniform(-15, 15, 2))
    grid = Grid(-300, 300, 20, 30, 30)
    surface = Surface(grid, rng.normal(5, 1.5, grid.shape))
    xy_px = rng.uniform(0, 1, (50, 2)) * camera.size_px
    ground_m = to_ground(camera, pose, surface, xy_px)
    assert to_pixels(camera, pose, surface, ground_m) == pytest.approx(xy_px, abs=1.5)
    assert to_ground(camera.resized(1000, 750), pose, surface, xy_px / 4) == pytest.approx(ground_m)
    angles_deg = (pose.yaw_deg, pose.pitch_deg, pose.roll_deg)
    assert angles_of(rotation(angles_deg)) == pytest.approx(angles_deg)


def test_two_terms_follow_a_fisheye_to_its_rim():
    camera = Camera(4000, 3000, 1900, k1=-1 / 15, k2=2 / 5)
    off_axis = np.radians([10, 30, 60])
    xy_px = np.c_[2000 + 1900 * off_axis, [1500] * 3]
    assert camera.to_rays(xy_px)[:, 0] == pytest.approx(np.tan(off_axis), rel=0.002)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.floats(-0.25, 0.05), st.floats(0.3, 0.5), st.floats(0, 1), st.floats(0, 1))
def test_a_bent_lens_gives_its_pixels_back_and_shows_nothing_beyond_its_rim(k1, k2, right, down):
    camera = Camera(4000, 3000, 2600, k1=k1, k2=k2)
    xy_px = camera.size_px * (right, down)
    assert camera.to_pixels(camera.to_rays(xy_px)) == pytest.approx(xy_px, abs=1)
    far_out = camera.to_rays(np.zeros(2)) * (1.1 + 30 * right, 1.1 + 30 * down, 1)
    assert not camera.sees(camera.to_pixels(far_out))


def test_metres_across_the_prime_meridian():
    west, east, north = LocalFrame(-0.0002, 6).to_xy([(-0.0005, 6), (0.0005, 6), (-0.0002, 6.001)])
    assert east[0] - west[0] == pytest.approx(110.71, abs=0.01)
    assert north == pytest.approx((0, 110.59), abs=0.01)


def test_a_window_of_a_grid_holds_the_same_cells():
    grid = Grid.around(np.array([(-3.2, 1.1), (7.4, 9.9)]), 0.5)
    index, part = grid.window(np.array([(0.1, 2.2), (50, 4.0)]))
    assert part.centres() == pytest.approx(grid.centres()[index])
    assert grid.window(np.array([(90.0, 90.0)]))[1].shape == (0, 0)
