"""GeoTIFFs of known ground, written the ways that photogrammetry programs write them."""

import json
from functools import cache

import cv2
import numpy as np
import rasterio
import shapely
from pyproj import Transformer

from cocoascout.core.geo import LocalFrame

FRAME = LocalFrame(-5.7443, 6.9812)
GREEN, RED = (60, 120, 50), (190, 90, 50)


@cache
def _leaves(gap_share):
    light = cv2.GaussianBlur(np.random.default_rng(0).uniform(0.3, 1.7, (512, 512)), (0, 0), 1)
    return np.where(light < np.quantile(light, gap_share), 0.2, light)


def ground(*spots, gap_share=0):
    """Colours at places in `FRAME`: leafy green, with a red disc for each east, north and radius.

    With no dark gaps between its leaves, a survey takes it to be hazy.
    """

    def colours(xy_m):
        column, row = np.moveaxis(np.floor(xy_m / 0.1).astype(int) % 512, -1, 0)
        is_red = np.zeros(row.shape, bool)
        for east_m, north_m, radius_m in spots:
            is_red |= np.hypot(xy_m[..., 0] - east_m, xy_m[..., 1] - north_m) < radius_m
        return (
            (np.where(is_red[..., None], RED, GREEN) * _leaves(gap_share)[row, column, None])
            .clip(0, 255)
            .astype(np.uint8)
        )

    return colours


def render(colours, size_m=(40, 30), *, crs="EPSG:32630", m_per_px=0.08, turn_deg=0, south_up=False):
    """Bands of the ground around the frame's origin, and the profile that places them."""
    to_crs = Transformer.from_crs(FRAME.proj_string, crs, always_xy=True)
    centre, east = np.array(to_crs.transform([0, 1], [0, 0])).T
    unit = m_per_px * np.hypot(*(east - centre))
    width, height = (round(side_m / m_per_px) for side_m in size_m)
    affine = rasterio.Affine
    transform = affine.translation(*centre) @ affine.rotation(turn_deg)
    transform @= affine.scale(unit, unit if south_up else -unit) @ affine.translation(-width / 2, -height / 2)
    corners = np.array([transform @ corner for corner in ((0.5, 0.5), (width + 0.5, 0.5), (0.5, height + 0.5))])
    first_m, right_m, below_m = np.column_stack(to_crs.transform(*corners.T, direction="INVERSE"))
    rows, columns = np.indices((height, width))[..., None]
    xy_m = first_m + columns * (right_m - first_m) / width + rows * (below_m - first_m) / height
    return np.moveaxis(colours(xy_m), -1, 0).copy(), {"crs": crs, "transform": transform}


def write(path, bands, profile, *, mask=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    shape = dict(zip(("count", "height", "width"), bands.shape))
    with rasterio.open(path, "w", dtype=bands.dtype, **{"driver": "GTiff", **shape, **profile, **options}) as raster:
        raster.write(bands)
        if mask is not None:
            raster.write_mask(mask)
    return path


def write_part(path, bands, profile, columns):
    transform = profile["transform"] @ rasterio.Affine.translation(columns.start, 0)
    return write(path, bands[..., columns], profile | {"transform": transform})


def write_plot(path, *box_m):
    shape = shapely.transform(shapely.box(*box_m), FRAME.to_lonlat)
    path.write_text(json.dumps({"type": "Feature", "properties": {"name": "A"}, "geometry": shape.__geo_interface__}))
    return path
