"""PX4's own logs (.ulg)."""

import io
import math
import statistics
from collections.abc import Iterator, Mapping
from contextlib import redirect_stdout
from functools import cache
from typing import Any

from pyulog import ULog

from cocoascout.core.errors import UserError
from cocoascout.missions.track import FIX_3D, Track, euler_deg
from cocoascout.missions.values import Angles

GPS_TOPICS = ("vehicle_gps_position", "sensor_gps")
TOPICS = (
    *GPS_TOPICS,
    *("vehicle_global_position", "home_position", "vehicle_attitude", "gimbal_device_attitude_status"),
    *("camera_capture", "camera_trigger"),
)
MAX_FIELDS = 200_000
Row = dict[str, float]


def read_ulog(data: bytes) -> Track:
    try:
        with redirect_stdout(io.StringIO()):  # pyulog prints its warnings
            _check_sizes(ULog(io.BytesIO(data), parse_header_only=True).message_formats)
            log = ULog(io.BytesIO(data), list(TOPICS))
    except Exception as error:  # it has no error of its own for a damaged file
        raise UserError("The log is damaged. Download it from the aircraft again.") from error
    gps = next((rows for topic in GPS_TOPICS if (rows := list(_rows(log, topic)))), [])
    starts_s = [row["time_utc_usec"] / 1e6 - boot_s for boot_s, row in gps if row.get("time_utc_usec", 0) > 0]
    start_s = statistics.median(starts_s or [0])
    home_m = next((row.get("alt", math.nan) for _, row in _rows(log, "home_position")), math.nan)
    track = Track()

    def add_position(boot_s: float, row: Row, raw: bool = False) -> None:
        lon, lat, altitude_m = (row.get(name, math.nan) for name in ("lon", "lat", "alt"))
        if "latitude_deg" in row:
            lon, lat, altitude_m = (row.get(n, math.nan) for n in ("longitude_deg", "latitude_deg", "altitude_msl_m"))
        elif raw:  # before PX4 1.15, whole numbers
            lon, lat, altitude_m = lon / 1e7, lat / 1e7, altitude_m / 1e3
        track.add_position(start_s + boot_s, lon, lat, altitude_m, altitude_m - home_m, raw)

    for boot_s, row in _rows(log, "vehicle_global_position"):
        if row.get("lat_lon_valid", True):
            add_position(boot_s, row)
    for boot_s, row in gps:
        if row.get("fix_type", 0) >= FIX_3D:
            add_position(boot_s, row, raw=True)
    for boot_s, row in _rows(log, "vehicle_attitude"):
        if angles := _angles(row):
            track.attitudes.add(start_s + boot_s, *angles)
    for boot_s, row in _rows(log, "gimbal_device_attitude_status"):
        track.add_device_attitude(start_s + boot_s, _angles(row), int(row.get("device_flags", 0)))
    for boot_s, row in _rows(log, "camera_capture"):
        if row.get("result") != 0:  # -1 is a camera that gives no feedback
            track.add_event(start_s + boot_s, 0, _angles(row))
            add_position(boot_s, row)
    for boot_s, _ in _rows(log, "camera_trigger"):
        track.add_event(start_s + boot_s, 1)
    return track


def _check_sizes(formats: Mapping[str, Any]) -> None:
    """pyulog makes an object of every field, so one garbled array length could fill the memory."""

    @cache
    def fields(name: str) -> int:
        parts = formats[name].fields if name in formats else None
        return 1 if parts is None else 1 + sum(fields(kind) * max(count, 1) for kind, count, _ in parts)

    if sum(map(fields, formats)) > MAX_FIELDS:
        raise ValueError("too many fields")


def _rows(log: ULog, topic: str) -> Iterator[tuple[float, Row]]:
    """Each record of a topic's first instance, with its seconds since boot."""
    for dataset in log.data_list:
        if dataset.name == topic and dataset.multi_id == 0:
            for values in zip(*(column.tolist() for column in dataset.data.values())):
                row = {name: value for name, value in zip(dataset.data, values) if math.isfinite(value)}
                yield row.get("timestamp", math.nan) / 1e6, row


def _angles(row: Row) -> Angles | None:
    return euler_deg([row.get(f"q[{index}]", math.nan) for index in range(4)])
