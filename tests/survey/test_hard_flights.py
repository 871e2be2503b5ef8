from dataclasses import replace

import numpy as np
import pytest

from cocoascout.missions.photos.tags import camera_of
from cocoascout.survey.align.layout import lay_out
from tests.survey.hard_flights import (
    PLAIN,
    RTK,
    RTK_TAGS,
    SIZE_PX,
    fisheye,
    slanted_four,
    strips,
    with_gps_step,
)

SEED = 1


@pytest.fixture(scope="module")
def plain():
    flight = strips(SEED)
    return flight, flight.links()


def assert_placed(flight, links, *, within_m, error_under_m):
    """Nine in ten of its points are within the distance, and within their own `error_m`."""
    misses_m, errors_m = flight.misses_m(links)
    assert np.percentile(misses_m, 90) < within_m
    assert (misses_m <= errors_m).mean() >= 0.9 and errors_m.max() < error_under_m


def test_the_factory_calibration_gives_the_lens_at_any_size_unless_the_aircraft_has_applied_it():
    xy_px = np.random.default_rng(0).uniform(0, 1, (200, 2)) * SIZE_PX
    assert RTK.tagged.to_rays(xy_px)[:, :2] == pytest.approx(RTK.slopes(xy_px), abs=0.02)
    full = camera_of(RTK_TAGS, 5472, 3648)
    assert full.to_rays(8 * xy_px) == pytest.approx(RTK.tagged.to_rays(xy_px))
    for other in ({"dji:dewarpflag": "1"}, {"dji:dewarpdata": "2018-09-04;1,2,x"}, {"dji:dewarpdata": "9," * 8 + "9"}):
        camera = camera_of(RTK_TAGS | other, 5472, 3648)
        assert (camera.k1, camera.k2, round(camera.focal_px)) == (0, 0, 3667)


def test_a_barrel_lens_is_placed_as_well_as_a_plain_one_with_or_without_its_calibration():
    flight = strips(SEED, RTK)
    links = flight.links()
    assert_placed(flight, links, within_m=1, error_under_m=4)
    assert_placed(replace(flight, lens=replace(RTK, tagged=PLAIN.tagged)), links, within_m=1, error_under_m=4)


def test_a_fisheye_is_found_from_the_pictures_even_with_no_focal_length_or_angles():
    flight = strips(SEED, fisheye(120, 15), height_m=55)
    links = flight.links()
    assert_placed(flight, links, within_m=1, error_under_m=5)
    bare = [replace(fix, yaw_deg=None, pitch_deg=None, roll_deg=None) for fix in flight.fixes]
    assert_placed(replace(flight, lens=fisheye(120, None), fixes=bare), links, within_m=2, error_under_m=5)


@pytest.mark.parametrize(("first", "step_m"), [(18, (15, 0)), (18, (0, 15)), (9, (-10, 11)), (22, (6, 0))])
def test_a_step_in_the_gps_widens_the_error_and_does_not_warp_the_map(plain, first, step_m):
    flight, size_m = with_gps_step(plain[0], first, step_m), np.hypot(*step_m)
    assert_placed(flight, plain[1], within_m=size_m, error_under_m=size_m + 3)
    assert np.ptp(flight.misses_m(plain[1])[0]) < 2
    assert "GPS position jumped" in str(lay_out(flight.plan.frame, flight.frames, plain[1]).assumptions[-1])


def test_a_small_step_is_found_at_a_change_of_battery(plain):
    flight = with_gps_step(plain[0], 18, (2, 0))
    frames = [replace(frame, taken_s=2.0 * i + 300 * (i >= 18)) for i, frame in enumerate(flight.frames)]
    steady, stepped = (lay_out(flight.plan.frame, frames, plain[1]) for frames in (plain[0].frames, frames))
    moves_m = [a.pose.position_m[:2] - b.pose.position_m[:2] for a, b in zip(stepped.views, steady.views)]
    assert np.ptp(moves_m, axis=0).max() < 1 and stepped.views[0].error_m > steady.views[0].error_m + 0.5


def test_a_few_pictures_with_a_stray_gps_do_not_move_the_rest(plain):
    assert_placed(with_gps_step(plain[0], 32, (10, 11)), plain[1], within_m=1, error_under_m=4)


def test_a_gps_that_scatters_more_than_it_claims_widens_the_error(plain):
    flight = plain[0]
    lonlat = np.array([(fix.lon, fix.lat) for fix in flight.fixes]) + np.random.default_rng(0).normal(0, 4e-5, (36, 2))
    flight = replace(flight, fixes=[replace(f, lon=lon, lat=lat) for f, (lon, lat) in zip(flight.fixes, lonlat)])
    misses_m, errors_m = flight.misses_m(plain[1])
    assert (misses_m <= errors_m).mean() >= 0.9 and errors_m.min() > 4


@pytest.mark.parametrize("seed", range(1, 4))
def test_four_slanted_photos_over_hills_keep_their_sound_tags(seed):
    flight = slanted_four(seed)
    links = flight.links()
    assert links
    assert_placed(flight, links, within_m=10, error_under_m=35)


def test_a_flight_at_a_slant_is_aligned():
    flight = strips(SEED, RTK, pitch_deg=30)
    assert_placed(flight, flight.links(), within_m=2, error_under_m=7)


def test_a_false_link_between_two_photos_does_not_overrule_their_tags(plain):
    """Rows of trees can match a few rows off, which would put the camera at a third of its height."""
    flight, links = plain
    pair = replace(flight, poses=flight.poses[:3:2], fixes=flight.fixes[:3:2])
    true = links[0, 1]
    first_xy, shift = true.first_xy[true.first_xy[:, 1] < -0.2], 0.55
    second_xy = first_xy + np.float32((0, shift))
    false = replace(true, first_xy=first_xy, second_xy=second_xy, turn=1, shift=-shift * 1j)
    false = replace(false, candidates_xy=np.stack([first_xy, second_xy]))
    assert_placed(pair, {(0, 1): false}, within_m=5, error_under_m=25)
