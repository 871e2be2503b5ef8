"""What is known of the ground under a flight: how the land lies, and which trees are taller than is assumed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import shapely
from shapely import Geometry

from cocoascout.core.arrays import Array
from cocoascout.core.geo import Grid, LocalFrame
from cocoascout.missions.plans.surveyed_land import SurveyedLand

CELL_M = 5.0


class Land(Protocol):
    @property
    def doubt_m(self) -> float:
        """By how much the rise from one place to another may be understated."""

    @property
    def earlier_takeoff_m(self) -> float | None:
        """A level from which the pilot may take off again, wherever that was."""

    def levels_m(self, frame: LocalFrame, grid: Grid, wanted: Array) -> tuple[Array, Array]:
        """The lowest and the highest that the ground may be in each wanted cell, in any one datum."""


@dataclass(frozen=True, eq=False)
class Cells:
    """The ground in some area, as one row for each cell."""

    xy_m: Array
    low_m: Array
    high_m: Array
    tree_m: Array
    """How far the tallest measured thing may reach above the ground; 0 where nothing was measured."""

    def within(self, shape_m: Geometry, distance_m: float = 0.0) -> Array:
        """A mask of every cell with any part that near the shape."""
        return np.asarray(shapely.contains_xy(shape_m.buffer(distance_m + CELL_M), *self.xy_m.T))


@dataclass(frozen=True, eq=False)
class Terrain:
    land: Land
    surveys: Sequence[SurveyedLand] = ()
    """Each has a datum of its own, so only their trees' heights are taken, and stood on `land`."""
    is_followed: bool = False
    """Otherwise each flight is level, which rests neither on a rate of climb nor on a setting in the aircraft."""

    def cells(self, frame: LocalFrame, area_m: Geometry) -> Cells:
        padded_m = area_m.buffer(2 * CELL_M)
        grid = Grid.around(shapely.get_coordinates(padded_m), CELL_M)
        xy_m = grid.centres()
        wanted = shapely.contains_xy(padded_m, xy_m[..., 0], xy_m[..., 1])
        tree_m = np.zeros(grid.shape)
        for survey in self.surveys_over(frame, area_m):
            column, row = np.floor(grid.to_cells(frame.to_xy(survey.tree_lonlat))).astype(int).T
            is_here = (column >= 0) & (column < grid.columns) & (row >= 0) & (row < grid.rows)
            np.maximum.at(tree_m, (row[is_here], column[is_here]), survey.tree_m[is_here])
        return Cells(xy_m[wanted], *self.land.levels_m(frame, grid, wanted), tree_m[wanted])

    def surveys_over(self, frame: LocalFrame, area_m: Geometry) -> list[SurveyedLand]:
        area = shapely.transform(area_m, frame.to_lonlat)
        return [survey for survey in self.surveys if survey.reach.intersects(area)]
