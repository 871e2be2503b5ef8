import json
import math
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from cocoascout.core.geo import M_PER_DEGREE
from cocoascout.jobs.inspect import check_flight
from cocoascout.missions.simulated.card_writer import write_plots, write_stills
from tests.missions.makers import LAT, LON, START_S, attributes, flight, foliage, gps, write_photo


def advice(check):
    return " ".join(map(str, check.advice))


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("farm")
    write_stills(replace(flight(), size_px=(640, 480)), folder / "flight")
    write_plots(flight(), folder / "plots.geojson", "N'Guessan")
    return folder


def write_grid(folder, east_m, north_m, height_m=46, pitch=-90, spoil=lambda rgb: rgb):
    """From 46 m a picture shows 57.7 m across the strip and 43.3 m along it.

    Every other picture is mirrored, so that none matches the next and only the tags count.
    """
    for number, (east, north) in enumerate((e, n) for e in east_m for n in north_m):
        position = gps(LON + east / M_PER_DEGREE / math.cos(math.radians(LAT)), LAT + north / M_PER_DEGREE)
        packet = attributes(RelativeAltitude=height_m, GimbalPitchDegree=pitch, GimbalYawDegree=0.01)
        rgb = spoil(cv2.resize(flight().render(number)[:: (-1) ** number], (320, 240), interpolation=cv2.INTER_AREA))
        write_photo(folder / f"{number:03}.jpg", rgb, position=position, packet=packet)
    return folder


def test_a_good_flight_needs_nothing(farm, run):
    output = run("inspect", farm / "flight", "--plots", farm / "plots.geojson").stdout
    assert "N'Guessan (0.36 ha): 100% photographed." in output and "simulated" in output
    assert output.endswith("Nothing to fly again.\n")


def test_resolution_and_overlaps_match_a_case_worked_on_paper(tmp_path):
    check = check_flight(write_grid(tmp_path, (0, 20, 40), range(0, 80, 10)))
    assert check.m_per_px == pytest.approx(57.7 / 320, rel=0.01)
    assert (check.forward_overlap, check.side_overlap) == pytest.approx((1 - 10 / 43.3, 1 - 20 / 57.7), abs=0.01)


def write_flight(folder, heights_m=lambda number, fix: fix.height_above_takeoff_m, beside=lambda *photo: None):
    flown = replace(flight(), size_px=(640, 480))
    for number, time_s in enumerate(flown.photo_times_s):
        fix, rgb, stem = flown.fix(time_s), flown.render(time_s), f"DJI_20261112103000_{number:04}"
        packet = attributes(RelativeAltitude=heights_m(number, fix), GimbalPitchDegree=-90, GimbalYawDegree=fix.yaw_deg)
        tags = {"position": gps(fix.lon, fix.lat), "packet": packet, "taken_s": START_S + time_s}
        write_photo(folder / f"{stem}_W.JPG", rgb, **tags)
        beside(folder / stem, rgb, tags)
    return folder


def with_bands(stem, rgb, tags):
    for channel, band in enumerate(("R", "G", "NIR")):
        Image.fromarray(rgb[..., channel].astype(np.uint16) * 200).save(f"{stem}_MS_{band}.TIF")
    write_photo(Path(f"{stem}_F.JPG"), cv2.applyColorMap(rgb[::2, ::2, 1], cv2.COLORMAP_SUMMER), **tags)


def with_thermal(stem, rgb, tags):
    write_photo(Path(f"{stem}_T.JPG"), cv2.resize(rgb, (320, 256)), FocalLengthIn35mmFilm=40, **tags)


def with_zoom(stem, rgb, tags):
    tags |= {"taken_s": tags["taken_s"] + 1, "FocalLengthIn35mmFilm": 96}
    write_photo(Path(f"{stem}_Z.JPG"), cv2.resize(rgb[180:300, 240:400], (640, 480)), **tags)


@pytest.mark.parametrize(
    "card",
    [
        {"beside": with_bands},
        {"beside": with_thermal},
        {"beside": with_zoom},
        {"heights_m": lambda number, fix: 25 - 1.5 * number},  # following a slope down from a hilltop
        {"heights_m": lambda number, fix: fix.height_above_takeoff_m + 70},  # on a plateau above take-off
    ],
)
def test_a_good_card_gets_the_all_clear_and_its_true_overlaps(farm, tmp_path, card):
    check, plain = check_flight(write_flight(tmp_path, **card)), check_flight(farm / "flight")
    assert not check.advice and check.views == plain.views
    across_m, along_m = 54 * np.array([640, 480]) / replace(flight(), size_px=(640, 480)).camera.focal_px
    assert check.forward_overlap == pytest.approx(1 - 10 / along_m, abs=0.05)
    assert check.side_overlap == pytest.approx(1 - 20 / across_m, abs=0.05)


def test_the_part_of_a_plot_that_was_missed_is_named(farm, tmp_path):
    shutil.copytree(farm / "flight", tmp_path, dirs_exist_ok=True)
    for photo in sorted(tmp_path.glob("*.JPG"))[7:]:
        photo.unlink()
    check = check_flight(tmp_path, farm / "plots.geojson")
    (cover,), (hole,) = check.plots, check.holes
    assert 0.7 < cover.covered_share < 0.9 and hole.area_m2 == pytest.approx(3600 * (1 - cover.covered_share), rel=0.01)
    assert flight().frame.to_xy((hole.lon, hole.lat))[0] > 15 and "(N'Guessan)" in advice(check)


def test_a_gap_between_strips_is_a_hole_without_any_plot(tmp_path):
    check = check_flight(write_grid(tmp_path, (0, 70), range(0, 70, 10)))
    assert [hole.area_m2 for hole in check.holes] == pytest.approx([(70 - 57.7) * 60], rel=0.03)
    assert "strips overlap too little" in advice(check)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"height_m": 120}, "too coarse to judge. Fly again below"),
        ({"height_m": 12}, "low above take-off"),
        ({"pitch": -10}, "never looks down"),
        ({"north_m": (0, 30, 60)}, "overlaps the next too little"),
        ({"north_m": (0,)}, "too few"),
        ({"spoil": lambda rgb: cv2.blur(rgb, (15, 15))}, "blurred"),
        ({"spoil": lambda rgb: rgb // 12}, "too dark"),
    ],
)
def test_each_fault_has_its_advice(tmp_path, fault, words):
    assert words in advice(check_flight(write_grid(tmp_path, **{"east_m": (0,), "north_m": (0, 8, 16)} | fault)))


def test_views_of_the_horizon_are_noticed_where_the_gimbal_is_not_recorded(tmp_path):
    def write(name, height_m, sky_rows):
        rgb = flight().render(len(name)).copy()
        rgb[sky_rows] = 150, 190, 235
        packet = attributes(RelativeAltitude=height_m)
        write_photo(tmp_path / name, rgb, position=gps(LON + len(name) / 1e4), packet=packet)

    write("view.jpg", 50, np.s_[:60])
    write("landscape.jpg", 50, np.s_[:20])
    write("close-up.jpg", 3, np.s_[:60])
    write("pond.jpeg", 50, np.s_[:, :310])
    check = check_flight(tmp_path)
    assert [report.file for report in check.files if report.reason] == ["landscape.jpg", "view.jpg"]
    assert "show the horizon" in advice(check) and "cannot be used" not in advice(check)


def test_plots_that_lie_elsewhere_are_advice_and_no_error(farm, tmp_path):
    check = check_flight(write_grid(tmp_path, (0,), (0, 8)), farm / "plots.geojson")
    assert not check.plots and len(check.advice) == 1 and check.m_per_px


def test_json_lists_every_file_and_options_reach_the_readers(tmp_path, run):
    write_photo(tmp_path / "a.jpg", position=gps())
    write_photo(tmp_path / "b.jpg", foliage(1))
    placed, lost = json.loads(run("inspect", tmp_path, "--json", "--hfov", 90).stdout)["files"]
    assert (placed["file"], placed["lon"], placed["focal_px"]) == ("a.jpg", pytest.approx(LON), pytest.approx(80))
    assert (lost["lat"], lost["lon"], lost["used"]) == (None, None, False)
    assert "position GPS" in run("--lang", "fr", "inspect", tmp_path / "b.jpg").stdout
    assert "one way" in run("inspect", tmp_path, "--hfov", 90, "--focal-35mm", 24, fails=True).output


def sample(lat, lon, **more):
    return {"lat": lat, "lon": lon, **more}


def height(metres):
    return {"height_above_takeoff_m": metres}


REAL_FILES = {
    "flight-brighton/DJI_0018.JPG": sample(46.842607, -91.99456, **height(39.8), yaw_deg=45, gimbal_pitch_deg=-89.9),
    "stills/sensefly.jpg": sample(41.034761, -83.305465, **height(67.9), yaw_deg=30.4, focal_px=2497.7, used=False),
    "stills/sequoia.jpg": sample(41.429731, -81.605884, **height(None), yaw_deg=-13.3, used=True),
    "srt/mavic_pro.SRT": sample(-20.2533, 149.0251, **height(1.9)),
    "srt/old_format.SRT": sample(-20.2533, 149.0251, **height(1.9)),
    "srt/mavic_2_style.SRT": sample(-20.2533, 149.0251, **height(None)),
    "srt/matrice_300.srt": sample(36.6146, -6.112, **height(0.3)),
    "srt/p4_rtk.SRT": sample(-34.237922, -58.851745, **height(85.8), yaw_deg=110.4, gimbal_pitch_deg=-24.4),
    "srt/mavic_mini.SRT": sample(48.0771, -121.7458, **height(200.7)),
    "srt/mavic_pro_buggy.SRT": sample(42.4668, -1.2218, dropped=16),
    "srt/m2zoom.SRT": sample(31.452012, 74.398751, focal_35mm=24),
    "srt/air2s.srt": sample(41.424724, 2.234156, **height(None), altitude_m=117),
    "srt/MAVIC3.srt": sample(3.41531, -3.3744, **height(-2.4)),
    "srt/mix_p4rtk_mavic2pro.srt": sample(-34.6502, -59.409424),
    "srt/avata360.SRT": sample(53.36508, 6.460739, **height(5.4), yaw_deg=-162.8),
    "srt/broken_incomplete.SRT": sample(-34.7383, -58.4563, dropped=1),
    "srt/broken_incomplete2.SRT": sample(-34.86995, -57.823395, dropped=2),
    "srt/mavic_air.SRT": sample(None, None),
    "srt/broken_empty.SRT": sample(None, None),
    "srt/broken_empty2.SRT": sample(None, None),
    "faults/xmp-west.JPG": sample(6.9812, -5.7443),
    "faults/autel/MAX_0001.ASS": sample(6.981, -5.7443, **height(50), altitude_m=262),
    "faults/autel/MAX_0002.srt": sample(6.981, -5.7443, yaw_deg=10, gimbal_pitch_deg=-90),
    "logs/copter.tlog": sample(-35.36233, 149.165751),
    "logs/copter.bin": sample(-35.362371, 149.165853),
    "logs/px4.ulg": sample(63.417062, 10.408215),
}


@pytest.mark.parametrize("file", REAL_FILES)
def test_real_files_give_their_known_values(shared_data, run, file):
    (found,) = json.loads(run("inspect", shared_data / file, "--json").stdout)["files"]
    for name, value in REAL_FILES[file].items():
        assert found[name] == pytest.approx(value, abs=1e-6 if name in ("lat", "lon") else 0.05)
    assert found["used"] or found["reason"]
