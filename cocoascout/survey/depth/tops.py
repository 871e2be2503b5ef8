"""Measures the highest surface in each cell of a site, from all its pairs of views."""

import math
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from functools import lru_cache

import cv2
import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.evidence import View
from cocoascout.core.geo import Grid
from cocoascout.core.i18n import Message
from cocoascout.core.parallel import ordered_map
from cocoascout.core.progress import Progress
from cocoascout.core.surface import Surface
from cocoascout.survey.depth.bends import Bend, find_bends
from cocoascout.survey.depth.stereo import Pair, match_pair, placed_m, stereo_pairs, texture_of
from cocoascout.survey.depth.voxels import Voxels

AGREES_WITHIN_M, AGREEING_SHARE = 1.5, 0.4
"""A pair is cast out unless this share of its points lie this near the likeliest surface. A rolling shutter or a poor
pose bends all of a pair's points, and a bulge would pass for a tall tree."""
MOST_CAST_OUT = 0.2
"""Of the pairs. If more disagree, all are straightened first. Of one real flight's none did, and of another's 64%."""
SAMPLE_POINTS = 1000
SPECK_CELLS, SPECK_CLIFF_M = 20, 5.5
"""A patch this small, with such a cliff all round it, is a false match. A thin crown's summit has a lower one."""
SPECK_UNIT_M, NO_HEIGHT = 0.25, -32768
STALE_FROM = math.radians(0.15)
"""If one camera of a pair turns this far against the other, its points move by about 0.8 m."""
Matched = MutableMapping[tuple[str, str], tuple[Array, Array]]
"""By the two views' keys: how they were turned against each other, and what `match_pair` gave."""


class _PairPoints:
    """Matches pairs as they are asked for, so that a large flight's points are never all in memory."""

    def __init__(self, base: Surface, jpeg: Callable[[str], bytes], kept: Matched | None) -> None:
        self._base, self._jpeg, self._kept = base, jpeg, kept
        self._texture = lru_cache(32)(lambda view, picture: texture_of(view, picture, base))

    def __call__(self, pairs: Sequence[Pair], bends: Mapping[Pair, Bend]) -> Iterator[Array]:
        jobs = ((pair, self._pictures(pair)) for pair in pairs)  # the store is read in this thread
        for pair, points_m in zip(pairs, ordered_map(lambda job: self._points_m(*job), jobs)):
            yield bends[pair].undone(points_m) if bends else points_m

    def _pictures(self, pair: Pair) -> list[bytes]:
        """None, if what was kept of the pair still holds."""
        kept = self._kept.get(_keys(pair)) if self._kept else None
        is_current = kept and np.abs(kept[0] - _turn(pair)).max() < STALE_FROM
        return [] if is_current else [self._jpeg(view.key) for view in pair]

    def _points_m(self, pair: Pair, jpegs: Sequence[bytes]) -> Array:
        if self._kept and not jpegs:
            return placed_m(pair, self._kept[_keys(pair)][1])
        first, second = map(self._texture, pair, jpegs)
        matched = match_pair(pair, (first, second), self._base)
        if self._kept is not None:
            self._kept[_keys(pair)] = _turn(pair), matched
        return placed_m(pair, matched)


def measure_tops(
    views: Sequence[View],
    base: Surface,
    jpeg: Callable[[str], bytes],
    progress: Progress,
    kept: Matched | None = None,
) -> tuple[Array, bool]:
    """On the grid of `base`, a smooth surface with cells of a metre; and whether most pairs agree on it.

    Pairs in `kept` are not matched again.
    """
    pairs, points_of = stereo_pairs(views, base), _PairPoints(base, jpeg, kept)

    def counted(bends: Mapping[Pair, Bend]) -> tuple[Voxels, list[Array], list[Pair]]:
        """With a sample of each pair's points, and the pairs that disagree."""
        voxels, samples_m = Voxels(base.grid, base.up_m), []
        for points_m in points_of(pairs, bends):
            voxels.add(points_m)
            samples_m.append(points_m[:: len(points_m) // SAMPLE_POINTS + 1].copy())
            progress(Message("Measuring heights"), len(samples_m), len(pairs))
        likeliest_m = voxels.likeliest_m()
        bent = [pair for pair, sample_m in zip(pairs, samples_m) if not _agrees(sample_m, base.grid, likeliest_m)]
        return voxels, samples_m, bent

    bends: dict[Pair, Bend] = {}
    voxels, samples_m, bent = counted(bends)
    if len(bent) > MOST_CAST_OUT * len(pairs):
        bends = dict(zip(pairs, find_bends(samples_m)))
        voxels, _, bent = counted(bends)
    for points_m in points_of(bent, bends):
        voxels.remove(points_m)
    return _without_specks(voxels.highest_m()), len(bent) <= MOST_CAST_OUT * len(pairs)


def _keys(pair: Pair) -> tuple[str, str]:
    return pair[0].key, pair[1].key


def _turn(pair: Pair) -> Array:
    return np.asarray(pair[0].pose.matrix.T @ pair[1].pose.matrix)


def _agrees(points_m: Array, grid: Grid, likeliest_m: Array) -> bool:
    misses_m = np.abs(points_m[:, 2] - grid.values_at(likeliest_m, points_m[:, :2]))
    return bool((misses_m < AGREES_WITHIN_M).sum() >= AGREEING_SHARE * np.isfinite(misses_m).sum())


def _without_specks(top_m: Array) -> Array:
    steps = np.nan_to_num(top_m / SPECK_UNIT_M, nan=NO_HEIGHT).astype(np.int16)
    cv2.filterSpeckles(steps, NO_HEIGHT, SPECK_CELLS, SPECK_CLIFF_M / SPECK_UNIT_M)
    return np.where(steps == NO_HEIGHT, np.float32(np.nan), top_m)
