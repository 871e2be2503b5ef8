"""Contrast and colour measures that several kinds of model share."""

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb


def clahe(rgb: Rgb, block_px: int = 256, clip: float = 2.0) -> Rgb:
    """Even out contrast in blocks of about this size. Only lightness changes, so hues stay as they were."""
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB)
    rows, columns = (max(1, round(side / block_px)) for side in rgb.shape[:2])
    lab[..., 0] = cv2.createCLAHE(clip, (columns, rows)).apply(lab[..., 0])
    return cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)


def gcc(rgb: Array) -> Array:
    """The green chromatic coordinate, G / (R + G + B), of each pixel. Black counts as grey."""
    channels = rgb.astype(np.float32) + 1e-3
    share: Array = channels[..., 1] / (channels[..., 0] + channels[..., 1] + channels[..., 2])
    return share
