"""How sharp a whole picture is."""

import cv2
import numpy as np

from cocoascout.core.arrays import Array

STEPS_PX = ((2, 0), (0, 2), (2, 1), (1, 2), (2, -1), (1, -2))
COARSE = 3
REACH_PX = 2 * COARSE
SAMPLE_STEP_PX = 3
FAINTEST = 0.5
"""In levels. Less than this is rounding, and a picture with no more is blank."""
DEFOCUSED = 0.3
"""Real pictures at the coarsest scale that the model judges have 0.32 or more."""
SMEARED, LOPSIDED = 0.42, 0.68
"""Motion leaves one direction sharp. Past half a metre of it, the worst has under the first, and under the second
share of the best. Sharp real pictures have 0.8 of it or more."""


def is_blurred(by_direction: Array) -> bool:
    worst, best = by_direction.min(), by_direction.max()
    return bool(worst < DEFOCUSED or worst < min(SMEARED, LOPSIDED * best))


def sharpness_by_direction(gray: Array, is_shown: Array | None = None) -> Array:
    """Bends in brightness over 2 pixels against those over 6: about 0.2 if blurred, and 0.45 or more if crisp.

    Second differences leave out the broad slopes of light and shade, which no blur removes.
    """
    if min(gray.shape) <= 2 * REACH_PX:
        return np.zeros(len(STEPS_PX))

    def sampled(picture: Array, right_px: int = 0, down_px: int = 0) -> Array:
        rows, columns = (
            slice(REACH_PX + shift, side - REACH_PX + shift, SAMPLE_STEP_PX)
            for shift, side in zip((down_px, right_px), picture.shape)
        )
        return picture[rows, columns].astype(np.int16)

    counted = np.ones_like(sampled(gray), bool)
    if is_shown is not None:
        mask = cv2.resize(is_shown.astype(np.uint8), gray.shape[::-1], interpolation=cv2.INTER_NEAREST)
        counted = sampled(cv2.erode(mask, np.ones((2 * REACH_PX + 1,) * 2, np.uint8))) > 0
    twice_middle = 2 * sampled(gray)

    def bend(right_px: int, down_px: int) -> float:
        bends = twice_middle - sampled(gray, right_px, down_px) - sampled(gray, -right_px, -down_px)
        return float(np.abs(bends).sum(where=counted)) / max(int(counted.sum()), 1)

    fine, coarse = (np.array([bend(times * x, times * y) for x, y in STEPS_PX]) for times in (1, COARSE))
    return np.asarray(fine / np.maximum(coarse, FAINTEST))
