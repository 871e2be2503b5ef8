"""Finds how much later than the telemetry the video arrives, from how the pictures move.

A late picture is placed too far along the track. Within a strip that shifts every picture alike and cannot be seen.
It shows where speed or direction changes, and best between strips flown opposite ways, where it counts twice.
"""

import math
from collections.abc import Sequence

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.frames import Fix
from cocoascout.core.geo import LocalFrame
from cocoascout.core.surface import USUAL_CANOPY_M
from cocoascout.stream.keyframes import DELAYS_S
from cocoascout.stream.recording import USUAL_DELAY_S
from cocoascout.survey.align.links import Links
from cocoascout.survey.align.sketch import sketch
from cocoascout.survey.sample import ASSUMED_HEIGHT_M

MISS_M = 2.0
"""By how much GPS and pictures usually disagree about the step from one picture to another."""
USUAL_SIGMA_S, SEGMENT_SIGMA_S = 0.5, 0.3
"""How far a link's delay may be from the usual one, and one segment's from the others'."""
SURE_COST, SURE_WITHIN_S = 2.0, 0.5
ROUNDS = 2


def aims_m(site: LocalFrame, fixes: Sequence[Fix | None]) -> Array:
    """The ground under the picture's middle, as east + i south; NaN with no fix. Leaning would pass for a delay."""
    rows = [
        (f.lon, f.lat, f.height_above_takeoff_m, f.yaw_deg, f.pitch_deg, f.roll_deg) if f else [math.nan] * 6
        for f in fixes
    ]
    lon, lat, height_m, *angles_deg = np.array(rows, float).T
    yaw, pitch, roll = np.radians(angles_deg)
    clearance_m = np.maximum(np.nan_to_num(height_m, nan=ASSUMED_HEIGHT_M) - USUAL_CANOPY_M, 0)
    lean = np.nan_to_num(-np.exp(1j * yaw) * (np.tan(roll) + 1j * np.tan(pitch)))
    east_m, north_m = np.where(np.isnan(lon), np.nan, site.to_xy(np.nan_to_num(np.c_[lon, lat], nan=site.lon)).T)
    return np.asarray(east_m - 1j * north_m + clearance_m * lean)


def find_delays(aims: Array, segments: Array, chosen: Array, links: Links) -> tuple[Array, bool]:
    """For each frame, the index of its delay in DELAYS_S; and whether the pictures have settled the matter.

    `aims` is (frames, delays), from `aims_m`. Frames with the same number in `segments` share a delay, and `chosen`
    holds the indices so far.
    """
    whole = np.isfinite(aims.sum(1))
    links = {pair: matches for pair, matches in links.items() if whole[pair[0]] and whole[pair[1]]}
    if len(links) < 3:
        return chosen, False
    ends, shift = np.array(list(links)).T, np.array([matches.shift for matches in links.values()])
    for _ in range(ROUNDS):
        now_m = np.nan_to_num(aims[np.arange(len(aims)), chosen])
        seen_m = sketch(np.c_[now_m.real, -now_m.imag], np.full(len(aims), Fix.error_m), links)[ends[0]] * shift
        costs = _costs(aims[ends[1]] - aims[ends[0]], seen_m)
        common = int(np.argmin(costs + _prior(USUAL_DELAY_S, USUAL_SIGMA_S)))
        is_sure = bool((abs(DELAYS_S - DELAYS_S[common])[costs < costs[common] + SURE_COST] <= SURE_WITHIN_S).all())
        chosen = np.full(len(aims), common)
        # A link that reconnects may come back with another delay.
        for segment in np.tile(np.unique(segments[ends]), ROUNDS) if np.ptp(segments[ends]) else ():
            touched = (segments[ends] == segment).any(0)
            pairs = ends[:, touched]
            ends_m = np.where(segments[pairs, None] == segment, aims[pairs], aims[pairs, chosen[pairs], None])
            costs = _costs(ends_m[1] - ends_m[0], seen_m[touched]) + _prior(DELAYS_S[common], SEGMENT_SIGMA_S)
            chosen[segments == segment] = np.argmin(costs)
    return chosen, is_sure


def _costs(flown_m: Array, seen_m: Array) -> Array:
    """For each delay, the misfit of the steps flown (links, delays) to those seen, at their best scale and heading."""
    seen_m, weight = seen_m[:, None], np.ones(flown_m.shape)
    for _ in range(3):
        factor = (weight * flown_m * seen_m.conj()).sum(0) / ((weight * abs(seen_m) ** 2).sum(0) + 1e-9)
        weight = 1 / (1 + abs(flown_m - factor * seen_m) ** 2 / (3 * MISS_M**2))
    return np.asarray(-3 * np.log(weight).sum(0))


def _prior(delay_s: float, sigma_s: float) -> Array:
    return np.asarray(np.log1p(((DELAYS_S - delay_s) / sigma_s) ** 2))
