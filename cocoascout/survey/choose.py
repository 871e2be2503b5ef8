"""Ranks the best few views of each patch of ground, so that ground is scored rather than photos."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.camera import to_ground
from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Cover, View
from cocoascout.core.geo import Grid
from cocoascout.core.heights import Heights
from cocoascout.core.obstacles import Obstacles
from cocoascout.core.surface import Surface
from cocoascout.seeing.check import Quality
from cocoascout.seeing.regions import Regions, at_shares, with_lens

CELL_M = 0.5
VIEWS_PER_CELL = 3
MAX_SITE_HA = 400
MAX_SLANT = math.tan(math.radians(55))
"""Distance over height. Beyond it crowns hide one another, and show their sides."""
SHOWN_SLANT = 2.0
MIN_SIDE_PX = 96
"""At the model's resolution. A smaller picture holds too little canopy to compare a crown with."""
MAX_ERROR_RATIO = 1.3
"""A view placed this much less surely than a cell's best may show other ground, and has no vote there."""
FLAWED = 0.7
"""From this `Regions.flaw`, as in a cloud's shadow, a view has no vote beside a best view that is clear."""
BESIDE_CROWN_M = 3.0
"""Ground seen this near the edge of a tall crown counts as flawed, since a model judges it with its surroundings."""
NO_VIEW = -1
Window = tuple[slice, slice]


@dataclass(frozen=True)
class Scale:
    """A model's ground resolution, and the coarsest picture that it may judge."""

    m_per_px: float
    max_m_per_px: float


@dataclass(frozen=True, eq=False)
class Choice:
    grid: Grid
    views: Sequence[View]
    windows: Sequence[Window]
    """The part of the grid that each view may cover."""
    ground_m: Array
    """East, north and up of each cell."""
    ranked: Array
    """(ranks, rows, columns): indices of views, best first. Those that cannot be judged come last."""
    cover: Array
    """For each of those, JUDGED or what stands in the way."""
    heights: Heights | None = None

    def pixels(self, index: int, window: Window) -> Array:
        """Where cells lie in a view, as shares of its width and height."""
        view = self.views[index]
        rays = (self.ground_m[window] - view.pose.position_m) @ view.pose.matrix
        return np.asarray(view.camera.to_pixels(rays) / view.camera.size_px, np.float32)


def m_per_px(view: View, surface: Surface) -> float:
    """Ground resolution of the original picture, typical of its middle."""
    spots_px = view.camera.size_px * np.array([(2, 2), (1, 1), (1, 3), (3, 1), (3, 3)]) / 4
    ground_m = surface.lift(to_ground(view.camera, view.pose, surface, spots_px))
    depth_m = np.nan_to_num((ground_m - view.pose.position_m) @ view.pose.matrix[:, 2], nan=1e3)
    return float(np.median(depth_m)) / view.camera.focal_px


def outline_m(view: View, surface: Surface) -> Array:
    """Points around the ground that a view shows, leaving out what lies towards the horizon."""
    rim = np.array([(0, 0), (1, 0), (2, 0), (2, 1), (2, 2), (1, 2), (0, 2), (0, 1)]) / 2
    rays = view.camera.to_rays(rim * view.camera.size_px) @ view.pose.matrix.T
    rays[:, 2] = np.minimum(rays[:, 2], -np.hypot(rays[:, 0], rays[:, 1]) / SHOWN_SLANT)
    xy_m = surface.intersect(view.pose.position_m, rays)
    return np.where(np.isnan(xy_m), view.pose.position_m[:2], xy_m)


def hectares(grid: Grid) -> float:
    return grid.rows * grid.columns * grid.cell_m**2 / 1e4


def site_grid(xy_m: Array, margin_m: float, cell_m: float = CELL_M) -> Grid:
    grid = Grid.around(xy_m, cell_m, margin_m)
    if hectares(grid) > MAX_SITE_HA:
        raise UserError(
            "The flight spans {hectares} ha, and one survey takes {limit} ha. Split it into folders and run campaign.",
            hectares=round(hectares(grid)),
            limit=MAX_SITE_HA,
        )
    return grid


def cells_on(surface: Surface, grid: Grid) -> Array:
    """East, north and up of each cell. Worked out in bands, so that memory stays flat."""
    ground_m = np.empty((*grid.shape, 3), np.float32)
    for top in range(0, grid.rows, 128):
        band = Grid(grid.west_m, grid.north_m - top * CELL_M, CELL_M, min(128, grid.rows - top), grid.columns)
        ground_m[top : top + 128] = surface.lift(band.centres())
    return ground_m


def choose(
    views: Sequence[View], surface: Surface, scale: Scale, qualities: Sequence[Quality], heights: Heights | None = None
) -> Choice:
    """With heights, the choice covers the same ground as they do. If they are exact, the surface is on their grid."""
    outlines_m = [outline_m(view, surface) for view in views]
    grid = heights.grid.divided(CELL_M) if heights else site_grid(np.array(outlines_m), margin_m=2.0)
    obstacles = Obstacles.of(heights, surface) if heights and heights.is_exact else None
    windows = [grid.window(np.stack([xy_m - 2, xy_m + 2]))[0] for xy_m in outlines_m]
    ground_m = cells_on(surface, grid)
    shape = (VIEWS_PER_CELL, *grid.shape)
    costs, ranked = np.full(shape, np.inf, np.float32), np.full(shape, NO_VIEW, np.int32)
    covers = np.full(shape, Cover.NOT_PHOTOGRAPHED, np.uint8)
    is_flawed = np.zeros(shape, bool)
    tables: tuple[Array, ...] = costs, ranked, covers, is_flawed
    usual_sharpness = max(float(np.median([quality.sharpness for quality in qualities])), 0.1)
    regions = with_lens([quality.regions for quality in qualities])
    for index, (view, window) in enumerate(zip(views, windows)):
        cost, cover, flaw = _appraise(
            view, ground_m[window], scale, m_per_px(view, surface), regions=regions[index], obstacles=obstacles
        )
        cost += 3 * max(0.85 - qualities[index].sharpness / usual_sharpness, 0)
        entry = [cost, np.full(cost.shape, index, np.int32), cover, flaw >= FLAWED]
        for rank in range(VIEWS_PER_CELL):
            better = entry[0] < costs[rank][window]
            for column, table in enumerate(tables):
                held = table[rank][window].copy()
                np.copyto(table[rank][window], entry[column], where=better)
                entry[column] = np.where(better, held, entry[column])
    errors_m = np.array([view.error_m for view in views], np.float32)[ranked]
    is_far_worse = (errors_m[1:] > MAX_ERROR_RATIO * errors_m[0]) | (is_flawed[1:] & ~is_flawed[0])
    covers[1:][is_far_worse] = Cover.DECLINED
    return Choice(grid, views, windows, ground_m, ranked, covers, heights)


def _appraise(
    view: View,
    ground_m: Array,
    scale: Scale,
    resolution_m: float,
    *,
    regions: Regions | None,
    obstacles: Obstacles | None,
) -> tuple[Array, Array, Array]:
    """For each cell: how poor the view is (infinite if it does not show it), its `Cover`, and the picture's flaw."""
    camera = view.camera
    offset_m = ground_m - view.pose.position_m.astype(np.float32)
    rays = offset_m @ view.pose.matrix.astype(np.float32)
    shares = camera.to_pixels(rays) / camera.size_px
    from_middle = np.abs(shares - 0.5)
    to_edge = 0.5 - np.maximum(from_middle[..., 0], from_middle[..., 1])
    distance_m = np.hypot(offset_m[..., 0], offset_m[..., 1])
    slant = distance_m / np.maximum(-offset_m[..., 2], 1e-3)
    shown = (to_edge >= 0) & (slant < SHOWN_SLANT)
    inner_m = resolution_m * camera.size_px.min() / 2
    if not view.aligned and view.error_m > 1.5 * inner_m:  # with its heading unknown, only the middle is sure
        shown &= distance_m < inner_m

    cover, flaw = np.full(slant.shape, view.fault, np.uint8), np.zeros(slant.shape, np.float32)
    if not view.fault:
        if regions:
            flaw = at_shares(regions.flaw, shares)
            cover[regions.is_smeared_at(shares)] = Cover.SMEARED
        if silhouettes := obstacles and obstacles.seen_from(view.pose.position_m, ground_m, BESIDE_CROWN_M):
            flaw = flaw + np.float32(FLAWED) * silhouettes.hide(ground_m, BESIDE_CROWN_M)
            cover[silhouettes.hide(ground_m)] = Cover.HIDDEN
        too_close = 2 * inner_m / scale.m_per_px < MIN_SIDE_PX
        cover[too_close | (rays[..., 2] / camera.focal_px > scale.max_m_per_px)] = Cover.OUT_OF_SCALE
        cover[slant > MAX_SLANT] = Cover.TOO_OBLIQUE
    cost = slant + flaw + (to_edge < 0.04) + 3 * math.log(view.error_m) + 100 * (cover != Cover.JUDGED)
    return np.where(shown, cost, np.inf).astype(np.float32), cover, flaw
