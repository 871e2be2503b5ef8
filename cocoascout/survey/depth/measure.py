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
from cocoascout.survey.depth.level import canopy_m, cocoa_level_m
from cocoascout.survey.depth.shade import find_shade
from cocoascout.survey.depth.stereo import stereo_pairs
from cocoascout.survey.depth.tops import Matched, measure_tops

BASE_SMOOTHING_M = 12.0
"""It takes the crowns out of the surface that alignment found."""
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
    return heights_from(grid, measure_tops(layout.views, base, jpeg, progress, kept), base.up_m)


def heights_from(grid: Grid, top_m: Array, base_m: Array) -> Heights | None:
    """`base_m` is a first guess at the cocoa's level."""
    if np.isfinite(top_m).sum() < FEWEST_CELLS:
        return None
    cocoa_m = cocoa_level_m(top_m, base_m)
    return Heights(grid, top_m, cocoa_m, find_shade(top_m, cocoa_m))


def on_canopy(layout: Layout, heights: Heights | None) -> Layout:
    """With the measured canopy in place of the surface that alignment found."""
    if heights is None:
        return layout
    up_m = canopy_m(heights.top_m, heights.cocoa_m, heights.shade > 0)
    return replace(layout, surface=Surface(heights.grid, up_m))


def height_notes(sites: Sequence[Site]) -> list[Message]:
    measured, photographed = 0, 0
    for site in sites:
        is_photographed = site.cover != Cover.NOT_PHOTOGRAPHED
        photographed += int(is_photographed.sum())
        if site.heights:
            is_measured = site.heights.grid.resampled(np.isfinite(site.heights.top_m), site.grid)
            measured += int((is_measured & is_photographed).sum())
    if measured:
        note = Message(
            "Heights are known for {share}% of the ground in the pictures. Elsewhere nothing is ruled out by its "
            "height, so a shade tree may raise a suspect or hide one.",
            share=round(100 * measured / photographed),
        )
        return [note]
    note = Message(
        "There are no heights: they need overlapping pictures, or a surface model beside the orthomosaic. Nothing is "
        "ruled out by its height, so a shade tree may raise a suspect or hide one."
    )
    return [note] if photographed else []
