"""Each site's scores, heights and imagery as GeoTIFFs, cell for cell, in the site's own transverse Mercator."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.evidence import Cover, Evidence, Mosaic, Site
from cocoascout.core.geo import Grid, LocalFrame
from cocoascout.core.jpeg import from_jpeg

JPEG_QUALITY = 88
"""Well over the stored imagery's, so that compressing it again shows no further loss."""


def geotiffs(evidence: Evidence) -> dict[str, Callable[[], bytes]]:
    """What draws each file, by name. No verdict changes them. Sites may lie far apart, so each has files of its own."""
    files: dict[str, Callable[[], bytes]] = {}
    for number, site in enumerate(evidence.sites, 1):
        ending = ".tif" if number == 1 else f"-site-{number}.tif"
        files[f"scores{ending}"] = partial(_measurements, site.frame, site.grid, site.score)
        if heights := site.heights:
            files[f"heights{ending}"] = partial(_measurements, site.frame, heights.grid, heights.above_cocoa_m)
        if site.mosaic:
            files[f"imagery{ending}"] = partial(imagery_geotiff, site, site.mosaic)
    return files


def _measurements(frame: LocalFrame, grid: Grid, values: Array) -> bytes:
    return _geotiff(frame, grid, values[None].astype(np.float32), nodata=np.nan, compress="deflate")


def imagery_geotiff(site: Site, mosaic: Mosaic) -> bytes:
    photographed = (site.cover != Cover.NOT_PHOTOGRAPHED).astype(np.uint8)
    mask = cv2.resize(photographed, mosaic.grid.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT).astype(bool)
    bands = np.moveaxis(from_jpeg(mosaic.jpeg), -1, 0)
    jpeg = {"compress": "jpeg", "photometric": "ycbcr", "jpeg_quality": JPEG_QUALITY}
    return _geotiff(site.frame, mosaic.grid, bands, mask=mask, **jpeg)


def _geotiff(frame: LocalFrame, grid: Grid, bands: Array, *, mask: Array | None = None, **options: Any) -> bytes:
    import rasterio  # it takes long to import

    profile = {
        "driver": "GTiff",
        "count": len(bands),
        "dtype": bands.dtype,
        "height": grid.rows,
        "width": grid.columns,
        "crs": frame.proj_string,
        "transform": rasterio.Affine(grid.cell_m, 0, grid.west_m, 0, -grid.cell_m, grid.north_m),
        "tiled": True,
    }
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.MemoryFile() as file:
        with file.open(**profile, **options) as raster:
            raster.write(bands)
            if mask is not None:
                raster.write_mask(mask)
        return bytes(file.read())
