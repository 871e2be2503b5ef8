from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD

from cocoascout.core.camera import to_ground
from cocoascout.missions.simulated.card_writer import write_stills
from cocoascout.missions.simulated.farm import Farm
from cocoascout.missions.simulated.flight import SimulatedFlight


@pytest.fixture
def flight():
    """Over black ground with one white square, centred 10 m east and 5 m north."""
    image = np.zeros((1200, 1200, 3), np.uint8)
    image[545:555, 695:705] = 255
    return SimulatedFlight(Farm(60, 0.1, image, np.empty((0, 2)), np.empty(0), np.empty(0)), size_px=(480, 360))


def test_pictures_agree_with_the_true_pose_in_both_directions_and_in_a_turn(flight):
    for time_s in (6, 14, 22, 40):
        rows, columns = np.nonzero(flight.render(time_s)[..., 0] > 128)
        xy_px = np.array([columns.mean(), rows.mean()]) + 0.5
        assert to_ground(flight.camera, flight.true_pose(time_s), flight.surface, xy_px) == pytest.approx(
            (10, 5), abs=0.1
        )


def test_photos_are_tagged_with_the_gps_offset(flight, tmp_path):
    flight = replace(flight, gps_offset_m=(6, -4))
    errors_m = []
    for file, time_s in write_stills(flight, tmp_path).items():
        with Image.open(tmp_path / file) as photo:
            gps = photo.getexif().get_ifd(IFD.GPSInfo)
        assert (gps[GPS.GPSLongitudeRef], gps[GPS.GPSLatitudeRef]) == ("W", "N")
        lon, lat = (np.array(gps[tag], float) @ (1, 1 / 60, 1 / 3600) for tag in (GPS.GPSLongitude, GPS.GPSLatitude))
        errors_m.append(flight.frame.to_xy((-lon, lat)) - flight.true_pose(time_s).position_m[:2])
    assert np.mean(errors_m, 0) == pytest.approx((6, -4), abs=0.8)
    assert (tmp_path / "SIMULATED.txt").is_file()
