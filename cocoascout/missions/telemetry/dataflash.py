"""ArduPilot's own logs, binary (.bin) and text (.log). Fields are read by name, since firmwares move them.

pymavlink's reader is not used: it prints its complaints, and needs a file on disk.
"""

import io
import math
import statistics
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from cocoascout.missions.telemetry.track import FINEST_STEP_S, FIX_3D, Track
from cocoascout.missions.values import number

Record = tuple[str, dict[str, float]]
WANTED = ("GPS", "POS", "ATT", "CAM", "TRIG", "MNT")
HEAD = b"\xa3\x95"
FMT_TYPE, FMT = 128, struct.Struct("<3xBB4s16s64s")
CODES = {"a": "64s", "n": "4s", "N": "16s", "Z": "64s", "M": "B", "g": "e", "L": "i"}
CODES |= {"c": "h", "C": "H", "e": "i", "E": "I"}
DIVISORS = {"L": 1e7, "c": 100, "C": 100, "e": 100, "E": 100}
GPS_EPOCH_S, WEEK_S, LEAP_S = 315_964_800, 604_800, 18


@dataclass(frozen=True)
class _Layout:
    name: str
    fields: list[tuple[str, float]]
    packing: struct.Struct


def read_dataflash(data: bytes) -> Track:
    is_text = b"FMT," in data[:10_000] and not data.startswith(HEAD)
    records = _text_records if is_text else _binary_records
    starts_s = (
        utc_s - boot_s
        for name, fields in records(data)
        if name == "GPS" and (utc_s := _utc_s(fields)) and (boot_s := _boot_s(name, fields)) is not None
    )
    start_s = statistics.median(list(islice(starts_s, 101)) or [0])
    track, time_s = Track(), math.nan
    for name, fields in records(data):
        boot_s = _boot_s(name, fields)
        # The oldest firmwares time only GPS and CAM, and those by the GPS clock.
        time_s = start_s + boot_s if boot_s is not None else _utc_s(fields) or time_s
        if not fields.get("I"):  # a second receiver, gimbal or camera
            _add(track, name, fields, time_s)
    return track


def _add(track: Track, name: str, fields: dict[str, float], time_s: float) -> None:
    def get(*names: str) -> float:
        return next((fields[name] for name in names if name in fields), math.nan)

    angles = get("Yaw", "Y"), get("Pitch", "P"), get("Roll", "R")
    if name == "ATT":
        if not any(0 <= time_s - last_s < FINEST_STEP_S for last_s in track.attitudes.times_s[-1:]):
            track.attitudes.add(time_s, *angles)
    elif name == "MNT":
        from_north = "YawB" not in fields
        track.add_gimbal(time_s, (get("YawB", "YawE"), *angles[1:]), from_north=from_north)
    elif name != "GPS" or get("Status") >= FIX_3D:
        if name in ("CAM", "TRIG"):  # with a hot shoe, TRIG is the request and CAM the exposure
            track.add_event(time_s, int(name == "TRIG"), angles)
        height_m = get("RelHomeAlt", "RelAlt", "RAlt")
        track.add_position(time_s, get("Lng"), get("Lat"), get("Alt"), height_m, raw=name == "GPS")


def _boot_s(name: str, fields: dict[str, float]) -> float | None:
    if "TimeUS" in fields:
        return fields["TimeUS"] / 1e6
    milliseconds = fields.get("T" if name == "GPS" else "TimeMS")  # an old GPS record's TimeMS is the time of week
    return None if milliseconds is None else milliseconds / 1e3


def _utc_s(fields: dict[str, float]) -> float | None:
    for week, milliseconds in (("GWk", "GMS"), ("Week", "TimeMS"), ("GPSWeek", "GPSTime")):
        if 0 < fields.get(week, 0) < 1e4 and milliseconds in fields:
            return GPS_EPOCH_S + fields[week] * WEEK_S + fields[milliseconds] / 1e3 - LEAP_S
    return None


def _binary_records(data: bytes) -> Iterator[Record]:
    lengths: dict[int, int] = {FMT_TYPE: FMT.size}
    layouts: dict[int, _Layout] = {}
    position = 0
    while 0 <= (position := data.find(HEAD, position)) < len(data) - 2:
        kind = data[position + 2]
        end = position + lengths.get(kind, len(data))
        # Records have no checksum: the only sign of a whole one is that another, or the log's padding, follows.
        if end > len(data) or (not data.startswith((HEAD, b"\0\0", b"\xff\xff"), end) and end < len(data) - 1):
            position += 1
            continue
        if kind == FMT_TYPE:
            defined, length, *texts = FMT.unpack_from(data, position)
            if defined not in lengths and length >= 3:
                lengths[defined] = length
                if layout := _layout(length, *(text.partition(b"\0")[0].decode("latin-1") for text in texts)):
                    layouts[defined] = layout
        elif layout := layouts.get(kind):
            values = zip(layout.fields, layout.packing.unpack_from(data, position + 3))
            yield layout.name, {n: v / by for (n, by), v in values if not isinstance(v, bytes) and math.isfinite(v)}
        position = end


def _layout(length: int, name: str, codes: str, columns: str) -> _Layout | None:
    if name not in WANTED or not set(codes) <= {*CODES, *"bBhHiIqQfd"}:
        return None
    packing = struct.Struct("<" + "".join(CODES.get(code, code) for code in codes))
    fields = [(column, DIVISORS.get(code, 1)) for column, code in zip(columns.split(","), codes)]
    return _Layout(name, fields, packing) if packing.size == length - 3 else None


def _text_records(data: bytes) -> Iterator[Record]:
    columns: dict[str, list[str]] = {}
    starts = tuple(f"{name},".encode() for name in ("FMT", *WANTED))
    for line in io.BytesIO(data):
        if not line.startswith(starts) or not line.endswith(b"\n"):
            continue
        name, *cells = (cell.strip() for cell in line.decode("latin-1").split(","))
        if name == "FMT" and len(cells) > 4:
            columns[cells[2]] = cells[4:]
        elif len(cells) == len(columns.get(name, ())):
            yield name, {n: value for n, cell in zip(columns[name], cells) if (value := number(cell)) is not None}
