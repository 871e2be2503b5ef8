"""Tree crowns, leaf by leaf. A few shapes are drawn once, then turned, scaled and coloured for each tree."""

from dataclasses import dataclass

import cv2
import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.missions.simulated.canvas import Canvas, as_bytes

LEAF_SHARES = (0.0, 0.05, 0.1, 0.16, 0.23, 0.32, 0.45, 0.65, 1.0)
"""The stages of leaf loss at which a shape is kept."""
BARK = 1
LEAF_KINDS = 254
"""A shape's first channel is 0 for sky, BARK, or one of this many kinds of leaf. Its second is the light."""
SUBPIXEL_BITS = 3


@dataclass(frozen=True, eq=False)
class Species:
    radius_m: float
    shapes: list[list[Array]]
    """By shape, then by stage of leaf loss."""
    bark: Array
    to_sun: Array
    shadow_light: float


@dataclass(frozen=True)
class Habit:
    relief: float
    """How much brighter the top of a crown is than its rim."""
    slimness: float
    sprays: int
    kinds_in_spray: int
    """With few, flush and withered leaves come in clumps; with many, they are scattered."""
    limb_width: float


def draw_species(
    rng: np.random.Generator,
    m_per_px: float,
    *,
    radius_m: float,
    leaf_m: float,
    shapes: int,
    bark: Array,
    to_sun: Array,
) -> Species:
    habit = Habit(
        relief=rng.uniform(0.1, 0.55),
        slimness=rng.uniform(0.17, 0.36),
        sprays=int(rng.choice([50, 120, 600])),
        kinds_in_spray=int(rng.choice([25, 90, LEAF_KINDS])),
        limb_width=rng.uniform(0.015, 0.04),
    )
    drawn = [_shape(rng, radius_m / m_per_px, leaf_m / m_per_px, habit) for _ in range(shapes)]
    return Species(radius_m, drawn, bark, to_sun, rng.uniform(0.55, 0.98))


def _shape(rng: np.random.Generator, radius_px: float, leaf_px: float, habit: Habit) -> list[Array]:
    """Leaves in sprays along forked branches. Points are complex numbers, in crown radii from the trunk."""
    size = int(2.5 * radius_px) | 1
    sprite = np.zeros((size, size, 2), np.uint8)

    def pixels(points: Array) -> Array:
        xy = np.stack([points.real, points.imag], -1) * radius_px + size // 2
        return np.asarray(np.rint(xy * 2**SUBPIXEL_BITS), np.int32)

    limbs = rng.integers(4, 8)
    forks = rng.uniform(0.3, 0.55, limbs) * np.exp(2j * np.pi * (np.arange(limbs) + rng.random(limbs) * 0.7) / limbs)
    starts = np.repeat(forks, 3) * rng.uniform(0.5, 1, 3 * limbs)
    tips = starts + 0.45 * starts / abs(starts) * np.exp(1j * rng.normal(0, 0.6, 3 * limbs))
    for ends, width in ((np.stack([0 * forks, forks], 1), habit.limb_width), (np.stack([starts, tips], 1), 0.015)):
        lines = list(pixels(ends))
        cv2.polylines(sprite, lines, False, (BARK, 128), max(1, round(width * radius_px)), shift=SUBPIXEL_BITS)

    leaf, slimness = max(leaf_px, 2.0) / radius_px, habit.slimness
    count = int(min(3.0 / (leaf**2 * slimness), 3500))
    sprays = np.sqrt(rng.uniform(0, 0.9, habit.sprays)) * np.exp(2j * np.pi * rng.random(habit.sprays))
    spray = rng.integers(0, len(sprays), count)
    offset = rng.normal(0, 0.11, (count, 2)) @ (1, 1j)
    centre = sprays[spray] + offset
    centre /= np.maximum(abs(centre) / 1.08, 1)
    along = leaf / 2 * rng.uniform(0.7, 1.3, count) * np.exp(1j * (np.angle(offset) + rng.normal(0, 0.6, count)))
    outline = np.array([-1, -0.4 + 2j * slimness, 0.4 + 2j * slimness, 1, 0.4 - 2j * slimness, -0.4 - 2j * slimness])
    corners = pixels(centre[:, None] + along[:, None] * (outline.real + 0.8j * outline.imag))
    kinds = 2 + (spray * 5 + rng.integers(0, habit.kinds_in_spray, count)) % LEAF_KINDS
    light = (1 + habit.relief * (0.45 - abs(centre) ** 2)) * rng.normal(1, 0.09, len(sprays))[spray]
    inks = np.column_stack([kinds, as_bytes(128 * light * np.linspace(0.85, 1.05, count))]).tolist()
    stages, done = [], 0
    for share in LEAF_SHARES:
        for index in range(done, done := int(share * count)):
            cv2.fillConvexPoly(sprite, corners[index], inks[index], shift=SUBPIXEL_BITS)
        stages.append(sprite.copy())
    return stages


def paint_crown(
    canvas: Canvas,
    rng: np.random.Generator,
    species: Species,
    xy_m: Array,
    leaves: Array,
    leaf_share: float,
    scale: float,
) -> None:
    """Paint one tree and its shadow. `leaves` holds a colour for each kind of leaf."""
    stage = min(range(len(LEAF_SHARES)), key=lambda index: abs(LEAF_SHARES[index] - leaf_share))
    shape = species.shapes[rng.integers(len(species.shapes))][stage]
    size = int(len(shape) * scale) | 1
    turn = cv2.getRotationMatrix2D((len(shape) // 2, len(shape) // 2), rng.uniform(0, 360), scale)
    turn[:, 2] += size // 2 - len(shape) // 2
    kind, light = cv2.split(cv2.warpAffine(shape, turn, (size, size), flags=cv2.INTER_NEAREST))
    palette = as_bytes(np.vstack([species.bark, species.bark, leaves]))[None]
    rgb = cv2.multiply(cv2.LUT(cv2.merge([kind] * 3), palette), cv2.merge([light] * 3), scale=1 / 128)
    canvas.darken(xy_m - species.to_sun * species.radius_m * scale, kind, species.shadow_light)
    canvas.stamp(xy_m, rgb, kind)


def tint(leaves: Array, rng: np.random.Generator, colour: Array, share: float) -> Array:
    """Give a run of neighbouring kinds of leaf another colour."""
    chosen = (np.arange(LEAF_KINDS) + rng.integers(LEAF_KINDS)) % LEAF_KINDS < share * LEAF_KINDS
    return np.where(chosen[:, None], colour, leaves)
