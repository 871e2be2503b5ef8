"""Finds where GPS jumped against the aligned pictures, as it does between batteries, and what that leaves in doubt."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.frames import Frame

BATTERY_GAP_S = 60.0
FEWEST_OF_A_BATTERY = 8
"""Photos taken minutes apart by hand are no batteries. With an offset each, they would give the map no size."""
LEAST_STEP_M = 2.4
"""A smaller step is within the usual error of a consumer drone."""
JITTERS = 4.0
"""A step must stand out by this much from the usual change between pictures. Chance does so once in 65,000."""
LASTING_FRAMES = 3
"""A chance error is taken to last for about this many pictures, and a step for longer."""
CREDIBLE_SHARE = 0.2
"""Of the longest stretch. One with fewer pictures is taken to be the one that is wrong."""
NO_SAY = 0.01
MEDIAN_SIGMAS = 1.18
"""The median distance of a round normal scatter, in standard deviations."""


@dataclass(frozen=True)
class GpsDoubt:
    """What the pictures show of the GPS."""

    scatter_m: float
    """Its standard deviation about them."""
    mean_error_m: float
    """What averaging over the flight leaves of that."""
    step_m: float
    """How far the map may be off because of its steps."""


def find_stretches(frames: Sequence[Frame], xy_m: Array, drift_m: Array, *, is_aligned: Array) -> Array:
    """For each frame, the number of its stretch between steps in the drift: its aligned place less its recorded one."""
    aligned, starts = np.flatnonzero(is_aligned), np.zeros(len(frames), int)
    drift = _without_twist(xy_m[aligned] @ (1, 1j), drift_m[aligned] @ (1, 1j))
    jumps_m = np.abs(np.diff(drift))
    jitter_m = float(np.median(jumps_m))
    least_m = max(LEAST_STEP_M, JITTERS * jitter_m)
    for after in (np.flatnonzero(jumps_m > least_m) + 1).tolist():
        earlier, later = drift[:after][-LASTING_FRAMES:], drift[after:][:LASTING_FRAMES]
        if len(earlier) == len(later) == LASTING_FRAMES and abs(_median(later) - _median(earlier)) > least_m:
            starts[aligned[after]] = 1
    # A step too small to stand out is still likely between batteries. A restless GPS could not measure it.
    if jitter_m < LEAST_STEP_M:
        starts[aligned[_battery_starts([frames[index] for index in aligned.tolist()])]] = 1
    return np.cumsum(starts)


def _battery_starts(frames: Sequence[Frame]) -> Array:
    times_s: Array = np.array([frame.taken_s for frame in frames], float)
    starts = [0]
    for index in (np.flatnonzero(np.diff(times_s) > BATTERY_GAP_S) + 1).tolist():
        if min(index - starts[-1], len(frames) - index) >= FEWEST_OF_A_BATTERY:
            starts.append(index)
    return np.array(starts[1:], int)


def _without_twist(places: Array, drift: Array) -> Array:
    """A solution hides part of a step by stretching and turning the map. As complex numbers, that is one factor."""
    moves = np.diff(places)
    is_moving = np.abs(moves) > 1
    return drift - _median(np.diff(drift)[is_moving] / moves[is_moving]) * places if is_moving.any() else drift


def _median(values: Array) -> complex:
    return complex(np.median(values.real), np.median(values.imag))


def stretch_says(stretch_of: Array) -> Array:
    """How much each stretch counts in where the map lies."""
    counts = np.bincount(stretch_of)
    return np.where(counts >= CREDIBLE_SHARE * counts.max(), counts, NO_SAY)


def offsets_m(drift_m: Array, stretch_of: Array) -> Array:
    """For each frame, how far the map lies from its stretch's GPS."""
    found_m = np.zeros(drift_m.shape)
    for stretch in np.unique(stretch_of) if stretch_of.any() else ():
        found_m[stretch_of == stretch] = np.median(drift_m[stretch_of == stretch], 0)
    return found_m


def gps_doubt(drift_m: Array, stretch_of: Array) -> GpsDoubt:
    """From the aligned frames."""
    offset_m = offsets_m(drift_m, stretch_of)
    scatter_m = float(np.median(np.hypot(*(drift_m - offset_m).T))) / MEDIAN_SIGMAS
    says = stretch_says(stretch_of)[stretch_of]
    # Nothing tells which of the long stretches had it right, so the map may be as far off as the furthest of them.
    beyond_chance_m2 = (offset_m**2).sum(1) - 2 * scatter_m**2 * LASTING_FRAMES / says
    step_m = math.sqrt(beyond_chance_m2[says > NO_SAY].max(initial=0))
    return GpsDoubt(scatter_m, scatter_m * math.sqrt(LASTING_FRAMES / len(drift_m)), step_m)
