"""Takes haze, evening light and colour profiles out of a picture, going by its own darks, contrast and greys.

A picture that is within the range of clear daylight is left as it is.
"""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb

SAMPLED_PIXELS = 60_000
CLEAR_DARKS = 0.33
"""The darkest 1% of a picture over its mean. It is the middle of the model's real pictures, which run from 0.1."""
VEILED_DARKS = (0.42, 0.58)
"""Below the first, there is no veil. From the second, the whole of it is taken off."""
AIR_TINTS = np.array([(-0.05, -0.005), (0.085, 0.01)])
"""The least and most `_tint` of a veil: from blue mist to Harmattan dust, and never green or magenta."""
MOST_STRETCH = 6.0
WHITE = 245
COOLEST_SHARE, COOLEST_BY_DAY = 0.005, -0.04
"""By day, this share of the lit pixels is grey or bluer: twigs, stones, roofs and the shine on leaves. The second is
the logarithm of their blue over their red."""
MOST_COOLING = 0.6
WARM_LIGHT = np.array([0.37, 0, -0.63])
"""How the logarithms of red, green and blue move as the sun sinks."""
LEAF_GREENNESS = (0.15, 0.3)
"""The logarithm of green over a grey's. From the second, the coolest pixels are leaves."""
YELLOW_WARMTH = (0.7, 0.85)
"""Where they are leaves and warmer than this, no light explains it: the trees are all yellow, and stay so."""
COLOURFULNESS = (0.12, 0.36)
"""Chroma over brightness. Clear forest reaches the second. A veiled picture is brought up to the first, since a flat
profile drains colour as well as contrast."""
MOST_SATURATION = 2.0
GREY = np.full((3, 3), 1 / 3)


@dataclass(frozen=True, eq=False)
class Tone:
    """A picture's tones, and the steps that correct them, in order."""

    brightness: float
    contrast: float
    """From its darkest 1% to its lightest, in levels."""
    veil: Array
    """The red, green and blue that haze or a flat profile added."""
    stretch: float
    """The gain that gives back the brightness that goes with the veil."""
    warmth: float
    """How far even its coolest lit pixels are on the red side of daylight's, as a logarithm."""
    cooling: float
    """The rise in the logarithm of blue over red."""
    saturation: float
    """The gain on chroma."""

    @classmethod
    def of(cls, rgb: Rgb, is_shown: Array | None = None) -> Self:
        pixels = _sample(rgb, is_shown)
        levels = pixels.mean(axis=0)
        dark, middling, light = np.percentile(levels, [1, 50, 99])
        mean, darks = pixels.mean(axis=1), pixels.compress(levels <= dark, axis=1).mean(axis=1)
        lights = levels[levels >= light].mean()
        veiled = float(np.interp(darks.mean() / max(mean.mean(), 1), VEILED_DARKS, (0, 1)))
        veil = veiled * _veil(mean, darks)
        to_mean, to_white = np.array([mean.mean(), WHITE]) / np.maximum([mean.mean(), lights] - veil.mean(), 1)
        stretch = float(np.clip(min(to_mean, to_white), 1, MOST_STRETCH))

        unveiled = np.maximum(pixels - _column(veil), 0) * stretch
        is_lit = (levels >= middling) & (pixels.max(axis=0) < 250)
        warmth, cooling = _warmth_and_cooling(unveiled.compress(is_lit, axis=1)) if is_lit.any() else (0.0, 0.0)
        saturation = _saturation(unveiled * _column(np.exp(-cooling * WARM_LIGHT)), least=veiled * COLOURFULNESS[0])
        return cls(float(mean.mean()), float(lights - darks.mean()), veil, stretch, warmth, cooling, saturation)

    def corrected(self, rgb: Rgb) -> Rgb:
        balance = self.stretch * np.diag(np.exp(-self.cooling * WARM_LIGHT))
        gains = (GREY + self.saturation * (np.eye(3) - GREY)) @ balance
        return cv2.transform(rgb, np.column_stack([gains, -gains @ self.veil]))


def _sample(rgb: Rgb, is_shown: Array | None) -> Array:
    """Red, green and blue as three rows: NumPy is slow along a short last axis."""
    step = max(round(math.sqrt(rgb.size / 3 / SAMPLED_PIXELS)), 1)
    pixels = np.moveaxis(rgb[::step, ::step], -1, 0).astype(np.float32, order="C").reshape(3, -1)
    if is_shown is None or not is_shown[::step, ::step].any():
        return pixels
    return np.asarray(pixels.compress(is_shown[::step, ::step].ravel(), axis=1))


def _column(colour: Array) -> Array:
    return colour.astype(np.float32)[:, None]


def _veil(mean: Array, darks: Array) -> Array:
    """In clear air, the darks would be a dim copy of the mean colour."""
    added = np.maximum((darks - CLEAR_DARKS * mean) / (1 - CLEAR_DARKS), 0)
    # A lawn has no darks of its own. Its "veil" may be as green as it is, so that it keeps its hue.
    warmth, greenness = np.clip(_tint(added), AIR_TINTS[0], np.maximum(AIR_TINTS[1], _tint(mean)))
    shares = 1 / 3 + np.array([warmth - greenness, 2 * greenness, -warmth - greenness]) / 2
    return np.asarray(added.sum() * shares)


def _tint(colour: Array) -> Array:
    """Red less blue, and green less a third, as shares of the whole."""
    red, green, blue = colour / max(colour.sum(), 1)
    return np.array([red - blue, green - 1 / 3])


def _warmth_and_cooling(lit: Array) -> tuple[float, float]:
    red, green, blue = np.log(lit + 6)  # the offset makes noise in the dark read as grey
    coolness = blue - red
    coolest = np.quantile(coolness, 1 - COOLEST_SHARE)
    greenness = green - (red + WARM_LIGHT[0] * coolness)
    warmth = max(float(COOLEST_BY_DAY - coolest), 0)
    leafiness = np.interp(np.median(greenness[coolness >= coolest]), LEAF_GREENNESS, (0, 1))
    yellowness = leafiness * np.interp(warmth, YELLOW_WARMTH, (0, 1))
    return warmth, float((1 - yellowness) * min(warmth, MOST_COOLING))


def _saturation(pixels: Array, *, least: float) -> float:
    chroma = np.sqrt(np.mean((pixels - pixels.mean(axis=0)) ** 2))
    found = max(float(chroma / max(pixels.mean(), 1)), 1e-3)
    return min(float(np.clip(found, least, COLOURFULNESS[1])) / found, MOST_SATURATION)
