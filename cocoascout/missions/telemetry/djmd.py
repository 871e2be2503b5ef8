"""DJI's `djmd` track: a protobuf message with each frame of a video, written whether or not subtitles are on.

DJI publishes no schema. The field numbers are those that ExifTool documents for the Mavic 3 and 4, Air 3,
Mini 4 and 5, Matrice 4 and 30, Avata 2 and Neo.
"""

import math
import struct
from collections.abc import Iterable
from dataclasses import dataclass

from cocoascout.missions.telemetry.srt import Subtitles
from cocoascout.missions.telemetry.track import Track
from cocoascout.missions.values import is_position, metres, within

Fields = dict[int, int | bytes]
"""A message's fields by number. Which of the byte strings are messages in turn, only the reader knows."""

SCHEMA_MARK = b"dvtm_"
"""The first packet names its schema, as in `dvtm_wm265e.proto`."""
MAX_PACKET_BYTES = 1 << 20
MAX_FIELDS = 1000
STEP_S = 0.09
"""Positions change ten times a second at most."""
VARINT, LENGTH_FIRST, FIXED_BYTES = 0, 2, {1: 8, 5: 4}
FRAME, ANGLES, SATELLITE_FIX, HEIGHT = 3, 3, 4, 5


@dataclass(frozen=True)
class Layout:
    """The fields of a frame's message that describe the aircraft and its gimbal."""

    aircraft: int
    gimbal: int | None


LAYOUTS = (
    Layout(aircraft=3, gimbal=4),  # Mavic 3 and 4, Air 3, Mini 4 and 5, Matrice 4 and 30
    Layout(aircraft=4, gimbal=None),  # Avata 2, Neo
)


def read_djmd(packets: Iterable[tuple[float, bytes]], started_s: float | None) -> Subtitles:
    """From packets with their seconds into the video. Those that are damaged or unplaced are dropped and counted."""
    track, last_s = Track(), -STEP_S
    for time_s, packet in packets:
        if time_s - last_s < STEP_S:
            continue
        frame = _message(fields_of(packet), FRAME)
        for layout in LAYOUTS:
            if lonlat := _position(_message(frame, layout.aircraft, SATELLITE_FIX, 1)):
                _add(track, time_s, lonlat, frame=frame, layout=layout)
                last_s = time_s
                break
        else:
            track.dropped += 1
    track.dropped += track.positions.drop_jumps()
    first_fix = track.fix_at(track.start_s) if track.positions.times_s else None
    return Subtitles(track, 0.0, first_fix, started_s)


def fields_of(data: bytes) -> Fields:
    """Those before any damage. Nothing nested is opened."""
    fields: Fields = {}
    at = 0
    for _ in range(MAX_FIELDS if len(data) <= MAX_PACKET_BYTES else 0):
        key, at = _varint(data, at)
        number, kind = divmod(key, 8)
        value: int | bytes
        if kind == VARINT:
            value, at = _varint(data, at)
        elif kind == LENGTH_FIRST or kind in FIXED_BYTES:
            size, at = _varint(data, at) if kind == LENGTH_FIRST else (FIXED_BYTES[kind], at)
            value, at = data[at : at + size], at + abs(size)
        else:
            break
        if at > len(data):
            break
        fields[number] = value
    return fields


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """As a signed number of 64 bits, with where it ends: beyond the data if it is cut off."""
    value = 0
    for count, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return (value + 2**63) % 2**64 - 2**63, at + count + 1
    return 0, len(data) + 1


def _message(fields: Fields, *path: int | None) -> Fields:
    for number in path:
        data = fields.get(number or 0)
        fields = fields_of(data) if isinstance(data, bytes) else {}
    return fields


def _real(fields: Fields, number: int) -> float:
    """NaN unless the field is a float or a double."""
    data = fields.get(number)
    if isinstance(data, bytes) and len(data) in (4, 8):
        return float(struct.unpack("<f" if len(data) == 4 else "<d", data)[0])
    return math.nan


def _angles_deg(fields: Fields) -> list[float]:
    """Fields 1 to 3, in tenths of a degree. Protobuf leaves out a zero."""
    tenths = [fields.get(number, 0) for number in (1, 2, 3)]
    return [value / 10 if isinstance(value, int) and abs(value) <= 3600 else math.nan for value in tenths]


def _position(fields: Fields) -> tuple[float, float] | None:
    lon, lat = _real(fields, 3), _real(fields, 2)
    # Not every model that writes degrees says so. Degrees small enough to pass for radians lie in the open sea.
    if not fields.get(1) and abs(lat) <= math.pi / 2 and abs(lon) <= math.pi:
        lon, lat = math.degrees(lon), math.degrees(lat)
    return (lon, lat) if is_position(lon, lat) else None


def _add(track: Track, time_s: float, lonlat: tuple[float, float], *, frame: Fields, layout: Layout) -> None:
    aircraft = _message(frame, layout.aircraft)
    altitude_mm = _message(aircraft, SATELLITE_FIX).get(2)
    altitude_m = altitude_mm / 1000 if isinstance(altitude_mm, int) else None
    track.add_position(time_s, *lonlat, altitude_m, metres(_real(_message(aircraft, HEIGHT), 1) / 1000))
    if attitude := _message(aircraft, ANGLES):
        track.headings_deg.add(time_s, within(_angles_deg(attitude)[2], -360, 360))
    if gimbal := _message(frame, layout.gimbal, ANGLES):
        pitch_deg, roll_deg, yaw_deg = _angles_deg(gimbal)
        track.has_gimbal |= bool(yaw_deg)
        track.add_gimbal(time_s, (yaw_deg, pitch_deg, roll_deg), from_north=True)
