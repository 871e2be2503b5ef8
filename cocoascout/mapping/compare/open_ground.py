"""Tells open ground from trees in pictures from above.

Colour cannot: a dead crown is as brown as the litter, and weeds are as green as cocoa. But anything with branches
shades itself, so it is rough at the scale of a leaf. Ground is cleared only when it is sharp, lit, smooth and leafless.
"""

from collections.abc import Callable
from enum import IntEnum

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.camera import to_pixels
from cocoascout.core.evidence import Cover, View
from cocoascout.core.geo import Grid
from cocoascout.core.rasters import disc_of_cells
from cocoascout.mapping.compare.register import Placed

M_PER_PX = 0.1
PX_PER_CELL = 10
COARSEST_M_PER_PX = 0.15
"""In coarser pictures, bare branches vanish."""
WIDEST_SLANT = 0.7
"""The tangent of 35 degrees. At a wider slant, the trees around a clearing hide too much of it."""
CONTEXT_CELLS = 12
GREEN_LEAF, YELLOW_LEAF = 0.06, 0.18
"""Excess green, as a share of brightness. Olive-brown litter has some too, so yellow must have more."""
CANOPY_ROUGHNESS = (0.02, 0.065)
"""Below the first, the picture is too soft to judge. Above the second, dead crowns could pass as smooth."""
FAINT, ROUGH, CROWN = 0.3, 0.52, 0.75
"""As shares of the roughness of the canopy in the same picture."""
ABOVE_FLOOR = 1.6
"""On very smooth ground, faint branches are still this much rougher than the rest."""
NARROWEST_CLEARING_M = 4.0
DARKEST, BRIGHTEST = 28, 245


class Ground(IntEnum):
    UNSEEN = 0
    CLEARED = 1
    STANDING = 2
    LEAFLESS = 3
    """Too rough to show that no dead tree stands there: from above, one is lost among cut branches or deep litter."""
    OVERGROWN = 4
    """Smooth and green: weeds, seedlings, or shoots from stumps."""
    OVERHANG = 5
    """Under the crowns of trees that may be rooted outside the removal zone."""


def classify(rgb: Rgb) -> Array:
    """`Ground` numbers for a picture at `M_PER_PX` that shows some living canopy to measure against."""
    colour = cv2.blur(rgb, (7, 7)).astype(np.float32)
    red, green, blue = cv2.split(colour)
    total = red + green + blue
    leafy = 2 * green - red - blue > np.where(green > red, GREEN_LEAF, YELLOW_LEAF) * (total + 60)
    roughness = _roughness(rgb)
    # Above the median, which weeds can pull down.
    canopy = float(np.percentile(roughness[leafy], 65)) if leafy.mean() > 0.02 else float(np.mean(CANOPY_ROUGHNESS))
    ground = np.full(leafy.shape, Ground.UNSEEN, np.uint8)
    if canopy < CANOPY_ROUGHNESS[0]:
        return ground
    roughness /= min(canopy, CANOPY_ROUGHNESS[1])
    smooth = roughness <= ROUGH
    if (floor := roughness[smooth & ~leafy]).size:
        smooth &= leafy | (roughness <= max(ABOVE_FLOOR * np.median(floor), FAINT))
    # The middle of a dense dead crown is smooth too, but it is narrower than a clearing.
    wide = cv2.erode((roughness <= ROUGH).astype(np.uint8), _disc(NARROWEST_CLEARING_M / 2))
    in_clearing = _near(wide, NARROWEST_CLEARING_M / 2 + 0.8)
    cores = cv2.morphologyEx((leafy & (roughness > CROWN)).astype(np.uint8), cv2.MORPH_OPEN, _disc(0.4))
    crowns = (_near(cores, 1.2) & _near(leafy, 0.3) & ~smooth).astype(np.uint8)
    lit = (total > 3 * DARKEST) & (total < 3 * BRIGHTEST)
    ground[lit | ~smooth] = Ground.LEAFLESS
    ground[lit & smooth & in_clearing] = Ground.CLEARED
    ground[leafy] = Ground.OVERGROWN
    # Roughness is measured over a metre or so, and spills that far from a crown onto the open ground beside it.
    ground[(ground == Ground.LEAFLESS) & _near(crowns, 1.5) & _near(ground == Ground.CLEARED, 1.5)] = Ground.CLEARED
    ground[cv2.morphologyEx(crowns, cv2.MORPH_CLOSE, _disc(0.6)) > 0] = Ground.STANDING
    return ground


def _near(mask: Array, radius_m: float) -> Array:
    return np.asarray(cv2.dilate(mask.astype(np.uint8), _disc(radius_m)) > 0)


def _roughness(rgb: Rgb) -> Array:
    """Contrast at 20 to 60 cm that runs in every direction. The edge of a path or a shadow runs in only one."""
    level = np.log(cv2.transform(rgb.astype(np.float32), np.full((1, 3), 1 / 3)) + 20)
    detail = cv2.GaussianBlur(level, (0, 0), 0.8) - cv2.GaussianBlur(level, (0, 0), 1.8)
    down, right = np.gradient(detail)
    energy, xx, yy, xy = (cv2.GaussianBlur(a, (0, 0), 4) for a in (detail**2, right**2, down**2, right * down))
    one_way = np.hypot(xx - yy, 2 * xy) / (xx + yy + 1e-9)
    return np.asarray(np.sqrt(energy * np.clip(1 - one_way, 0, 1)))


def _disc(radius_m: float) -> Array:
    return disc_of_cells(round(radius_m / M_PER_PX))


def look_at(placed: Placed, picture: Callable[[View], Rgb], cells: Grid) -> Array:
    """`Ground` numbers for a grid of the common frame, `PX_PER_CELL` times finer, each from the view most overhead.

    The mosaic will not do: it is coarser, and blending two views smooths a crown.
    """
    site, centres_m = placed.site, cells.centres()
    own_m = placed.to_own(centres_m)
    usable = np.isin(placed.sample(site.cover, centres_m, Cover.NOT_PHOTOGRAPHED), (Cover.JUDGED, Cover.DECLINED))
    lifted_m, slant, owner = site.surface.lift(own_m), np.where(usable, WIDEST_SLANT, 0), np.full(cells.shape, -1)
    for index, view in enumerate(site.views):
        ray_m = view.pose.position_m - lifted_m
        here = np.hypot(ray_m[..., 0], ray_m[..., 1]) / np.maximum(ray_m[..., 2], 1e-3)
        better = here < slant
        if view.aligned and not view.fault and better.any():
            better[better] = view.camera.sees(to_pixels(view.camera, view.pose, site.surface, own_m[better]))
            better[better] = ~site.hides(view, own_m[better])
            slant[better], owner[better] = here[better], index
    ground = np.full((cells.rows * PX_PER_CELL, cells.columns * PX_PER_CELL), Ground.UNSEEN, np.uint8)
    for index in np.unique(owner[owner >= 0]).tolist():
        owned_m = centres_m[owner == index]
        window, _ = cells.window(np.array([owned_m.min(0) - CONTEXT_CELLS, owned_m.max(0) + CONTEXT_CELLS]))
        above = _from_above(placed, site.views[index], picture(site.views[index]), own_m[window])
        if above is not None:
            rgb, inside = above
            owned = np.kron(owner[window] == index, np.ones((PX_PER_CELL,) * 2, bool)) & inside
            part = ground[tuple(slice(span.start * PX_PER_CELL, span.stop * PX_PER_CELL) for span in window)]
            part[owned] = classify(rgb)[owned]
    return ground


def _from_above(placed: Placed, view: View, rgb: Rgb, own_m: Array) -> tuple[Rgb, Array] | None:
    """The picture over these cells, and which pixels it holds. None if it is too coarse."""
    surface = placed.site.surface
    camera = view.camera.resized(*rgb.shape[1::-1])
    m_per_px = (view.pose.up_m - float(surface.height(own_m).mean())) / camera.focal_px
    if m_per_px > COARSEST_M_PER_PX:
        return None
    if m_per_px < M_PER_PX / 1.5:
        rgb = cv2.GaussianBlur(rgb, (0, 0), 0.3 * M_PER_PX / m_per_px)
    coarse_px = np.nan_to_num(to_pixels(camera, view.pose, surface, own_m), nan=-1).astype(np.float32)
    xy_px = cv2.resize(coarse_px, None, fx=PX_PER_CELL, fy=PX_PER_CELL)
    above = cv2.remap(rgb, xy_px[..., 0] - 0.5, xy_px[..., 1] - 0.5, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    return above, camera.sees(xy_px)
