"""Thins frames by the ground that they cover, from their tags alone, and splits them into sites."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.camera import rotation
from cocoascout.core.frames import Fix, Frame, Skipped
from cocoascout.core.geo import M_PER_DEGREE, LocalFrame
from cocoascout.core.i18n import Message
from cocoascout.missions.nearness import near_pairs
from cocoascout.missions.telemetry.track import offset_m

ASSUMED_HEIGHT_M = 50.0
MAX_TILT_DEG = 50.0
VIDEO_STEP = 0.2
"""The least ground between sampled video frames, as a share of the picture's short side."""
SAME_SPOT_M = 1.5
VERTICAL_DEG = 15.0
"""A camera with no gimbal leans this far in ordinary flight."""
SAME_AIM = 0.3
"""The distance between two unit lines of sight, about 17 degrees."""
ZOOM_RATIO, TWIN_M, TWIN_S = 1.5, 10.0, 30.0
"""A picture is spare beside one this much wider, and this near. The lenses of one aircraft differ by 2.9 or more."""
SITE_GAP_M = 300.0


@dataclass(frozen=True)
class Sample:
    spots: list[list[Frame]]
    """For each spot along the flight, the frames taken there, best first. One of them is enough."""
    skipped: list[Skipped]


def tagged_m_per_px(frame: Frame) -> float:
    """Ground resolution before alignment. The height is only a hint: it may be missing, or wrong on a hill."""
    height_m = frame.fix.height_above_takeoff_m
    return min(max(ASSUMED_HEIGHT_M if height_m is None else height_m, 10.0), 200.0) / frame.camera.focal_px


def distance_m(first: Frame, second: Frame) -> float:
    return abs(offset_m((first.fix.lon, first.fix.lat), (second.fix.lon, second.fix.lat)))


def looks_down(fix: Fix) -> bool:
    return _tilt_deg(fix) <= MAX_TILT_DEG


def is_vertical(fix: Fix) -> bool:
    return _tilt_deg(fix) <= VERTICAL_DEG


def _tilt_deg(fix: Fix) -> float:
    return math.hypot(fix.pitch_deg or 0, fix.roll_deg or 0)


def positions_m(site: LocalFrame, frames: Sequence[Frame]) -> Array:
    return site.to_xy([(frame.fix.lon, frame.fix.lat) for frame in frames])


def sample(frames: Sequence[Frame]) -> Sample:
    """Hovering, turning on the spot and climbing after take-off each come down to one spot."""
    downward = [frame for frame in frames if looks_down(frame.fix)]
    zoomed = _zoomed_twins(downward)
    wide = [frame for index, frame in enumerate(downward) if index not in zoomed]
    reasons = {frame.file: Message("The camera was not pointing down.") for frame in frames}
    for index, twin in zoomed.items():
        reasons[downward[index].file] = Message("It is a zoomed view of what {file} shows.", file=twin.file)
    used = {frame.file for frame in wide}
    skipped = [Skipped(file, reason) for file, reason in reasons.items() if file not in used]
    spots: list[list[Frame]] = []
    for frame in wide:
        if spots and same_spot(spots[-1][0], frame):
            spots[-1].append(frame)
        else:
            spots.append([frame])
    return Sample([_best_first(part) for spot in spots for part in _by_aim(spot)], skipped)


def _zoomed_twins(frames: Sequence[Frame]) -> dict[int, Frame]:
    """By index, the frames that a wider one was taken with."""
    widest = min((frame.camera.focal for frame in frames), default=0)
    narrow = [index for index, frame in enumerate(frames) if frame.camera.focal >= ZOOM_RATIO * widest]
    twins: dict[int, Frame] = {}
    for first, second in near_pairs([frames[i].fix for i in narrow], [frame.fix for frame in frames], TWIN_M):
        frame, other = frames[narrow[first]], frames[second]
        is_wider = frame.camera.focal >= ZOOM_RATIO * other.camera.focal and other.is_true_colour
        is_together = abs((frame.taken_s or 0) - (other.taken_s or 0)) <= TWIN_S
        if is_wider and is_together and (is_vertical(other.fix) or _is_same_aim(frame.fix, other.fix)):
            twins.setdefault(narrow[first], other)
    return twins


def _by_aim(spot: list[Frame]) -> list[list[Frame]]:
    """Slanted photos are spare beside a vertical one. Without it, each direction shows ground of its own."""
    if any(frame.time_s is not None or is_vertical(frame.fix) for frame in spot):
        return [spot]
    parts: list[list[Frame]] = []
    for frame in spot:
        if part := next((part for part in parts if _is_same_aim(part[0].fix, frame.fix)), None):
            part.append(frame)
        else:
            parts.append([frame])
    return parts


def _is_same_aim(fix: Fix, other: Fix) -> bool:
    ahead = rotation([(f.yaw_deg or 0, f.pitch_deg or 0, f.roll_deg or 0) for f in (fix, other)])[..., 2]
    return bool(np.linalg.norm(ahead[0] - ahead[1]) < SAME_AIM)


def same_spot(first: Frame, frame: Frame) -> bool:
    if frame.time_s is None or first.time_s is None:
        # Two photos with one position and different cameras or poor GPS may well show different ground.
        is_near = distance_m(first, frame) < SAME_SPOT_M
        is_precise = frame.fix.error_m / 2 < SAME_SPOT_M
        return first.camera == frame.camera and is_near and is_precise
    short_side_m = tagged_m_per_px(frame) * min(frame.camera.size_px)
    return distance_m(first, frame) < min(max(VIDEO_STEP * short_side_m, SAME_SPOT_M), 12.0)


def _best_first(spot: list[Frame]) -> list[Frame]:
    highest = max(map(tagged_m_per_px, spot))
    return sorted(spot, key=lambda frame: (not is_vertical(frame.fix), -min(tagged_m_per_px(frame), 0.9 * highest)))


def split_sites(frames: Sequence[Frame]) -> list[tuple[LocalFrame, list[Frame]]]:
    """Frames that no wide gap separates, each group with a metric frame at its middle, in the order flown."""
    lonlat = np.array([(frame.fix.lon, frame.fix.lat) for frame in frames]).reshape(-1, 2)
    # Cubes in space, rather than squares of degrees, are the same size all over the globe.
    lon, lat = np.radians(lonlat).T
    space = np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)] * math.degrees(M_PER_DEGREE)
    cubes = [tuple(cube) for cube in np.floor(space / SITE_GAP_M).astype(int).tolist()]
    unvisited, site_of = set(cubes), {}
    for start in cubes:
        reached = [start] if start in unvisited else []
        for cube in reached:
            site_of[cube] = start
            around = {tuple(c + d - 1 for c, d in zip(cube, step)) for step in np.ndindex(3, 3, 3)} & unvisited
            unvisited -= around
            reached += around
    sites: dict[tuple[int, ...], list[Frame]] = {}
    for frame, cube in zip(frames, cubes):
        sites.setdefault(site_of[cube], []).append(frame)
    return [(_frame_at_middle(site), site) for site in sites.values()]


def _frame_at_middle(frames: Sequence[Frame]) -> LocalFrame:
    lon, lat = median(frame.fix.lon for frame in frames), median(frame.fix.lat for frame in frames)
    return LocalFrame(round(lon, 5), round(lat, 5))
