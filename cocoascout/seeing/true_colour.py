"""Tells pictures that are not true colour where their tags do not. To a model, all their canopy would look sick."""

import re
from collections.abc import Iterable

import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.errors import UserError

THERMAL_NAME = re.compile(r"dji_.*_[tr]|irx_\d+")
INDEX_NAME = re.compile(r"dji_.*_f")
"""The Mavic 3M paints a vegetation index beside each photo."""
PAINTED_NAME = re.compile(r"(?<![a-z])(dsm|dtm|hillshade|g?ndvi|ndre|osavi|lci|vari)(?![a-z])")
"""Heights and indices that other programs paint in colours."""
MOST_PIXELS = 0.75
"""Of a real near-infrared photo, 93% is magenta. Of 146 true-colour scenes, at most 48% is."""
GREENLESS_SHARE = 0.85
"""The same photo has 100% of its pixels on the far side of grey from green. Real flights have 7% to 66%."""
MOST_GREEN_PICTURES = 2
CAMERA_SAMPLE = 9
OTHER_HUES = 0.05
"""In 17 scenes, half as much exposure again moved `_hues` by 0.02 at most, and three palettes by 0.08 or more."""


def not_colour() -> UserError:
    return UserError("It is not true colour, but thermal, infrared or single-band. Use an ordinary camera.")


def is_named_as_other_band(stem: str, width_px: int, height_px: int) -> bool:
    is_thermal = bool(THERMAL_NAME.fullmatch(stem)) and width_px * 4 == height_px * 5  # thermal sensors are 5:4
    return is_thermal or bool(INDEX_NAME.fullmatch(stem))


def is_false_colour(rgb: Rgb) -> bool:
    """Cameras converted to near-infrared keep their tags, and show land as grey or magenta, which no ground is."""
    red, green, blue = _spots(rgb)
    is_grey = green.std() > 10 and (red == green).all() and (green == blue).all()
    return bool(is_grey or (green < np.minimum(red, blue)).mean() > MOST_PIXELS)


def is_infrared_camera(pictures: Iterable[Rgb]) -> bool:
    """From `CAMERA_SAMPLE` of its pictures. It stops reading them as soon as the answer is no.

    Such a camera shows leaves as crimson. So may one photo of a roof, but not a whole flight with no green in it.
    """
    with_green, without_green, is_any_crimson = 0, 0, False
    for rgb in pictures:
        red, green, blue = _spots(rgb)
        is_false = is_false_colour(rgb)
        if is_false or (2 * green < red + blue).mean() > GREENLESS_SHARE:
            without_green += 1
        else:
            with_green += 1
        if with_green > MOST_GREEN_PICTURES:
            return False
        is_crimson = (green < red) & (4 * green < red + 3 * blue)  # hues from violet to just short of red soil
        is_any_crimson |= is_false or bool(is_crimson.mean() > MOST_PIXELS)
    return is_any_crimson and without_green > 2 * with_green


def is_repainted(rgb: Rgb, twin: Rgb) -> bool:
    """Whether, of two pictures of one scene, the first has other hues, and the less natural ones."""
    if is_false_colour(rgb) != is_false_colour(twin):
        return is_false_colour(rgb)
    has_other_hues = np.abs(_hues(rgb) - _hues(twin)).sum(1).mean() > OTHER_HUES
    return bool(has_other_hues and _gaudiness(rgb) > _gaudiness(twin))


def _hues(rgb: Rgb) -> Array:
    """Low, middling and high values of each colour's share of a pixel. Exposure hardly changes them."""
    spots = _spots(rgb) + 1
    return np.asarray(np.percentile(spots / spots.sum(0), (10, 50, 90), axis=(1, 2)))


def _gaudiness(rgb: Rgb) -> float:
    """Palettes are saturated, and farms are seldom red, blue or magenta."""
    red, green, blue = spots = _spots(rgb)
    unearthly = np.maximum(blue - np.minimum(red, green), 0)
    return float((np.ptp(spots, axis=0) + 2 * unearthly + np.maximum(red - green, 0)).mean())


def _spots(rgb: Rgb) -> Array:
    """Red, green and blue on the first axis, at a few thousand places."""
    step = max(1, max(rgb.shape) // 48)
    return np.moveaxis(rgb[::step, ::step], -1, 0).astype(np.int16)
