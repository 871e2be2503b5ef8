"""The shade trees of a survey, and how many stand over each plot."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from cocoascout.core.evidence import Evidence
from cocoascout.core.geo import LocalFrame
from cocoascout.core.heights import Heights
from cocoascout.field.plots import Plot
from cocoascout.field.shapes import NOTHING, Shape, area_m2, merged, to_degrees, traced

LEAST_MEASURED_SHARE = 0.5
"""Every flight sees a strip of its neighbours' plots. A count from less than this would pass for the whole plot's."""
FATTENING_M = 0.7
"""Matching draws a solid crown about this much too wide, even through the middles of its outer cells."""


@dataclass(frozen=True)
class ShadeCrown:
    lonlat: tuple[float, float]
    outline: Shape
    height_m: float
    """Above the cocoa around it."""
    area_m2: float


@dataclass(frozen=True)
class PlotShade:
    trees: int
    """Those whose middle is over the plot."""
    share: float
    """Of the measured ground, under any crown."""
    measured_share: float
    """Of the plot."""


@dataclass(frozen=True)
class Shade:
    crowns: Sequence[ShadeCrown] = ()
    measured: Shape = NOTHING
    """The ground that has heights."""

    @classmethod
    def of(cls, evidence: Evidence) -> "Shade":
        sites = [(site.frame, site.heights) for site in evidence.sites if site.heights and site.heights.is_exact]
        measured = [to_degrees(frame, traced(h.grid, np.isfinite(h.top_m) | (h.shade > 0))) for frame, h in sites]
        return cls([crown for site in sites for crown in _crowns(*site)], merged(measured))

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree([crown.outline for crown in self.crowns])

    def over(self, plot: Plot) -> PlotShade | None:
        """None unless most of the plot has heights."""
        if self.measured.is_empty or not plot.shape.area:
            return None
        measured = plot.shape & self.measured
        if measured.area < LEAST_MEASURED_SHARE * plot.shape.area:
            return None
        crowns = [self.crowns[index] for index in self._tree.query(plot.shape, "intersects")]
        return PlotShade(
            trees=sum(bool(shapely.contains_xy(plot.shape, *crown.lonlat)) for crown in crowns),
            share=round((merged([crown.outline for crown in crowns]) & measured).area / measured.area, 3),
            measured_share=round(measured.area / plot.shape.area, 3),
        )


def _crowns(frame: LocalFrame, heights: Heights) -> list[ShadeCrown]:
    crowns = []
    for tree in heights.shade_trees:
        centres_m = heights.grid.to_xy(tree.column_row + 0.5)
        hull_m = shapely.multipoints(centres_m).convex_hull
        outline_m = hull_m.buffer(-FATTENING_M) if tree.number in heights.leafy else hull_m
        outline = to_degrees(frame, outline_m if outline_m.area else hull_m)
        lon, lat = frame.to_lonlat(tree.xy_m).round(7).tolist()
        crowns.append(ShadeCrown((lon, lat), outline, round(tree.height_m, 1), round(float(area_m2(outline)))))
    return crowns
