"""Flight logs of any kind, one for each flight.

Camera events are a tlog's CAMERA_FEEDBACK, CAMERA_IMAGE_CAPTURED or CAMERA_TRIGGER; ArduPilot's CAM or TRIG; and PX4's
camera_capture or camera_trigger. A photo with no event gets the track's position at its time.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from cocoascout.core.errors import UserError
from cocoascout.core.frames import Fix
from cocoascout.core.i18n import Message
from cocoascout.missions.card_files import Entry
from cocoascout.missions.file_outcomes import FileOutcomes
from cocoascout.missions.telemetry.dataflash import read_dataflash
from cocoascout.missions.telemetry.mavlink import read_tlog
from cocoascout.missions.telemetry.track import Track, offset_m

MAX_LOG_MB = 1000
SAME_FLIGHT_M = 100


@dataclass(frozen=True, eq=False)
class Log:
    entry: Entry
    track: Track

    def covers(self, time_s: float) -> bool:
        return self.track.start_s - 1 <= time_s <= self.track.end_s + 1


def read_log(entry: Entry, ledger: FileOutcomes) -> Log:
    track = parse_log(entry.read(MAX_LOG_MB), entry.suffix)
    first_fix, first_s = track.fix_at(track.start_s), track.start_s
    track.dropped += track.positions.drop_jumps() + track.raw_positions.drop_jumps()
    ledger.note(entry, dropped=track.dropped)
    if first_fix is None:
        raise UserError("It holds no GPS position. Is it a flight log, and did the aircraft have a fix?")
    duration_s, events = track.end_s - track.start_s, len(track.events_s)
    ledger.note(entry, fix=first_fix, taken_s=first_s, duration_s=duration_s, camera_events=events)
    ledger.note(entry, reason=Message("No photo or video was placed with this log."))
    return Log(entry, track)


def parse_log(data: bytes, suffix: str) -> Track:
    if suffix == ".ulg":
        from cocoascout.missions.telemetry.ulog import read_ulog

        return read_ulog(data)
    return read_tlog(data) if suffix == ".tlog" else read_dataflash(data)


def one_per_flight(logs: Sequence[Log], ledger: FileOutcomes) -> list[Log]:
    """Where the aircraft and the ground station both logged a flight, keep the fuller log. In order of time."""
    kept: list[Log] = []
    for log in sorted(logs, key=lambda log: (-len(log.track.events_s), -len(log.track.path.times_s))):
        if fuller := next((other for other in kept if _repeats(log.track, other.track)), None):
            ledger.note(log.entry, reason=Message("{file} logs the same flight more fully.", file=fuller.entry.name))
        else:
            kept.append(log)
    return sorted(kept, key=lambda log: log.track.start_s)


def look_up(logs: Sequence[Log], time_s: float) -> tuple[Log, Fix] | None:
    return next(((log, fix) for log in logs if (fix := log.track.fix_at(time_s))), None)


def _repeats(track: Track, other: Track) -> bool:
    """Whether the other was at the same places at the same times, for most of this track."""
    step = max(1, len(track.path.times_s) // 20)
    pairs = [(here, other.path.at(s)) for s, here in zip(track.path.times_s[::step], track.path.samples[::step])]
    return sum(bool(there and abs(offset_m(here, there)) < SAME_FLIGHT_M) for here, there in pairs) > 0.7 * len(pairs)
