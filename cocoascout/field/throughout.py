"""Plots that decline throughout. Healthy ground gives an outbreak its edge, and there the pictures show none."""

import numpy as np
import shapely

from cocoascout.field.outbreaks import JOIN_M
from cocoascout.field.plots import Plot
from cocoascout.field.register import Register
from cocoascout.field.shapes import Shape, area_m2, frame_at, merged, polygons, tidy, to_degrees, to_metres

MOST_OF_PLOT, LEAST_M2 = 0.5, 1000.0
"""A scout can walk round a smaller outbreak, even if it fills a garden."""
WITHOUT_PLOT_M2 = 5000.0
"""Half of a small farm."""
CROSSING_STOPS, INSIDE_M = 5, 5.0


def declining_plots(outline: Shape, plots: Register) -> list[Plot]:
    """Those that lie mostly within it."""
    if area_m2(outline) < LEAST_M2:
        return []
    return [
        plot
        for plot in plots.touching(outline)
        if area_m2(merged(outline & plot.shape)) >= max(MOST_OF_PLOT * area_m2(plot.shape), LEAST_M2)
    ]


def is_throughout(outline: Shape, plots: Register) -> bool:
    return bool(area_m2(outline) >= WITHOUT_PLOT_M2 or declining_plots(outline, plots))


def split_by_plot(outline: Shape, plots: Register) -> list[Shape]:
    """Each declining plot is a suspect of its own, so that its verdict settles nothing next door."""
    parts, rest = [], outline
    for plot in declining_plots(outline, plots):
        if area_m2(own := tidy(merged(rest & plot.shape))) >= LEAST_M2:
            parts.append(own)
            rest = tidy(merged(rest - plot.shape))
    if not parts:
        return [outline]
    frame = frame_at(outline)
    beyond_m = polygons(to_metres(frame, rest))
    # A rim narrower than a tree is the GPS's error, and lies within the plot's removal anyway.
    wide_m = beyond_m[~shapely.is_empty(shapely.buffer(beyond_m, -JOIN_M / 2))]
    return [*parts, *to_degrees(frame, wide_m)]


def crossing(outline: Shape) -> list[tuple[float, float]]:
    """Stops on a W from one end of it to the other, as fields are sampled."""
    frame = frame_at(outline)
    outline_m = to_metres(frame, outline)
    inner_m = outline_m.buffer(-INSIDE_M)
    ground_m = outline_m if inner_m.is_empty else inner_m
    corner, following, _, previous = shapely.get_coordinates(shapely.oriented_envelope(ground_m))[:4]
    across, along = sorted((following - corner, previous - corner), key=np.linalg.norm)
    steps = np.arange(CROSSING_STOPS)[:, None]
    zigzag_m = corner + along * (steps + 0.5) / CROSSING_STOPS + across * np.where(steps % 2, 0.85, 0.15)
    stops_m = shapely.get_coordinates(shapely.shortest_line(ground_m, shapely.points(zigzag_m)))[::2]
    if not outline_m.contains(middle_m := outline_m.centroid):  # a ring is walked round
        stops_m = stops_m[np.argsort(np.arctan2(*(stops_m - middle_m.coords[0]).T))]
    return [(lon, lat) for lon, lat in frame.to_lonlat(stops_m).round(8).tolist()]
