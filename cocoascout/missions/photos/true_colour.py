"""Tells pictures that are not true colour where their tags do not. To a model, all their canopy would look sick."""

import re

import numpy as np

from cocoascout.core.arrays import Rgb
from cocoascout.core.errors import UserError

THERMAL_NAME = re.compile(r"dji_.*_[tr]|irx_\d+")


def not_colour() -> UserError:
    return UserError("It is not true colour, but thermal, infrared or single-band. Use an ordinary camera.")


def refuse_thermal(stem: str, width_px: int, height_px: int) -> None:
    """Thermal sensors are 5:4."""
    if THERMAL_NAME.fullmatch(stem) and width_px * 4 == height_px * 5:
        raise not_colour()


def refuse_false_colour(rgb: Rgb) -> None:
    """Cameras converted to near-infrared keep their tags, and show land as grey or magenta, which no ground is."""
    step = max(1, max(rgb.shape) // 48)
    red, green, blue = np.moveaxis(rgb[::step, ::step], -1, 0)
    is_grey = green.std() > 10 and (red == green).all() and (green == blue).all()
    if is_grey or (green < np.minimum(red, blue)).mean() > 0.75:
        raise not_colour()
