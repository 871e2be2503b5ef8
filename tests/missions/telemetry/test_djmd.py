import math
import random
import struct
from fractions import Fraction

import av
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cocoascout.missions.telemetry.djmd import fields_of, read_djmd
from tests.missions.makers import LAT, LON, mangled, numbered, read


def varint(value):
    value %= 2**64
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def message(fields):
    """Whole numbers are varints, and a zero is left out. A tuple is a struct format with its value."""
    data = b""
    for number, value in fields.items():
        if isinstance(value, tuple):
            data += varint(8 * number + {"<d": 1, "<f": 5}[value[0]]) + struct.pack(*value)
        elif isinstance(value, int):
            data += varint(8 * number) + varint(value) if value else b""
        else:
            body = message(value) if isinstance(value, dict) else value
            data += varint(8 * number + 2) + varint(len(body)) + body
    return data


def packet(lat=LAT, *, unit=math.radians, flag=0, aircraft_field=3):
    position = {1: flag, 2: ("<d", unit(lat)), 3: ("<d", unit(LON))}
    aircraft = {3: {1: 12, 2: -70, 3: -1650}, 4: {1: position, 2: 262_000}, 5: {1: ("<f", 50_000)}}
    frame = {1: {1: 7}, 4: {3: {1: -900, 2: 0, 3: -1700}}} | {aircraft_field: aircraft}
    return message({1: {1: {1: b"dvtm_Mini4_Pro.proto"}}, 3: frame})


def test_a_video_with_no_subtitles_is_placed_by_its_data_track(tmp_path):
    with av.open(str(tmp_path / "DJI_20261112103000_0001_D.MP4"), "w") as container:
        video = container.add_stream("libx264", 10, {"g": "5"}, width=64, height=48)
        debug, data = container.add_data_stream("bin_data"), container.add_data_stream("bin_data")
        for number, rgb in enumerate(numbered(20)):
            container.mux(video.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
            for stream, payload in ((debug, b"dbginfo_wa341.proto"), (data, packet(LAT + 4e-6 * number))):
                sent = av.Packet(payload)
                sent.stream, sent.time_base, sent.pts, sent.dts, sent.duration = (
                    stream,
                    Fraction(1, 10),
                    *[number] * 2,
                    1,
                )
                container.mux(sent)
        container.mux(video.encode())
    frames = read(tmp_path).frames
    assert len(frames) > 2 and frames[0].taken_s == 1_794_479_400
    for frame in frames:
        fix = frame.fix
        assert (fix.lon, fix.lat) == pytest.approx((LON, LAT + 4e-5 * frame.time_s), abs=1e-7)
        assert (fix.height_above_takeoff_m, fix.altitude_m, fix.yaw_deg) == pytest.approx((50, 262, -170))
        assert fix.pitch_deg == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("dialect", "yaw_deg"),
    [({"unit": float, "flag": 1}, -170), ({"unit": float}, -170), ({"aircraft_field": 4}, -165)],
)
def test_degrees_with_or_without_their_flag_and_aircraft_with_no_gimbal(dialect, yaw_deg):
    fix = read_djmd([(0.0, packet(**dialect))], None).first_fix
    assert (fix.lon, fix.lat, fix.yaw_deg) == pytest.approx((LON, LAT, yaw_deg))


def test_damaged_packets_and_those_before_the_fix_are_dropped():
    chance = random.Random(1)
    for _ in range(300):
        read_djmd([(0.0, mangled(packet(), chance))], None)
    found = read_djmd([(0.0, packet(unit=lambda _: 0.0)), (0.1, packet()[:40]), (0.2, packet())], None)
    assert (found.track.dropped, found.track.start_s) == (2, 0.2)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.dictionaries(st.integers(1, 500), st.integers(-(2**63), 2**63 - 1).filter(bool) | st.binary()))
def test_fields_come_back_as_written(fields):
    assert fields_of(message(fields)) == fields
