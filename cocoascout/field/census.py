"""Holds a survey against a ground census: what the model found and missed, and which places it can learn from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import shapely

from cocoascout.core.arrays import Array
from cocoascout.core.evidence import Cover, Site
from cocoascout.field.outbreaks import CROWN_M2, deepest_point, find_outbreaks
from cocoascout.field.shapes import Shape, merged, polygons, to_degrees, to_metres, traced

GPS_ERROR_M = 5.0
"""Of a phone or a handheld unit under cocoa."""
CROWN_RADIUS_M = math.sqrt(CROWN_M2 / math.pi)
SAME_OUTBREAK_M = 7.0
"""Sick crowns with no wider gap between them are one outbreak: it puts their trunks about 10 m apart."""
LEAST_JUDGED_SHARE = 0.5
"""An outbreak with less of its ground judged counts as neither found nor missed."""
SOUND_FROM_M = 10.0
"""Beyond the reach of a sick tree. Nearer ones may be infected and not yet marked, so nothing is learnt from them."""
SOUND_SPACING_M, SOUND_RADIUS_M, FEWEST_SOUND_PLACES = 10.0, 3.0, 20


@dataclass(frozen=True)
class Census:
    """In longitude and latitude."""

    sick: Sequence[Shape]
    """Points and polygons."""
    covered: Shape | None = None
    """The ground that was walked. None is all of it."""
    gps_error_m: float = GPS_ERROR_M


@dataclass(frozen=True)
class KnownPlace:
    outline: Shape
    is_sick: bool


@dataclass(frozen=True, eq=False)
class SiteCensus:
    """One site against the census. Shapes are in the site's metres."""

    site: Site
    threshold: float
    census: Census

    @cached_property
    def reach_m(self) -> float:
        """How far apart the two may put one tree. Their errors are independent."""
        errors_m = self.site.error_m[np.isfinite(self.site.error_m)]
        return math.hypot(self.census.gps_error_m, float(np.median(errors_m)) if len(errors_m) else 0.0)

    @cached_property
    def sick_m(self) -> Array:
        """A crown for each point, and each polygon as it is."""
        shapes_m = self._marks_m
        return np.where(shapely.area(shapes_m) > 0, shapes_m, shapely.buffer(shapes_m, CROWN_RADIUS_M, quad_segs=4))

    @cached_property
    def counted_m(self) -> Shape:
        """The ground that was both judged and walked."""
        return self._judged_m if self.census.covered is None else merged(self._judged_m & self._covered_m)

    @cached_property
    def suspects_m(self) -> Array:
        """The model's own, as if nobody had given a verdict."""
        return np.array(find_outbreaks(self.site.grid, self.site.score, self.threshold, crown=self.site.crown), object)

    @cached_property
    def outbreaks_m(self) -> list[Shape]:
        groups_m = polygons(merged(shapely.buffer(self.sick_m, SAME_OUTBREAK_M / 2, quad_segs=4)))
        tree = shapely.STRtree(self.sick_m)
        return [merged(self.sick_m[tree.query(group_m, "intersects")]) for group_m in groups_m]

    def is_walked(self, outbreak_m: Shape) -> bool:
        return self.census.covered is None or bool(outbreak_m.dwithin(self._covered_m, self.census.gps_error_m))

    def is_judged(self, outbreak_m: Shape) -> bool:
        return bool((outbreak_m & self._judged_m).area >= LEAST_JUDGED_SHARE * outbreak_m.area)

    def is_found(self, outbreak_m: Shape) -> bool:
        return bool(shapely.dwithin(outbreak_m, self.suspects_m, self.reach_m).any())

    @cached_property
    def false_suspects_m(self) -> list[Shape]:
        counted_m = [suspect_m for suspect_m in self.suspects_m if self.counted_m.intersects(deepest_point(suspect_m))]
        return [suspect_m for suspect_m in counted_m if not shapely.dwithin(suspect_m, self.sick_m, self.reach_m).any()]

    def sound_m(self, margin_m: float = 0.0) -> Shape:
        """Counted ground that no sick tree can be on, nor within the margin of."""
        return merged(self.counted_m - merged(shapely.buffer(self.sick_m, self.reach_m + margin_m, quad_segs=4)))

    def known_places(self) -> list[KnownPlace]:
        """Outbreaks are sick. Suspects and a spread of other counted ground, well away from them, are sound."""
        sick_m = [self._as_pictured(outbreak_m) for outbreak_m in self.outbreaks_m if self.is_judged(outbreak_m)]
        sound_m = self.sound_m(SOUND_FROM_M)
        parts_m = [merged(suspect_m & sound_m) for suspect_m in self.false_suspects_m]
        false_m = [part_m for part_m, whole_m in zip(parts_m, self.false_suspects_m) if part_m.area > whole_m.area / 2]
        spread_m = self._spread(sound_m - merged(self.suspects_m), max(len(sick_m), FEWEST_SOUND_PLACES))
        return [
            KnownPlace(to_degrees(self.site.frame, outline_m), is_sick)
            for is_sick, outlines_m in ((True, sick_m), (False, false_m + spread_m))
            for outline_m in outlines_m
        ]

    @cached_property
    def _marks_m(self) -> Array:
        return np.asarray(to_metres(self.site.frame, np.array(self.census.sick, object)))

    @cached_property
    def _judged_m(self) -> Shape:
        return traced(self.site.grid, self.site.cover == Cover.JUDGED)

    @cached_property
    def _covered_m(self) -> Shape:
        return shapely.make_valid(to_metres(self.site.frame, self.census.covered))

    def _as_pictured(self, outbreak_m: Shape) -> Shape:
        """A point may lie on a healthy neighbour, so each moves to the worst-looking crown within reach."""
        marks_m = self._marks_m[shapely.intersects(outbreak_m, self._marks_m)]
        return merged([mark_m if mark_m.area else self._worst_crown_near(mark_m) for mark_m in marks_m])

    def _worst_crown_near(self, point_m: Shape) -> Shape:
        xy_m = shapely.get_coordinates(point_m)
        window, part = self.site.grid.window(np.concatenate([xy_m - self.reach_m, xy_m + self.reach_m]))
        centres_m = part.centres()
        distances_m = np.linalg.norm(centres_m - xy_m, axis=-1)
        is_near = distances_m <= self.reach_m
        if is_near.any():
            # Of crowns that score alike, the nearest.
            best = np.lexsort((distances_m[is_near], -self._crown_scores[window][is_near].round(2)))[0]
            point_m = shapely.Point(centres_m[is_near][best])
        return point_m.buffer(CROWN_RADIUS_M, quad_segs=4)

    @cached_property
    def _crown_scores(self) -> Array:
        """The mean score over a crown's width around each cell."""
        cells = 2 * round(CROWN_RADIUS_M / self.site.grid.cell_m) + 1
        return cv2.blur(np.nan_to_num(self.site.score), (cells, cells))

    def _spread(self, ground_m: Shape, count: int) -> list[Shape]:
        """Up to so many discs, taken evenly from a lattice over the ground."""
        step = round(SOUND_SPACING_M / self.site.grid.cell_m)
        rows, columns = np.mgrid[step // 2 : self.site.grid.rows : step, step // 2 : self.site.grid.columns : step]
        points_m = shapely.points(self.site.grid.to_xy(np.column_stack([columns.ravel(), rows.ravel()])))
        discs_m = shapely.buffer(points_m, SOUND_RADIUS_M, quad_segs=4)
        shapely.prepare(ground_m)
        discs_m = discs_m[shapely.contains(ground_m, discs_m)]
        return list(discs_m[np.linspace(0, len(discs_m) - 1, min(count, len(discs_m)), dtype=int)])
