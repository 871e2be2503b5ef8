"""The farm in depth: what stands where, how high the cocoa is, and which crowns are shade trees."""

from dataclasses import dataclass

from cocoascout.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Heights:
    """Rasters on a site's grid. Heights are in the datum of its poses: above take-off, where the tags give that."""

    top_m: Array
    """The highest surface in each cell; NaN where the views do not agree on one."""
    cocoa_m: Array
    """The level of the cocoa's canopy, which follows the land and runs on under shade trees. Never NaN."""
    shade: Array
    """The number of the shade tree whose crown covers each cell, from 1; 0 where there is none."""

    @property
    def above_cocoa_m(self) -> Array:
        return self.top_m - self.cocoa_m
