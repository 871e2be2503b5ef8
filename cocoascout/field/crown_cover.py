"""How much of the judged ground is tree crowns, so that a bare field does not read as sound cocoa."""

from collections.abc import Sequence

import numpy as np
import shapely

from cocoascout.core.evidence import Evidence, Site
from cocoascout.field.plots import Plot
from cocoascout.field.shapes import Shape, cells_inside, to_metres
from cocoascout.field.sites import extent

CROWN_FROM = 0.5
"""A cell counts if the model finds it likelier to be a crown than not."""


def crowns_ha(evidence: Evidence, plots: Sequence[Plot]) -> tuple[float | None, list[float | None]]:
    """In all, and in each plot. None where the model cannot tell."""
    total_m2, plots_m2 = 0.0, np.zeros(len(plots))
    tree = shapely.STRtree([plot.shape for plot in plots])
    for site in evidence.sites:
        if site.crown is None:
            return None, [None] * len(plots)
        total_m2 += np.count_nonzero(site.crown >= CROWN_FROM) * site.grid.cell_m**2
        for index in tree.query(extent(site), "intersects"):
            plots_m2[index] += _crowns_m2(site, plots[index].shape)
    return round(float(total_m2) / 1e4, 4), list((plots_m2 / 1e4).round(4).tolist())


def _crowns_m2(site: Site, shape: Shape) -> float:
    assert site.crown is not None
    shape_m = to_metres(site.frame, shape)
    window, part = site.grid.window(shapely.get_coordinates(shape_m))
    is_crown = cells_inside(part, shape_m) & (site.crown[window] >= CROWN_FROM)
    return float(np.count_nonzero(is_crown) * site.grid.cell_m**2)
