"""Thins frames by the ground that they cover, from their tags alone, and splits them into sites."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.frames import Fix, Frame, Skipped
from cocoascout.core.geo import M_PER_DEGREE, LocalFrame
from cocoascout.core.i18n import Message
from cocoascout.missions.telemetry.track import offset_m

ASSUMED_HEIGHT_M = 50.0
MAX_TILT_DEG = 50.0
VIDEO_STEP = 0.2
"""The least ground between sampled video frames, as a share of the picture's short side."""
SAME_SPOT_M = 1.5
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
    return math.hypot(fix.pitch_deg or 0, fix.roll_deg or 0) <= MAX_TILT_DEG


def positions_m(site: LocalFrame, frames: Sequence[Frame]) -> Array:
    return site.to_xy([(frame.fix.lon, frame.fix.lat) for frame in frames])


def sample(frames: Sequence[Frame]) -> Sample:
    """Hovering, turning on the spot and climbing after take-off each come down to one spot."""
    downward = [frame for frame in frames if looks_down(frame.fix)]
    used = {frame.file for frame in downward}
    skipped = [
        Skipped(file, Message("The camera was not pointing down."))
        for file in dict.fromkeys(frame.file for frame in frames)
        if file not in used
    ]
    spots: list[list[Frame]] = []
    for frame in downward:
        if spots and same_spot(spots[-1][0], frame):
            spots[-1].append(frame)
        else:
            spots.append([frame])
    return Sample([_best_first(spot) for spot in spots], skipped)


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
    return sorted(spot, key=lambda frame: -min(tagged_m_per_px(frame), 0.9 * highest))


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
