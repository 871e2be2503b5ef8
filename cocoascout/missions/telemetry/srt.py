"""DJI's and Autel's subtitle telemetry, from an .SRT or .ASS file or a track inside the video.

[latitude: …] [longitude: …]   by name, `longtitude` too   height in `rel_alt`; `altitude` has no known datum
GPS(a,b,16), RTK(a,b,16)       longitude first             height in `BAROMETER`, `Hb` or `H`
GPS(a,b,0.0M)                  latitude first (M300)       height in `BAROMETER`
GPS(W: a, N: b, 262)           by letter (Autel)           height in `ReH`
"""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from cocoascout.core.camera import Camera
from cocoascout.core.errors import UserError
from cocoascout.core.frames import Fix
from cocoascout.core.geo import M_PER_DEGREE
from cocoascout.core.i18n import Message
from cocoascout.missions.card_files import Entry
from cocoascout.missions.file_outcomes import FileOutcomes
from cocoascout.missions.telemetry.track import Positions, Track
from cocoascout.missions.values import is_position, metres, unix_s, within

Cue = tuple[float | None, str]
"""Seconds into the video, if stated, and the text."""

MAX_SRT_MB = 300
MAX_CUE_CHARS = 2000
N = r"([-+]?\d{1,6}(?:\.\d{1,15})?)"
CUE_START = re.compile(r"(?m)^(?:\d{1,9}[ \t]*\n)?(\d\d?):(\d\d):(\d\d)[,.](\d{1,3}) *--?>.*|^\d{1,9}[ \t]*$")
DIALOGUE = re.compile(r"(?m)^Dialogue:[^,\n]*, *(\d\d?):(\d\d):(\d\d(?:\.\d{1,3})?),(.*)")
# Autel names the hemispheres, with or without a sign as well. Some firmware repeats the sign: `-5.-7443`.
LETTERED = r"([NSEW]) *: *([-+]?\d{1,3}\.-?\d{1,15}) *"
AUTEL_POSITION = re.compile(rf"GPS *\( *{LETTERED}, *{LETTERED}[,)]")
# Each ends on the mark that closes the last number, so a cue that is cut off in the middle of one gives nothing.
POSITIONS = (
    (re.compile(rf"latitude *: *{N} *[\],][ ,\[]*longt?itude *: *{N} *[\],]"), "lat first"),
    (re.compile(rf"longt?itude *: *{N} *[\],][ ,\[]*latitude *: *{N} *[\],]"), "lon first"),
    (re.compile(rf"GPS *\( *{N} *, *{N} *, *[-\d.]+ ?M *\)"), "lat first"),  # the Matrice 300
    (re.compile(rf"(?:GPS|RTK) *\( *{N} *, *{N} *(?:, *\d+ *|, *N/A *)?\)"), "lon first"),  # then satellites
    (re.compile(rf"(?:GPS|RTK) *\( *{N} *, *{N} *, *[-\d.]+m? *\)"), "lon first"),
)
HEIGHT = re.compile(rf"(?:rel_alt|BAROMETER|Hb|ReH|, H)[ :(]+{N}(?![\d.])")
ALTITUDE = re.compile(rf"(?:(?:abs_alt|altitude) *:|GPS *\( *[NSEW] *:[^,]*,[^,]*,) *{N} *m?[\])]")
GIMBAL = re.compile(rf"gb_yaw *: *{N},? *gb_pitch *: *{N},? *gb_roll *: *{N}")
GIMBAL_PRY = re.compile(rf"G\.PRY *\( *{N}[^,]*, *{N}[^,]*, *{N}[^)]*\)")
AIRCRAFT_PRY = re.compile(rf"F\.PRY *\([^,]*,[^,]*, *{N}[^)]*\)")
FOCAL = re.compile(rf"focal_len *: *{N} *\]")
ZOOM = re.compile(rf"(?:dzoom_ratio *:|DZOOM) *{N} *[\],]")
HELD_S = 0.6
"""Cues come with every frame, and positions five or ten times a second. One repeated for this long is a hover."""
COARSE_DECIMALS = 4
FOCAL_PER_MM = Camera.from_35mm(16, 9, 1).focal_px / 16
"""Video is a 16:9 crop of the sensor's whole width."""


@dataclass(frozen=True)
class Subtitles:
    track: Track
    """Timed in seconds into the video."""
    first_cue_s: float
    first_fix: Fix | None
    started_s: float | None
    """Unix time at the start of the video, by the aircraft's clock."""


def read_srt(entry: Entry, ledger: FileOutcomes) -> Subtitles:
    data = entry.read(MAX_SRT_MB)
    # Telemetry is ASCII, and a damaged byte must cost one cue only.
    encoding = "utf-16" if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig"
    subtitles = read_cues(split_cues(data.decode(encoding, "replace")))
    track = subtitles.track
    ledger.note(entry, dropped=track.dropped)
    if subtitles.first_fix is None:
        raise UserError("It holds no GPS position. Some aircraft write none: fly photos instead.")
    focal = track.focal_at(0)
    ledger.note(entry, fix=subtitles.first_fix, taken_s=subtitles.started_s, duration_s=track.end_s - track.start_s)
    ledger.note(entry, focal_35mm=focal and focal / FOCAL_PER_MM, reason=Message("No video of this name was used."))
    return subtitles


def split_cues(text: str) -> Iterator[Cue]:
    text, start, time_s = text.replace("\r\n", "\n").replace("\r", "\n"), None, None
    for found in DIALOGUE.finditer(text):
        yield 3600 * int(found[1]) + 60 * int(found[2]) + float(found[3]), found[4]
    for found in CUE_START.finditer(text):
        if start is not None:
            yield time_s, text[start : found.start()]
        start, time_s = found.end(), None
        if found[1]:
            time_s = 3600 * int(found[1]) + 60 * int(found[2]) + int(found[3]) + int(found[4]) / 1000
    if start is not None:
        yield time_s, text[start:]


def read_cues(cues: Iterable[Cue]) -> Subtitles:
    """Bad cues are dropped and counted in the track."""
    texts = [(time_s, text[:MAX_CUE_CHARS]) for time_s, text in cues]
    track, decimals, first_fix, started_s = Track(), 0, None, None
    last_s, last_position = -HELD_S, None
    for time_s, (_, text) in zip(_timeline(texts), texts):
        position = _position(text)
        if time_s is None or position is None:
            track.dropped += 1
        elif position != last_position or time_s - last_s >= HELD_S:
            last_s, last_position = time_s, position
            decimals = max(decimals, *(len(part.partition(".")[2]) for part in position))
            _add(track, time_s, float(position[0]), float(position[1]), text)
            first_fix = first_fix or track.fix_at(time_s)
            if started_s is None and (now_s := unix_s(text)):
                started_s = now_s - time_s
    track.dropped += track.positions.drop_jumps()
    if first_fix and decimals <= COARSE_DECIMALS:
        _smooth(track.positions)
        # Rounding errs the same way along a whole strip, so it counts for more than its standard deviation of 0.29.
        track.error_m = round(float(np.hypot(track.error_m, 0.4 * M_PER_DEGREE / 10**decimals)), 1)
    first_cue_s = next((time_s for time_s, _ in texts if time_s is not None), 0.0)
    return Subtitles(track, first_cue_s, first_fix, started_s)


def _timeline(cues: list[Cue]) -> Iterator[float | None]:
    """Each cue's time, running on where timecodes restart; None for one whose timecode is lost or garbled."""
    times_s = [time_s for time_s, _ in cues]
    if 2 * times_s.count(None) > len(cues):
        dates_s = [unix_s(text) for _, text in cues]
        origin_s = next(filter(None, dates_s), 0)
        times_s = [date_s and date_s - origin_s for date_s in dates_s]
    known_s = [time_s for time_s in times_s if time_s is not None]
    neighbours = zip([-1.0, *known_s], [*known_s[1:], float("inf")])
    shift_s, last_s, step_s = 0.0, 0.0, 0.0
    for time_s in times_s:
        if time_s is None:
            yield None
            continue
        before_s, after_s = next(neighbours)
        if before_s <= after_s and not before_s <= time_s <= after_s:
            yield None
            continue
        if time_s < last_s:
            shift_s += last_s + step_s - time_s
        else:
            step_s = time_s - last_s
        last_s = time_s
        yield time_s + shift_s


def _position(text: str) -> tuple[str, str] | None:
    """Longitude and latitude as written."""
    if found := AUTEL_POSITION.search(text):
        return _lettered_position({found[1]: found[2], found[3]: found[4]})
    for pattern, order in POSITIONS:
        if found := pattern.search(text):
            lon, lat = (found[2], found[1]) if order == "lat first" else (found[1], found[2])
            if "(" in found[0] and abs(float(lat)) > 90:
                lon, lat = lat, lon
            return (lon, lat) if is_position(float(lon), float(lat)) else None
    return None


def _lettered_position(by_letter: dict[str, str]) -> tuple[str, str] | None:
    signed = {
        letter: ("-" if letter in "SW" or "-" in written else "") + re.sub("[-+]", "", written)
        for letter, written in by_letter.items()
    }
    lon, lat = signed.get("W") or signed.get("E"), signed.get("N") or signed.get("S")
    return (lon, lat) if lon and lat and is_position(float(lon), float(lat)) else None


def _add(track: Track, time_s: float, lon: float, lat: float, text: str) -> None:
    def value(pattern: re.Pattern[str]) -> str | None:
        return found[1] if (found := pattern.search(text)) else None

    track.add_position(time_s, lon, lat, metres(value(ALTITUDE)), metres(value(HEIGHT)))
    if found := GIMBAL.search(text) or GIMBAL_PRY.search(text):
        first, second, third = map(float, found.groups())
        yaw, pitch, roll = (first, second, third) if found.re is GIMBAL else (third, first, second)
        track.has_gimbal |= bool(yaw)
        track.add_gimbal(time_s, (yaw, pitch, roll), from_north=True)
        track.headings_deg.add(time_s, within(value(AIRCRAFT_PRY), -360, 360))
    if focal_35mm := within(written := value(FOCAL), 5, 20_000):
        in_tenths = "." not in str(written) and focal_35mm >= 100
        zoom = within(value(ZOOM), 1, 1e6) or 1
        focal_35mm *= (0.1 if in_tenths else 1) * (zoom / 10_000 if zoom >= 10_000 else zoom)
        track.focals.add(time_s, focal_35mm * FOCAL_PER_MM)


def _smooth(positions: Positions) -> None:
    """Turn a staircase of 11 m steps into a line: each position becomes a straight fit to those within seconds."""
    times_s, lonlat = np.array(positions.times_s), np.array(positions.samples)
    stretch = np.cumsum([0] + [not positions.joins(i - 1, i) for i in range(1, len(times_s))])
    near = np.arange(len(times_s))[:, None] + np.arange(-6, 7)
    inside, near = (near >= 0) & (near < len(times_s)), near.clip(0, len(times_s) - 1)
    gaps_s, steps = (times_s[near] - times_s[:, None])[..., None], lonlat[near] - lonlat[:, None]
    weights = np.exp(-0.5 * (gaps_s / 1.2) ** 2) * (inside & (stretch[near] == stretch[:, None]))[..., None]
    s0, s1, s2 = ((weights * gaps_s**power).sum(1) for power in range(3))
    fitted = ((s2 + 1e-9) * (weights * steps).sum(1) - s1 * (weights * gaps_s * steps).sum(1)) / (
        s0 * (s2 + 1e-9) - s1**2
    )
    positions.samples = [tuple(sample) for sample in (lonlat + fitted).tolist()]
