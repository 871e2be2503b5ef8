"""Notices a camera aimed at the horizon where the aircraft does not record its gimbal."""

import numpy as np

from cocoascout.core.arrays import Rgb
from cocoascout.core.frames import Fix
from cocoascout.core.i18n import Message

SHOWS_SKY = Message("It shows the horizon: the camera was not pointing down.")
CLOSE_UP_HEIGHT_M = 15
"""A photo from lower than this, or from a phone, may be a close-up, in which sky is no fault."""


def may_face_horizon(fix: Fix | None, *, is_video: bool) -> bool:
    if fix is None:
        return is_video
    is_aerial = is_video or (fix.height_above_takeoff_m or 0) > CLOSE_UP_HEIGHT_M
    return is_aerial and fix.pitch_deg is None


def has_sky_on_top(rgb: Rgb) -> bool:
    """Smooth and blue or white along the top edge, and not along the bottom, which would be water or a roof."""
    step = max(1, max(rgb.shape) // 96)
    spots = rgb[::step, ::step].astype(np.int16)
    red, green, blue = np.moveaxis(spots[:, 1:], -1, 0)
    is_smooth = abs(np.diff(spots[..., 1], axis=1)) < 6
    sky = is_smooth & (((blue > 140) & (blue > green) & (green > red)) | (spots[:, 1:].min(-1) > 175))
    return bool(sky.size and sky[:2].mean() > 0.7 and sky[len(sky) * 2 // 3 :].mean() < 0.2)
