"""Changes to real pictures. Each that makes a declining crown has a control that makes a sound one the same way.

Every real declining crown is from a temperate wood. Without these, a model would learn that the tropics are healthy.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.missions.simulated.canvas import as_bytes, clouds, colour
from cocoascout.models.enhance import gcc
from scripts.canopy.conditions import Rng
from scripts.canopy.scenes import Label

VISIBLE_SHIFT_DEG = 14
"""Of hue. Sound crowns of one stand differ by less."""


@dataclass(frozen=True, eq=False)
class Tile:
    """A labelled picture at the model's scale. Edits change it in place."""

    rgb: Rgb
    labels: Array

    def under(self, xy_px: Array, side_px: int) -> tuple["Tile", tuple[slice, slice]]:
        """The tile under a square centred on a spot, and the part of the square that lies on it."""
        corner = np.asarray(xy_px, int) - side_px // 2
        (left, top), (right, bottom) = np.clip([corner, corner + side_px], 0, self.labels.shape[::-1])
        part = np.s_[top - corner[1] : bottom - corner[1], left - corner[0] : right - corner[0]]
        return Tile(self.rgb[top:bottom, left:right], self.labels[top:bottom, left:right]), part


def blob(rng: Rng, side_px: int) -> Array:
    """The opacity of a ragged disc that nearly fills a square."""
    steps = np.linspace(-1, 1, side_px, dtype=np.float32)
    ragged = 0.09 * clouds(rng, side_px, side_px / 4) + rng.uniform(0.02, 0.09) * clouds(rng, side_px, 3)
    depth = np.minimum(0.82 + ragged, 0.98) - np.hypot(steps, steps[:, None])
    return np.clip(depth * side_px / rng.uniform(2, 7), 0, 1)


def _blend(tile: Tile, xy_px: Array, *, rgb: Array, opacity: Array) -> None:
    target, part = tile.under(xy_px, len(opacity))
    target.rgb[:] = as_bytes(target.rgb + opacity[part][..., None] * (rgb[part] - target.rgb.astype(np.float32)))


def _relabel(tile: Tile, xy_px: Array, opacity: Array, label: Label) -> None:
    target, part = tile.under(xy_px, len(opacity))
    cover = cv2.blur(opacity, (7, 7))[part]
    stays_sound = label != Label.DECLINING and not np.isin(target.labels, (Label.DECLINING, Label.UNKNOWN)).any()
    target.labels[cover > 0.05] = Label.SOUND if stays_sound else Label.UNKNOWN
    target.labels[cover > 0.75] = label


def plant(tile: Tile, rng: Rng, xy_px: Array, *, crown: Rgb, label: Label) -> None:
    """Put a crown from elsewhere on a spot, with a shadow."""
    opacity = blob(rng, len(crown))
    shadow = rng.uniform(0, 0.6) * cv2.blur(opacity, (5, 5))
    _blend(tile, xy_px + rng.normal(0, len(crown) / 10, 2), rgb=np.zeros(crown.shape), opacity=shadow)
    _blend(tile, xy_px, rgb=crown * rng.uniform(0.75, 1.1), opacity=opacity)
    _relabel(tile, xy_px, opacity, label)


def open_gap(tile: Tile, rng: Rng, xy_px: Array, *, floor: Rgb, twigs: Rgb | None = None) -> None:
    """Show a shaded floor through the canopy. With the bright twigs of a leafless crown over it, it is a dead tree."""
    side_px = len(floor)
    overhang = np.clip(4 * (clouds(rng, side_px, rng.uniform(6, 16)) - rng.uniform(0.4, 1.6)), 0, 1)
    opacity = blob(rng, side_px) * (1 - overhang)
    to_sun = np.float32([[1, 0, rng.normal(0, side_px / 6)], [0, 1, rng.normal(0, side_px / 6)]])
    sunlit = cv2.blur(cv2.warpAffine(opacity, to_sun, (side_px, side_px)), (3, 3))
    shade = rng.uniform(0.3, 0.9)
    light = (shade + (1 - shade) * sunlit) * rng.uniform(0.55, 1.05)
    _blend(tile, xy_px, rgb=floor * light[..., None], opacity=opacity)
    if twigs is not None:
        grey = cv2.cvtColor(twigs, cv2.COLOR_RGB2GRAY).astype(np.float32)
        ridges = grey - cv2.blur(grey, (7, 7))
        _blend(tile, xy_px, rgb=twigs, opacity=opacity * np.clip(0.25 + ridges / (ridges.std() + 1), 0, 1))
    _relabel(tile, xy_px, opacity, Label.GROUND if twigs is None else Label.DECLINING)


def _tint(tile: Tile, xy_px: Array, *, paint: Array, opacity: Array) -> None:
    """Give the foliage around a spot another colour, and keep its light and shade."""
    target, part = tile.under(xy_px, len(opacity))
    rgb = target.rgb.astype(np.float32)
    is_leaf = np.clip((gcc(rgb) - 0.335) / 0.03, 0, 1)
    painted = rgb[..., 1:2] * paint / paint[1]
    target.rgb[:] = as_bytes(rgb + (opacity[part] * is_leaf)[..., None] * (painted - rgb))


def hue_deg(rgb: Array) -> Array:
    return cv2.cvtColor(cv2.blur(rgb.astype(np.float32), (9, 9)) / 255, cv2.COLOR_RGB2HSV)[..., 0]


def yellow(tile: Tile, rng: Rng, xy_px: Array, side_px: int) -> None:
    """Turn foliage yellow or tan. A crown then counts as declining, while grass and palms stay what they were."""
    target, part = tile.under(xy_px, side_px)
    before_deg, outline = hue_deg(target.rgb), blob(rng, side_px)
    if rng.random() < 0.5:
        outline = cv2.blur(outline, (side_px // 5, side_px // 5))
    mottle = np.clip(rng.uniform(0.65, 1.1) + rng.uniform(0, 0.3) * clouds(rng, side_px, rng.uniform(2, 6)), 0, 1)
    is_tan = rng.random() < 0.25
    paint = colour(rng, (24, 45), (0.35, 0.75), (1, 1)) if is_tan else colour(rng, (46, 63), (0.45, 0.8), (1, 1))
    _tint(tile, xy_px, paint=paint, opacity=outline * mottle)
    _brighten(target, (outline * mottle)[part], rng.uniform(0.85, 1.2) if is_tan else rng.uniform(1.0, 1.5))
    after_deg = hue_deg(target.rgb)
    is_lit = cv2.blur(target.rgb[..., 1], (7, 7)) > 60
    shows = (after_deg < 68) & (before_deg - after_deg > VISIBLE_SHIFT_DEG) & is_lit & (outline[part] > 0.7)
    was_crown = target.labels == Label.CROWN
    target.labels[(outline[part] > 0.05) & (was_crown | (target.labels == Label.SOUND))] = Label.UNKNOWN
    target.labels[was_crown & shows] = Label.DECLINING


def regreen(tile: Tile, rng: Rng, xy_px: Array, side_px: int) -> None:
    """The control for `yellow`: another green, cream blossom, or the scattered red young leaves of sound cocoa."""
    target, part = tile.under(xy_px, side_px)
    outline, look = blob(rng, side_px), rng.choice(["green", "lime", "blossom", "flush"])
    sprays = np.clip(3 * (clouds(rng, side_px, rng.uniform(2, 5)) - rng.uniform(0.2, 1.2)), 0, 1)
    if look == "flush":
        _tint(tile, xy_px, paint=colour(rng, (0, 35), (0.25, 0.5), (1, 1)), opacity=outline * sprays)
    elif look == "blossom":
        _tint(tile, xy_px, paint=colour(rng, (50, 80), (0.15, 0.45), (1, 1)), opacity=outline * sprays)
        _brighten(target, (outline * sprays)[part], rng.uniform(1.2, 1.7))
    else:
        hues_deg = (72, 85) if look == "lime" else (85, 130)
        _tint(tile, xy_px, paint=colour(rng, hues_deg, (0.3, 0.75), (1, 1)), opacity=outline)
        _brighten(target, outline[part], rng.uniform(0.7, 1.5))
    target.labels[target.labels == Label.DECLINING] = Label.UNKNOWN


def repaint_all(tile: Tile, rng: Rng, *, is_yellow: bool, is_mottled: bool = False) -> None:
    """Mottled, about half of the leaves change. Warm light changes them all, and that tells the two apart."""
    height, width = tile.labels.shape
    paint = colour(rng, (44, 58), (0.55, 0.85), (1, 1)) if is_yellow else colour(rng, (72, 110), (0.35, 0.85), (1, 1))
    everywhere = np.full((max(height, width) + 2,) * 2, rng.uniform(0.85, 1), np.float32)
    if is_mottled:
        leaves, trees = (clouds(rng, len(everywhere), blob_px) for blob_px in (rng.uniform(1.5, 3), 35))
        everywhere = np.clip(rng.uniform(0.45, 0.7) + 0.5 * leaves + 0.15 * trees, 0, 1)
        _brighten(tile, everywhere[1 : height + 1, 1 : width + 1], rng.uniform(1.1, 1.5))
    _tint(tile, np.full(2, len(everywhere) // 2 - 1), paint=paint, opacity=everywhere)
    tile.rgb[:] = as_bytes(tile.rgb * rng.uniform(1, 1.4))
    tile.labels[tile.labels == Label.DECLINING] = Label.UNKNOWN
    if is_yellow:
        is_lit_crown = (tile.labels == Label.CROWN) & (cv2.blur(tile.rgb[..., 1], (7, 7)) > 60)
        tile.labels[np.isin(tile.labels, (Label.CROWN, Label.SOUND))] = Label.UNKNOWN
        tile.labels[is_lit_crown] = Label.DECLINING


def _brighten(tile: Tile, opacity: Array, gain: float) -> None:
    tile.rgb[:] = as_bytes(tile.rgb * (1 + (gain - 1) * opacity[..., None]))


def littered(floor: Rgb, rng: Rng) -> Rgb:
    """The same floor in the colour of dead leaves, straw or soil, and sometimes strewn with leaves."""
    grey = cv2.cvtColor(floor, cv2.COLOR_RGB2GRAY).astype(np.float32)
    leaves = 1 + rng.uniform(0, 0.15) * clouds(rng, len(floor), rng.uniform(1, 2.5))
    shading = grey / (grey.mean() + 1) * leaves
    return as_bytes(shading[..., None] * colour(rng, (10, 48), (0.15, 0.55), (0.3, 0.75)))
