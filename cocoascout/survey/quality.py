"""Whether a picture is sharp and well enough exposed to be judged."""

import cv2

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.evidence import Cover
from cocoascout.results.records import Quality

LONG_SIDE_PX = 900
"""Pictures are measured at about this size, at which a pixel of a usual flight is what the canopy model needs."""
MIN_SHARPNESS = 0.33
BRIGHTNESS_RANGE = (22, 235)
MIN_CONTRAST = 0.5


def measure(rgb: Rgb) -> Quality:
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    if (scale := LONG_SIDE_PX / max(gray.shape)) < 0.8:
        gray = cv2.resize(gray, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    contrasts = [(_contrast(gray, x, y), _contrast(gray, 4 * x, 4 * y)) for x, y in ((1, 0), (0, 1), (1, 1), (1, -1))]
    sharpness = min(fine / max(coarse, MIN_CONTRAST) for fine, coarse in contrasts)
    if not BRIGHTNESS_RANGE[0] <= cv2.mean(gray)[0] <= BRIGHTNESS_RANGE[1]:
        return Quality(sharpness, Cover.BADLY_EXPOSED)
    return Quality(sharpness, Cover.JUDGED if sharpness >= MIN_SHARPNESS else Cover.BLURRED)


def _contrast(gray: Array, right_px: int, down_px: int) -> float:
    rows, columns = gray.shape
    here = gray[4 : rows - 4, : max(columns - 4, 0)]
    there = gray[4 + down_px :, right_px:][: here.shape[0], : here.shape[1]]
    return cv2.norm(here, there, cv2.NORM_L1) / here.size if here.size else 0.0
