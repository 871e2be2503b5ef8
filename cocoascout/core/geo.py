"""Metres on the ground: a local frame for each site, and rasters in it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pyproj import Proj

from cocoascout.core.arrays import Array

M_PER_DEGREE = 111_195
"""Along a meridian, on a sphere of the Earth's mean radius. It is within 0.6% anywhere."""


@dataclass(frozen=True)
class LocalFrame:
    """Metres east and north of an origin. Unlike UTM it has no zone borders, and is true to scale on a farm."""

    lon: float
    lat: float

    @property
    def proj_string(self) -> str:
        return f"+proj=tmerc +lat_0={self.lat} +lon_0={self.lon} +datum=WGS84 +units=m"

    @cached_property
    def _proj(self) -> Proj:
        return Proj(self.proj_string)

    def to_xy(self, lonlat: ArrayLike) -> Array:
        """Last axis in and out. Suits `shapely.transform`."""
        points = np.asarray(lonlat, float)
        return np.stack(self._proj(points[..., 0], points[..., 1]), -1)

    def to_lonlat(self, xy_m: ArrayLike) -> Array:
        points = np.asarray(xy_m, float)
        return np.stack(self._proj(points[..., 0], points[..., 1], inverse=True), -1)


@dataclass(frozen=True)
class Grid:
    """A north-up raster in a local frame. Row 0, column 0 is the north-west cell."""

    west_m: float
    north_m: float
    cell_m: float
    rows: int
    columns: int

    @classmethod
    def around(cls, xy_m: Array, cell_m: float, margin_m: float = 0.0) -> Self:
        """The smallest grid, on multiples of the cell size, that holds the points and the margin."""
        points = xy_m.reshape(-1, 2)
        west, south = (math.floor(v / cell_m) for v in points.min(0) - margin_m)
        east, north = (math.floor(v / cell_m) + 1 for v in points.max(0) + margin_m)
        return cls(west * cell_m, north * cell_m, cell_m, north - south, east - west)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def bounds_m(self) -> tuple[float, float, float, float]:
        """West, south, east, north."""
        south_m, east_m = self.north_m - self.rows * self.cell_m, self.west_m + self.columns * self.cell_m
        return self.west_m, south_m, east_m, self.north_m

    def divided(self, cell_m: float) -> "Grid":
        """The same ground in smaller cells, of which a whole number must fit into each of its own."""
        parts = round(self.cell_m / cell_m)
        return Grid(self.west_m, self.north_m, cell_m, self.rows * parts, self.columns * parts)

    def centres(self) -> Array:
        """Of shape (rows, columns, 2)."""
        return self.to_xy(np.stack(np.meshgrid(np.arange(self.columns), np.arange(self.rows)), -1) + 0.5)

    def to_xy(self, column_row: Array) -> Array:
        """From cell coordinates, in which the north-west corner is (0, 0) and its cell's centre (0.5, 0.5)."""
        return np.asarray(column_row * (self.cell_m, -self.cell_m) + (self.west_m, self.north_m))

    def to_cells(self, xy_m: Array) -> Array:
        return np.asarray((xy_m - (self.west_m, self.north_m)) / (self.cell_m, -self.cell_m))

    def values_at(self, raster: Array, xy_m: Array) -> Array:
        """Those of the cells that hold some points, or else of the nearest cells."""
        cells = np.nan_to_num(self.to_cells(xy_m)).clip(0, (self.columns - 1, self.rows - 1)).astype(np.intp)
        return np.asarray(raster[cells[..., 1], cells[..., 0]])

    def resampled(self, raster: Array, onto: "Grid") -> Array:
        """Each of the other grid's cells takes the value of the nearest cell."""
        first = self.to_cells(onto.to_xy(np.array([0.5, 0.5])))
        columns, rows = (
            np.clip(start + np.arange(count) * onto.cell_m / self.cell_m, 0, limit - 1).astype(np.intp)
            for start, count, limit in zip(first, onto.shape[::-1], self.shape[::-1])
        )
        return np.asarray(raster[rows[:, None], columns])

    def window(self, xy_m: Array) -> tuple[tuple[slice, slice], "Grid"]:
        """The part of the grid around some points: its index, and itself as a grid. It may be empty."""
        cells = self.to_cells(xy_m.reshape(-1, 2))
        size = (self.columns, self.rows)
        left, top = np.clip(np.floor(cells.min(0)), 0, size).astype(int).tolist()
        right, bottom = np.clip(np.floor(cells.max(0)) + 1, 0, size).astype(int).tolist()
        west_m, north_m = self.to_xy(np.array([left, top])).tolist()
        return (slice(top, bottom), slice(left, right)), Grid(west_m, north_m, self.cell_m, bottom - top, right - left)
