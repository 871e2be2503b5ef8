"""Finds the same spots in two overhead pictures."""

from dataclasses import dataclass

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb

LONG_SIDE_PX = 512
BORDER_PX = 16
SPOTS, PROBE_SPOTS = 900, 250
MIN_MATCHES = 12
PARALLAX = 0.025
"""How far tall trees may shift against their neighbours and still match, as a share of the picture's long side."""


@dataclass(frozen=True, eq=False)
class Features:
    xy: Array
    """Right and down from the picture's centre, as a share of its long side, so the same at any size."""
    descriptors: Array
    """(ways, spots, length). Blobs are described upright, upside down, and turned their own way: along and between
    strips, the first two match twice as many spots of real foliage as the last, which serves in turns."""


@dataclass(frozen=True, eq=False)
class Matches:
    """Spots in two pictures, in the units of `Features.xy`. As complex numbers, first ≈ turn * second + shift."""

    first_xy: Array
    second_xy: Array
    turn: complex
    """Its angle is how far the camera yawed clockwise, and its length how much higher it stood."""
    shift: complex
    """Where the second picture's centre lies in the first."""
    candidates_xy: Array
    """Every distinct match, as (2, n, 2). Those left out above are wrong, or much higher or lower than the rest."""


def detect(rgb: Rgb, *, thorough: bool = False) -> Features:
    """Blobs with ORB descriptors, or with `thorough` SIFT, which is ten times slower and survives a change of scale."""
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    if (scale := LONG_SIDE_PX / max(gray.shape)) < 1:
        size = max(round(gray.shape[1] * scale), 1), max(round(gray.shape[0] * scale), 1)
        gray = cv2.resize(gray, size, interpolation=cv2.INTER_AREA if scale < 0.45 else cv2.INTER_LINEAR)
    # Evening out the contrast spreads spots over shade and lawn instead of the brightest crowns alone.
    gray = cv2.createCLAHE(3.0, (6, 6)).apply(gray)
    xy_px, descriptors = _sift(gray) if thorough else _blobs(gray)
    xy = (xy_px + 0.5 - np.array(gray.shape[::-1]) / 2) / max(gray.shape)
    return Features(xy.astype(np.float32), descriptors)


def _blobs(gray: Array) -> tuple[Array, Array]:
    """Foliage has few corners that last from one view to the next, but many light and dark blobs that do."""
    smooth = cv2.GaussianBlur(gray.astype(np.float32), (0, 0), 1.6)
    strength = np.abs(cv2.Laplacian(smooth, -1))
    peaks = (strength == cv2.dilate(strength, np.ones((5, 5)))) & (strength > 0.2)
    y, x = np.array(np.nonzero(peaks[BORDER_PX:-BORDER_PX, BORDER_PX:-BORDER_PX])) + BORDER_PX
    strongest = np.argsort(-strength[y, x], kind="stable")[:SPOTS]
    x, y = x[strongest], y[strongest]
    broad = cv2.blur(cv2.blur(smooth, (13, 13)), (13, 13))
    own_deg = np.degrees(np.arctan2(broad[y + 1, x] - broad[y - 1, x], broad[y, x + 1] - broad[y, x - 1])) % 360
    spots = np.c_[x, y, own_deg].tolist()
    points = [cv2.KeyPoint(u, v, 31, own if way is None else way) for way in (0, 180, None) for u, v, own in spots]
    descriptors = cv2.ORB.create(edgeThreshold=BORDER_PX).compute(gray, points)[1] if spots else np.empty(0, np.uint8)
    # The top of a parabola through a peak and its neighbours places it to a fraction of a pixel.
    before, after = (np.c_[strength[y, x + step], strength[y + step, x]] for step in (-1, 1))
    nudge_px = (after - before) / (4 * strength[y, x, None] - 2 * (before + after) + 1e-6)
    return np.c_[x, y] + nudge_px, descriptors.reshape(3, len(spots), 32)


def _sift(gray: Array) -> tuple[Array, Array]:
    points, descriptors = cv2.SIFT.create(1200).detectAndCompute(gray, None)
    xy_px = np.array([point.pt for point in points]).reshape(-1, 2)
    return xy_px, descriptors[None] if points else np.empty((1, 0, 128), np.float32)


def match(first: Features, second: Features) -> Matches | None:
    """The matches that agree on one motion, or None if too few do."""
    if min(len(first.xy), len(second.xy)) < MIN_MATCHES:
        return None
    ways = [(0, 0), (0, 1), (2, 2)][: len(first.descriptors)]
    choices = [(first.descriptors[a], second.descriptors[b]) for a, b in ways]
    choices.sort(key=lambda choice: -len(_distinct(choice[0][:PROBE_SPOTS], choice[1][:PROBE_SPOTS], 0.75)[0]))
    for choice in choices:
        in_first, in_second = _distinct(*choice, 0.82)
        candidates_xy = np.stack([first.xy[in_first], second.xy[in_second]])
        if matches := agreeing(candidates_xy, candidates_xy):
            return matches
    return None


def agreeing(candidates_xy: Array, level_xy: Array) -> Matches | None:
    """The candidates that agree on one motion, which is found between their places in `level_xy`."""
    if candidates_xy.shape[1] < MIN_MATCHES:
        return None
    motion, agree = cv2.estimateAffinePartial2D(level_xy[1], level_xy[0], ransacReprojThreshold=PARALLAX)
    if motion is None or agree.sum() < MIN_MATCHES or not 0.5 < abs(turn := complex(*motion[:, 0])) < 2:
        return None
    first_xy, second_xy = candidates_xy[:, agree.ravel() > 0]
    return Matches(first_xy, second_xy, turn, complex(*motion[:, 2]), candidates_xy)


def _distinct(first: Array, second: Array, ratio: float) -> tuple[Array, Array]:
    """Indices of the descriptors whose best partner is clearly better than the next, each partner used once."""
    kind, norm = (cv2.CV_32S, cv2.NORM_HAMMING) if first.dtype == np.uint8 else (cv2.CV_32F, cv2.NORM_L2)
    distance, nearest = cv2.batchDistance(first, second, kind, normType=norm, K=2)
    distinct = np.flatnonzero(distance[:, 0] < ratio * distance[:, 1])
    distinct = distinct[np.unique(nearest[distinct, 0], return_index=True)[1]]
    return distinct, nearest[distinct, 0]
