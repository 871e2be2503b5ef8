"""Tells which of several timings of a run of pictures is true, from how the pictures move against the track."""

import cmath
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.errors import UserError
from cocoascout.core.surface import USUAL_CANOPY_M
from cocoascout.missions.telemetry.flight_logs import Log
from cocoascout.missions.telemetry.track import EDGE_S, MAX_GAP_S, offset_m

DECISIVE = 6.0
"""Costs are minus the logarithm of a likelihood, so this lead makes one timing 400 times as likely as another."""
MIN_PAIRS, MAX_PAIRS = 4, 30
MAX_PAIR_GAP_S = 15
FINE_S = 0.6
"""Timings this close may be one answer, yet put the pictures metres apart, so more pairs are decoded to part them."""
UNPLACED_COST = 3.0
MAX_MEAN_COST = 2.5
"""A timing that fits the pictures worse than this is wrong even if it is the best."""
USUAL_HEIGHT_M = 50.0


@dataclass(frozen=True, eq=False)
class PictureRun:
    """Pictures in the order taken, timed by a clock that may be wrong."""

    times_s: Array
    precision_s: float
    """How far a time may be from the shutter's, once the clock's offset is known."""
    focal: float
    """In long sides of the picture."""
    picture: Callable[[int, int], Rgb]
    """Takes an index and a long side in pixels."""


class Flown:
    """The logs as one table, to be read at many moments at once."""

    def __init__(self, logs: Sequence[Log]) -> None:
        rows, origin = {}, logs[0].track.path.samples[0]
        for log in logs:
            for time_s in {round(s * 10): s for s in (*log.track.path.times_s, *log.track.events_s)}.values():
                if fix := log.track.fix_at(time_s):
                    place = offset_m(origin, (fix.lon, fix.lat))
                    angles = fix.yaw_deg, fix.pitch_deg or 0, fix.roll_deg or 0
                    rows[time_s] = (place.real, place.imag, fix.height_above_takeoff_m, *angles)
        self.times_s = np.array(sorted(rows))
        east_m, north_m, height_m, yaw_deg, pitch_deg, roll_deg = np.array([rows[s] for s in sorted(rows)], float).T
        course = np.arctan2(np.diff(east_m, append=east_m[-1]), np.diff(north_m, append=north_m[-1]))
        self._yaw = np.unwrap(np.where(np.isnan(yaw_deg), course, np.radians(yaw_deg)))
        self._height_m = np.maximum(np.nan_to_num(height_m, nan=USUAL_HEIGHT_M) - USUAL_CANOPY_M, USUAL_CANOPY_M)
        ahead, left = np.tan(np.radians(np.clip([pitch_deg, roll_deg], -50, 50)))
        self._aim_m = east_m + 1j * north_m + self._height_m * np.exp(-1j * self._yaw) * (1j * ahead - left)

    def covers(self, times_s: Array) -> Array:
        padded_s = np.r_[-np.inf, self.times_s, np.inf]
        after = np.searchsorted(padded_s, times_s)
        since_s, until_s = times_s - padded_s[after - 1], padded_s[after] - times_s
        return np.asarray((since_s + until_s <= MAX_GAP_S) | (np.minimum(since_s, until_s) <= EDGE_S))

    def motion(self, first_s: Array, second_s: Array) -> tuple[Array, Array]:
        """How far the camera turns, and where the second view's middle lies in the first, in focal lengths."""
        yaw, height_m, aim_m = (np.interp(first_s, self.times_s, c) for c in (self._yaw, self._height_m, self._aim_m))
        moved_m = np.interp(second_s, self.times_s, self._aim_m) - aim_m
        shift = np.conj(moved_m * np.exp(1j * yaw)) / height_m
        shift[~(self.covers(first_s) & self.covers(second_s))] = np.nan
        return np.interp(second_s, self.times_s, self._yaw) - yaw, shift


@dataclass(frozen=True, eq=False)
class Timings:
    """Offsets that the camera's clock might have."""

    offsets_s: Array
    costs: Array
    apart_s: float
    """Offsets nearer than this to one another are the same answer."""
    to_log_s: Callable[[Array], Array]
    """Moves corrected times onto the log's camera events, where there are any."""

    def contest(self, costs: Array, apart_s: float = math.inf) -> tuple[int, int, float]:
        """The leader, its nearest rival, and the lead."""
        leader = int(np.argmin(costs))
        others = np.where(abs(self.offsets_s - self.offsets_s[leader]) >= min(apart_s, self.apart_s), costs, np.inf)
        return leader, int(np.argmin(others)), float(others.min()) - float(costs[leader])


def weigh_by_pictures(reel: PictureRun, flown: Flown, timings: Timings) -> Array:
    """Each timing's cost with what the pictures say against it; infinite if it does not fit them.

    Straight strips look alike under any timing, so the pair decoded next is always the one that best tells the
    leader from its nearest rival.
    """
    observe, costs = _observer(reel), timings.costs
    waiting = [int(i) for i in np.flatnonzero(np.diff(reel.times_s) < MAX_PAIR_GAP_S)]
    expected: list[tuple[Array, Array]] = []
    observed: list[tuple[float, complex]] = []
    misfits = np.zeros(len(costs))
    for tried in range(min(MAX_PAIRS, len(waiting))):
        leader, rival, lead = timings.contest(costs + misfits, FINE_S)
        if len(observed) >= MIN_PAIRS and lead >= 2 * DECISIVE:
            break
        if tried < MIN_PAIRS // 2:
            pair = waiting[len(waiting) * (2 * tried + 1) // MIN_PAIRS]
        else:
            times_s = timings.to_log_s(reel.times_s + timings.offsets_s[[leader, rival], None])
            turn, shift = flown.motion(times_s[:, :-1], times_s[:, 1:])
            # Pictures too far apart to match would say nothing.
            telling = _misfit(turn[0], shift[0], turn[1], shift[1]) * (np.nan_to_num(abs(shift[0])) * reel.focal < 0.6)
            pair = waiting[int(np.argmax(telling[waiting]))]
        waiting.remove(pair)
        if seen := observe(pair):
            observed.append(seen)
            expected.append(flown.motion(*timings.to_log_s(reel.times_s[pair : pair + 2, None] + timings.offsets_s)))
            misfits = _total_misfit(expected, observed)
    return np.where(misfits > MAX_MEAN_COST * max(len(observed), 2), np.inf, costs + misfits)


def _observer(reel: PictureRun) -> Callable[[int], tuple[float, complex] | None]:
    from cocoascout.core import matching

    @cache
    def features(index: int) -> matching.Features:
        return matching.detect(reel.picture(index, matching.LONG_SIDE_PX))

    def observe(index: int) -> tuple[float, complex] | None:
        try:
            found = matching.match(features(index), features(index + 1))
        except UserError:
            return None
        return (cmath.phase(found.turn), found.shift / reel.focal) if found else None

    return observe


def _total_misfit(expected: list[tuple[Array, Array]], observed: list[tuple[float, complex]]) -> Array:
    turn, shift = (np.array(part).T for part in zip(*expected))
    seen_turn, seen_shift = (np.array(part) for part in zip(*observed))
    # How the camera is turned in its mount, and the canopy's true distance, are one unknown complex factor.
    factor = np.nansum(seen_shift * shift.conj(), 1) / (np.nansum(abs(shift) ** 2, 1) + 1e-9)
    factor = np.exp(1j * np.angle(factor)) * np.clip(abs(factor), 0.4, 2.5)
    return np.asarray(_misfit(turn, shift * factor[:, None], seen_turn, seen_shift).sum(1))


def _misfit(turn: Array, shift: Array, other_turn: Array, other_shift: Array) -> Array:
    """Heavy-tailed, so that one false match cannot outvote the rest."""
    turned = abs(np.angle(np.exp(1j * (turn - other_turn)))) / (math.radians(4) + 0.15 * abs(other_turn))
    shifted = abs(shift - other_shift) / (0.03 + 0.2 * abs(other_shift))
    return np.asarray(np.nan_to_num(1.5 * np.log1p(turned**2 + shifted**2), nan=UNPLACED_COST))
