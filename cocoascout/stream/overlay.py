"""Draws a frame's scored tiles on it, in the colours of the map."""

from collections.abc import Sequence

import cv2
import numpy as np
import shapely
from PIL import ImageColor

from cocoascout.core.arrays import Rgb
from cocoascout.core.scoring import ScoreGrid
from cocoascout.field.shapes import Shape, polygons
from cocoascout.field.zones import Kind
from cocoascout.mapping.styles import HEAT_COLOURS, ZONE_STYLES, heat_stops

OPACITY = (0.0, 0.16, 0.22)
"""At the three `heat_stops`. Low scores are clear: nothing is painted as healthy."""
OUTLINE_RGB = ImageColor.getrgb(ZONE_STYLES[Kind.OUTBREAK].colour)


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
    rings = [
        (shapely.get_coordinates(part.exterior) * max(size_px) + np.divide(size_px, 2)).astype(np.int32)
        for part in polygons(outlines)
    ]
    for colour, width_px in (((255, 255, 255), 4), (OUTLINE_RGB, 2)):
        cv2.polylines(drawn, rings, True, colour, width_px, cv2.LINE_AA)
    return drawn
