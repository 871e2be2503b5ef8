import math
import random
import struct
from itertools import permutations

import pytest
from pymavlink.dialects.v20 import ardupilotmega as mavlink
from scipy.spatial.transform import Rotation

from cocoascout.missions.telemetry.flight_logs import parse_log
from cocoascout.missions.telemetry.mavlink import Follower
from cocoascout.missions.telemetry.track import euler_deg
from tests.missions.makers import LAT, LON, START_S, dataflash, flight_tlog, mangled, position_message, record, ulog

E7 = round(LAT * 1e7), round(LON * 1e7)
GPS_WEEK, GPS_MS = 2408, 122_418_000
"""START_S by the GPS clock."""


def quaternion(yaw, pitch, roll):
    return Rotation.from_euler("ZYX", [yaw, pitch, roll], degrees=True).as_quat(scalar_first=True).tolist()


def angles(fix):
    return fix.yaw_deg, fix.pitch_deg, fix.roll_deg


def heading_east_with(*messages):
    attitude = mavlink.MAVLink_attitude_message(0, math.radians(3), math.radians(-8), math.radians(90), 0, 0, 0)
    data = b"".join(record(message, START_S) for message in (position_message(LON, LAT), attitude, *messages))
    return parse_log(data, ".tlog")


def gimbal_status(flags, *yaw_pitch_roll):
    return mavlink.MAVLink_gimbal_device_attitude_status_message(
        0, 0, 0, flags, quaternion(*yaw_pitch_roll), 0, 0, 0, 0
    )


def captured(index, result, *yaw_pitch_roll):
    q = quaternion(*yaw_pitch_roll)
    return mavlink.MAVLink_camera_image_captured_message(0, 0, 0, *E7, 260_000, 0, q, index, result, b"")


def test_quaternions_give_the_same_rotation_even_straight_down():
    for turn in [*Rotation.random(50, rng=1), Rotation.from_euler("ZYX", [40, -90, 0], degrees=True)]:
        found = Rotation.from_euler("ZYX", euler_deg(turn.as_quat(scalar_first=True)), degrees=True)
        assert (found * turn.inv()).magnitude() < 1e-9
    assert euler_deg([0, 0, 0, 0]) is None and euler_deg([math.nan] * 4) is None


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (mavlink.MAVLink_mount_status_message(0, 0, 250, -1313, 0), (90, -8, 3)),
        (mavlink.MAVLink_mount_status_message(0, 0, -8500, 0, 1000), (100, 5, 0)),
        (mavlink.MAVLink_mount_orientation_message(0, 0, 0, 0), (90, -8, 3)),
        (mavlink.MAVLink_mount_orientation_message(0, 0, -90, 10), (100, 0, 0)),
        (mavlink.MAVLink_mount_orientation_message(0, 0, -90, math.nan, 30), (30, 0, 0)),
        (gimbal_status(0, 10, -90, 0), (100, 0, 0)),
        (gimbal_status(16, 10, -90, 0), (10, 0, 0)),
        (gimbal_status(16 | 32, 10, -70, 0), (100, 20, 0)),
        (captured(1, 1, 20, -90, 0), (20, 0, 0)),
        (captured(1, -1, 20, 4, -2), (20, 4, -2)),
        (captured(1, 0, 20, 4, -2), (90, -8, 3)),
    ],
)
def test_the_camera_turns_with_its_gimbal_or_else_with_the_aircraft(message, expected):
    fix = heading_east_with(message).fix_at(START_S)
    assert angles(fix) == pytest.approx(expected, abs=1e-3) and fix.height_above_takeoff_m == 60


def test_a_camera_may_report_its_lens():
    names = [0] * 32, [0] * 32
    lens = mavlink.MAVLink_camera_information_message(0, *names, 0, 16, 23.5, 15.6, 6000, 4000, 0, 0, 0, b"")
    assert heading_east_with(lens).focal_at(START_S + 99) == pytest.approx(16 / 23.5)


def stream(number, flags, hfov_deg):
    return mavlink.MAVLink_video_stream_information_message(number, 2, 0, flags, 30, 640, 512, 0, 0, hfov_deg, b"", b"")


def field_of_view(hfov_deg):
    return mavlink.MAVLink_camera_fov_status_message(0, 0, 0, 0, 0, 0, 0, [1, 0, 0, 0], hfov_deg, 30)


RUNNING, THERMAL = 1, 1 | 2


@pytest.mark.parametrize(
    ("told", "focal"),
    [
        ([(100, stream(1, RUNNING, 90)), (100, stream(2, THERMAL, 32)), (100, field_of_view(32))], 0.5),
        ([(100, stream(1, THERMAL, 32)), (100, field_of_view(32)), (101, field_of_view(90))], 0.5),
        ([(100, stream(1, RUNNING, 90)), (100, stream(2, RUNNING, 15)), (101, field_of_view(32))], 0.5),
        ([(100, stream(1, THERMAL, 32)), (100, field_of_view(32))], None),
    ],
)
def test_a_thermal_or_second_lens_never_replaces_the_colour_cameras(told, focal):
    for order in permutations(told):
        said = [record(message, START_S + n, component=component) for n, (component, message) in enumerate(order)]
        track = parse_log(record(position_message(LON, LAT), START_S) + b"".join(said), ".tlog")
        assert [track.focal_at(START_S + n) for n in range(4)] == [pytest.approx(focal)] * 4


def test_a_tlog_with_every_fault_still_follows_the_aircraft():
    def north(second, **how):
        return record(
            position_message(LON, LAT + second * 1e-4, heading_cdeg=35900 * (second % 2)), START_S + second, **how
        )

    data = record(position_message(1, 1), START_S, system=255)
    data += record(mavlink.MAVLink_heartbeat_message(6, 8, 0, 0, 0, 3), START_S, system=255)
    data += record(position_message(2, 2), START_S, system=9)
    data += record(position_message(0, 0), START_S - 1, system=3)
    for second in range(10):
        data += north(second, system=3, version_1=second % 2 == 0)[: 20 if second == 4 else None]
        data += record(mavlink.MAVLink_system_time_message(12345, 99 - second), START_S + second, system=3)
        data += record(mavlink.MAVLink_attitude_message(0, 1, 1, 1, 0, 0, 0), START_S + second, 3, component=154)
        data += b"\xfd\x09junk" * (second == 6)
    track = parse_log(data + north(10, system=3)[:-3], ".tlog")
    assert (track.start_s, track.end_s) == (START_S, START_S + 9) and track.dropped >= 2
    assert track.fix_at(START_S + 4).lat == pytest.approx(LAT + 4e-4)
    assert angles(track.fix_at(START_S + 0.5)) == (-0.5, None, None)


def test_a_live_link_is_followed_message_by_message_in_flat_memory():
    follower, link = Follower(), mavlink.MAVLink(None)
    assert follower.track.fix_at(0) is None
    for second in range(100):
        follower.feed(link.decode(bytearray(record(position_message(LON + second * 1e-5, LAT), 0)[8:])), second)
        follower.forget_before(second - 5)
    assert follower.track.fix_at(94.5).lon == pytest.approx(LON + 94.5e-5)
    assert len(follower.track.positions.samples) < 10 and follower.track.fix_at(101) is None


def test_one_photo_told_twice_or_in_two_ways_is_one_event():
    told = [(0, captured(1, 1, 0, 0, 0)), (2, captured(2, 1, 0, 0, 0)), (3, captured(1, 1, 0, 0, 0))]
    told += [(second - 0.2, mavlink.MAVLink_camera_trigger_message(0, second)) for second in (0, 2)]
    track = parse_log(b"".join(record(message, START_S + s) for s, message in told), ".tlog")
    assert track.events_s == [START_S, START_S + 2]


NEW_BIN = dataflash(
    {
        "GPS": ("QBBIHLLe", "TimeUS,I,Status,GMS,GWk,Lat,Lng,Alt"),
        "POS": ("QLLff", "TimeUS,Lat,Lng,Alt,RelHomeAlt"),
        "TRIG": ("QBLLeeccC", "TimeUS,I,Lat,Lng,Alt,RelAlt,R,P,Y"),
        "CAM": ("QBLLeeccC", "TimeUS,I,Lat,Lng,Alt,RelAlt,R,P,Y"),
    },
    [
        ("GPS", 8_000_000, 0, 1, 0, 0, 5, 5, 0),
        ("GPS", 9_000_000, 0, 3, GPS_MS, GPS_WEEK, *E7, 25_000),
        ("POS", 9_000_000, *E7, 250, 50),
        ("TRIG", 9_800_000, 0, *E7, 25_000, 5000, 0, 0, 100),
        ("CAM", 10_000_000, 0, *E7, 25_100, 5100, 300, -800, 9000),
    ],
)
OLD_BIN = dataflash(
    {
        "GPS": ("BIHLLeeI", "Status,TimeMS,Week,Lat,Lng,RelAlt,Alt,T"),
        "CAM": ("IHLLeeccC", "GPSTime,GPSWeek,Lat,Lng,Alt,RelAlt,Roll,Pitch,Yaw"),
    },
    [
        ("GPS", 3, GPS_MS, GPS_WEEK, *E7, 5000, 25_000, 9000),
        ("CAM", GPS_MS + 1000, GPS_WEEK, *E7, 25_100, 5100, 300, -800, 9000),
    ],
)
TEXT_LOG = f"""FMT, 128, 89, FMT, BBnNZ, Type,Length,Name,Format,Columns
FMT, 130, 45, GPS, QBIHLLe, TimeUS,Status,GMS,GWk,Lat,Lng,Alt
FMT, 131, 45, CAM, QLLeeccC, TimeUS,Lat,Lng,Alt,RelAlt,Roll,Pitch,Yaw
GPS, 9000000, 3, {GPS_MS}, {GPS_WEEK}, {LAT}, {LON}, 250.0\r
CAM, 10000000, {LAT}, {LON}, 251, 51.0, 3, -8, 90
CAM, 11000000, {LAT}, {LON}, 251, 51.0, 3, -8, 9""".encode()
CAPTURES = (
    "double lat;double lon;float alt;float[4] q;int8_t result",
    [(10**7, LAT, LON, 251, *quaternion(90, -8, 3), -1), (11 * 10**6, LAT, LON, 251, 1, 0, 0, 0, 0)],
)
HOME = ("float alt", [(0, 200)])
UTC_FIX = (9 * 10**6, round(START_S * 1e6), 3)
NEW_GPS = "uint64_t time_utc_usec;int8_t fix_type;double latitude_deg;double longitude_deg;double altitude_msl_m"
OLD_GPS = "uint64_t time_utc_usec;int8_t fix_type;int32_t lat;int32_t lon;int32_t alt"
NEW_ULOG = ulog(
    {"sensor_gps": (NEW_GPS, [(*UTC_FIX, LAT, LON, 250)]), "home_position": HOME, "camera_capture": CAPTURES}
)
OLD_ULOG = ulog(
    {"vehicle_gps_position": (OLD_GPS, [(*UTC_FIX, *E7, 250_000)]), "home_position": HOME, "camera_capture": CAPTURES}
)
GNSS = "uint64_t time_utc_usec;int8_t fix_type;double latitude;double longitude;double altitude_msl"
GNSS_ULOG = ulog(
    {"sensor_gnss": (GNSS, [(*UTC_FIX, LAT, LON, 250)]), "home_position": HOME, "camera_capture": CAPTURES}
)
LOGS = {
    "gnss.ulg": GNSS_ULOG,
    "new.bin": NEW_BIN,
    "old.bin": OLD_BIN,
    "text.log": TEXT_LOG,
    "new.ulg": NEW_ULOG,
    "old.ulg": OLD_ULOG,
}


@pytest.mark.parametrize("name", LOGS)
def test_every_firmware_tells_the_same_flight(name):
    track = parse_log(LOGS[name], name[-4:])
    start, photo = track.fix_at(START_S), track.fix_at(START_S + 1)
    assert track.events_s == [START_S + 1] and (start.lon, start.lat, start.altitude_m) == (LON, LAT, 250)
    assert (photo.height_above_takeoff_m, *angles(photo)) == pytest.approx((51, 90, -8, 3), abs=1e-3)


def ulog_message(kind, payload):
    return struct.pack("<Hc", len(payload), kind) + payload


def test_px4s_selected_receiver_is_read_from_its_nested_record():
    outer = b"vehicle_gnss:uint64_t timestamp;sensor_gnss receiver;bool usable;uint8_t[7] _padding0;"
    inner = f"sensor_gnss:uint64_t timestamp;{GNSS};uint8_t[7] _padding0;".encode()
    row = struct.pack("<HQQQb3d7x?", 0, UTC_FIX[0], 5, *UTC_FIX[1:], LAT, LON, 250, True)
    messages = (b"F", outer), (b"F", inner), (b"A", bytes(3) + b"vehicle_gnss"), (b"D", row)
    fix = parse_log(ulog({}) + b"".join(ulog_message(*message) for message in messages), ".ulg").fix_at(START_S)
    assert (fix.lon, fix.lat, fix.altitude_m) == (LON, LAT, 250)


@pytest.mark.parametrize("lag_us", [20_000, 150_000])
def test_a_hot_shoe_gives_one_event_a_photo_at_the_shutters_time(lag_us):
    asked_us = [10**7, 12 * 10**6, 14 * 10**6]
    rows = [(time_us + lag_us * feedback, feedback) for time_us in asked_us for feedback in (0, 1)]
    track = parse_log(ulog({"camera_trigger": ("int8_t feedback", rows)}), ".ulg")
    assert track.events_s == pytest.approx([(time_us + lag_us) / 1e6 for time_us in asked_us])


@pytest.mark.parametrize(("mode", "expected"), [(-1, (90, -8, 3)), (4, (90, None, None))])
def test_a_px4_gimbal_that_is_not_logged_does_not_lean_with_the_aircraft(mode, expected):
    parameter = ulog_message(b"P", b"\x13int32_t MNT_MODE_IN" + struct.pack("<i", mode))
    fix = parse_log(NEW_ULOG + parameter, ".ulg").fix_at(START_S + 1)
    assert angles(fix) == pytest.approx(expected, abs=1e-3)


def test_a_dataflash_gimbal_is_relative_to_the_nose_where_it_says_so():
    layouts = {"POS": ("QLL", "TimeUS,Lat,Lng"), "ATT": ("Qfff", "TimeUS,Roll,Pitch,Yaw")}
    layouts["MNT"] = ("Qffff", "TimeUS,Roll,Pitch,YawB,YawE")
    rows = [("POS", 0, *E7), ("ATT", 0, 3, -8, 90), ("MNT", 0, 0, -90, 10, math.nan)]
    assert angles(parse_log(dataflash(layouts, rows), ".bin").fix_at(0)) == pytest.approx((100, 0, 0), abs=1e-6)


def test_a_cut_off_log_gives_what_can_be_read():
    whole = flight_tlog()
    assert parse_log(whole[: len(whole) // 2], ".tlog").end_s == pytest.approx(START_S + 22, abs=1)
    for name in ("new.bin", "new.ulg"):
        assert parse_log(LOGS[name][:-7], name[-4:]).fix_at(START_S).lon == LON


def test_a_garbled_array_length_in_a_ulog_is_not_expanded():
    assert not parse_log(ulog({"sensor_gps": ("float[999999999] x", [(1,)])}), ".ulg").path.samples


@pytest.mark.parametrize("name", [*LOGS, "a.tlog"])
def test_garbled_logs_give_only_sound_positions(name, capsys):
    chance, whole = random.Random(3), LOGS.get(name) or flight_tlog([1, 2], span_s=(0, 3))
    for _ in range(300):
        track = parse_log(mangled(whole, chance), name[name.index(".") :])
        for fix in map(track.fix_at, track.path.times_s):
            assert abs(fix.lat) < 90 and all(value is None or math.isfinite(value) for value in vars(fix).values())
    assert capsys.readouterr() == ("", "")
