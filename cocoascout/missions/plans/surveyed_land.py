"""The land and the trees that a survey measured, reduced to what a flight plan needs."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import KDTree
from shapely import Geometry

from cocoascout.core.arrays import Array
from cocoascout.core.evidence import Cover, Site
from cocoascout.core.geo import Grid, LocalFrame
from cocoascout.core.surface import USUAL_CANOPY_M

BLOCK_M = 4.0
MISSED_TOP_M = 5.0
"""A measured top may be 3 m low, and bare twigs above it do not show at all."""
COCOA_DOUBT_M = 5.0
"""The ground is taken to lie 6 m under the cocoa, which may be 10 m tall at take-off and 5 m under the route."""
BESIDE_TRACK_M = 15.0
"""About half the distance between a survey's strips."""
CROWN_WINDOW_M = 45.0
"""A crown 30 m wide covers a third of a square with this side."""
SLOPE_BASE_M = 20.0
"""The slope is measured over steps this long, so that it is the land's and not the canopy's roughness."""
ERROR_PCT = 95
"""A few cells at the rim, seen by one unaligned picture, do not say how well the site is placed."""


@dataclass(frozen=True, eq=False)
class SurveyedLand:
    """One site, in its own frame and datum. `xy_m`, `low_m` and `high_m` have a row for each block that is known."""

    frame: LocalFrame
    xy_m: Array
    low_m: Array
    high_m: Array
    slope: float
    """Beyond what is known, the land may go on rising or falling this steeply."""
    tree_lonlat: Array
    tree_m: Array
    """Above the ground, with what a measurement may miss."""
    error_m: float
    """How far the survey may have misplaced things."""
    has_heights: bool
    earlier_takeoff_m: float | None
    doubt_m: float = COCOA_DOUBT_M

    @classmethod
    def of(cls, site: Site) -> Self | None:
        """None if the site's surface was assumed and not measured."""
        is_flown = any(view.aligned and not view.is_window for view in site.views)
        if site.heights is None and not is_flown:
            return None
        blocks = _Blocks(site.heights.grid if site.heights else site.grid)
        is_shown = site.cover != Cover.NOT_PHOTOGRAPHED
        if site.heights is None:
            top_m = np.where(is_shown, site.surface.height(site.grid.centres()), np.nan)
            cocoa_low_m = cocoa_high_m = _without_crowns(site.surface.height(blocks.grid.centres()), blocks.grid)
        else:
            top_m, cocoa_m = site.heights.top_m, site.heights.cocoa_m
            cocoa_low_m, cocoa_high_m = (blocks.each(pick, cocoa_m) for pick in (np.nanmin, np.nanmax))
        tallest_m = blocks.each(np.nanmax, top_m)
        has_top = np.isfinite(tallest_m)
        is_known = _under_aligned_views(site, blocks.grid) & _at_centres(is_shown, site.grid, blocks.grid)
        if site.heights is not None:
            is_known |= has_top
        if not is_known.any():
            return None
        # A pilot takes off in a clearing, whose floor may show, and may lie lower than the cocoa suggests.
        low_m = np.fmin(cocoa_low_m - USUAL_CANOPY_M, blocks.each(np.nanmedian, top_m))
        high_m = cocoa_high_m - USUAL_CANOPY_M
        tree_m = np.nan_to_num(tallest_m + MISSED_TOP_M - (cocoa_low_m - USUAL_CANOPY_M))
        errors_m = site.error_m[is_shown & np.isfinite(site.error_m)]
        return cls(
            frame=site.frame,
            xy_m=blocks.grid.centres()[is_known],
            low_m=low_m[is_known],
            high_m=high_m[is_known],
            slope=_usual_slope(np.where(is_known, high_m, np.nan), blocks.grid),
            tree_lonlat=site.frame.to_lonlat(blocks.grid.centres()[has_top | is_known]),
            tree_m=tree_m[has_top | is_known],
            error_m=float(np.percentile(errors_m, ERROR_PCT)) if errors_m.size else 0.0,
            has_heights=site.heights is not None and site.heights.is_exact,
            # Where the tags gave no height, 0 is about the canopy's mean level. It can only raise a flight.
            earlier_takeoff_m=0.0 if is_flown else None,
        )

    @cached_property
    def outline(self) -> Geometry:
        """Around the land that is known, in degrees."""
        return shapely.transform(shapely.multipoints(self.xy_m).convex_hull.buffer(BLOCK_M), self.frame.to_lonlat)

    @cached_property
    def reach(self) -> Geometry:
        """Around all that was measured, in degrees."""
        return shapely.multipoints(self.tree_lonlat).convex_hull

    @cached_property
    def _index(self) -> KDTree:
        return KDTree(self.xy_m)

    def levels_m(self, frame: LocalFrame, grid: Grid, wanted: Array) -> tuple[Array, Array]:
        distance_m, nearest = self._index.query(self.frame.to_xy(frame.to_lonlat(grid.centres()[wanted])))
        unknown_m = self.slope * np.maximum(distance_m - BLOCK_M, 0)
        return self.low_m[nearest] - unknown_m, self.high_m[nearest] + unknown_m

    def distance_m(self, lonlat: Array) -> Array:
        """To the nearest land that is known."""
        return np.asarray(self._index.query(self.frame.to_xy(lonlat))[0])


class _Blocks:
    """A site's cells, gathered into squares."""

    def __init__(self, cells: Grid) -> None:
        self._side = side = max(1, round(BLOCK_M / cells.cell_m))
        rows, columns = math.ceil(cells.rows / side), math.ceil(cells.columns / side)
        self.grid = Grid(cells.west_m, cells.north_m, side * cells.cell_m, rows, columns)

    def each(self, pick: Callable[..., Array], values: Array) -> Array:
        """NaN for a block that holds nothing else."""
        rows, columns, side = self.grid.rows, self.grid.columns, self._side
        padded = np.full((rows * side, columns * side), np.nan, np.float32)
        padded[: values.shape[0], : values.shape[1]] = values
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return pick(padded.reshape(rows, side, columns, side), axis=(1, 3)).astype(float)


def _at_centres(mask: Array, grid: Grid, other: Grid) -> Array:
    """On another grid; False beyond its own."""
    column, row = np.moveaxis(grid.to_cells(other.centres()) - 0.5, -1, 0)
    return np.asarray(ndimage.map_coordinates(mask, [row, column], order=0, mode="grid-constant"))


def _under_aligned_views(site: Site, grid: Grid) -> Array:
    """Alignment finds the land's level from parallax, of which there is little beyond the outer strips."""
    track_m = [view.pose.position_m[:2] for view in site.views if view.aligned and not view.is_window]
    hull_m = shapely.MultiPoint(track_m).convex_hull.buffer(BESIDE_TRACK_M)
    return np.asarray(shapely.contains_xy(hull_m, *np.moveaxis(grid.centres(), -1, 0)))


def _without_crowns(surface_m: Array, grid: Grid) -> Array:
    """A median keeps a slope and drops what covers under half of its window."""
    side = 2 * math.ceil(CROWN_WINDOW_M / 2 / grid.cell_m) + 1
    return np.asarray(ndimage.median_filter(surface_m, side, mode="nearest"))


def _usual_slope(level_m: Array, grid: Grid) -> float:
    """The median steepness, which a hill or a valley has as much as a plain slope."""
    step = math.ceil(SLOPE_BASE_M / grid.cell_m)
    here_m = level_m[:-step, :-step]
    rises_m = np.hypot(level_m[step:, :-step] - here_m, level_m[:-step, step:] - here_m)
    rises_m = rises_m[np.isfinite(rises_m)]
    return float(np.median(rises_m)) / (step * grid.cell_m) if rises_m.size else 0.0
