"""Turns MAVLink messages into the aircraft's track, one at a time, from a telemetry log or a live link."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from cocoascout.missions.telemetry.lenses import Lenses
from cocoascout.missions.telemetry.track import FIX_3D, Track, euler_deg, offset_m
from cocoascout.missions.values import Angles, is_position

NOT_AIRCRAFT = {5, 6, 10, 11, 12}
"""MAV_TYPE of antenna trackers, ground stations, rovers and boats."""
NO_AUTOPILOT = 8
UNKNOWN_HEADING = 65535
VIDEO_FEEDBACK = 1
TRAVELLED_M = 20
RECORD_START = re.compile(rb"\x00[\x00-\x0f].{6}[\xfd\xfe]", re.DOTALL)
"""A tlog's record: microseconds since 1970 in eight bytes, then a MAVLink 2 or 1 packet."""


@dataclass
class _System:
    track: Track = field(default_factory=Track)
    lenses: Lenses = field(default_factory=Lenses)
    is_aircraft: bool | None = None
    autopilot: int | None = None
    """The component that gives positions. Some gimbals send an ATTITUDE of their own."""
    has_travelled: bool = False
    events: set[tuple[int, ...]] = field(default_factory=set)

    def event(self, time_s: float, rank: int, marks: tuple[int, ...], angles: Angles | None = None) -> bool:
        """False for a repeat, which two links or a ground station's request cause."""
        if any(marks) and (rank, *marks) in self.events:
            return False
        self.events.add((rank, *marks))
        self.track.add_event(time_s, rank, angles)
        return True


class Follower:
    """Follows the one aircraft among all that speak on a link. Times are the receiver's, since SYSTEM_TIME lies."""

    def __init__(self) -> None:
        self._systems: dict[int, _System] = {}

    def feed(self, message: Any, received_s: float) -> None:
        """Take any pymavlink message."""
        if handle := HANDLERS.get(message.get_type()):
            if message.get_srcSystem() not in self._systems:
                self._systems[message.get_srcSystem()] = _System()
            handle(self._systems[message.get_srcSystem()], message, received_s)

    @property
    def track(self) -> Track:
        """Of the system that takes photos, or else travels, or else calls itself an aircraft, or else spoke first."""
        placed = [s for s in self._systems.values() if s.is_aircraft is not False and s.track.path.times_s]
        if not placed:
            return Track()
        return max(placed, key=lambda s: (bool(s.events), s.has_travelled, bool(s.is_aircraft))).track

    def forget_before(self, time_s: float) -> None:
        for system in self._systems.values():
            system.track.forget_before(time_s)
            system.lenses.forget_before(time_s)


def read_tlog(data: bytes) -> Track:
    """Only the packets that matter are decoded. After damage, it reads on from the next thing like a record."""
    from pymavlink.dialects.v20 import ardupilotmega as dialect

    link, follower = dialect.MAVLink(None), Follower()
    wanted = {getattr(dialect, f"MAVLINK_MSG_ID_{name}") for name in HANDLERS}
    position, in_step, dropped = 0, True, 0
    while (found := RECORD_START.search(data, position)) and found.end() + 7 <= len(data):
        start = found.end() - 1
        if data[start] == 0xFE:
            end, kind = start + data[start + 1] + 8, data[start + 5]
        else:
            end = start + data[start + 1] + 12 + 13 * (data[start + 2] & 1)
            kind = int.from_bytes(data[start + 7 : start + 10], "little")
        if kind in wanted:
            try:
                message = link.decode(bytearray(data[start:end]))
            except dialect.MAVError:
                is_whole = False
            else:
                is_whole = True
                follower.feed(message, int.from_bytes(data[start - 8 : start]) / 1e6)
        else:
            is_whole = end == len(data) or bool(RECORD_START.match(data, end))
        dropped += in_step and not is_whole
        position, in_step = end if is_whole else found.start() + 1, is_whole
    track = follower.track
    track.dropped += dropped
    return track


def _heartbeat(system: _System, message: Any, time_s: float) -> None:
    if message.autopilot != NO_AUTOPILOT:
        system.is_aircraft = message.type not in NOT_AIRCRAFT
    elif message.type in NOT_AIRCRAFT and system.is_aircraft is None:
        system.is_aircraft = False


def _position(system: _System, message: Any, time_s: float) -> None:
    track, system.autopilot = system.track, system.autopilot or message.get_srcComponent()
    if message.get_srcComponent() != system.autopilot:
        return
    track.add_position(time_s, message.lon / 1e7, message.lat / 1e7, message.alt / 1e3, message.relative_alt / 1e3)
    track.dropped += not is_position(message.lon / 1e7, message.lat / 1e7)
    if message.hdg != UNKNOWN_HEADING:
        track.headings_deg.add(time_s, message.hdg / 100)
    if (samples := track.positions.samples) and not system.has_travelled:
        system.has_travelled = abs(offset_m(samples[0], samples[-1])) > TRAVELLED_M


def _raw_gps(system: _System, message: Any, time_s: float) -> None:
    if message.fix_type >= FIX_3D:
        system.track.add_position(time_s, message.lon / 1e7, message.lat / 1e7, message.alt / 1e3, None, raw=True)


def _attitude(system: _System, message: Any, time_s: float) -> None:
    if message.get_srcComponent() == (system.autopilot or 1):
        system.track.attitudes.add(time_s, *map(math.degrees, (message.yaw, message.pitch, message.roll)))


def _gimbal_device(system: _System, message: Any, time_s: float) -> None:
    system.track.add_device_attitude(time_s, euler_deg(message.q), message.flags)


def _mount_orientation(system: _System, message: Any, time_s: float) -> None:
    # yaw_absolute is an extension, which reads 0 from senders that lack it.
    from_north = math.isnan(message.yaw) or (math.isfinite(message.yaw_absolute) and message.yaw_absolute != 0)
    angles = (message.yaw_absolute if from_north else message.yaw, message.pitch, message.roll)
    system.track.add_gimbal(time_s, angles, from_north=from_north)


def _mount_status(system: _System, message: Any, time_s: float) -> None:
    angles = (message.pointing_c / 100, message.pointing_a / 100, message.pointing_b / 100)
    # ArduPilot sends this with no gimbal fitted too, as small corrections. A survey's gimbal looks down.
    if system.track.has_gimbal or angles[1] < -45:
        system.track.add_gimbal(time_s, angles, from_north=False)


def _camera_feedback(system: _System, message: Any, time_s: float) -> None:
    marks, angles = (message.img_idx, message.lat, message.lng), (message.yaw, message.pitch, message.roll)
    if message.flags != VIDEO_FEEDBACK and system.event(time_s, 0, marks, angles):
        system.track.add_position(time_s, message.lng / 1e7, message.lat / 1e7, message.alt_msl, message.alt_rel)


def _image_captured(system: _System, message: Any, time_s: float) -> None:
    marks = message.image_index, message.lat, message.lon
    if message.capture_result != 0 and system.event(time_s, 1, marks, euler_deg(message.q)):
        # Its relative_alt is above the ground, which is another datum than take-off.
        system.track.add_position(time_s, message.lon / 1e7, message.lat / 1e7, message.alt / 1e3, None)


def _camera_trigger(system: _System, message: Any, time_s: float) -> None:
    system.event(time_s, 2, (message.seq, message.time_usec))


def _lens(system: _System, message: Any, time_s: float) -> None:
    system.lenses.hear(message, time_s)
    system.track.focals = system.lenses.focals


HANDLERS: dict[str, Callable[[_System, Any, float], None]] = {
    "HEARTBEAT": _heartbeat,
    "GLOBAL_POSITION_INT": _position,
    "GPS_RAW_INT": _raw_gps,
    "ATTITUDE": _attitude,
    "GIMBAL_DEVICE_ATTITUDE_STATUS": _gimbal_device,
    "MOUNT_ORIENTATION": _mount_orientation,
    "MOUNT_STATUS": _mount_status,
    "CAMERA_FEEDBACK": _camera_feedback,
    "CAMERA_IMAGE_CAPTURED": _image_captured,
    "CAMERA_TRIGGER": _camera_trigger,
    "CAMERA_INFORMATION": _lens,
    "CAMERA_FOV_STATUS": _lens,
    "VIDEO_STREAM_INFORMATION": _lens,
    "VIDEO_STREAM_STATUS": _lens,
}
