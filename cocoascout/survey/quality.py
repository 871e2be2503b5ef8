"""Whether a picture is sharp and well enough exposed to be judged."""

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.evidence import Cover
from cocoascout.missions.photos.true_colour import is_false_colour
from cocoascout.results.stored_work import Quality

LONG_SIDE_PX = 900
"""Pictures are measured at about this size, at which a pixel of a usual flight is what the canopy model needs."""
MIN_SHARPNESS = 0.33
BRIGHTNESS_RANGE = (22, 235)
MIN_CONTRAST = 0.5
COARSE_PX = 4


def measure(rgb: Rgb, is_shown: Array | None = None) -> Quality:
    """Given `is_shown`, a mask of any size, only that part counts."""
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    if (scale := LONG_SIDE_PX / max(gray.shape)) < 0.8:
        gray = cv2.resize(gray, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    mask: Array = np.ones(gray.shape, np.uint8)
    if is_shown is not None:
        mask = cv2.resize(is_shown.astype(np.uint8), gray.shape[::-1], interpolation=cv2.INTER_NEAREST)
    inner = cv2.erode(mask, np.ones((2 * COARSE_PX + 1,) * 2, np.uint8))
    sharpness = min(
        _contrast(gray, inner, x, y) / max(_contrast(gray, inner, COARSE_PX * x, COARSE_PX * y), MIN_CONTRAST)
        for x, y in ((1, 0), (0, 1), (1, 1), (1, -1))
    )
    if not BRIGHTNESS_RANGE[0] <= cv2.mean(gray, mask)[0] <= BRIGHTNESS_RANGE[1]:
        return Quality(sharpness, Cover.BADLY_EXPOSED)
    if is_shown is None and is_false_colour(rgb):  # an orthomosaic's colours are checked as a whole
        return Quality(sharpness, Cover.NOT_TRUE_COLOUR)
    return Quality(sharpness, Cover.JUDGED if sharpness >= MIN_SHARPNESS else Cover.BLURRED)


def _contrast(gray: Array, mask: Array, right_px: int, down_px: int) -> float:
    rows, columns = gray.shape
    here = np.s_[COARSE_PX : rows - COARSE_PX, : max(columns - COARSE_PX, 0)]
    if not (count := np.count_nonzero(mask[here])):
        return 0.0
    there = gray[COARSE_PX + down_px :, right_px:][: gray[here].shape[0], : gray[here].shape[1]]
    return cv2.norm(gray[here], there, cv2.NORM_L1, mask[here]) / int(count)
