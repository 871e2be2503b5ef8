"""A north-up picture centred on 0,0 that is painted in metres."""

from dataclasses import dataclass

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb


@dataclass(frozen=True, eq=False)
class Canvas:
    image: Rgb
    m_per_px: float

    @property
    def extent_m(self) -> float:
        return len(self.image) * self.m_per_px

    def pixels(self, xy_m: Array) -> Array:
        pixels: Array = np.rint((xy_m * (1, -1) + self.extent_m / 2) / self.m_per_px - 0.5).astype(np.int32)
        return pixels

    def under(self, xy_m: Array, size_px: int) -> tuple[Rgb, tuple[slice, slice]]:
        """The pixels under a square centred on a place, and the part of the square that lies on the canvas."""
        left, top = (self.pixels(xy_m) - size_px // 2).tolist()
        x0, x1, y0, y1 = (min(max(v, 0), len(self.image)) for v in (left, left + size_px, top, top + size_px))
        return self.image[y0:y1, x0:x1], np.s_[y0 - top : y1 - top, x0 - left : x1 - left]

    def stamp(self, xy_m: Array, rgb: Rgb, mask: Array) -> None:
        target, part = self.under(xy_m, len(mask))
        if target.size:
            cv2.copyTo(rgb[part], mask[part], target)

    def darken(self, xy_m: Array, mask: Array, light: float) -> None:
        target, part = self.under(xy_m, len(mask))
        if target.size:
            cv2.copyTo(cv2.convertScaleAbs(target, alpha=light), mask[part], target)

    def shine(self, gain: Array) -> None:
        """Multiply the whole picture by a coarse map of red, green and blue gains up to 2."""
        fine = cv2.resize(as_bytes(gain * 128), self.image.shape[:2])
        cv2.multiply(self.image, fine, self.image, scale=1 / 128)


def as_bytes(values: Array) -> Array:
    return np.clip(values, 0, 255).astype(np.uint8)


def colour(
    rng: np.random.Generator, hue_deg: tuple[float, float], saturation: tuple[float, float], value: tuple[float, float]
) -> Array:
    """A random colour from these ranges, as red, green and blue from 0 to 255."""
    hsv = np.array([[[rng.uniform(*hue_deg) % 360, rng.uniform(*saturation), rng.uniform(*value)]]], np.float32)
    rgb: Array = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 0] * 255
    return rgb


def clouds(rng: np.random.Generator, size_px: int, blob_px: float) -> Array:
    """Smooth noise of about unit spread."""
    knots = min(size_px, int(size_px / blob_px) + 2)
    return cv2.resize(
        rng.standard_normal((knots, knots), np.float32), (size_px, size_px), interpolation=cv2.INTER_CUBIC
    )
