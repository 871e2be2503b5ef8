"""Decides which frames to match. Each is tried against a few neighbours, never against all."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.i18n import Message
from cocoascout.core.matching import Features, Matches, detect, match
from cocoascout.core.parallel import ordered_map
from cocoascout.core.progress import Progress

Pair = tuple[int, int]
Links = dict[Pair, Matches]
"""Matches by the indices of their two frames."""

MAX_REACH_M = 250.0


def find_links(xy_m: Array, features: Sequence[Features], picture: Callable[[int], Rgb], progress: Progress) -> Links:
    """Cheap tries first. Dearer ones are spent only where they could join groups that are still apart."""
    links: Links = {}

    def attempt(step: Message, pairs: Sequence[Pair], features_of: Callable[[int], Features]) -> None:
        found = ordered_map(lambda pair: match(features_of(pair[0]), features_of(pair[1])), pairs)
        for done, (pair, matches) in enumerate(zip(pairs, found), 1):
            if matches:
                links[pair] = matches
            progress(step, done, len(pairs))

    near, spare = _neighbours(xy_m)
    attempt(Message("Matching pictures"), near, features.__getitem__)
    reach_m = _reach_m(xy_m, links)
    near, spare = ([(i, j) for i, j in pairs if np.hypot(*(xy_m[i] - xy_m[j])) < reach_m] for pairs in (near, spare))
    weak = {index for pair in near if pair not in links for index in pair}
    attempt(Message("Matching pictures further apart"), [p for p in spare if weak & set(p)], features.__getitem__)
    group = groups(len(xy_m), links)
    apart = [(i, j) for i, j in near if (i, j) not in links and (group[i] != group[j] or j == i + 1)]
    attempt(Message("Matching difficult pictures"), apart, lru_cache(64)(lambda i: detect(picture(i), thorough=True)))
    return links


def groups(count: int, pairs: Iterable[Pair]) -> Array:
    """For each frame, the number of the group that chains of links join it to."""
    first, second = np.array(list(pairs), int).reshape(-1, 2).T
    return np.asarray(connected_components(coo_array((np.ones(len(first)), (first, second)), (count, count)))[1])


def _neighbours(xy_m: Array) -> tuple[list[Pair], list[Pair]]:
    """Consecutive frames and the short sides of the positions' Delaunay triangles; then the longest sides."""
    index_at = {tuple(xy): index for index, xy in enumerate(xy_m.tolist())}
    triangles = shapely.get_coordinates(shapely.delaunay_triangles(shapely.multipoints(xy_m))).reshape(-1, 4, 2)
    sides, longest = set(), set()
    for ring in triangles.tolist():
        a, b, c = sorted(index_at[tuple(xy)] for xy in ring[:3])
        three = [(a, b), (b, c), (a, c)]
        sides.update(three)
        longest.add(max(three, key=lambda pair: np.hypot(*(xy_m[pair[0]] - xy_m[pair[1]]))))
    near = (sides - longest) | {(index, index + 1) for index in range(len(xy_m) - 1)}
    # Skipping one frame bridges a picture that matches nothing.
    return sorted(near), sorted((longest | {(index, index + 2) for index in range(len(xy_m) - 2)}) - near)


def _reach_m(xy_m: Array, links: Links) -> float:
    """How far apart two frames can be and still overlap: most of a picture's long side on the ground."""
    sides_m = [np.hypot(*(xy_m[i] - xy_m[j])) / abs(m.shift) for (i, j), m in links.items() if abs(m.shift) > 0.02]
    return 0.8 * float(np.median(sides_m)) if sides_m else MAX_REACH_M
