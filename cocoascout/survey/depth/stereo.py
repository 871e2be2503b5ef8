"""Turns two overlapping views into points, by semi-global matching.

Both pictures are redrawn as if taken looking down with the line between the cameras running to the right. A spot then
lies on the same row of each, and at a depth of focal length times baseline over its shift along that row.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import shapely
import simplejpeg

from cocoascout.core.arrays import Array
from cocoascout.core.evidence import View
from cocoascout.core.surface import Surface

PIXEL_M = 0.3
"""On the canopy. At 0.15 m, real crowns look too different from one photo to the next."""
SAMPLE_STEP = 2
POINTS_PER_M2 = 1 / (SAMPLE_STEP * PIXEL_M) ** 2
"""What one pair gives of a surface that it matches throughout."""
LOWEST_M, HIGHEST_M = -25, 55
"""The heights that are looked for, about the surface that alignment found."""
NEAREST_SHARE = 0.35
"""Of the flying height. Nearer the cameras than this, the two pictures hardly overlap."""
BASELINE_SHARES = (0.12, 0.7)
"""Of the flying height. A shorter step gives heights coarser than half a metre; a longer shows other sides of trees."""
PARTNERS = 2
WIDEST_SLANT = 1.3
REDNESS = np.array([[1, -0.4, 0]], np.float32)
"""Pictures are matched in this mix. Bare branches and yellow leaves stand out in it from the green cocoa behind."""
DETAIL_PX, CONTRAST_PX, LEVELS_PER_DEVIATION = 6, 21, 30
"""What is coarser than the first is taken out, and contrast is made even over the second."""
MATCHER = {"blockSize": 3, "P1": 90, "P2": 720, "preFilterCap": 63, "uniquenessRatio": 3, "disp12MaxDiff": 1}
SPECKLES = {"speckleWindowSize": 20, "speckleRange": 2}
CHECK_PX, LEAST_LIKENESS = 9, 0.45
"""The matcher gives an answer even for noise. It is kept where the pictures then correlate this well."""
MAP_STEP_PX = 8
GREY = 128

Pair = tuple[View, View]


@dataclass(frozen=True, eq=False)
class _Rectified:
    """The camera in which both pictures are redrawn."""

    axes: Array
    """As columns: right, down and ahead."""
    focal_px: float

    def bounds_px(self, view: View) -> Array:
        """Left and top, then right and bottom, from the point straight ahead."""
        corners_px = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * view.camera.size_px
        rays = view.camera.to_rays(corners_px) @ view.pose.matrix.T @ self.axes
        slants = np.clip(rays[:, :2] / np.maximum(rays[:, 2:], 1e-3), -WIDEST_SLANT, WIDEST_SLANT)
        return np.array([slants.min(0) * self.focal_px, slants.max(0) * self.focal_px])

    def redrawn(self, view: View, texture: Array, corner_px: Array, size_px: Array) -> Array:
        """Zero beyond the picture. Only every few pixels are projected, since the mapping is smooth."""
        x, y = (start + np.arange(-0.5, side, MAP_STEP_PX) + MAP_STEP_PX / 2 for start, side in zip(corner_px, size_px))
        rays = np.stack(np.broadcast_arrays(x, y[:, None], self.focal_px), -1) @ self.axes.T @ view.pose.matrix
        shares = np.nan_to_num(view.camera.to_pixels(rays) / view.camera.size_px, nan=-1)
        xy_px = cv2.resize(
            (shares * texture.shape[::-1] - 0.5).astype(np.float32), None, fx=MAP_STEP_PX, fy=MAP_STEP_PX
        )
        return cv2.remap(texture, xy_px[..., 0], xy_px[..., 1], cv2.INTER_LINEAR)


def stereo_pairs(views: Sequence[View], surface: Surface) -> list[Pair]:
    """Each sound, aligned view with the nearest that lie far enough from it, in the order flown."""
    views = [view for view in views if view.aligned and not view.fault]
    cameras_m = np.reshape([view.pose.position_m for view in views], (-1, 3))
    clearances_m = cameras_m[:, 2] - surface.height(cameras_m)
    places = shapely.points(cameras_m[:, :2])
    tree, pairs = shapely.STRtree(places), set()
    for index, (shortest_m, longest_m) in enumerate(np.outer(clearances_m, BASELINE_SHARES)):
        near = np.sort(tree.query(places[index], "dwithin", longest_m))
        east_m, north_m, up_m = (cameras_m[near] - cameras_m[index]).T
        steps_m = np.hypot(east_m, north_m)
        is_fit = steps_m > np.maximum(shortest_m, 2 * np.abs(up_m))
        nearest = near[is_fit][np.argsort(steps_m[is_fit], kind="stable")[:PARTNERS]]
        pairs |= {(min(index, other), max(index, other)) for other in nearest.tolist()}
    return [(views[first], views[second]) for first, second in sorted(pairs)]


def texture_of(view: View, jpeg: bytes, surface: Surface) -> Array:
    """A view's fine detail at about `PIXEL_M`, never zero."""
    m_per_px = _clearance_m(view, surface) / view.camera.focal_px
    width, height = np.maximum(np.rint(view.camera.size_px * m_per_px / PIXEL_M), 1).astype(int).tolist()
    rgb = simplejpeg.decode_jpeg(jpeg, min_width=width, min_height=height)
    level = cv2.transform(cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32), REDNESS)
    detail = level - cv2.GaussianBlur(level, (0, 0), DETAIL_PX)
    contrast = np.sqrt(cv2.blur(detail * detail, (CONTRAST_PX, CONTRAST_PX)) + 1)
    return np.asarray(np.clip(GREY + LEVELS_PER_DEVIATION * detail / contrast, 1, 255), np.uint8)


def match_pair(pair: Pair, textures: tuple[Array, Array], surface: Surface) -> Array:
    """Points on the first camera's axes, in baselines. So they outlast small corrections of the poses."""
    first, second = pair
    step_m = second.pose.position_m - first.pose.position_m
    baseline_m, clearance_m = float(np.linalg.norm(step_m)), _clearance_m(first, surface)
    across = np.cross((0, 0, -1), step_m)
    right, down = step_m / baseline_m, across / np.linalg.norm(across)
    camera = _Rectified(np.c_[right, down, np.cross(right, down)], clearance_m / PIXEL_M)

    depths_m = clearance_m - LOWEST_M, max(clearance_m - HIGHEST_M, NEAREST_SHARE * clearance_m)
    least_px, most_px = (camera.focal_px * baseline_m / depth_m for depth_m in depths_m)
    shifts = 16 * math.ceil((most_px - least_px) / 16)
    own_px, other_px = camera.bounds_px(first), camera.bounds_px(second) + np.array([least_px, 0])
    corner_px = np.maximum(own_px[0], other_px[0])
    size_px = np.minimum(own_px[1], other_px[1] + (shifts, 0)) - corner_px
    if size_px.min() < 2 * CHECK_PX:
        return np.empty((0, 3), np.float32)
    margin_px = np.array([shifts, 0])  # the matcher gives nothing for so many columns on the left
    corner_px, size_px = corner_px - margin_px, size_px + margin_px
    own = camera.redrawn(first, textures[0], corner_px, size_px)
    other = camera.redrawn(second, textures[1], corner_px - (least_px, 0), size_px)

    x, y, shift_px = _matches(own, other, shifts)
    rays = np.c_[x + margin_px[0] + corner_px[0], y + corner_px[1], np.full(len(x), camera.focal_px)]
    return np.asarray(rays / (shift_px + least_px)[:, None] @ camera.axes.T @ first.pose.matrix, np.float32)


def placed_m(pair: Pair, matched: Array) -> Array:
    """East, north and up of what `match_pair` gave."""
    first, second = (view.pose for view in pair)
    baseline_m = np.linalg.norm(second.position_m - first.position_m)
    return np.asarray(first.position_m + matched @ (baseline_m * first.matrix.T))


def _clearance_m(view: View, surface: Surface) -> float:
    return max(view.pose.up_m - float(surface.height(view.pose.position_m)), 1.0)


def _matches(own: Array, other: Array, shifts: int) -> tuple[Array, Array, Array]:
    """Column (from the first that can match), row and shift of a sample of the pixels that match."""
    matcher = cv2.StereoSGBM.create(0, shifts, mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY, **MATCHER, **SPECKLES)
    shift_px = matcher.compute(own, other)[:, shifts:].astype(np.float32) / 16
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in shift_px.shape[::-1]))
    own, other = own[:, shifts:], cv2.remap(other, x + shifts - shift_px, y, cv2.INTER_LINEAR)

    window = (CHECK_PX, CHECK_PX)
    is_inside = cv2.erode(cv2.min(own, other), np.ones(window, np.uint8)) > 0
    first, second = own - np.float32(GREY), other - np.float32(GREY)
    sample = np.s_[::SAMPLE_STEP, ::SAMPLE_STEP]
    together, *alone = (cv2.blur(a * b, window)[sample] for a, b in ((first, second), (first, first), (second, second)))
    is_alike = together > LEAST_LIKENESS * np.sqrt(alone[0] * alone[1] + 1)
    is_kept = is_alike & is_inside[sample] & (shift_px[sample] > 0)
    return x[sample][is_kept], y[sample][is_kept], shift_px[sample][is_kept]
