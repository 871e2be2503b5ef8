"""A camera, its pose, and the two ways between pixels and the ground. `docs/code.md` defines the axes."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from cocoascout.core.arrays import Array
from cocoascout.core.surface import Surface

FULL_FRAME_DIAGONAL_MM = 43.27
ASSUMED_FOCAL_35MM = 24.0
LEAST_LENS_DIVISOR = 0.1
"""A fisheye reaches it 86 degrees off its axis."""


@dataclass(frozen=True)
class Camera:
    """A pinhole with two radial terms. Pixels run from (0, 0) at the top left corner to (width, height)."""

    width_px: int
    height_px: int
    focal_px: float
    k1: float = 0.0
    focal_known: bool = True
    k2: float = 0.0
    """A pixel at radius r, in focal lengths, looks along radius r (1 + k1 r²) / (1 - k2 r²).

    Unlike a polynomial, this follows a fisheye to its rim: k1 = -1/15 and k2 = 2/5 give tan r.
    """
    model: str = field(default="", compare=False)
    """As its photos name it, if they do."""

    @classmethod
    def from_35mm(cls, width_px: int, height_px: int, focal_35mm: float | None) -> Self:
        """None assumes the usual drone lens. A frame wider than 3:2 is taken as a crop of a 4:3 sensor."""
        long_px, short_px = max(width_px, height_px), min(width_px, height_px)
        diagonal_px = 1.25 * long_px if long_px > 1.55 * short_px else math.hypot(long_px, short_px)
        focal_px = (focal_35mm or ASSUMED_FOCAL_35MM) / FULL_FRAME_DIAGONAL_MM * diagonal_px
        return cls(width_px, height_px, focal_px, focal_known=bool(focal_35mm))

    @property
    def size_px(self) -> Array:
        return np.array([self.width_px, self.height_px], float)

    @property
    def focal(self) -> float:
        """In long sides of the picture, so the same at any size."""
        return self.focal_px / max(self.width_px, self.height_px)

    @property
    def corner_slope(self) -> float:
        """How far to the side a corner looks, for one step ahead."""
        return float(np.hypot(*self.to_rays(np.zeros(2))[:2]))

    def resized(self, width_px: int, height_px: int) -> Self:
        return replace(self, width_px=width_px, height_px=height_px, focal_px=self.focal_px * width_px / self.width_px)

    def from_shares(self, xy: Array) -> Array:
        """Pixels, from places right and down of the picture's centre as shares of its long side."""
        return np.asarray(xy * self.size_px.max() + self.size_px / 2)

    def to_rays(self, xy_px: Array) -> Array:
        """Directions as right, down and ahead."""
        xy = (xy_px - self.size_px / 2) / self.focal_px
        xy = xy * lens_gain((xy * xy).sum(-1, keepdims=True), self.k1, self.k2)
        return np.concatenate([xy, np.ones_like(xy[..., :1])], -1)

    def to_pixels(self, rays: Array) -> Array:
        """The inverse of `to_rays`; NaN behind the camera."""
        xy = rays[..., :2] / np.where(rays[..., 2:] > 1e-9, rays[..., 2:], np.nan)
        if self.k1 or self.k2:
            # Capped, because far outside the picture the lens's formula folds back into it.
            radius2 = np.minimum(xy[..., :1] ** 2 + xy[..., 1:] ** 2, 2 * self.corner_slope**2)
            shrink = np.ones_like(radius2)
            for _ in range(4):  # the formula is a quadratic in the shrink, but for k1's small share
                shrink = 2 / (1 + np.sqrt(np.maximum(1 + 4 * (self.k1 * shrink + self.k2) * radius2, 0)))
            xy = xy * shrink
        return np.asarray(xy * self.focal_px + self.size_px / 2)

    def sees(self, xy_px: Array) -> Array:
        x, y = xy_px[..., 0], xy_px[..., 1]
        return np.asarray((x >= 0) & (x <= self.width_px) & (y >= 0) & (y <= self.height_px))


def lens_gain(radius2: Array, k1: Array | float, k2: Array | float) -> Array:
    """By how much a lens has drawn in what it shows at these squared radii. See `Camera.k2`."""
    return np.asarray((1 + k1 * radius2) / np.maximum(1 - k2 * radius2, LEAST_LENS_DIVISOR))


def rotation(yaw_pitch_roll_deg: ArrayLike) -> Array:
    """Matrices that turn (right, down, ahead) in the camera into (east, north, up).

    The angles are those of an aircraft with the camera fixed under it. At zero it looks straight down with north at the
    top of the picture. Yaw turns clockwise, pitch swings the view forwards and roll swings it to the left.
    """
    angles = np.moveaxis(np.radians(yaw_pitch_roll_deg), -1, 0)
    (sy, sp, sr), (cy, cp, cr) = np.sin(angles), np.cos(angles)
    rows = [
        [sy * sp * sr + cy * cr, -sy * cp, sy * sp * cr - cy * sr],
        [cy * sp * sr - sy * cr, -cy * cp, cy * sp * cr + sy * sr],
        [-cp * sr, -sp, -cp * cr],
    ]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def angles_of(matrix: Array) -> tuple[float, float, float]:
    """The inverse of `rotation`, for one matrix."""
    yaw, roll = math.atan2(-matrix[0, 1], -matrix[1, 1]), math.atan2(-matrix[2, 0], -matrix[2, 2])
    return math.degrees(yaw), math.degrees(math.asin(np.clip(-matrix[2, 1], -1, 1))), math.degrees(roll)


def from_gimbal(yaw_deg: float, pitch_deg: float, roll_deg: float) -> tuple[float, float, float]:
    """The angles of `rotation` for a gimbal's, in which pitch is 0 at the horizon and -90 straight down."""
    return angles_of(rotation((yaw_deg, pitch_deg, roll_deg)) @ np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]))


@dataclass(frozen=True)
class Pose:
    """Where a camera is in a local frame, and how it is turned (see `rotation`)."""

    east_m: float
    north_m: float
    up_m: float
    yaw_deg: float
    pitch_deg: float = 0.0
    roll_deg: float = 0.0

    @cached_property
    def position_m(self) -> Array:
        return np.array([self.east_m, self.north_m, self.up_m])

    @cached_property
    def matrix(self) -> Array:
        return rotation((self.yaw_deg, self.pitch_deg, self.roll_deg))

    @property
    def slant(self) -> float:
        """How far to the side it looks, for one step down. Near the horizon it stays at about 3."""
        return math.tan(math.acos(np.clip(-self.matrix[2, 2], 0.3, 1)))


def to_ground(camera: Camera, pose: Pose, surface: Surface, xy_px: Array) -> Array:
    """East and north of pixels; NaN for those that show no ground."""
    return surface.intersect(pose.position_m, camera.to_rays(xy_px) @ pose.matrix.T)


def to_pixels(camera: Camera, pose: Pose, surface: Surface, xy_m: Array) -> Array:
    """The inverse of `to_ground`. The pixels may lie outside the picture: ask `Camera.sees`."""
    return camera.to_pixels((surface.lift(xy_m) - pose.position_m) @ pose.matrix)
