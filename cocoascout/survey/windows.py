"""Cuts an orthomosaic into windows. Each is stored as a picture taken straight down, so later stages see a flight."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np
import shapely

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.camera import Camera, Pose
from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Cover, View
from cocoascout.core.frames import Skipped
from cocoascout.core.geo import Grid, LocalFrame
from cocoascout.core.i18n import Message
from cocoascout.missions.orthomosaics.geotiffs import Orthomosaic
from cocoascout.missions.orthomosaics.warping import read_ground
from cocoascout.seeing.check import Quality, check_picture
from cocoascout.survey.choose import CELL_M, MAX_SITE_HA, MIN_SIDE_PX, Scale, hectares
from cocoascout.survey.sample import SITE_GAP_M

SIDE_M = 108.0
"""The model compares each crown with the greenest part of its picture, which should hold about a hectare."""
MARGIN_M = 15.0
"""Around the ground that a window answers for. The model needs 6 m, and a suspect's review picture 15 m."""
COARSEST_STORED_M_PER_PX = 0.1
"""People and the check of a felling need this much detail, even if the model does not."""
HEIGHT_M = 1000.0
"""Of the camera that would have taken a window. The surface is level, so any height gives the same positions."""
ERROR_M = 3.0
"""An orthomosaic without ground control lies where the aircraft's GPS put it: two deviations of 1.5 m."""
LEAST_SHOWN_SHARE = 0.7
"""Of a cell's pixels. It lets stray pixels that equal the nodata value pass."""
SHARP_AT = 0.75
"""Stitching softens every orthomosaic, so it need only be sharp at this share of the coarsest scale that is judged."""


@dataclass(frozen=True, eq=False)
class Window:
    pixels: Grid
    own_cells: tuple[slice, slice]
    """The cells of the site that it answers for. No two windows share one."""
    own: Grid
    mosaics: Sequence[Orthomosaic]
    """Those that reach into it."""

    def view(self, key: str, fault: Cover) -> View:
        east_m, north_m = np.reshape(self.pixels.bounds_m, (2, 2)).mean(0).tolist()
        camera = Camera(self.pixels.columns, self.pixels.rows, HEIGHT_M / self.pixels.cell_m)
        pose, file = Pose(east_m, north_m, HEIGHT_M, 0.0), self.mosaics[0].entry.name
        return View(key, file, None, camera, pose, ERROR_M, aligned=True, fault=fault, is_window=True)


@dataclass(frozen=True, eq=False)
class Tiling:
    """One site of an orthomosaic."""

    frame: LocalFrame
    grid: Grid
    windows: Sequence[Window]


@dataclass(frozen=True, eq=False)
class WindowPicture:
    rgb: Rgb
    cover: Array
    """Of the window's own cells."""
    quality: Quality

    @property
    def shown(self) -> Array:
        return np.asarray(self.cover != Cover.NOT_PHOTOGRAPHED)


def in_scale(mosaics: Sequence[Orthomosaic], scale: Scale) -> tuple[list[Orthomosaic], list[Skipped]]:
    usable, skipped = [], []
    for mosaic in mosaics:
        place = mosaic.place
        # To the millimetre, since a projection's own scale must not push an export at the limit over it.
        if round(place.m_per_px, 3) > scale.max_m_per_px:
            reason = Message(
                "It is too coarse: {found} cm per pixel, and the model judges up to {limit}. Export it finer.",
                found=round(100 * place.m_per_px, 1),
                limit=round(100 * scale.max_m_per_px, 1),
            )
            skipped.append(Skipped(mosaic.entry.name, reason))
        else:
            usable.append(mosaic)
    return usable, skipped


def tilings(mosaics: Sequence[Orthomosaic], scale: Scale) -> list[Tiling]:
    return [_tiling(site_mosaics, scale) for site_mosaics in _split_sites(mosaics)]


def read_window(window: Window, frame: LocalFrame, scale: Scale) -> WindowPicture | None:
    """None if the ground that it answers for has no picture."""
    rgb, is_shown = read_ground(window.mosaics, frame, window.pixels)
    shown = _cell_means(is_shown, window.pixels, window.own) >= LEAST_SHOWN_SHARE
    if not shown.any():
        return None
    judged_at = window.pixels.cell_m / (SHARP_AT * scale.max_m_per_px)
    checked = check_picture(rgb, judged_at=judged_at, is_shown=is_shown)
    quality = checked.quality
    if min(window.pixels.shape) * window.pixels.cell_m < MIN_SIDE_PX * scale.m_per_px:
        quality = replace(quality, fault=Cover.OUT_OF_SCALE)
    cover = np.full(shown.shape, quality.fault, np.uint8)
    if quality.regions and not quality.fault:
        shares = window.pixels.to_cells(window.own.centres()) / window.pixels.shape[::-1]
        cover[quality.regions.is_smeared_at(shares)] = Cover.SMEARED
    cover[~shown] = Cover.NOT_PHOTOGRAPHED
    return WindowPicture(_filled(checked.rgb, is_shown, window.pixels.cell_m), cover, quality)


def _split_sites(mosaics: Sequence[Orthomosaic]) -> list[list[Orthomosaic]]:
    """Files that no wide gap separates, in their own order."""
    sites, waiting = [], list(mosaics)
    while waiting:
        frame = LocalFrame(*waiting[0].place.centre_lonlat.tolist())
        reaches_m = shapely.buffer(_outlines_m(waiting, frame), SITE_GAP_M / 2)
        groups_m = shapely.get_parts(shapely.union_all(reaches_m))
        own_m = next(group_m for group_m in groups_m if group_m.intersects(shapely.Point(0, 0)))
        is_near = shapely.intersects(own_m, reaches_m)
        sites.append([mosaic for mosaic, near in zip(waiting, is_near) if near])
        waiting = [mosaic for mosaic, near in zip(waiting, is_near) if not near]
    return sites


def _outlines_m(mosaics: Sequence[Orthomosaic], frame: LocalFrame) -> Array:
    corners_m = frame.to_xy([mosaic.place.corners_lonlat for mosaic in mosaics])
    # A quarter of the way round the world, the frame gives infinity.
    return np.asarray(shapely.convex_hull(shapely.multipoints(corners_m.clip(-1e8, 1e8))))


def _tiling(mosaics: Sequence[Orthomosaic], scale: Scale) -> Tiling:
    corners_lonlat = np.concatenate([mosaic.place.corners_lonlat for mosaic in mosaics])
    frame = LocalFrame(*np.round((corners_lonlat.min(0) + corners_lonlat.max(0)) / 2, 5).tolist())
    grid = Grid.around(frame.to_xy(corners_lonlat), CELL_M)
    if hectares(grid) > MAX_SITE_HA:
        raise UserError(
            "The orthomosaic spans {hectares} ha, and one survey takes {limit} ha. Cut it up and run campaign.",
            hectares=round(hectares(grid)),
            limit=MAX_SITE_HA,
        )
    outlines = shapely.STRtree(_outlines_m(mosaics, frame))
    finest_m_per_px = min(mosaic.place.m_per_px for mosaic in mosaics)
    # Never enlarged, so that later stages see how coarse it is.
    m_per_px = max(min(scale.m_per_px, COARSEST_STORED_M_PER_PX), min(finest_m_per_px, 0.999 * scale.max_m_per_px))
    windows = []
    for rows, own_rows in spans(grid.rows):
        for columns, own_columns in spans(grid.columns):
            whole, own = _part(grid, rows, columns), _part(grid, own_rows, own_columns)
            size_px = (math.ceil(round(cells * CELL_M / m_per_px, 6)) for cells in whole.shape)
            pixels = Grid(whole.west_m, whole.north_m, m_per_px, *size_px)
            reaching = sorted(outlines.query(shapely.box(*whole.bounds_m), "intersects"))
            if len(outlines.query(shapely.box(*own.bounds_m), "intersects")):
                windows.append(Window(pixels, (own_rows, own_columns), own, [mosaics[index] for index in reaching]))
    return Tiling(frame, grid, windows)


def spans(cells: int) -> list[tuple[slice, slice]]:
    """Along one axis: evenly spaced windows from edge to edge, each with the part that is nearest its own middle."""
    side = min(round(SIDE_M / CELL_M), cells)
    count = 1 + math.ceil((cells - side) * CELL_M / (SIDE_M - 2 * MARGIN_M))
    starts = np.linspace(0, cells - side, count).round().astype(int).tolist()
    borders = [0, *((first + second + side) // 2 for first, second in pairwise(starts)), cells]
    return [(slice(start, start + side), slice(*own)) for start, own in zip(starts, pairwise(borders))]


def _part(grid: Grid, rows: slice, columns: slice) -> Grid:
    west_m, north_m = grid.to_xy(np.array([columns.start, rows.start])).tolist()
    return Grid(west_m, north_m, grid.cell_m, rows.stop - rows.start, columns.stop - columns.start)


def _cell_means(is_shown: Array, pixels: Grid, cells: Grid) -> Array:
    west_m, south_m, east_m, north_m = cells.bounds_m
    corners_px = np.rint(pixels.to_cells(np.array([(west_m, north_m), (east_m, south_m)]))).astype(int)
    (left, top), (right, bottom) = corners_px.tolist()
    part = is_shown[top:bottom, left:right].astype(np.float32)
    return cv2.resize(part, (cells.columns, cells.rows), interpolation=cv2.INTER_AREA)


def _filled(rgb: Rgb, is_shown: Array, m_per_px: float) -> Rgb:
    """Gaps mirror the picture beside them, since a model would take a black edge for a symptom.

    The mirror image is blurred, so that it keeps the farm's colours and yet no reviewer takes it for real trees.
    """
    if is_shown.all():
        return rgb
    from scipy.ndimage import distance_transform_edt

    step = max(round(CELL_M / m_per_px), 1)
    small, is_known = rgb[step // 2 :: step, step // 2 :: step], is_shown[step // 2 :: step, step // 2 :: step]
    nearest = distance_transform_edt(~is_known, return_distances=False, return_indices=True)
    mirrored = np.clip(2 * nearest - np.indices(is_known.shape), 0, np.reshape(is_known.shape, (2, 1, 1)) - 1)
    usual = np.rint(cv2.mean(rgb, is_shown.astype(np.uint8))[:3])
    filling = np.where(is_known[*mirrored][..., None], small[*mirrored], usual)
    blurred = cv2.resize(cv2.GaussianBlur(filling.astype(np.uint8), (0, 0), 1), rgb.shape[1::-1])
    return np.where(is_shown[..., None], rgb, blurred)
