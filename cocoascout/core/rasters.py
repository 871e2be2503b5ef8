"""Shapes with which rasters are grown and shrunk."""

import cv2

from cocoascout.core.arrays import Array


def disc_of_cells(radius_cells: int) -> Array:
    """Twice the radius wide, and one more for its middle."""
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius_cells + 1,) * 2)
