"""The heights of a site, and what the results say of them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.evidence import Cover, Site
from cocoascout.core.geo import Grid
from cocoascout.core.heights import HEIGHTS_CELL_M, Heights
from cocoascout.core.i18n import Message
from cocoascout.core.progress import Progress
from cocoascout.core.surface import Surface
from cocoascout.results.stored_work import Layout
from cocoascout.survey.choose import outline_m, site_grid
from cocoascout.survey.depth.leaves import leafy_trees
from cocoascout.survey.depth.level import canopy_m, cocoa_level_m
from cocoascout.survey.depth.shade import find_shade
from cocoascout.survey.depth.stereo import stereo_pairs
from cocoascout.survey.depth.tops import Matched, measure_tops

BASE_SMOOTHING_M = 12.0
"""It takes the crowns out of the surface that alignment found."""
CHANGE_FROM_M = (0.7, 1.5)
"""Alignment's surface is kept within the first, and given up at the second: on open ground it is the more exact."""
UNKNOWN_REACH_CELLS = 15
"""It is also kept further than half of this from any measured cell."""
FEWEST_CELLS = 500
"""Fewer show nothing of the cocoa's level."""


def measure_heights(
    layout: Layout, jpeg: Callable[[str], bytes], progress: Progress, kept: Matched | None = None
) -> Heights | None:
    """None if too few pictures overlap, or if they agree on too little."""
    if not stereo_pairs(layout.views, layout.surface):
        return None
    outlines_m = np.array([outline_m(view, layout.surface) for view in layout.views])
    grid = site_grid(outlines_m, margin_m=2.0, cell_m=HEIGHTS_CELL_M)
    rough_m = layout.surface.height(grid.centres()).astype(np.float32)
    base = Surface(grid, cv2.GaussianBlur(rough_m, (0, 0), BASE_SMOOTHING_M / HEIGHTS_CELL_M))
    top_m, is_exact = measure_tops(layout.views, base, jpeg, progress, kept)
    heights = heights_from(grid, top_m, base.up_m, is_exact=is_exact)
    return heights and replace(heights, leafy=leafy_trees(heights, layout.views, jpeg))


def heights_from(grid: Grid, top_m: Array, base_m: Array, *, is_exact: bool = True) -> Heights | None:
    """`base_m` is a first guess at the cocoa's level."""
    if np.isfinite(top_m).sum() < FEWEST_CELLS:
        return None
    cocoa_m = cocoa_level_m(top_m, base_m)
    shade = find_shade(top_m, cocoa_m) if is_exact else np.zeros(grid.shape, np.uint16)
    return Heights(grid, top_m, cocoa_m, shade, is_exact)


def on_canopy(layout: Layout, heights: Heights | None) -> Layout:
    """With the measured canopy in place of the surface that alignment found, wherever the two plainly differ."""
    if heights is None or not heights.is_exact:
        return layout
    aligned_m = layout.surface.height(heights.grid.centres()).astype(np.float32)
    change_m = canopy_m(heights.top_m, heights.cocoa_m, heights.shade > 0) - aligned_m
    is_known = (np.isfinite(heights.top_m) | (heights.shade > 0)).astype(np.float32)
    is_near_known = np.minimum(4 * cv2.blur(is_known, (UNKNOWN_REACH_CELLS,) * 2), 1)
    share = is_near_known * np.interp(np.abs(change_m), CHANGE_FROM_M, (0, 1)).astype(np.float32)
    return replace(layout, surface=Surface(heights.grid, aligned_m + share * change_m))


def height_notes(sites: Sequence[Site]) -> list[Message]:
    measured, photographed, notes = 0, 0, []
    for site in sites:
        is_photographed = site.cover != Cover.NOT_PHOTOGRAPHED
        photographed += int(is_photographed.sum())
        if site.heights and site.heights.is_exact:
            is_measured = site.heights.grid.resampled(np.isfinite(site.heights.top_m), site.grid)
            measured += int((is_measured & is_photographed).sum())
    if measured:
        share = round(100 * measured / photographed)
        notes.append(Message("Heights are known for {share}% of the ground in the pictures.", share=share))
    if any(site.heights and not site.heights.is_exact for site in sites):
        notes.append(Message("The pictures disagree on heights, as with a rolling shutter or wind: none is relied on."))
    if not notes:
        notes.append(Message("There are no heights: they need overlapping pictures, or a mosaic's surface model."))
    caution = Message("Without heights nothing is ruled out by height: a shade tree may raise a suspect, or hide one.")
    return [*notes, caution] if photographed else []
