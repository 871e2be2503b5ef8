"""A painted cocoa farm whose sick trees are known. Its looks vary widely with the seed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.missions.simulated.canvas import Canvas, clouds, colour
from cocoascout.missions.simulated.crowns import LEAF_KINDS, draw_species, paint_crown, tint
from cocoascout.missions.simulated.ground import lay_out, paint_ground

SPACING_M = 3.0
Symptom = Literal["mixed", "yellowing", "thinning"]


@dataclass(frozen=True)
class Outbreak:
    east_m: float
    north_m: float
    radius_m: float
    symptom: Symptom = "mixed"
    """Mixed outbreaks yellow and thin together, and are dead at the heart."""


@dataclass(frozen=True, eq=False)
class Farm:
    side_m: float
    m_per_px: float
    image: Rgb
    """North up and centred on 0,0, with the margin."""
    trees_xy_m: Array
    """Standing cocoa, in the margin too."""
    severity: Array
    """From 0 (healthy) to 1 (dead)."""
    outbreak: Array
    """Each tree's index among the outbreaks, or -1."""


def grow_farm(
    seed: int,
    *,
    side_m: float = 60.0,
    margin_m: float = 30.0,
    m_per_px: float = 0.04,
    outbreaks: Sequence[Outbreak] = (),
    felled: Callable[[Array], Array] | None = None,
) -> Farm:
    """Paint a square plot amid more cocoa. `felled` says which of the given tree positions were cut down.

    A seed gives the same cocoa trees whatever the outbreaks. Shade trees that would hide an outbreak are left out.
    """
    rng, floor_rng, shade_rng = np.random.default_rng(seed).spawn(3)
    extent_m = side_m + 2 * margin_m
    clearings = lay_out(rng, side_m, extent_m)
    trees_xy_m = _plant(rng, extent_m)
    trees_xy_m = trees_xy_m[~clearings.hold(trees_xy_m)]
    severity, outbreak = _infect(trees_xy_m, outbreaks, rng.uniform(-0.12, 0.12, len(trees_xy_m)))
    standing = np.ones(len(trees_xy_m), bool) if felled is None else ~felled(trees_xy_m)
    canvas = paint_ground(floor_rng, extent_m, m_per_px, clearings, trees_xy_m[standing], 1 - severity[standing])
    to_sun = rng.uniform(-1, 1, 2)
    symptoms: list[Symptom] = [outbreaks[index].symptom if index >= 0 else "mixed" for index in outbreak]
    green = _paint_cocoa(canvas, rng, trees_xy_m, severity, symptoms, standing, to_sun)
    _paint_shade_trees(canvas, shade_rng, green, to_sun, outbreaks)
    light = rng.uniform(0.85, 1.15) + rng.uniform(0.01, 0.07) * clouds(rng, 64, 64 * 20 / extent_m)
    canvas.shine(light[..., None] * rng.normal(1, 0.02, 3))
    image = cv2.GaussianBlur(canvas.image, (3, 3), 0.6)
    return Farm(side_m, m_per_px, image, trees_xy_m[standing], severity[standing], outbreak[standing])


def _plant(rng: np.random.Generator, extent_m: float) -> Array:
    """Crooked rows with a few trees missing, in the order of painting: low crowns first."""
    steps = np.arange(-0.75 * extent_m, 0.75 * extent_m, SPACING_M)
    rows = np.add.outer(steps, 1j * steps).ravel() * np.exp(1j * rng.uniform(0, np.pi))
    xy_m = np.column_stack([rows.real, rows.imag]) + rng.normal(0, rng.uniform(0.2, 0.55), (len(rows), 2))
    kept = (abs(xy_m).max(axis=1) < extent_m / 2 + 1) & (rng.random(len(xy_m)) > rng.uniform(0, 0.04))
    return rng.permutation(xy_m[kept])


def _infect(trees_xy_m: Array, outbreaks: Sequence[Outbreak], frailty: Array) -> tuple[Array, Array]:
    severity, outbreak = np.zeros(len(trees_xy_m)), np.full(len(trees_xy_m), -1)
    for index, focus in enumerate(outbreaks):
        reach = np.linalg.norm(trees_xy_m - (focus.east_m, focus.north_m), axis=1) / focus.radius_m
        here = np.where(reach <= 1, np.clip(1 - 0.5 * reach + frailty, 0.45, 1), 0)
        outbreak[here > severity] = index
        severity = np.maximum(severity, here)
    return severity, outbreak


def _paint_cocoa(
    canvas: Canvas,
    rng: np.random.Generator,
    trees_xy_m: Array,
    severity: Array,
    symptoms: Sequence[Symptom],
    standing: Array,
    to_sun: Array,
) -> Array:
    """Returns the colour of healthy leaves."""
    green = colour(rng, (80, 120), (0.38, 0.7), (0.33, 0.56))
    yellow, withered = colour(rng, (46, 68), (0.5, 0.8), (0.55, 0.8)), colour(rng, (24, 44), (0.35, 0.65), (0.4, 0.65))
    flush = colour(rng, (-12, 28), (0.35, 0.7), (0.42, 0.8))
    flushing, mottle, variety = rng.uniform(0.04, 0.4), rng.uniform(0.06, 0.26), rng.uniform(0.02, 0.06)
    sparse = rng.uniform(0.2, 0.42)
    cocoa = draw_species(
        rng,
        canvas.m_per_px,
        radius_m=rng.uniform(1.8, 2.45),
        leaf_m=rng.uniform(0.19, 0.42),
        shapes=6,
        bark=colour(rng, (20, 50), (0.05, 0.35), (0.42, 0.78)),
        to_sun=0.2 * to_sun,
    )
    # Each tree has its own random numbers, so that felling or infecting one changes no other.
    for xy_m, sick, symptom, stands, own in zip(trees_xy_m, severity, symptoms, standing, rng.spawn(len(severity))):
        if not stands:
            continue
        scale = own.uniform(0.85, 1.15)
        leaves = np.tile(green * own.normal(1, 0.08) * own.normal(1, variety, 3), (LEAF_KINDS, 1))
        leaf_share = 1.0
        if not sick and own.random() < flushing:
            leaves = tint(leaves, own, flush, own.uniform(0.04, 0.35))
        elif sick and symptom == "thinning":
            leaf_share = sparse * (1.25 - sick)
        elif sick:
            leaves += (yellow - leaves) * np.clip(own.normal(sick + 0.1, 0.25, (LEAF_KINDS, 1)), 0, 1)
            if symptom == "mixed":
                leaves = tint(leaves, own, withered, 2.5 * (sick - 0.6))
                leaf_share = 2.6 * (1 - sick) ** 1.6
        paint_crown(canvas, own, cocoa, xy_m, leaves * own.normal(1, mottle, (LEAF_KINDS, 1)), leaf_share, scale)
    return green


def _paint_shade_trees(
    canvas: Canvas, rng: np.random.Generator, green: Array, to_sun: Array, outbreaks: Sequence[Outbreak]
) -> None:
    species = draw_species(
        rng,
        canvas.m_per_px,
        radius_m=5.0,
        leaf_m=rng.uniform(0.3, 0.55),
        shapes=2,
        bark=green * 0.4,
        to_sun=0.8 * to_sun,
    )
    for own in rng.spawn(round(canvas.extent_m**2 / 1e4 * rng.uniform(5, 14))):
        xy_m, scale = own.uniform(-0.5, 0.5, 2) * canvas.extent_m, own.uniform(0.6, 1.4)
        clear_m = species.radius_m * scale + 2
        if all(np.hypot(*(xy_m - (o.east_m, o.north_m))) > o.radius_m + clear_m for o in outbreaks):
            leaves = (green + colour(own, (80, 150), (0.35, 0.75), (0.22, 0.62)) * 2) / 3
            paint_crown(canvas, own, species, xy_m, leaves * own.normal(1, 0.14, (LEAF_KINDS, 1)), 1.0, scale)
