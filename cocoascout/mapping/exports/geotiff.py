"""Each site's scores and imagery as GeoTIFFs, cell for cell, in the site's own transverse Mercator."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.evidence import Cover, Evidence, Mosaic, Site
from cocoascout.core.geo import Grid, LocalFrame
from cocoascout.core.jpeg import from_jpeg

GEOTIFF_NAMES = ("scores.tif", "scores-site-*.tif", "imagery.tif", "imagery-site-*.tif")
JPEG_QUALITY = 88
"""Well over the stored imagery's, so that compressing it again shows no further loss."""


def geotiffs(evidence: Evidence) -> Iterator[tuple[str, bytes]]:
    """Names and contents, which no verdict changes. Sites may lie far apart, so each has files of its own."""
    for number, site in enumerate(evidence.sites, 1):
        ending = ".tif" if number == 1 else f"-site-{number}.tif"
        yield f"scores{ending}", _scores(site)
        if site.mosaic:
            yield f"imagery{ending}", _imagery(site, site.mosaic)


def _scores(site: Site) -> bytes:
    return _geotiff(site.frame, site.grid, site.score[None].astype(np.float32), nodata=np.nan, compress="deflate")


def _imagery(site: Site, mosaic: Mosaic) -> bytes:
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
