"""Measures how high a flight was over the canopy from a few pairs of its pictures, without aligning it.

Recorded heights are above take-off, which may be a hilltop or a valley floor.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.frames import Frame
from cocoascout.core.i18n import Message
from cocoascout.core.matching import detect, match
from cocoascout.core.surface import USUAL_CANOPY_M
from cocoascout.survey.coverage import clearance_m
from cocoascout.survey.sample import ASSUMED_HEIGHT_M, distance_m, is_vertical, split_sites

Pictures = Callable[[Iterable[Frame], Callable[[Frame], int]], Iterator[tuple[Frame, Rgb | Message]]]

DECODED_PX = 480
"""Nearly what matching uses, and within an eighth of a usual photo, which is the cheapest to decode."""
PAIRS, FEWEST_PAIRS = 9, 3
MIN_BASELINE_M, MIN_SHIFT = 3.0, 0.03
"""Over a shorter step, on the ground or as a share of the picture, the noise of GPS and gimbal would swamp it."""


@dataclass(frozen=True)
class Measured:
    frames: list[Frame]
    """With the heights that they would have if each site lay level with take-off."""
    assumptions: list[Message]


def measure_heights(frames: Sequence[Frame], pictures: Pictures) -> Measured:
    measured, assumptions = [], []
    for _, site_frames in split_sites(frames):
        if corrected := _with_measured_heights(site_frames, pictures):
            height_m = round(median(map(clearance_m, corrected)))
            assumptions.append(
                Message("By its pictures, the camera flew about {height} m over the canopy.", height=height_m)
            )
        measured += corrected or site_frames
    if any(frame.fix.height_above_takeoff_m is None for frame in measured):
        height_m = round(ASSUMED_HEIGHT_M)
        assumptions.append(Message("Where no height is recorded, this check assumes {height} m.", height=height_m))
    return Measured(measured, assumptions)


def _with_measured_heights(frames: Sequence[Frame], pictures: Pictures) -> list[Frame] | None:
    """None if too few of the site's pictures match."""
    pairs = [pair for pair in pairwise(frames) if _can_measure(*pair)]
    pairs = pairs[:: max(1, math.ceil(len(pairs) / PAIRS))]
    decoded = pictures([frame for pair in pairs for frame in pair], lambda _: DECODED_PX)
    measured = {
        first: _clearance_m(first, second, rgb, other) for (first, rgb), (second, other) in zip(decoded, decoded)
    }
    clearances_m = {frame: height_m for frame, height_m in measured.items() if height_m}
    if len(clearances_m) < FEWEST_PAIRS:
        return None

    found_m = np.array(list(clearances_m.values()))
    canopy_m = _recorded_m(clearances_m) - found_m
    heights_m = np.full(len(frames), np.median(found_m))
    # An aircraft that follows the terrain keeps its clearance. Otherwise it is the canopy that stays where it is.
    if _spread(canopy_m) < _spread(found_m):
        over_canopy_m = _recorded_m(frames) - np.median(canopy_m)
        heights_m = np.where(np.isnan(over_canopy_m), heights_m, over_canopy_m)
    return [
        replace(frame, fix=replace(frame.fix, height_above_takeoff_m=height_m + USUAL_CANOPY_M))
        for frame, height_m in zip(frames, heights_m.tolist())
    ]


def _can_measure(first: Frame, second: Frame) -> bool:
    is_level = is_vertical(first.fix) and is_vertical(second.fix)
    return is_level and first.camera == second.camera and distance_m(first, second) > MIN_BASELINE_M


def _clearance_m(first: Frame, second: Frame, rgb: Rgb | Message, other: Rgb | Message) -> float | None:
    if isinstance(rgb, Message) or isinstance(other, Message):
        return None
    matches = match(detect(rgb), detect(other))
    if matches is None or abs(matches.shift) < MIN_SHIFT:
        return None
    return distance_m(first, second) / abs(matches.shift) * first.camera.focal


def _recorded_m(frames: Iterable[Frame]) -> Array:
    return np.array([frame.fix.height_above_takeoff_m for frame in frames], float)


def _spread(values: Array) -> float:
    return float(np.median(np.abs(values - np.median(values))))
