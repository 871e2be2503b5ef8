"""Draws a frame's scored tiles on it, in the colours of the map."""

from collections.abc import Sequence

import cv2
import numpy as np
import shapely
from PIL import ImageColor

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.geo import Grid
from cocoascout.core.scoring import ScoreGrid
from cocoascout.field.outbreaks import find_outbreaks
from cocoascout.field.shapes import Shape, polygons
from cocoascout.field.zones import Kind
from cocoascout.mapping.styles import HEAT_COLOURS, ZONE_STYLES, heat_stops
from cocoascout.stream.keyframes import FrameScores

OPACITY = (0.0, 0.16, 0.22)
"""At the three `heat_stops`. Low scores are clear: nothing is painted as healthy."""
CONTEXT, CLOSER_LOOK_PX = 0.1, 480
"""Around an alert, in long sides of its picture; and the size at which it is shown."""
OUTLINE_RGB = ImageColor.getrgb(ZONE_STYLES[Kind.OUTBREAK].colour)


def outlines_in(scores: FrameScores, size_px: tuple[int, int], threshold: float) -> list[Shape]:
    """The outbreaks in one picture, in the units of `Features.xy`."""
    grid = scores.grid
    left, top, right, _bottom = (np.subtract(grid.box_px, np.tile(size_px, 2) / 2) * scores.m_per_px).tolist()
    cells = Grid(left, -top, (right - left) / grid.score.shape[1], *grid.score.shape)
    side_m = max(size_px) * scores.m_per_px
    outlines_m = find_outbreaks(cells, grid.score, threshold, crown=grid.crown)
    return list(shapely.transform(outlines_m, lambda xy: xy * (1, -1) / side_m))


def draw_tiles(rgb: Rgb, scores: ScoreGrid, scored_width_px: int, outlines: Sequence[Shape], threshold: float) -> Rgb:
    """`scores` is in pixels of a picture of another width, and `outlines` in the units of `Features.xy`."""
    size_px, stops, score = rgb.shape[1::-1], heat_stops(threshold), np.nan_to_num(scores.score)
    bands = [*zip(*map(ImageColor.getrgb, HEAT_COLOURS)), np.multiply(OPACITY, 255)]
    tiles = np.stack([np.interp(score, stops, band) for band in bands], -1).astype(np.uint8)
    corner, far_corner = np.reshape(scores.box_px, (2, 2)) * size_px[0] / scored_width_px
    tile_px = (far_corner - corner) / score.shape[::-1]
    rgba = cv2.warpAffine(tiles, np.c_[np.diag(tile_px), corner + tile_px / 2 - 0.5], size_px, flags=cv2.INTER_NEAREST)
    opacity = rgba[..., 3].astype(np.float32) / 255
    drawn = cv2.blendLinear(cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), rgb, opacity, 1 - opacity)
    draw_outlines(drawn, shapely.transform(polygons(outlines), lambda xy: xy * max(size_px) + np.divide(size_px, 2)))
    return drawn


def draw_outlines(rgb: Rgb, outlines_px: Sequence[Shape] | Array) -> None:
    rings = [shapely.get_coordinates(part.exterior).astype(np.int32) for part in polygons(outlines_px)]
    for colour, width_px in (((255, 255, 255), 4), (OUTLINE_RGB, 2)):
        cv2.polylines(rgb, rings, True, colour, width_px, cv2.LINE_AA)


def closer_look(rgb: Rgb, outline: Shape) -> Rgb:
    """A square around an outline in the units of `Features.xy`, with that drawn on it."""
    size_px = np.array(rgb.shape[1::-1])
    outline_px = shapely.transform(outline, lambda xy: xy * size_px.max() + size_px / 2)
    bounds_px = np.reshape(outline_px.bounds, (2, 2))
    side_px = min(np.ptp(bounds_px, axis=0).max() + 2 * CONTEXT * size_px.max(), size_px.min())
    corner_px = np.clip(bounds_px.mean(0) - side_px / 2, 0, size_px - side_px)
    zoom = CLOSER_LOOK_PX / side_px
    square = cv2.warpAffine(rgb, np.c_[zoom * np.eye(2), -zoom * corner_px], (CLOSER_LOOK_PX, CLOSER_LOOK_PX))
    draw_outlines(square, [shapely.transform(outline_px, lambda xy: zoom * (xy - corner_px))])
    return square
