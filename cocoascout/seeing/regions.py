"""A picture's light and detail by region, which show a cloud's shadow, or water on the lens."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.scoring import ScoreGrid

MOST_REGIONS, SMALLEST_REGION_PX = 32, 28
"""Along the long side. At the canopy model's scale, a region is at least one crown across."""
FOLIAGE_GREEN = 0.36
"""The green chromatic coordinate. Water, roofs and roads are smooth in any picture, so only foliage shows a blur."""
DARKEST_FOLIAGE = 18
FEATURELESS = 0.9
"""Detail, in levels. Real green water and smooth fields have a little more. Foliage blurred by 1.4 m has 0.4 to 1."""
SUNLIT = 60
"""Brightness, in levels. Below it, a brighter view of the same ground is worth a slant."""
SHADE_COST, LENS_COST = 2.5, 2.0
"""On the logarithms of lost light and lost detail. Losing a third of either is then as bad as a slant of 45°."""
CLOUD_SHADE, DEEP_SHADE = 0.45, 45
"""As a share of the sunlit foliage, and in levels. Dark trees beside a bright lawn meet only the first."""
FEWEST_FOR_LENS = 8
LENS_CLARITY = (0.45, 0.8)
"""A part of the lens that passes less than the first share of the detail hides the ground. From the second it is
clear: the corners of real lenses and the luck of a short flight take off that much."""
BLOCK = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Regions:
    """Arrays of one shape, which tile the picture."""

    brightness: Array
    detail: Array
    """The mean departure of a pixel from its neighbours. NaN where there is no foliage to tell by."""
    lens: Array
    """The share of the detail that this part of the lens passes, as far as is known."""

    @classmethod
    def of(cls, rgb: Rgb, is_shown: Array | None = None) -> Self:
        side_px = max(max(rgb.shape) / MOST_REGIONS, SMALLEST_REGION_PX)
        size = [max(round(length_px / side_px), 1) for length_px in rgb.shape[1::-1]]

        def means(values: Array) -> Array:
            return cv2.resize(np.asarray(values, np.float32), size, interpolation=cv2.INTER_AREA)

        gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
        colour = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA).astype(np.float32)
        blurred = cv2.blur(gray, (5, 5))
        brightness, detail = means(gray), means(cv2.absdiff(gray, blurred, dst=blurred))
        is_foliage = (colour[..., 1] > FOLIAGE_GREEN * colour.sum(axis=2)) & (brightness > DARKEST_FOLIAGE)
        if is_shown is not None:
            is_foliage &= means(is_shown) > 0.9
        return cls(brightness, np.where(is_foliage, detail, np.float32("nan")), np.ones_like(detail))

    @property
    def smeared(self) -> Array:
        """Where the ground cannot be judged. One region more on every side takes in a drop's rim."""
        featureless = cv2.dilate(_broad(self.detail < FEATURELESS), BLOCK) > 0
        return np.asarray(featureless | (self.lens < LENS_CLARITY[0]))

    def is_smeared_at(self, shares: Array) -> Array:
        """For places as `at_shares` takes them."""
        return at_shares(self.smeared, shares) > 0.5

    def unsmeared(self, scores: ScoreGrid, size_px: Sequence[int]) -> ScoreGrid:
        """Scores of a picture of this width and height, without those of its smeared regions."""
        (left, top, right, bottom), (rows, columns) = scores.box_px, scores.score.shape
        x_px, y_px = np.linspace(left, right, 2 * columns + 1)[1::2], np.linspace(top, bottom, 2 * rows + 1)[1::2]
        is_smeared = self.is_smeared_at(np.dstack(np.meshgrid(x_px, y_px)) / size_px)
        return replace(scores, score=np.where(is_smeared, np.nan, scores.score))

    @property
    def clouded(self) -> Array:
        """Broad patches of foliage that are far darker than the rest."""
        is_foliage = np.isfinite(self.detail)
        sunlit = np.quantile(self.brightness[is_foliage], 0.9) if is_foliage.any() else 0
        return _broad(is_foliage & (self.brightness < min(CLOUD_SHADE * sunlit, DEEP_SHADE))) > 0

    @property
    def flaw(self) -> Array:
        """0 where the ground is sunlit and the lens clear, and more the worse that it is seen."""
        shade = np.log(SUNLIT / np.clip(cv2.blur(self.brightness, (3, 3)), 1, SUNLIT))
        dullness = np.log(LENS_CLARITY[1] / np.clip(self.lens, 0.01, LENS_CLARITY[1]))
        return np.asarray(SHADE_COST * shade + LENS_COST * dullness, np.float32)


def with_lens(pictures: Sequence[Regions | None]) -> list[Regions | None]:
    """The ground changes from one picture to the next. What stays dull in them all is on the lens."""
    alike = defaultdict(list)
    for regions in filter(None, pictures):
        alike[regions.detail.shape].append(regions)
    lenses = {shape: _lens(group) for shape, group in alike.items()}
    return [regions and replace(regions, lens=lenses[regions.detail.shape]) for regions in pictures]


def _lens(pictures: Sequence[Regions]) -> Array:
    # Over brightness, so that shade and dark corners do not count.
    textures = np.sort([regions.detail / np.maximum(regions.brightness, 1) for regions in pictures], axis=0)
    counts = np.isfinite(textures).sum(axis=0)
    is_known = counts >= FEWEST_FOR_LENS
    if not is_known.any():
        return np.ones(counts.shape, np.float32)
    # The upper quartile, since some pictures have a lawn there. NaN sorts last.
    usual = np.take_along_axis(textures, 3 * counts[None] // 4, axis=0)[0]
    clarity = np.where(is_known, usual / max(np.quantile(usual[is_known], 0.95), 1e-6), 1)
    return cv2.medianBlur(np.minimum(clarity, 1).astype(np.float32), 3)


def _broad(mask: Array) -> Array:
    """Without the patches that are under three regions across."""
    opened = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, BLOCK, borderValue=0)
    return np.asarray(opened)


def at_shares(values: Array, xy: Array) -> Array:
    """Between the regions' centres, for a two-dimensional array of shares of the picture's width and height."""
    if not xy.size:
        return np.zeros(xy.shape[:2], np.float32)
    x, y = np.moveaxis(np.nan_to_num(xy).clip(0, 1) * values.shape[::-1] - 0.5, -1, 0).astype(np.float32)
    return cv2.remap(values.astype(np.float32), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
