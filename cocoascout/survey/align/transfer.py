"""Carries matched spots from one picture, over the canopy, into the other, and says how the miss would change.

Camera i stands at c_i with rotation R_i, focal length f_i and radial terms k_i and l_i, and shows the spot at xy_i:

    q_i = |xy_i|²,   d_i = 1 - l_i q_i,   m_i = (1 + k_i q_i) / d_i
    s_i = xy_i m_i / f_i                               `seen`
    r = R_0 (s_0, 1),   g = c_0 + t r                  the ray, and where it meets the canopy
    a = R_1ᵀ (g - c_1),   e = (a_x, a_y) / a_z         where the second camera expects it
    miss = A p (e - s_1),   p = f_1 / m_1²             A turns the axes so that height moves only the first

The Jacobian holds the canopy's height at g fixed, and A too. With z for up, and w the axis of a small turn:

    ∂miss/∂g   = G = A (p / a_z) [I | -e] R_1ᵀ         ∂miss/∂c_1 = -G
    ∂miss/∂c_0 = P = G (I - r zᵀ / r_z)                ∂miss/∂r   = t P
    ∂miss/∂w_0 = r × t P                               ∂miss/∂w_1 = G × (g - c_1)
    ∂miss/∂s_0 = t P R_0[:, :2]                        ∂miss/∂s_1 = -A p
    ∂log m/∂k  = q / (m d)                             ∂log m/∂l  = q / d
    ∂s         = s (∂log m - ∂log f)

p brings the miss back to about the second picture's own pixels, so the miss adds to its own derivatives by that lens.
Otherwise a shorter or a pinched lens would seem to shrink every miss. For a straight lens, p is f_1.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.camera import LEAST_LENS_DIVISOR, lens_gain, rotation
from cocoascout.core.surface import Surface
from cocoascout.survey.align.links import Pair

SPOT_SIGMA = 0.0015
"""How well a corner is located, as a share of the picture's long side."""
STRAIGHT_LENS = 0.03
"""A second term this small moves a corner by 1%."""
BY_LOG_FOCAL = np.array([1.0, 0, 0])


@dataclass(frozen=True, eq=False)
class Block:
    """Everything that alignment solves for."""

    poses: Array
    """A row of `Pose` fields for each frame."""
    lenses: Array
    """A row for each camera: the logarithm of the focal length over the long side, then k and l.

    Those are `Camera`'s k1 and k2 for radii in long sides. In focal lengths, a solution could bend the lens by
    shortening it, which a vertical flight does nothing to resist.
    """
    lens_of: Array
    surface: Surface


@dataclass(frozen=True, eq=False)
class Ties:
    """Matched spots of many pairs of frames, as columns."""

    frames: Array
    """(2, n) indices."""
    xy: Array
    """(2, n, 2), in the units of `Features.xy`."""
    link: Array

    @classmethod
    def of(cls, spots: Mapping[Pair, Array], most: int) -> Self:
        """At most so many spots of each pair, spread over the picture."""
        kept = [xy[:, np.argsort(xy[0, :, 0])[:: math.ceil(xy.shape[1] / most)]] for xy in spots.values()]
        link = np.repeat(np.arange(len(kept)), [xy.shape[1] for xy in kept])
        return cls(np.array(list(spots))[link].T, np.concatenate(kept, 1).astype(float), link)

    def part(self, which: slice) -> Self:
        return type(self)(self.frames[:, which], self.xy[:, which], self.link[which])


@dataclass(frozen=True, eq=False)
class Transfer:
    """Misses are in the second picture. On the ground, they would be least for a flight shrunk to a point."""

    ground_m: Array
    miss: Array
    """(n, 2), as shares of the long side: along the line on which height moves the spot, and across it."""
    per_m: Array
    """How much the first miss grows with each metre of height."""
    by_pose: Array
    """(n, 2, 12): derivatives by both frames' poses."""
    by_lens: Array
    """(n, 2, 6): derivatives by both frames' lenses."""


def transfer(block: Block, ties: Ties, above_m: Array | float = 0.0, *, with_slopes: bool = True) -> Transfer:
    """The spots are taken to lie `above_m` over the block's surface. The derivatives take half of the time."""
    matrices = rotation(block.poses[:, 3:])
    matrix, position_m = matrices[ties.frames], block.poses[ties.frames, :3]
    lens = block.lenses[block.lens_of[ties.frames]]
    focal = np.exp(lens[..., :1])
    radius2 = (ties.xy**2).sum(-1, keepdims=True)
    gain = lens_gain(radius2, lens[..., 1:2], lens[..., 2:])
    power = 2 * (np.abs(lens[1, :, 2:]) > STRAIGHT_LENS)
    seen, to_picture = ties.xy * gain / focal, focal[1] / gain[1] ** power

    ray = np.einsum("nij,nj->ni", matrix[0, :, :, :2], seen[0]) + matrix[0, :, :, 2]
    ray[:, 2] = np.minimum(ray[:, 2], -0.2)
    climb = ray / ray[:, 2:]
    xy_m = position_m[0, :, :2]
    for _ in range(3):
        drop_m = np.minimum(block.surface.height(xy_m) + above_m - position_m[0, :, 2], -1.0)[:, None]
        ground_m = position_m[0] + climb * drop_m
        xy_m = ground_m[:, :2]
    offset_m = ground_m - position_m[1]
    ahead = np.einsum("nij,ni->nj", matrix[1], offset_m)
    depth_m = np.maximum(ahead[:, 2:], 1.0)
    expected = ahead[:, :2] / depth_m

    by_ground = matrix[1].transpose(0, 2, 1)
    by_ground = (by_ground[:, :2] - expected[..., None] * by_ground[:, 2:]) * (to_picture / depth_m)[..., None]
    by_height = np.einsum("nij,nj->ni", by_ground, climb)
    per_m = np.hypot(*by_height.T)
    x, y = np.where(per_m > 1e-9, by_height.T / np.maximum(per_m, 1e-9), [[1], [0]])
    axes = np.stack([x, y, -y, x], -1).reshape(-1, 2, 2)
    miss = np.einsum("nij,nj->ni", axes, (expected - seen[1]) * to_picture)
    if not with_slopes:
        return Transfer(ground_m, miss, per_m, np.empty(0), np.empty(0))

    by_ground = axes @ by_ground
    by_origin = by_ground.copy()
    by_origin[:, 0, 2] -= per_m
    by_ray = by_origin * (drop_m / ray[:, 2:])[..., None]

    hinges = _hinges(block.poses[:, 3], matrices)[ties.frames]
    by_first_turn = np.cross(ray[:, None], by_ray) @ hinges[0]
    by_second_turn = np.cross(by_ground, offset_m[:, None]) @ hinges[1]
    by_last_term = radius2 / np.maximum(1 - lens[..., 2:] * radius2, LEAST_LENS_DIVISOR)
    log_gain_by_lens = np.concatenate([np.zeros(gain.shape), by_last_term / gain, by_last_term], -1)
    seen_by_lens = seen[..., None] * (log_gain_by_lens - BY_LOG_FOCAL)[..., None, :]
    by_lenses = [by_ray @ matrix[0, :, :, :2] @ seen_by_lens[0], -axes @ seen_by_lens[1] * to_picture[..., None]]
    by_lenses[1] += miss[..., None] * (BY_LOG_FOCAL - power * log_gain_by_lens[1])[:, None]
    return Transfer(
        ground_m,
        miss,
        per_m,
        np.concatenate([by_origin, by_first_turn, -by_ground, by_second_turn], -1),
        np.concatenate(by_lenses, -1),
    )


def _hinges(yaw_deg: Array, matrices: Array) -> Array:
    """As columns, the axes about which one degree of yaw, pitch and roll turns each camera."""
    yaw, zero = np.radians(yaw_deg), np.zeros(len(yaw_deg))
    down, wing, nose = np.c_[zero, zero, zero - 1], np.c_[np.cos(yaw), -np.sin(yaw), zero], -matrices[:, :, 1]
    return np.asarray(np.radians(np.stack([down, wing, nose], -1)))
