"""A site's imagery as an offline layer for ODK Collect and KoboCollect."""

import tempfile
from pathlib import Path

from cocoascout.core.evidence import Site
from cocoascout.mapping.exports.geotiff import imagery_geotiff

ZOOMED_OUT = (2, 4, 8, 16, 32, 64)
"""A phone shows a layer only at the zooms that it holds. The last is a view of some kilometres."""


def mbtiles(site: Site, name: str) -> bytes:
    import rasterio  # it takes long to import
    import rasterio.shutil

    assert site.mosaic
    options = {"NAME": name, "TYPE": "baselayer", "TILE_FORMAT": "JPEG", "QUALITY": 80}
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "imagery.mbtiles")
        with rasterio.MemoryFile(imagery_geotiff(site, site.mosaic)) as file, file.open() as imagery:
            rasterio.shutil.copy(imagery, path, driver="MBTiles", **options)
        with rasterio.open(path, "r+") as tiles:
            tiles.build_overviews(ZOOMED_OUT, rasterio.enums.Resampling.average)
        return path.read_bytes()
