"""What is not a tree: litter, weeds, paths, yards, roofs and ponds."""

from dataclasses import dataclass

import cv2
import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.missions.simulated.canvas import Canvas, as_bytes, clouds, colour

COARSE_M = 0.2
ROOFS = (
    ((0, 360), (0.0, 0.1), (0.45, 0.95)),  # zinc
    ((8, 30), (0.4, 0.75), (0.4, 0.75)),  # rust
    ((195, 225), (0.3, 0.7), (0.5, 0.85)),  # blue sheet
    ((28, 50), (0.25, 0.55), (0.45, 0.8)),  # thatch
    ((-10, 10), (0.5, 0.8), (0.45, 0.8)),  # red paint
)


@dataclass(frozen=True, eq=False)
class Clearings:
    paths_xy_m: list[Array]
    path_widths_m: Array
    yards_xy_m: Array
    yard_radii_m: Array
    verge_m: float
    """From the edge of a path or yard to the nearest trunks."""

    def hold(self, xy_m: Array) -> Array:
        """Which of these places have no room for a tree."""
        yards = np.linalg.norm(xy_m[:, None] - self.yards_xy_m, axis=2) < self.yard_radii_m + self.verge_m
        taken: Array = yards.any(axis=1)
        for path, width_m in zip(self.paths_xy_m, self.path_widths_m):
            taken |= np.linalg.norm(xy_m[:, None] - path, axis=2).min(axis=1) < width_m / 2 + self.verge_m
        return taken


def lay_out(rng: np.random.Generator, side_m: float, extent_m: float) -> Clearings:
    """A footpath through the plot, and a track and yards along its edges, where they leave the plot's trees alone."""
    along = np.arange(-0.75 * extent_m, 0.75 * extent_m)
    paths = []
    for offset_m, heading in ((rng.uniform(0.1, 0.4) * side_m, rng.uniform(0, 4)), (side_m / 2 + 4, rng.integers(4))):
        wander = rng.uniform(1, 3) * np.sin(along / rng.uniform(7, 20) + rng.uniform(0, 7))
        path = (along + 1j * (offset_m + wander)) * 1j**heading
        paths.append(np.column_stack([path.real, path.imag]))
    yards = side_m * (rng.uniform(0.5, 0.62, 4) + 1j * rng.uniform(-0.4, 0.4, 4)) * 1j ** np.arange(4)
    widths_m = np.array([rng.uniform(0.8, 2.5), rng.uniform(2.5, 5)])
    return Clearings(
        paths, widths_m, np.column_stack([yards.real, yards.imag]), rng.uniform(3, 6, 4), rng.uniform(0.8, 2.8)
    )


def paint_ground(
    rng: np.random.Generator, extent_m: float, m_per_px: float, clearings: Clearings, shade_xy_m: Array, shade: Array
) -> Canvas:
    """The floor, dimmed under each tree by its share of `shade`."""
    size = round(extent_m / COARSE_M)
    coarse = Canvas(np.zeros((size, size), np.uint8), extent_m / size)
    for path, width_m in zip(clearings.paths_xy_m, clearings.path_widths_m):
        cv2.polylines(coarse.image, [coarse.pixels(path)], False, (255,), round(width_m / COARSE_M))
    for centre, radius_m in zip(coarse.pixels(clearings.yards_xy_m).tolist(), clearings.yard_radii_m):
        cv2.circle(coarse.image, centre, round(radius_m / COARSE_M), (255,), -1)
    bare = cv2.blur(coarse.image, (int(rng.choice([2, 3, 5])),) * 2) / np.float32(255)
    bare = np.clip(bare * (1.6 + 0.3 * clouds(rng, size, 4)) - 0.3, 0, 1)[..., None]
    weedy = np.clip(clouds(rng, size, 30) + 0.5 * clouds(rng, size, 3) + rng.uniform(-2.5, 0), 0, 1)[..., None]
    litter, weeds = colour(rng, (18, 45), (0.25, 0.6), (0.16, 0.55)), colour(rng, (70, 115), (0.4, 0.7), (0.3, 0.6))
    soil = colour(rng, (12, 45), (0.2, 0.62), (0.5, 0.85))
    floor = (litter + weedy * (weeds - litter)) * (1 - bare) + soil * bare

    cover = np.zeros((size, size), np.float32)
    for centre, share in zip(coarse.pixels(shade_xy_m).tolist(), shade.tolist()):
        cv2.circle(cover, centre, round(2 / COARSE_M), (share,), -1)
    light = (1 - rng.uniform(0.2, 0.65) * cv2.blur(cover, (7, 7))) * (1 + rng.uniform(0, 0.08) * clouds(rng, size, 6))
    size_px = round(extent_m / m_per_px)
    canvas = Canvas(cv2.resize(as_bytes(floor * light[..., None]), (size_px, size_px)), m_per_px)
    # Fallen leaves are coarser than bare soil.
    speckle_px = round(extent_m / rng.uniform(0.06, 0.2))
    roughness = cv2.resize(rng.uniform(0.05, 0.36) * (1 - rng.uniform(0.4, 0.9) * bare), (speckle_px, speckle_px))
    canvas.shine(cv2.merge([1 + roughness * clouds(rng, speckle_px, 1)] * 3))
    for centre_m, radius_m in zip(clearings.yards_xy_m, clearings.yard_radii_m):
        (_paint_hut if rng.random() < 0.7 else _paint_pond)(canvas, rng, centre_m, radius_m)
    return canvas


def _paint_hut(canvas: Canvas, rng: np.random.Generator, xy_m: Array, yard_m: float) -> None:
    size = round(2 * yard_m / canvas.m_per_px)
    east, south = np.meshgrid(*[np.linspace(-yard_m, yard_m, size)] * 2)
    local = (east + 1j * south) * np.exp(1j * rng.uniform(0, np.pi))
    mask = as_bytes(
        (abs(local.real) < yard_m * rng.uniform(0.5, 0.8)) & (abs(local.imag) < yard_m * rng.uniform(0.3, 0.6))
    )
    ribs = rng.uniform(0, 0.1) * np.sin(local.real * rng.uniform(8, 25))
    light = 1 + rng.uniform(0, 0.15) * np.sign(local.imag) + ribs + rng.uniform(0, 0.06) * clouds(rng, size, size / 9)
    canvas.darken(xy_m + rng.uniform(-1, 1, 2), mask, 0.5)
    canvas.stamp(xy_m, as_bytes(colour(rng, *ROOFS[rng.integers(len(ROOFS))]) * light[..., None]), mask)


def _paint_pond(canvas: Canvas, rng: np.random.Generator, xy_m: Array, yard_m: float) -> None:
    size = round(2 * yard_m / canvas.m_per_px)
    reach = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, size)] * 2)) + 0.07 * clouds(rng, size, size / 4)
    water = colour(rng, (30, 220), (0.15, 0.5), (0.15, 0.55)) * (1 + 0.03 * clouds(rng, size, 5))[..., None]
    canvas.stamp(xy_m, as_bytes(water), as_bytes(reach < 0.8))
