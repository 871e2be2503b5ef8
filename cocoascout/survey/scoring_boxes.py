"""Covers scattered pixels with the few boxes that are cheapest to score."""

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.scoring import Box

CONTEXT_PX = 64
"""What a model adds to each side's length, to see around a box."""
CALL_PX2 = 8000
"""The area that takes as long as one more call."""


def boxes_around(xy_px: Array) -> list[Box]:
    """One box for all, cut in two across either axis for as long as that saves work."""
    pixels = xy_px.astype(int)
    least, halves = _costs(pixels)[-1], None
    for axis in (0, 1) if len(pixels) > 1 else ():
        ordered = pixels[np.argsort(pixels[:, axis], kind="stable")]
        costs = _costs(ordered)[:-1] + _costs(ordered[::-1])[-2::-1]
        if costs.min() < least:
            least, halves = costs.min(), np.split(ordered, [costs.argmin() + 1])
    if halves:
        return [box for half in halves for box in boxes_around(half)]
    (left, top), (right, bottom) = pixels.min(0).tolist(), pixels.max(0).tolist()
    return [(left, top, right + 1, bottom + 1)]


def _costs(pixels: Array) -> Array:
    """Of the box around the first pixel, around the first two, and so on."""
    sides_px = np.maximum.accumulate(pixels) - np.minimum.accumulate(pixels) + CONTEXT_PX
    return np.asarray(sides_px[:, 0] * sides_px[:, 1] + CALL_PX2)
