"""Follows declining canopy from picture to picture, for alerts while there is no position to map it by."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np
import shapely

from cocoascout.core.geo import Grid
from cocoascout.core.matching import Features, Matches, match
from cocoascout.field.outbreaks import JOIN_M, find_outbreaks
from cocoascout.field.shapes import Shape
from cocoascout.stream.keyframes import FrameScores

AGREEING_FRAMES, AGREEING_S = 3, 1.0
MAX_MISSES = 2
MAPPING_VIEWS = 2
"""The map raises its own alert for ground that this many kept frames agree on."""
REMEMBERED = 50


@dataclass(eq=False)
class Sighting:
    """One outbreak, and the picture by which it is known again."""

    features: Features
    outline: Shape
    """In the units of `Features.xy`."""
    is_mapped: bool = False
    is_raised: bool = False


@dataclass(eq=False)
class _Trail:
    outline: Shape
    """In the latest picture."""
    since_s: float
    frames: int = 0
    kept_frames: int = 0
    misses: int = 0
    sighting: Sighting | None = None


def outlines_in(scores: FrameScores, size_px: tuple[int, int], threshold: float) -> list[Shape]:
    """The outbreaks in one picture, in the units of `Features.xy`."""
    grid = scores.grid
    left, top, right, _bottom = (np.subtract(grid.box_px, np.tile(size_px, 2) / 2) * scores.m_per_px).tolist()
    cells = Grid(left, -top, (right - left) / grid.score.shape[1], *grid.score.shape)
    side_m = max(size_px) * scores.m_per_px
    outlines_m = find_outbreaks(cells, grid.score, threshold, crown=grid.crown)
    return list(shapely.transform(outlines_m, lambda xy: xy * (1, -1) / side_m))


class SightingTracker:
    def __init__(self) -> None:
        self._features: Features | None = None
        self._trails: list[_Trail] = []
        self._sightings: deque[Sighting] = deque(maxlen=REMEMBERED)

    def see(
        self, features: Features, outlines: list[Shape], side_m: float, time_s: float, *, is_kept: bool
    ) -> list[Sighting]:
        """Take the next scored picture. Returns the outbreaks in it that enough pictures agree on."""
        moved = match(features, self._features) if self._trails and self._features else None
        self._features, near = features, JOIN_M / side_m
        self._trails = [
            replace(trail, outline=_carried(trail.outline, moved), misses=trail.misses + 1)
            for trail in self._trails
            if moved and trail.misses <= MAX_MISSES
        ]
        for outline in outlines:
            if not any(shapely.dwithin(trail.outline, outline, near) for trail in self._trails):
                self._trails.append(_Trail(outline, time_s))
        agreed = []
        for trail in self._trails:
            if not (parts := [outline for outline in outlines if shapely.dwithin(trail.outline, outline, near)]):
                continue
            trail.outline, trail.misses = shapely.union_all(parts), 0
            trail.frames, trail.kept_frames = trail.frames + 1, trail.kept_frames + is_kept
            if trail.frames >= AGREEING_FRAMES and time_s - trail.since_s >= AGREEING_S:
                sighting = trail.sighting = trail.sighting or self._recognise(features, trail.outline, 2 * near)
                sighting.is_mapped |= trail.kept_frames >= MAPPING_VIEWS
                # The picture with it nearest the middle is the likeliest to match one from another strip.
                if _off_centre(trail.outline) < _off_centre(sighting.outline):
                    sighting.features, sighting.outline = features, trail.outline
                agreed.append(sighting)
        return list(dict.fromkeys(agreed))

    def _recognise(self, features: Features, outline: Shape, near: float) -> Sighting:
        for known in reversed(self._sightings):
            moved = match(features, known.features)
            if moved and shapely.dwithin(_carried(known.outline, moved), outline, near):
                return known
        self._sightings.append(Sighting(features, outline))
        return self._sightings[-1]


def _carried(outline: Shape, moved: Matches) -> Shape:
    return shapely.transform(outline, lambda xy: (xy @ (1, 1j) * moved.turn + moved.shift).view(float).reshape(-1, 2))


def _off_centre(outline: Shape) -> float:
    return float(np.hypot(outline.centroid.x, outline.centroid.y))
