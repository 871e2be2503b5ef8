import cv2
import numpy as np
import pytest

from cocoascout.core.errors import UserError
from tests.missions.makers import LON, START_S, attributes, flight, gps, read, reasons, write_photo


def canopy(number):
    return flight().render(2.0 * number)


def infrared(rgb, soil_share):
    """As a converted camera shows it: crimson leaves, and lavender soil."""
    colours = np.where(np.arange(len(rgb))[:, None, None] < soil_share * len(rgb), (1.4, 1.25, 1.7), (1.6, 0.7, 0.65))
    return (rgb.mean(2, keepdims=True) * colours).clip(0, 255).astype(np.uint8)


def write_stop(path, rgb, stop):
    packet = attributes(RelativeAltitude=60)
    write_photo(path, rgb, position=gps(LON + stop * 1e-4), packet=packet, taken_s=START_S + 2 * stop)


def test_a_near_infrared_camera_is_refused_whole_though_most_of_its_photos_are_not_magenta(tmp_path):
    for stop in range(12):
        write_stop(tmp_path / f"{stop}.jpg", infrared(canopy(stop), 0.9 if stop % 5 == 0 else 0.1), stop)
    card = read(tmp_path)
    assert all(report.is_lost and report.fix for report in card.files)
    with pytest.raises(UserError, match="not true colour"):
        card.require_frames()


def test_a_red_roof_or_red_soil_does_not_condemn_an_ordinary_camera(tmp_path):
    for stop in range(9):
        write_stop(tmp_path / f"roof/{stop}.jpg", infrared(canopy(stop), 0) if stop < 4 else canopy(stop), stop)
        laterite = (canopy(stop).mean(2, keepdims=True) * (1.7, 1.05, 0.7)).clip(0, 255).astype(np.uint8)
        write_stop(tmp_path / f"soil/{stop}.jpg", laterite, 20 + stop)
    assert not read(tmp_path).skipped


def test_a_second_camera_is_spare_beside_the_first_and_marks_the_ground_that_only_it_shows(tmp_path):
    for stop in range(3):
        write_stop(tmp_path / f"rgb/{stop}.jpg", canopy(stop), stop)
    for stop in (0.5, 1.5, 10):
        write_stop(tmp_path / f"nir/{stop}.jpg", infrared(canopy(stop), 0.1), stop)
    card = read(tmp_path)
    assert [report.file for report in card.files if report.is_spare] == ["nir/0.5.jpg", "nir/1.5.jpg"]
    assert [frame.file for frame in card.frames if not frame.is_true_colour] == ["nir/10.jpg"]


def greenness(rgb):
    red, green, _ = np.moveaxis(rgb.astype(float), -1, 0)
    return (255 * np.clip(0.5 + 1.5 * (green - red) / (green + red + 1), 0, 1)).astype(np.uint8)


def red_yellow_green(rgb):
    stops = np.array([(165, 0, 38), (244, 109, 67), (255, 255, 191), (102, 189, 99), (0, 104, 55)])
    return np.dstack([np.interp(greenness(rgb), np.linspace(0, 255, 5), levels) for levels in stops.T]).astype(np.uint8)


@pytest.mark.parametrize(
    ("name", "paint"),
    [
        ("a{}.jpg", red_yellow_green),
        ("a{}.jpg", lambda rgb: cv2.applyColorMap(greenness(rgb), cv2.COLORMAP_JET)[::2, ::2, ::-1]),
        ("a{}.jpg", lambda rgb: cv2.applyColorMap(greenness(rgb), cv2.COLORMAP_VIRIDIS)[..., ::-1]),
        ("a{}.jpg", lambda rgb: rgb[..., [1, 0, 2]]),
        ("a{}.jpg", lambda rgb: rgb[..., ::-1]),
        ("a{}.jpg", lambda rgb: np.dstack([greenness(rgb)] * 3)),
        ("NDVI/{}.jpg", lambda rgb: rgb[::-1]),
        ("DJI_20261112103000_000{}_F.JPG", lambda rgb: rgb[::-1]),
    ],
)
def test_a_false_colour_copy_beside_each_photo_is_spare(tmp_path, name, paint):
    for stop in range(3):
        write_stop(tmp_path / f"b{stop}.jpg", canopy(stop), stop)
        write_stop(tmp_path / name.format(stop), np.ascontiguousarray(paint(canopy(stop))), stop)
    card = read(tmp_path)
    assert [frame.file for frame in card.frames] == ["b0.jpg", "b1.jpg", "b2.jpg"]
    assert not any(report.is_lost for report in card.files)


def test_another_exposure_is_not_called_false_colour(tmp_path):
    for name, gain in (("dark", 0.7), ("light", 1.4)):
        write_stop(tmp_path / f"{name}.jpg", cv2.convertScaleAbs(canopy(0), alpha=gain), 0)
    assert not reasons(read(tmp_path))
