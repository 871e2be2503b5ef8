"""What can be said of an orthomosaic without scoring it: its sharpness, and how much of each plot it shows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from cocoascout.core.i18n import Message
from cocoascout.core.parallel import ordered_map
from cocoascout.core.progress import Progress
from cocoascout.field.plots import Plot
from cocoascout.field.shapes import merged, traced
from cocoascout.seeing.check import Quality
from cocoascout.survey.choose import Scale
from cocoascout.survey.coverage import Hole, PlotCover, plot_covers
from cocoascout.survey.windows import Tiling, Window, read_window


@dataclass(frozen=True)
class SiteCheck:
    qualities: list[Quality]
    """Of each window that was read and shows ground."""
    plots: list[PlotCover]
    holes: list[Hole]


def check_site(tiling: Tiling, plots: Sequence[Plot], scale: Scale, *, sampled: int, progress: Progress) -> SiteCheck:
    """Reads the windows over the plots, and about `sampled` others."""
    extent = shapely.transform(shapely.box(*tiling.grid.bounds_m), tiling.frame.to_lonlat)
    farmland_m = shapely.transform(merged([p.shape for p in plots if extent.intersects(p.shape)]), tiling.frame.to_xy)
    step = math.ceil(len(tiling.windows) / sampled)

    def is_wanted(number: int, window: Window) -> bool:
        return number % step == 0 or bool(farmland_m.intersects(shapely.box(*window.own.bounds_m)))

    windows = [window for number, window in enumerate(tiling.windows) if is_wanted(number, window)]
    pictures = ordered_map(lambda window: read_window(window, tiling.frame, scale), windows)
    qualities, is_shown = [], np.zeros(tiling.grid.shape, bool)
    for done, (window, picture) in enumerate(zip(windows, pictures), 1):
        if picture:
            qualities.append(picture.quality)
            is_shown[window.own_cells] = picture.shown
        progress(Message("Checking sharpness"), done, len(windows))
    seen_m = traced(tiling.grid, is_shown)
    return SiteCheck(qualities, *plot_covers(tiling.frame, plots, seen_m, seen_m.point_on_surface()))
