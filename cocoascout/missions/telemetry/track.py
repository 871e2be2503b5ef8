"""Where an aircraft was and how its camera was turned, at any moment. Every telemetry reader fills one of these."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from cocoascout.core.frames import Fix
from cocoascout.core.geo import M_PER_DEGREE
from cocoascout.missions.values import Angles, gimbal_angles, is_position, metres

Sample = tuple[float, ...]
MAX_GAP_S = 3.0
EDGE_S = 0.25
"""How far from a sample it still holds when there is none on the other side."""
FINEST_STEP_S = 0.04
"""Autopilots log their attitude hundreds of times a second, which would only fill the memory."""
MAX_SPEED_M_S = 40
GPS_SLACK_M = 20
MAX_EXCURSION_S = 10
FIX_3D = 3
YAW_LOCK, YAW_IN_VEHICLE_FRAME, YAW_IN_EARTH_FRAME = 16, 32, 64


def offset_m(start: Sequence[float], end: Sequence[float]) -> complex:
    """East + north·i from one longitude and latitude to another nearby."""
    return complex(_turn(end[0] - start[0]) * math.cos(math.radians(start[1])), end[1] - start[1]) * M_PER_DEGREE


def euler_deg(quaternion: Sequence[float]) -> Angles | None:
    """Yaw, pitch and roll of w, x, y, z; None if that is no rotation."""
    length = math.hypot(*quaternion)
    if not 0.9 < length < 1.1:
        return None
    w, x, y, z = (part / length for part in quaternion)
    # Half the sum and half the difference of yaw and roll stay exact straight down, where the usual formula fails.
    total, difference = math.atan2(z + x, w - y), math.atan2(z - x, w + y)
    pitch = 2 * math.atan2(math.hypot(z - x, w + y), math.hypot(z + x, w - y)) - math.pi / 2
    return _turn(math.degrees(total + difference)), math.degrees(pitch), _turn(math.degrees(total - difference))


@dataclass
class Series:
    """Samples in order of time."""

    in_degrees: bool = False
    max_gap_s: float = MAX_GAP_S
    times_s: list[float] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)

    def add(self, time_s: float, *values: float | None) -> None:
        """A sample with a missing value is left out."""
        sample = tuple(value for value in values if value is not None and math.isfinite(value))
        if len(sample) == len(values) and math.isfinite(time_s):
            index = bisect_left(self.times_s, time_s)
            end = index + (self.times_s[index : index + 1] == [time_s])
            self.times_s[index:end], self.samples[index:end] = [time_s], [sample]

    def at(self, time_s: float) -> Sample | None:
        after = bisect_left(self.times_s, time_s)
        if 0 < after < len(self.times_s) and self.joins(after - 1, after):
            share = (time_s - self.times_s[after - 1]) / (self.times_s[after] - self.times_s[after - 1])
            pairs = zip(self.samples[after - 1], self.samples[after])
            return tuple(_turn(a + share * _turn(b - a)) if self.in_degrees else a + share * (b - a) for a, b in pairs)
        near = [(abs(self.times_s[i] - time_s), i) for i in (after - 1, after) if 0 <= i < len(self.times_s)]
        return self.samples[min(near)[1]] if near and min(near)[0] <= EDGE_S else None

    def joins(self, first: int, second: int) -> bool:
        return self.times_s[second] - self.times_s[first] <= self.max_gap_s

    def forget_before(self, time_s: float) -> None:
        count = max(0, bisect_left(self.times_s, time_s) - 1)
        del self.times_s[:count], self.samples[:count]


@dataclass
class Positions(Series):
    in_degrees: bool = True

    def can_fly(self, first: int, second: int) -> bool:
        reach_m = GPS_SLACK_M + MAX_SPEED_M_S * (self.times_s[second] - self.times_s[first])
        return abs(offset_m(self.samples[first], self.samples[second])) <= reach_m

    def joins(self, first: int, second: int) -> bool:
        return super().joins(first, second) and self.can_fly(first, second)

    def drop_jumps(self) -> int:
        """Remove brief stretches that no aircraft could have flown to, and return how many samples went."""
        times_s, count = self.times_s, len(self.times_s)
        starts = [0, *(i for i in range(1, count) if not self.can_fly(i - 1, i)), count]
        if len(starts) == 2:
            return 0
        longest = max(end - start for start, end in pairwise(starts))
        kept: list[int] = []
        for start, end in pairwise(starts):
            lasts_s = times_s[end - 1] - times_s[start]
            astray = bool(kept) and not self.can_fly(kept[-1], start)
            returns = astray and end < count and self.can_fly(kept[-1], end) and lasts_s < MAX_EXCURSION_S
            stub = (astray or not kept) and lasts_s < 2 and 5 * (end - start) <= longest
            if not (returns or stub):
                kept += range(start, end)
        self.times_s, self.samples = [times_s[i] for i in kept], [self.samples[i] for i in kept]
        return count - len(kept)


class Track:
    """Times are Unix seconds in a log, and seconds into the video in subtitles."""

    def __init__(self) -> None:
        self.positions, self.raw_positions = Positions(), Positions()
        self.heights_m, self.altitudes_m = Series(), Series()
        self.headings_deg, self.attitudes = Series(in_degrees=True), Series(in_degrees=True)
        self.gimbal_to_north, self.gimbal_to_nose = Series(True, max_gap_s=10), Series(True, max_gap_s=10)
        self.focals = Series()
        self.has_gimbal = False
        self.error_m = Fix.error_m
        self.dropped = 0
        """Cues or packets that were damaged or had no position."""
        self._events_s: dict[int, list[float]] = {}

    def add_position(
        self, time_s: float, lon: float, lat: float, altitude_m: float | None, height_m: float | None, raw: bool = False
    ) -> None:
        """`raw` is the receiver's own position, used only where the autopilot's estimate is missing."""
        if not is_position(lon, lat):
            return
        (self.raw_positions if raw else self.positions).add(time_s, lon, lat)
        if not raw or self.path is self.raw_positions:
            self.altitudes_m.add(time_s, metres(altitude_m))
            self.heights_m.add(time_s, metres(height_m))

    def add_gimbal(self, time_s: float, angles: Angles | None, *, from_north: bool) -> None:
        """Pitch -90 is straight down. An autopilot with no gimbal may report one that never leaves zero."""
        if angles and all(map(math.isfinite, angles)):
            self.has_gimbal |= abs(angles[1]) + abs(angles[2]) > 1e-3
            (self.gimbal_to_north if from_north else self.gimbal_to_nose).add(time_s, *gimbal_angles(*angles))

    def add_device_attitude(self, time_s: float, angles: Angles | None, flags: int) -> None:
        """From a MAVLink gimbal, whose GIMBAL_DEVICE_FLAGS say what its yaw is measured from."""
        from_north = flags & (YAW_IN_EARTH_FRAME | YAW_LOCK) and not flags & YAW_IN_VEHICLE_FRAME
        self.add_gimbal(time_s, angles, from_north=bool(from_north))

    def add_event(self, time_s: float, rank: int, angles: Angles | None = None) -> None:
        """A photo was asked for or taken. Logs tell of one photo in several ways: the lowest rank is the most exact."""
        self._events_s.setdefault(rank, []).append(time_s)
        if angles and angles[1] < -45:  # events give a gimbal's angles or the aircraft's, and no survey dives so
            self.add_gimbal(time_s, angles, from_north=True)
        elif angles and any(angles):
            self.attitudes.add(time_s, *angles)

    @property
    def events_s(self) -> list[float]:
        most = max(map(len, self._events_s.values()), default=0)
        full = (times_s for _, times_s in sorted(self._events_s.items()) if 2 * len(times_s) > most)
        return sorted(set(filter(math.isfinite, next(full, []))))

    @property
    def path(self) -> Positions:
        """The estimated positions, unless there are none but those of camera events."""
        is_logged = len(self.positions.times_s) > sum(map(len, self._events_s.values()))
        return self.positions if is_logged or not self.raw_positions.times_s else self.raw_positions

    @property
    def start_s(self) -> float:
        return (self.path.times_s or [math.inf])[0]

    @property
    def end_s(self) -> float:
        return (self.path.times_s or [-math.inf])[-1]

    def fix_at(self, time_s: float) -> Fix | None:
        lonlat = self.positions.at(time_s) or self.raw_positions.at(time_s)
        if lonlat is None:
            return None
        (height_m,), (altitude_m,) = self.heights_m.at(time_s) or (None,), self.altitudes_m.at(time_s) or (None,)
        return Fix(lonlat[0], lonlat[1], height_m, altitude_m, *self._angles_at(time_s), error_m=self.error_m)

    def focal_at(self, time_s: float) -> float | None:
        """In long sides of the picture. A lens is reported seldom, so the last report holds."""
        index = max(0, bisect_left(self.focals.times_s, time_s + 1e-6) - 1)
        return self.focals.samples[index][0] if self.focals.samples else None

    def forget_before(self, time_s: float) -> None:
        for series in vars(self).values():
            if isinstance(series, Series):
                series.forget_before(time_s)
        for times_s in self._events_s.values():
            del times_s[: min(bisect_left(times_s, time_s), len(times_s) - 1)]

    def _angles_at(self, time_s: float) -> tuple[float | None, float | None, float | None]:
        body = self.attitudes.at(time_s)
        heading_deg = (body or self.headings_deg.at(time_s) or (None,))[0]
        if not self.has_gimbal:
            return (body[0], body[1], body[2]) if body else (heading_deg, None, None)
        if gimbal := self.gimbal_to_north.at(time_s):
            return gimbal[0], gimbal[1], gimbal[2]
        if gimbal := self.gimbal_to_nose.at(time_s):
            return None if heading_deg is None else _turn(heading_deg + gimbal[0]), gimbal[1], gimbal[2]
        return heading_deg, None, None


def _turn(degrees: float) -> float:
    return math.remainder(degrees, 360)
