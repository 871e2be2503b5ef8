"""Finds how far a camera's clock is from a log's: by the gaps between triggers, then by the pictures' motion."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.missions.telemetry.flight_logs import Log
from cocoascout.missions.telemetry.motion import DECISIVE, Flown, PictureRun, Timings, weigh_by_pictures

Span = tuple[float, float]
ANY_OFFSET = (-math.inf, math.inf)
SAMPLED_PHOTOS = 200
MAX_CANDIDATES = 300
STEP_S = 0.1
MAX_STEPS = 40_000
MISSED_SHARE = 0.1
"""How often a photo is expected to have no event in the log."""


@dataclass(frozen=True)
class Answer:
    offset_s: float | None
    """To be added to the camera's times; None if the evidence does not settle it."""
    likeliest_s: tuple[float, ...] = ()
    """If it is not settled, offsets that fit; none if the pictures are not from these logs at all."""


def find_offset(reel: PictureRun, logs: Sequence[Log], span_s: Span = ANY_OFFSET) -> Answer:
    flown, events_s = Flown(logs), events_of(logs)
    by_events = _by_events(reel, events_s, span_s)
    if by_events:
        leader, _, lead = by_events.contest(by_events.costs)
        if 2 * DECISIVE <= lead < math.inf:
            return Answer(float(by_events.offsets_s[leader]))
    timings = by_events or _by_track(reel, flown, span_s)
    if timings is None:
        return Answer(None)
    costs = weigh_by_pictures(reel, flown, timings)
    if np.isinf(costs).all():
        return Answer(None)
    leader, _, lead = timings.contest(costs)
    offset_s = float(timings.offsets_s[leader])
    # A clock that agrees with the leading pairing, give or take a time zone, is evidence too.
    if lead >= DECISIVE or (by_events and lead > 0 and abs(math.remainder(offset_s, 1800)) < 1):
        return Answer(offset_s)
    likeliest_s: list[float] = []
    for index in np.argsort(costs, kind="stable")[: (costs < costs[leader] + DECISIVE).sum()]:
        if all(abs(timings.offsets_s[index] - other_s) >= timings.apart_s for other_s in likeliest_s):
            likeliest_s.append(float(timings.offsets_s[index]))
    return Answer(None, tuple(likeliest_s))


def events_of(logs: Sequence[Log]) -> Array:
    return np.unique([time_s for log in logs for time_s in log.track.events_s])


def snap(times_s: Array, events_s: Array, within_s: float) -> Array:
    """Each time moved to the nearest event, if one is near enough."""
    if not len(events_s):
        return times_s
    nearest_s = events_s[np.searchsorted((events_s[1:] + events_s[:-1]) / 2, times_s)]
    return np.where(abs(nearest_s - times_s) <= within_s, nearest_s, times_s)


def _by_events(reel: PictureRun, events_s: Array, span_s: Span) -> Timings | None:
    """The offsets that put most photos on events. A true one is a cluster among the differences of their times."""
    possible = min(len(events_s), len(reel.times_s))
    if possible < 2 or possible < len(reel.times_s) / 10:
        return None
    sampled_s = reel.times_s[:: math.ceil(len(reel.times_s) / SAMPLED_PHOTOS)]
    differences_s = np.sort((events_s[:, None] - sampled_s).ravel())
    differences_s = differences_s[(span_s[0] <= differences_s) & (differences_s <= span_s[1])]
    ends = np.searchsorted(differences_s, differences_s + 2 * reel.precision_s, "right")
    votes, interval_s = ends - np.arange(len(ends)), float(np.median(np.diff(events_s)))
    apart_s = min(0.6 * interval_s, 2 * reel.precision_s)
    offsets_s: list[float] = []
    while len(offsets_s) < MAX_CANDIDATES and votes.any():
        start = int(np.argmax(votes))
        offsets_s.append(float(differences_s[start] + differences_s[ends[start] - 1]) / 2)
        low, high = np.searchsorted(differences_s, differences_s[start] + np.array([-apart_s, apart_s]), "right")
        votes[min(low, start) : high] = 0
    to_log_s = partial(snap, events_s=events_s, within_s=reel.precision_s)
    paired = np.array([np.isin(events_s, to_log_s(reel.times_s + offset_s)).sum() for offset_s in offsets_s])
    if not offsets_s or paired.max() < max(2, 0.6 * possible):
        return None
    # The denser the events, the less it means that a photo falls on one.
    by_chance = min(2 * reel.precision_s / interval_s, 0.85)
    missed = max(MISSED_SHARE, 1 - paired.max() / possible)
    worth = max(math.log((1 - missed) / by_chance * (1 - by_chance) / missed), 0.1)
    # Events closer than the photos' times can resolve are one answer, and the photos get a wider error instead.
    same_s = apart_s if interval_s > 2 * reel.precision_s else 2 * reel.precision_s
    return Timings(np.array(offsets_s), worth * (paired.max() - paired), same_s, to_log_s)


def _by_track(reel: PictureRun, flown: Flown, span_s: Span) -> Timings | None:
    """Every offset that puts most of the pictures, or most of a log, inside the other."""
    sampled_s = reel.times_s[:: math.ceil(len(reel.times_s) / 40)]
    seconds = np.unique(np.round(flown.times_s))
    # Unrelated logs may lie years apart, so offsets come from the seconds logged and not from a range.
    coarse_s = np.unique(np.round(seconds[:, None] - sampled_s[[0, len(sampled_s) // 2, -1]]))
    coarse_s = coarse_s[(span_s[0] <= coarse_s) & (coarse_s <= span_s[1])]
    placed = flown.covers(coarse_s[:, None] + sampled_s).mean(1)
    if not placed.any():
        return None
    coarse_s = coarse_s[placed >= 0.6 * placed.max()]
    step_s = min(1.0, max(STEP_S, len(coarse_s) / MAX_STEPS))
    offsets_s = (coarse_s[:, None] + np.arange(-0.5, 0.5, step_s)).ravel()
    placed = flown.covers(offsets_s[:, None] + sampled_s).mean(1)
    return Timings(offsets_s, DECISIVE * (placed.max() - placed), 1.0 + reel.precision_s, lambda times_s: times_s)
