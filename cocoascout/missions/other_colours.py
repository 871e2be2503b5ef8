"""Sorts out the pictures that are not true colour. Beside a true-colour one they are spare, and alone they are lost."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePosixPath

from cocoascout.core.arrays import Rgb
from cocoascout.core.frames import Frame
from cocoascout.core.i18n import Message
from cocoascout.missions.file_outcomes import FileKind, FileOutcomes, FileReport
from cocoascout.missions.nearness import are_near
from cocoascout.missions.telemetry.track import offset_m
from cocoascout.seeing import true_colour

Thumbnail = Callable[[Frame], Rgb | None]
"""None if the frame cannot be decoded."""

SAME_STOP_M, SAME_STOP_S, FILES_PER_STOP = 1.5, 1.0, 12
SAME_GROUND_M = 30.0
"""Half of a picture's width from a usual height."""
SAME_AIM_DEG, SAME_LENS_RATIO = 5.0, 1.3


def sort_out_other_colours(ledger: FileOutcomes, thumbnail: Thumbnail) -> None:
    thumbnail = lru_cache(64)(thumbnail)
    copies = _repainted_copies(ledger.frames, thumbnail)
    ledger.leave_out({copy: Message("It is a false-colour copy of {file}.", file=copies[copy]) for copy in copies})

    cameras = [frames for frames in _by_camera(ledger.frames) if _is_infrared(frames, thumbnail)]
    infrared = {frame.file for frames in cameras for frame in frames}
    coloured = [frame.fix for frame in ledger.frames if frame.file not in infrared]
    if not coloured:
        ledger.leave_out(dict.fromkeys(infrared, true_colour.not_colour().message), is_spare=False)
        return

    refused = [report for report in ledger.reports.values() if _is_lost_for_its_colour(report)]
    placed = [(report.file, report.fix) for report in refused if report.fix]
    placed += [(frame.file, frame.fix) for frames in cameras for frame in frames]
    is_seen = are_near([fix for _, fix in placed], coloured, SAME_GROUND_M)
    only_views = {file for (file, _), seen in zip(placed, is_seen) if not seen}
    reason = Message("It is not true colour, but thermal, infrared or an index. The ordinary pictures are used.")
    ledger.leave_out(dict.fromkeys((infrared | {report.file for report in refused}) - only_views, reason))
    # The rest stay, to show which ground is unseen and why.
    ledger.frames = [replace(f, is_true_colour=False) if f.file in infrared else f for f in ledger.frames]


def _is_lost_for_its_colour(report: FileReport) -> bool:
    is_other_band = report.reason == true_colour.not_colour().message or _is_named_as_painted(report.file)
    return report.is_lost and report.kind != FileKind.ORTHOMOSAIC and is_other_band


def _repainted_copies(frames: Sequence[Frame], thumbnail: Thumbnail) -> dict[str, str]:
    """The file that each was painted from."""
    photos, copies = [frame for frame in frames if frame.time_s is None], {}
    for frame, twin in _twins(photos):
        if frame.file in copies or twin.file in copies:
            continue
        if _is_named_as_painted(frame.file) != _is_named_as_painted(twin.file):
            is_copy = _is_named_as_painted(frame.file)
        else:
            is_copy = _is_same_view(frame, twin) and _is_repainted(thumbnail(frame), thumbnail(twin))
        if is_copy:
            copies[frame.file] = twin.file
    return copies


def _twins(photos: Sequence[Frame]) -> Iterator[tuple[Frame, Frame]]:
    """Photos of one place and moment, both ways round."""
    ordered = sorted(photos, key=lambda photo: (photo.taken_s or 0, photo.fix.lat, photo.fix.lon))
    for index, photo in enumerate(ordered):
        for other in ordered[index + 1 : index + FILES_PER_STOP]:
            is_same_moment = (other.taken_s or 0) - (photo.taken_s or 0) <= SAME_STOP_S
            apart_m = abs(offset_m((photo.fix.lon, photo.fix.lat), (other.fix.lon, other.fix.lat)))
            if is_same_moment and apart_m < SAME_STOP_M:
                yield from ((photo, other), (other, photo))


def _is_same_view(frame: Frame, twin: Frame) -> bool:
    """A phone's close-ups may share a place and a second, and show different things."""
    fix, other = frame.fix, twin.fix
    is_aerial = fix.height_above_takeoff_m is not None or fix.yaw_deg is not None
    turns_deg = (fix.yaw_deg or 0) - (other.yaw_deg or 0), (fix.pitch_deg or 0) - (other.pitch_deg or 0)
    is_same_aim = all(abs(math.remainder(turn_deg, 360)) < SAME_AIM_DEG for turn_deg in turns_deg)
    return is_aerial and is_same_aim and 1 / SAME_LENS_RATIO < frame.camera.focal / twin.camera.focal < SAME_LENS_RATIO


def _is_repainted(rgb: Rgb | None, twin: Rgb | None) -> bool:
    return rgb is not None and twin is not None and true_colour.is_repainted(rgb, twin)


def _is_named_as_painted(file: str) -> bool:
    return bool(true_colour.PAINTED_NAME.search(file.lower()))


def _by_camera(frames: Sequence[Frame]) -> list[list[Frame]]:
    """A converted camera has the tags of an ordinary one, but a card of its own."""
    cameras = defaultdict(list)
    for frame in frames:
        cameras[PurePosixPath(frame.file).parent, frame.camera.width_px, frame.camera.height_px].append(frame)
    return list(cameras.values())


def _is_infrared(frames: Sequence[Frame], thumbnail: Thumbnail) -> bool:
    spread = frames[:: math.ceil(len(frames) / true_colour.CAMERA_SAMPLE)]
    return true_colour.is_infrared_camera(rgb for rgb in map(thumbnail, spread) if rgb is not None)
