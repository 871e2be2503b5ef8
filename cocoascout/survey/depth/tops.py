"""Measures the highest surface in each cell of a site, from all its pairs of views."""

from collections.abc import Callable, Iterator, MutableMapping, Sequence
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
from cocoascout.survey.depth.stereo import Pair, match_pair, placed_m, stereo_pairs, texture_of
from cocoascout.survey.depth.voxels import Voxels

AGREES_WITHIN_M, AGREEING_SHARE = 1.5, 0.4
"""A pair is cast out unless this share of its points lie this near the likeliest surface. A rolling shutter or a poor
pose bends all of a pair's points, and a bulge would pass for a tall tree."""
SAMPLE_POINTS = 300
SPECK_CELLS, SPECK_CLIFF_M = 20, 5.5
"""A patch this small, with such a cliff all round it, is a false match."""
SPECK_UNIT_M, NO_HEIGHT = 0.25, -32768
Matched = MutableMapping[tuple[str, str], Array]
"""What `match_pair` gave, by the two views' keys."""


def measure_tops(
    views: Sequence[View],
    base: Surface,
    jpeg: Callable[[str], bytes],
    progress: Progress,
    kept: Matched | None = None,
) -> Array:
    """On the grid of `base`, a smooth surface with cells of a metre. Pairs in `kept` are not matched again."""
    texture = lru_cache(32)(lambda view, picture: texture_of(view, picture, base))

    def points_of(pairs: Sequence[Pair]) -> Iterator[Array]:
        def pictures(pair: Pair) -> tuple[Pair, list[bytes]]:
            return pair, [] if kept and _keys(pair) in kept else [jpeg(view.key) for view in pair]

        return ordered_map(points, map(pictures, pairs))

    def points(job: tuple[Pair, list[bytes]]) -> Array:
        pair, jpegs = job
        if kept is not None and not jpegs:
            return placed_m(pair, kept[_keys(pair)])
        first, second = map(texture, pair, jpegs)
        matched = match_pair(pair, (first, second), base)
        if kept is not None:
            kept[_keys(pair)] = matched
        return placed_m(pair, matched)

    pairs, voxels, samples_m = stereo_pairs(views, base), Voxels(base.grid, base.up_m), []
    for points_m in points_of(pairs):
        voxels.add(points_m)
        samples_m.append(points_m[:: len(points_m) // SAMPLE_POINTS + 1].copy())
        progress(Message("Measuring heights"), len(samples_m), len(pairs))
    likeliest_m = voxels.likeliest_m()
    bent = [pair for pair, sample_m in zip(pairs, samples_m) if not _agrees(sample_m, base.grid, likeliest_m)]
    for points_m in points_of(bent):
        voxels.remove(points_m)
    return _without_specks(voxels.highest_m())


def _without_specks(top_m: Array) -> Array:
    steps = np.nan_to_num(top_m / SPECK_UNIT_M, nan=NO_HEIGHT).astype(np.int16)
    cv2.filterSpeckles(steps, NO_HEIGHT, SPECK_CELLS, SPECK_CLIFF_M / SPECK_UNIT_M)
    return np.where(steps == NO_HEIGHT, np.float32(np.nan), top_m)


def _keys(pair: Pair) -> tuple[str, str]:
    return pair[0].key, pair[1].key


def _agrees(points_m: Array, grid: Grid, likeliest_m: Array) -> bool:
    misses_m = np.abs(points_m[:, 2] - grid.values_at(likeliest_m, points_m[:, :2]))
    return bool((misses_m < AGREES_WITHIN_M).sum() >= AGREEING_SHARE * np.isfinite(misses_m).sum())
