"""Draws the scoreboard's mistakes side by side."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import shapely
from PIL import Image

from cocoascout.core.arrays import Rgb
from cocoascout.field.outbreaks import deepest_point
from cocoascout.field.shapes import Shape
from cocoascout.models.pictures import resized, tile_at
from scripts.canopy.scenes import SNAG, Scene
from scripts.canopy.tally import Outcome, disc

SIDE_M, SIDE_PX, COLUMNS = 16, 150, 8
FALSE_RGB, MISSED_RGB = (255, 0, 200), (0, 230, 255)


def close_view(scene: Scene, outline_m: Shape, colour: tuple[int, int, int], caption: str) -> Rgb:
    centre_m = shapely.get_coordinates(deepest_point(outline_m))[0]
    square = tile_at(scene.rgb, *centre_m / scene.m_per_px, round(SIDE_M / scene.m_per_px))
    picture = resized(square, SIDE_PX, SIDE_PX)
    for ring in shapely.get_rings(shapely.get_parts(outline_m.buffer(0.7))):
        xy_px = ((shapely.get_coordinates(ring) - centre_m) / SIDE_M + 0.5) * SIDE_PX
        cv2.polylines(picture, [xy_px.astype(np.int32)], True, colour)
    picture[:13] //= 3
    cv2.putText(picture, caption, (2, 10), cv2.FONT_HERSHEY_PLAIN, 0.8, (255, 255, 255))
    return picture


def write_contact_sheet(outcomes: Sequence[Outcome], path: Path) -> None:
    """False suspects in magenta, then missed crowns in cyan."""
    views = [close_view(o.scene, shape, FALSE_RGB, o.scene.place) for o in outcomes for shape in o.false]
    for result in outcomes:
        for mark in (mark for mark in result.missed if mark.name != SNAG):
            caption = f"{result.scene.place} {mark.name}"
            views.append(close_view(result.scene, disc(mark, mark.radius_m), MISSED_RGB, caption))
    sheet = Image.new("RGB", (COLUMNS * SIDE_PX, (len(views) // COLUMNS + 1) * SIDE_PX))
    for index, view in enumerate(views):
        row, column = divmod(index, COLUMNS)
        sheet.paste(Image.fromarray(view), (column * SIDE_PX, row * SIDE_PX))
    sheet.save(path)
