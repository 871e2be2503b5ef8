"""PX4's own logs (.ulg). pyulog is not used: it prints its complaints, and loops for ever on some damaged files."""

import math
import re
import statistics
import struct
from collections.abc import Iterator, Mapping
from itertools import islice

from cocoascout.missions.telemetry.track import FINEST_STEP_S, FIX_3D, Track, euler_deg
from cocoascout.missions.values import Angles

GPS_TOPICS = ("vehicle_gnss", "vehicle_gps_position", "sensor_gnss", "sensor_gps")
POSITION_FIELDS = (
    ("longitude", "latitude", "altitude_msl"),
    ("longitude_deg", "latitude_deg", "altitude_msl_m"),
)
"""Newest first. Other topics, and the receiver's before PX4 1.15, have `lon`, `lat` and `alt`."""
EVENT_TOPICS = ("camera_capture", "camera_trigger")
GIMBAL_INPUT = b"int32_t MNT_MODE_IN"
"""The parameter that is -1 on an aircraft with no gimbal."""
TOPICS = (
    *GPS_TOPICS,
    *("vehicle_global_position", "home_position", "vehicle_attitude", "gimbal_device_attitude_status"),
    *EVENT_TOPICS,
)
FILE_HEADER_BYTES = 16
MESSAGE_KINDS = b"ABCDFILMOPQRS"
FIELD = re.compile(r"(\w+)(?:\[([1-9]\d?)\])? (\w+)")
MAX_FIELDS, MAX_NESTING = 400, 2
CODES = {"float": "f", "double": "d", "bool": "B", "char": "b"}
CODES |= {f"int{bits}_t": code for bits, code in zip((8, 16, 32, 64), "bhiq")}
CODES |= {f"uint{bits}_t": code for bits, code in zip((8, 16, 32, 64), "BHIQ")}
Row = dict[str, float]
Layout = tuple[list[str], struct.Struct]


def read_ulog(data: bytes) -> Track:
    log, has_gimbal = _contents(data)
    gps = next((log[topic] for topic in GPS_TOPICS if log[topic]), [])
    starts_s = [row["time_utc_usec"] / 1e6 - boot_s for boot_s, row in gps if row.get("time_utc_usec", 0) > 0]
    start_s = statistics.median(starts_s or [0])
    home_m = next((row.get("alt", math.nan) for _, row in log["home_position"]), math.nan)
    track = Track()
    # The default logger leaves the gimbal's angles out, and the aircraft's lean must not pass for the camera's.
    track.has_gimbal = has_gimbal

    def add_position(boot_s: float, row: Row, raw: bool = False) -> None:
        lon, lat, altitude_m = (row.get(name, math.nan) for name in ("lon", "lat", "alt"))
        if names := next((names for names in POSITION_FIELDS if names[0] in row), None):
            lon, lat, altitude_m = (row.get(name, math.nan) for name in names)
        elif raw:  # whole numbers
            lon, lat, altitude_m = lon / 1e7, lat / 1e7, altitude_m / 1e3
        track.add_position(start_s + boot_s, lon, lat, altitude_m, altitude_m - home_m, raw)

    for boot_s, row in log["vehicle_global_position"]:
        if row.get("lat_lon_valid", True):
            add_position(boot_s, row)
    for boot_s, row in gps:
        if row.get("fix_type", 0) >= FIX_3D:
            add_position(boot_s, row, raw=True)
    for boot_s, row in log["vehicle_attitude"]:
        if angles := _angles(row):
            track.attitudes.add(start_s + boot_s, *angles)
    for boot_s, row in log["gimbal_device_attitude_status"]:
        track.add_device_attitude(start_s + boot_s, _angles(row), int(row.get("device_flags", 0)))
    for boot_s, row in log["camera_capture"]:
        if row.get("result") != 0:  # -1 is a camera that gives no feedback
            track.add_event(start_s + boot_s, 0, _angles(row))
            add_position(boot_s, row)
    for boot_s, row in log["camera_trigger"]:
        # With a hot shoe each photo is logged twice: when it is asked for, and when the shutter answers.
        track.add_event(start_s + boot_s, 1 if row.get("feedback") else 2)
    return track


def _contents(data: bytes) -> tuple[dict[str, list[tuple[float, Row]]], bool]:
    """The records of each topic's first instance, with their seconds since boot; and whether a gimbal is set up."""
    topics: dict[str, list[tuple[float, Row]]] = {topic: [] for topic in TOPICS}
    formats: dict[str, str] = {}
    layouts: dict[str, Layout] = {}
    has_gimbal = False
    subscribed: dict[bytes, str] = {}
    for kind, body in _messages(data):
        if kind == "D" and (topic := subscribed.get(body[:2])):
            names, packing = layouts[topic]
            if len(body) >= packing.size + 2:
                row = {name: value for name, value in zip(names, packing.unpack_from(body, 2)) if math.isfinite(value)}
                boot_s, rows = row.get("timestamp", math.nan) / 1e6, topics[topic]
                if topic in EVENT_TOPICS or not (rows and 0 <= boot_s - rows[-1][0] < FINEST_STEP_S):
                    rows.append((boot_s, row))
        elif kind == "F":
            defined, _, fields = body.decode("latin-1").partition(":")
            formats[defined] = fields
        elif kind == "A" and body[:1] == b"\0" and (added := body[3:].decode("latin-1")) in topics:
            subscribed[body[1:3]], layouts[added] = added, _layout(added, formats)
        elif kind == "P" and body[1:-4] == GIMBAL_INPUT:
            has_gimbal = int.from_bytes(body[-4:], "little", signed=True) >= 0
    return topics, has_gimbal


def _messages(data: bytes) -> Iterator[tuple[str, bytes]]:
    """With no checksum, a message counts as whole if another follows. After damage, each next byte is tried."""
    position = FILE_HEADER_BYTES
    while position + 3 <= len(data):
        end = position + 3 + data[position] + 256 * data[position + 1]
        if data[position + 2] in MESSAGE_KINDS and end <= len(data) and data[end + 2 : end + 3] in MESSAGE_KINDS:
            if data[position + 2] in b"ADFP":
                yield chr(data[position + 2]), data[position + 3 : end]
            position = end
        else:
            position += 1


def _layout(topic: str, formats: Mapping[str, str]) -> Layout:
    """As far as the first field that cannot be read. Padding at the end is not logged."""
    parts: list[tuple[str, str]] = []
    for name, code in islice(_fields(topic, formats, MAX_NESTING), MAX_FIELDS):
        if not code:
            break
        # A nested record's fields go by their own names, except that the outer time counts.
        is_inner_time = name == "timestamp" and bool(parts)
        parts.append(("inner_timestamp" if is_inner_time else name, code))
    while parts and parts[-1][0].startswith("_padding"):
        parts.pop()
    return [name for name, _ in parts], struct.Struct("<" + "".join(code for _, code in parts))


def _fields(kind: str, formats: Mapping[str, str], depth: int) -> Iterator[tuple[str, str]]:
    """Names and `struct` codes. One that cannot be read has no code."""
    for text in formats.get(kind, "").rstrip(";").split(";"):
        if not (field := FIELD.fullmatch(text)) or not (field[1] in CODES or depth):
            yield "", ""
            return
        for name in [f"{field[3]}[{index}]" for index in range(int(field[2]))] if field[2] else [field[3]]:
            yield from [(name, CODES[field[1]])] if field[1] in CODES else _fields(field[1], formats, depth - 1)


def _angles(row: Row) -> Angles | None:
    return euler_deg([row.get(f"q[{index}]", math.nan) for index in range(4)])
