import math
import random

import numpy as np
import pytest

from cocoascout.core.geo import M_PER_DEGREE
from cocoascout.missions.telemetry.srt import FOCAL_PER_MM, read_cues, split_cues
from tests.missions.makers import LAT, LON, cue, flight_srt, mangled, numbered, read, srt, write_video

DIALECTS = [
    ("HOME(-5.7441,6.9810) 2017.8.5 14:11:51\nGPS(-5.7443,6.9812,16) BAROMETER:41.9\nISO:100", 41.9),
    ("GPS(-5.7443,6.9812,16) Hb:41.9 Hs:3.0", 41.9),
    ("2022.06.21 16:06:17\r\nGPS(6.9812,-5.7443,12.0M) BAROMETER:41.9M\r", 41.9),
    ("F/2.8, ISO 260, GPS (-5.7443, 6.9812, 17), HOME (-5.7, 6.9, 7.60m), D 221.21m, H 41.90m, H.S n/a", 41.9),
    ("F/2.8, RTK (-5.7443, 6.9812, 28), D 2.21m, H -2.40m, H.S 1.0m/s", -2.4),
    ("[latitude : 6.9812] [longtitude : -5.7443] [altitude: 213.98] </font>", None),
    ("HOME(W: 5.7, N: 6.9) 2026-11-12 10:30:00\nGPS(W: 5.744300, N: 6.981200, 262) \nISO:100", None),
    ("HOME(-5.7, 6.9) 2026.11.2 10:30:00\\NGPS(W: -5.-7443, N: 6.9812, -37) ReH:41.9 \\NISO:100", 41.9),
    ("GPS(N: 6.9812, W: -5.7443, 262m) ReH:41.9", 41.9),
    ("[longitude: -5.7443] [latitude: 6.9812] [rel_alt: 41.900 abs_alt: 250.1]", 41.9),
]


def parse(text):
    return read_cues(split_cues(text))


def test_autel_writes_another_subtitle_format_beside_its_video(tmp_path):
    write_video(tmp_path / "MAX_0001.MP4", numbered(40))
    lines = [
        f"Dialogue: 0,0:00:0{s}.00,0:00:0{s + 1}.00,Default,,0,0,0,,GPS(W: 0.-30000, S: 6.0000{s}, 9)" for s in range(3)
    ]
    (tmp_path / "MAX_0001.ASS").write_text("\r\n".join(["[Events]", *lines]), encoding="utf-8-sig")
    frames = read(tmp_path).frames
    assert frames and all(frame.fix.lon == pytest.approx(-0.3) for frame in frames)
    assert [frame.fix.lat for frame in frames] == pytest.approx(
        [-6 - 1e-5 * frame.time_s for frame in frames], abs=1e-9
    )


def northwards(seconds, per_second=1):
    return [(n / per_second, cue(LON, LAT + 5 * n / per_second / M_PER_DEGREE)) for n in range(seconds * per_second)]


def north_m(track, time_s):
    return (track.fix_at(time_s).lat - LAT) * M_PER_DEGREE


@pytest.mark.parametrize(("text", "height_m"), DIALECTS)
def test_the_dialect_decides_the_order_where_both_are_in_range(text, height_m):
    fix = parse(srt([(0, text)])).first_fix
    assert (fix.lon, fix.lat, fix.height_above_takeoff_m, fix.yaw_deg) == (LON, LAT, height_m, None)


@pytest.mark.parametrize(
    ("text", "focal_35mm"),
    [
        ("[focal_len : 240]", 24),
        ("[focal_len: 24.00]", 24),
        ("[focal_len: 166.00]", 166),
        ("[focal_len : 240] [dzoom_ratio: 20000, delta:0]", 48),
        ("[focal_len: 28.00] [dzoom_ratio: 1.00],", 28),
    ],
)
def test_focal_lengths_follow_the_zoom(text, focal_35mm):
    track = parse(srt([(0, cue(LON, LAT, more="[focal_len : 500]")), (1, cue(LON, LAT, more=text))])).track
    assert (track.focal_at(0.9), track.focal_at(1)) == pytest.approx((50 * FOCAL_PER_MM, focal_35mm * FOCAL_PER_MM))


@pytest.mark.parametrize(
    "text", ["[gb_yaw: 110.4 gb_pitch: -80.0 gb_roll: 0.0]", "F.PRY (2.7°, -7.0°, 9.1°), G.PRY (-80.0°, 0.0°, 110.4°)"]
)
def test_gimbal_angles(text):
    fix = parse(srt([(0, cue(LON, LAT, more=text))])).first_fix
    assert (fix.yaw_deg, fix.pitch_deg, fix.roll_deg) == pytest.approx((110.4, 10, 0), abs=1e-6)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r"), ("utf-16", "\r\n")])
def test_bad_cues_are_dropped_and_counted(tmp_path, encoding, newline):
    cues = northwards(30)
    cues[0], cues[5], cues[9] = (0, cue(0, 0)), (5, "GPS(N/A,N/A,3) BAROMETER:1.0"), (9, cue(LON + 0.001, LAT))
    cues[14], cues[20:23] = (4000, cues[14][1]), [(s, cue(LON, LAT - 0.001)) for s in (20, 21, 22)]
    text = srt(cues)[: srt(cues).rindex("443")]
    (tmp_path / "a.srt").write_text(text, encoding=encoding, newline=newline)
    (report,), track = read(tmp_path).files, parse(text).track
    assert (report.dropped, report.fix.lon, track.end_s) == (8, LON, 28)
    assert [north_m(track, s) for s in (5, 9, 14, 25)] == pytest.approx([25, 45, 70, 125], abs=0.2)
    assert track.fix_at(21) is None


def test_timecodes_that_restart_run_on():
    track = parse(srt([(time_s % 10, text) for time_s, text in northwards(30)])).track
    assert north_m(track, 24.5) == pytest.approx(122.5, abs=0.2)


def test_without_timecodes_the_dates_give_the_time():
    text = "".join(f"{n + 1}\n2017.08.05 14:11:{n:02},393,525\n{text}\n\n" for n, (_, text) in enumerate(northwards(9)))
    assert north_m(parse(text).track, 4) == pytest.approx(20, abs=0.2)


def test_a_position_repeated_until_the_next_fix_does_not_lag():
    fixes = northwards(4, per_second=5)
    track = parse(srt([(n / 30, fixes[n // 6][1]) for n in range(120)])).track
    assert north_m(track, 2.15) == pytest.approx(10.75, abs=0.15)


def test_steps_of_11_m_are_smoothed_and_the_error_is_widened():
    true_m = 3.7 * np.arange(60)
    read_ = parse(srt([(s, f"GPS({LON},{LAT + m / M_PER_DEGREE:.4f},16) Hb:50") for s, m in enumerate(true_m)]))
    errors_m = [north_m(read_.track, s) for s in range(60)] - true_m
    assert np.std(errors_m) < 1.5 and read_.track.fix_at(9).error_m > 4


def test_garbled_subtitles_give_only_sound_positions():
    chance = random.Random(2)
    samples = [flight_srt(0, 3), *(srt([(s, text) for s in range(9)]) for text, _ in DIALECTS)]
    for _ in range(800):
        track = parse(mangled(chance.choice(samples).encode(), chance).decode("latin-1")).track
        for fix in filter(None, (track.fix_at(s + 0.1) for s in track.positions.times_s)):
            assert abs(fix.lat) < 90 and all(value is None or math.isfinite(value) for value in vars(fix).values())
