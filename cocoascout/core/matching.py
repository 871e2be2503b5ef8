"""Finds the same spots in two overhead pictures."""

from dataclasses import dataclass

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb

LONG_SIDE_PX = 512
MIN_MATCHES = 12
PARALLAX = 0.025
"""How far tall trees may shift against their neighbours and still match, as a share of the picture's long side."""


@dataclass(frozen=True, eq=False)
class Features:
    xy: Array
    """Right and down from the picture's centre, as a share of its long side, so the same at any size."""
    descriptors: Array


@dataclass(frozen=True, eq=False)
class Matches:
    """Spots in two pictures, in the units of `Features.xy`. As complex numbers, first ≈ turn * second + shift."""

    first_xy: Array
    second_xy: Array
    turn: complex
    """Its angle is how far the camera yawed clockwise, and its length how much higher it stood."""
    shift: complex
    """Where the second picture's centre lies in the first."""


def detect(rgb: Rgb, *, thorough: bool = False) -> Features:
    """ORB corners, or with `thorough` SIFT, which is several times slower and survives more."""
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    scale = LONG_SIDE_PX * (1.5 if thorough else 1) / max(gray.shape)
    if scale < 1:
        gray = cv2.resize(gray, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    # Evening out the contrast spreads corners over shade and lawn instead of the brightest crowns alone.
    gray = cv2.createCLAHE(3.0, (6, 6)).apply(gray)
    finder = cv2.SIFT.create(2000) if thorough else cv2.ORB.create(900, nlevels=2, edgeThreshold=16)
    points, descriptors = finder.detectAndCompute(gray, None)
    if not points:
        return Features(np.empty((0, 2), np.float32), np.empty((0, 32), np.uint8))
    xy = (np.asarray(cv2.KeyPoint.convert(points)) + 0.5 - np.array(gray.shape[::-1]) / 2) / max(gray.shape)
    return Features(xy.astype(np.float32), descriptors)


def match(first: Features, second: Features) -> Matches | None:
    """The matches that agree on one motion, or None if too few do."""
    if min(len(first.xy), len(second.xy)) < MIN_MATCHES:
        return None
    norm = cv2.NORM_HAMMING if first.descriptors.dtype == np.uint8 else cv2.NORM_L2
    kind = cv2.CV_32S if norm == cv2.NORM_HAMMING else cv2.CV_32F
    distance, nearest = cv2.batchDistance(first.descriptors, second.descriptors, kind, normType=norm, K=2)
    distinct = np.flatnonzero(distance[:, 0] < 0.82 * distance[:, 1])
    distinct = distinct[np.unique(nearest[distinct, 0], return_index=True)[1]]
    if len(distinct) < MIN_MATCHES:
        return None
    first_xy, second_xy = first.xy[distinct], second.xy[nearest[distinct, 0]]
    motion, agree = cv2.estimateAffinePartial2D(second_xy, first_xy, ransacReprojThreshold=PARALLAX)
    if motion is None or agree.sum() < MIN_MATCHES:
        return None
    turn, shift, keep = complex(*motion[:, 0]), complex(*motion[:, 2]), agree.ravel() > 0
    return Matches(first_xy[keep], second_xy[keep], turn, shift) if 0.5 < abs(turn) < 2 else None
