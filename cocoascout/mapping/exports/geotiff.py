"""A site's scores as a GeoTIFF, cell for cell, in the site's own transverse Mercator."""

import io

import numpy as np
from PIL import Image, TiffImagePlugin, TiffTags

from cocoascout.core.evidence import Site

PIXEL_SCALE, TIE_POINT, KEY_DIRECTORY, DOUBLE_PARAMETERS, NO_DATA = 33550, 33922, 34735, 34736, 42113
USER_DEFINED = 32767
GEO_KEYS = (
    # Key, the tag that holds its value (0 for here), count, and the value or its index.
    (1024, 0, 1, 1),  # projected
    (1025, 0, 1, 1),  # a pixel is an area
    (2048, 0, 1, 4326),
    (3072, 0, 1, USER_DEFINED),
    (3074, 0, 1, USER_DEFINED),
    (3075, 0, 1, 1),  # transverse Mercator
    (3076, 0, 1, 9001),  # metres
    (3080, DOUBLE_PARAMETERS, 1, 0),  # origin's longitude
    (3081, DOUBLE_PARAMETERS, 1, 1),  # origin's latitude
    (3082, DOUBLE_PARAMETERS, 1, 2),  # false easting
    (3083, DOUBLE_PARAMETERS, 1, 2),  # false northing
    (3092, DOUBLE_PARAMETERS, 1, 3),  # scale
)


def geotiff(site: Site) -> bytes:
    grid, tags = site.grid, TiffImagePlugin.ImageFileDirectory_v2()
    for tag, kind, value in (
        (PIXEL_SCALE, TiffTags.DOUBLE, (grid.cell_m, grid.cell_m, 0.0)),
        (TIE_POINT, TiffTags.DOUBLE, (0.0, 0.0, 0.0, grid.west_m, grid.north_m, 0.0)),
        (KEY_DIRECTORY, TiffTags.SHORT, sum(GEO_KEYS, (1, 1, 0, len(GEO_KEYS)))),
        (DOUBLE_PARAMETERS, TiffTags.DOUBLE, (site.frame.lon, site.frame.lat, 0.0, 1.0)),
        (NO_DATA, TiffTags.ASCII, "nan"),
    ):
        tags.tagtype[tag], tags[tag] = kind, value
    buffer = io.BytesIO()
    Image.fromarray(site.score.astype(np.float32)).save(buffer, "TIFF", tiffinfo=tags)
    return buffer.getvalue()
