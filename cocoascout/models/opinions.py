"""Any model's opinion of one picture, and a drawing of where its evidence lies."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from cocoascout.core.arrays import Rgb
from cocoascout.core.files import replacing
from cocoascout.core.i18n import Message
from cocoascout.models.base import CloseupModel, Opinion, OverheadModel, Tile, grid_tiles
from cocoascout.models.pictures import scaled
from cocoascout.seeing.check import check_picture

SMALLEST_PX = 16
DRAWING_PX = 1600
DIMMED = 0.6
EVIDENCE_RGB = (255, 0, 200)  # no leaf, soil or pod has this colour


def opinion_of(model: OverheadModel | CloseupModel, rgb: Rgb, m_per_px: float | None = None) -> Opinion:
    """Tiles are in this picture's pixels. Without `m_per_px`, the picture is taken to be at the model's own scale."""
    manifest = model.manifest
    if m_per_px is not None and m_per_px > manifest.max_m_per_px:
        reason = Message(
            "At {found} m per pixel the picture is too coarse: {model} needs {limit} or finer. Take it from closer.",
            found=m_per_px,
            model=manifest.name,
            limit=manifest.max_m_per_px,
        )
        return Opinion("out_of_scale", None, reason)
    if isinstance(model, CloseupModel):
        return model.judge(rgb, m_per_px)

    factor = m_per_px / manifest.m_per_px if m_per_px and manifest.m_per_px else 1.0
    if round(min(rgb.shape[:2]) * factor) < SMALLEST_PX:
        reason = Message("The picture covers too little ground for a model of whole crowns. Take it from higher up.")
        return Opinion("out_of_scale", None, reason)
    checked = check_picture(scaled(rgb, min(factor, 1)), may_face_horizon=True)
    if fault := checked.quality.fault:
        return Opinion(fault.name.lower(), None, Message("It was not scored: {reason}.", reason=fault.reason))
    at_scale = scaled(checked.rgb, max(factor, 1))
    grid = model.score_grid(at_scale)
    if regions := checked.quality.regions:
        grid = regions.unsmeared(grid, at_scale.shape[1::-1])
    height, width = rgb.shape[:2]
    box_px = np.array(grid.box_px) * np.tile([width / at_scale.shape[1], height / at_scale.shape[0]], 2)
    tiles = grid_tiles(box_px, grid.score, within_px=(width, height))
    if not tiles:
        return Opinion("unseen", None, Message("The model could not judge any part of the picture."))
    score = max(tile.score for tile in tiles)
    return Opinion(manifest.classes[-1 if score >= manifest.threshold else 0], score, tiles=tiles)


def draw_evidence(rgb: Rgb, tiles: tuple[Tile, ...], threshold: float, path: Path) -> None:
    """Save the picture with the parts that score over the threshold outlined, and the rest dimmed."""
    factor = min(1.0, DRAWING_PX / max(rgb.shape[:2]))
    picture = scaled(rgb, factor)
    heat = np.zeros(picture.shape[:2], np.float32)
    for tile in tiles:
        x0, y0, x1, y1 = (max(0, round(edge * factor)) for edge in tile.box_px)
        heat[y0:y1, x0:x1] = tile.score
    marked = (heat >= threshold).astype(np.uint8)
    if marked.any():
        picture = np.where(marked[..., None], picture, (picture * DIMMED).astype(np.uint8))
    outlines, _tree = cv2.findContours(marked, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(picture, outlines, -1, EVIDENCE_RGB, 2, cv2.LINE_AA)
    with replacing(path) as scratch:
        Image.fromarray(picture).save(scratch, "JPEG", quality=88)
