"""Videos become frames, placed by their subtitles or else by a flight log."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from cocoascout.core.camera import Camera
from cocoascout.core.errors import UserError
from cocoascout.core.frames import Fix, Frame
from cocoascout.core.i18n import Message
from cocoascout.core.surface import USUAL_CANOPY_M
from cocoascout.missions.card_files import Entry
from cocoascout.missions.file_outcomes import FileOutcomes
from cocoascout.missions.lens import camera_for
from cocoascout.missions.options import CardOptions
from cocoascout.missions.telemetry.clocks import find_offset
from cocoascout.missions.telemetry.djmd import SCHEMA_MARK, read_djmd
from cocoascout.missions.telemetry.flight_logs import Log, look_up
from cocoascout.missions.telemetry.motion import USUAL_HEIGHT_M, PictureRun
from cocoascout.missions.telemetry.srt import Subtitles, read_cues
from cocoascout.missions.telemetry.track import Track, offset_m
from cocoascout.missions.values import DJI_NAME, UTC_NAME, unix_s
from cocoascout.missions.videos.video_files import Video, data_packets, embedded_cues
from cocoascout.seeing.true_colour import is_named_as_other_band, not_colour

STEP, MAX_STEP = 0.25, 0.33
"""Ground between frames, as a share of the picture's short side: the aim, and the most allowed between keyframes."""
MIN_GAP_S = 0.25
SAME_LENGTH_S = 1.0


@dataclass(frozen=True, eq=False)
class Clip:
    entry: Entry
    video: Video

    @property
    def duration_s(self) -> float:
        return self.video.times_s[-1]

    @property
    def is_recording(self) -> bool:
        """Of a watch, which names its files by their time."""
        return unix_s(self.entry.stem, UTC_NAME) is not None


@dataclass(frozen=True, eq=False)
class _Telemetry:
    track_at: Callable[[float], Track | None]
    shift_s: float
    """The track's time at the clip's start."""
    started_s: float | None

    def at(self, time_s: float) -> tuple[Fix, float | None] | None:
        """The position and the focal length."""
        track = self.track_at(time_s + self.shift_s)
        fix = track and track.fix_at(time_s + self.shift_s)
        return (fix, track.focal_at(time_s + self.shift_s)) if track and fix else None


def add_clips(
    clips: Sequence[Clip],
    subtitles: Sequence[tuple[Entry, Subtitles]],
    logs: Sequence[Log],
    options: CardOptions,
    ledger: FileOutcomes,
) -> None:
    before: tuple[Clip, _Telemetry] | None = None
    stems = {stem for clip in clips for stem in (clip.entry.stem, clip.entry.stem + clip.entry.suffix)}
    loose = [(entry, read) for entry, read in subtitles if entry.stem not in stems and read.first_fix]
    for clip in clips:
        with ledger.reading(clip.entry):
            ledger.note(clip.entry, duration_s=clip.duration_s)
            if is_named_as_other_band(clip.entry.stem, clip.video.width_px, clip.video.height_px):
                raise not_colour()
            carried = _carried_on(*before) if before and before[0].entry.folder == clip.entry.folder else None
            telemetry = _from_subtitles(clip, subtitles, ledger)
            if telemetry is None:
                if clip.is_recording and loose and not logs:
                    telemetry = _from_the_cards_subtitles(clip, loose, options, ledger)
                else:
                    telemetry = _from_logs(clip, logs, carried, options, ledger)
                options = replace(options, video_start_s=None)  # it tells of the first video only
            before = clip, telemetry
            _add_frames(clip, telemetry, options, ledger)
    for clip in clips:
        if ledger.frames and clip.is_recording and not logs and ledger.reports[clip.entry.name].is_lost:
            reason = Message("This live recording has no positions. The flight's other pictures are used.")
            ledger.note(clip.entry, reason=reason, is_spare=True)


def _carried_on(clip: Clip, telemetry: _Telemetry) -> _Telemetry | None:
    """The telemetry of the next clip, if the camera split one recording in two."""
    length_s = clip.duration_s * (1 + 1 / max(len(clip.video.times_s) - 1, 1))
    if telemetry.at(length_s + 2) is None:
        return None
    return _Telemetry(
        telemetry.track_at, telemetry.shift_s + length_s, telemetry.started_s and telemetry.started_s + length_s
    )


def _from_subtitles(
    clip: Clip, subtitles: Sequence[tuple[Entry, Subtitles]], ledger: FileOutcomes
) -> _Telemetry | None:
    named = [
        (entry, read)
        for entry, read in subtitles
        if entry.stem in (clip.entry.stem, clip.entry.stem + clip.entry.suffix)
    ]
    chosen = [(entry, read) for entry, read in named if entry.folder == clip.entry.folder]
    # Every card numbers its clips from 1, so a file in another folder must be the only one so named, and have no video.
    if not chosen and len(named) == 1 and sum(_is_namesake(name, clip.entry) for name in ledger.reports) == 1:
        chosen = named
    if chosen:
        entry, read = chosen[0]
        ledger.note(entry, reason=None)
    elif embedded := _embedded(clip):
        entry, read = clip.entry, embedded
    else:
        return None
    track = read.track
    ledger.note(clip.entry, fix=read.first_fix, dropped=track.dropped)
    ledger.assumptions += _remarks(entry, read)
    # The later parts of a split recording may go on with the first part's timecodes.
    runs_on = read.first_cue_s > 5 and track.end_s > clip.duration_s + 5
    shift_s = read.first_cue_s if runs_on else 0.0
    return _Telemetry(lambda _: track, shift_s, read.started_s and read.started_s + shift_s)


def _from_the_cards_subtitles(
    clip: Clip, loose: Sequence[tuple[Entry, Subtitles]], options: CardOptions, ledger: FileOutcomes
) -> _Telemetry:
    """The stream and the card's video show one flight from different starts. The pictures' motion lines them up."""
    for number, (entry, read) in enumerate(loose, 1):
        try:
            shift_s = _start_s(clip, [Log(entry, read.track)], None, options)
        except UserError:
            if number == len(loose):
                raise
        else:
            break
    ledger.note(entry, reason=None)
    ledger.assumptions += [_start_note(clip, entry, shift_s - read.track.start_s), *_remarks(entry, read)]
    return _Telemetry(lambda _: read.track, shift_s, unix_s(clip.entry.stem, UTC_NAME))


def _start_note(clip: Clip, source: Entry, seconds: float) -> Message:
    return Message(
        "{file} is taken to start {seconds} s after the first position in {log}.",
        file=clip.entry.name,
        seconds=round(seconds, 1),
        log=source.name,
    )


def _embedded(clip: Clip) -> Subtitles | None:
    video = clip.video
    if video.has_subtitles and (read := read_cues(embedded_cues(video))).first_fix:
        return read
    packets = data_packets(video, SCHEMA_MARK) if video.has_data else ()
    read = read_djmd(packets, unix_s(clip.entry.stem, DJI_NAME) or video.created_s)
    return read if read.first_fix else None


def _is_namesake(name: str, entry: Entry) -> bool:
    return name.rpartition("/")[2].lower() == entry.stem + entry.suffix


def _remarks(entry: Entry, read: Subtitles) -> Iterator[Message]:
    if count := read.track.dropped:
        yield Message("{file}: {count} damaged or unplaced cues were left out.", file=entry.name, count=count)
    if read.track.error_m > Fix.error_m:
        yield Message("{file} gives positions in coarse steps, so places are less exact.", file=entry.name)


def _from_logs(
    clip: Clip, logs: Sequence[Log], carried: _Telemetry | None, options: CardOptions, ledger: FileOutcomes
) -> _Telemetry:
    if not logs:
        if carried:
            return carried
        raise UserError(
            "It has no GPS positions. Put its .SRT file or the flight's log beside it. On a DJI aircraft, turn on "
            "Video Subtitles before flying."
        )

    def track_at(time_s: float) -> Track | None:
        if found := look_up(logs, time_s):
            ledger.note(found[0].entry, reason=None)
        return found and found[0].track

    started_s = unix_s(clip.entry.stem, UTC_NAME)
    if started_s is None:
        own = [log for log in logs if (log.entry.folder, log.entry.stem) == (clip.entry.folder, clip.entry.stem)]
        started_s = _start_s(clip, own or logs, carried, options)
        log = min(own or logs, key=lambda log: (not log.covers(started_s + clip.duration_s / 2), log.track.start_s))
        ledger.assumptions.append(_start_note(clip, log.entry, started_s - log.track.start_s))
    return _Telemetry(track_at, started_s, started_s)


def _cheapest_near_s(video: Video, time_s: float) -> float:
    """A keyframe within the second before, since it decodes alone; else the time itself."""
    key_s = video.keyframe_s(time_s)
    return key_s if key_s >= 0 and time_s - key_s <= 1 else time_s


def _start_s(clip: Clip, logs: Sequence[Log], carried: _Telemetry | None, options: CardOptions) -> float:
    """A video's own date is too often the end of the recording or another time zone to be of any use."""
    first_s = logs[0].track.start_s
    if options.video_start_s is not None:
        return first_s + options.video_start_s
    if len(logs) == 1 and abs(logs[0].track.end_s - first_s - clip.duration_s) < SAME_LENGTH_S:
        return first_s
    video = clip.video
    times_s = [video.nearest_s(time_s) for time_s in np.arange(0, clip.duration_s, 2.0)]
    times_s = sorted({_cheapest_near_s(video, time_s) for time_s in [0.0, *times_s]})
    camera = camera_for(Camera.from_35mm(video.width_px, video.height_px, None), options, logs[0].track.focal_at(0))
    with closing(video.decoder()) as decoder:
        answer = find_offset(
            PictureRun(np.array(times_s), 0.0, camera.focal, lambda i, px: decoder.picture(times_s[i], px)), logs
        )
    if carried and any(
        abs(offset_s - carried.shift_s) < 1.5 for offset_s in (*answer.likeliest_s, answer.offset_s or 0)
    ):
        return carried.shift_s
    if answer.offset_s is None:
        raise UserError(
            "Its pictures do not show when it starts in the flight log. Give --video-start: the seconds from the "
            "log's first position to the start of the video."
        )
    return answer.offset_s


def _add_frames(clip: Clip, telemetry: _Telemetry, options: CardOptions, ledger: FileOutcomes) -> None:
    video = clip.video
    recorded = Camera.from_35mm(video.width_px, video.height_px, None)

    def frame_at(time_s: float) -> Frame | None:
        if not (found := telemetry.at(time_s)):
            return None
        key, taken_s = f"{clip.entry.key}-{round(time_s * 1000)}", telemetry.started_s and telemetry.started_s + time_s
        return Frame(key, clip.entry.name, time_s, taken_s, camera_for(recorded, options, found[1]), found[0])

    frames = list(_candidates(video, frame_at))
    if not frames:
        raise UserError("Its subtitles or the flight log give no position for the time that it covers.")
    ledger.frames += frames
    fix = ledger.reports[clip.entry.name].fix or frames[0].fix
    ledger.note(clip.entry, fix=fix, camera=frames[0].camera, taken_s=telemetry.started_s)
    if video.is_cut_off:
        seconds = round(clip.duration_s)
        ledger.assumptions.append(
            Message("{file} is cut off. Its first {seconds} s were used.", file=clip.entry.name, seconds=seconds)
        )


def _candidates(video: Video, frame_at: Callable[[float], Frame | None]) -> Iterator[Frame]:
    """Keyframes, which are the sharpest and decode alone, and others only where those lie too far apart."""
    keyframes_s = [video.times_s[0]]
    for time_s in video.keyframes_s:
        if time_s - keyframes_s[-1] >= MIN_GAP_S:
            keyframes_s.append(time_s)
    for start_s, end_s in pairwise([*keyframes_s, video.times_s[-1]]):
        steps_s = np.linspace(start_s, end_s, max(2, math.floor((end_s - start_s) / MIN_GAP_S) + 1))
        frames = [frame for time_s in steps_s[[0, -1]] if (frame := frame_at(float(time_s)))]
        if len(frames) == 2 and end_s - start_s < 3 and _apart(*frames) <= MAX_STEP:
            yield frames[0]
            continue
        last = None
        for time_s in steps_s[:-1]:
            frame = frame_at(video.nearest_s(float(time_s)))
            if frame and (last is None or _apart(last, frame) >= 0.8 * STEP):
                yield (last := frame)


def _apart(first: Frame, second: Frame) -> float:
    height_m = USUAL_HEIGHT_M if first.fix.height_above_takeoff_m is None else first.fix.height_above_takeoff_m
    short_side_m = max(height_m - USUAL_CANOPY_M, USUAL_CANOPY_M) * min(first.camera.size_px) / first.camera.focal_px
    return float(abs(offset_m((first.fix.lon, first.fix.lat), (second.fix.lon, second.fix.lat))) / short_side_m)
