"""Opens a GeoTIFF, and finds out whether it is a true-colour orthomosaic and how its colours are stored."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL.TiffImagePlugin import ImageFileDirectory_v2
from pyproj.exceptions import ProjError

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.missions.card_files import Entry
from cocoascout.missions.orthomosaics.georeference import Georeference
from cocoascout.missions.values import is_position, unix_s
from cocoascout.seeing.true_colour import is_false_colour, not_colour

SUFFIXES = (".tif", ".tiff")
BIGTIFF_STARTS = (b"II+\0", b"MM\0+")
GEO_TAGS = {33922, 34264, 34735}
"""A tie point, a transformation, and the keys of a coordinate system."""
GDAL_OPTIONS = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR", "GDAL_CACHEMAX": 128 << 20}
"""GDAL would open the files beside a raster in any format, and some formats name other files or web addresses."""
WHITES = (1, 255, 1023, 4095, 16383, 65535)
"""What may stand for white: fractions, and 8, 10, 12, 14 or 16 bits. Files rarely say which."""
OTHER_BANDS = ("nir", "infrared", "edge", "lwir", "thermal")
PATCHES_ACROSS, PATCH_PX = 9, 32
FINEST_M_PER_PX = 0.002
"""No flight above trees gives finer pixels, so the file's units are wrong."""


@dataclass(frozen=True)
class Orthomosaic:
    entry: Entry
    place: Georeference
    colour_bands: tuple[int, ...]
    """Red, green and blue, counted from 1."""
    alpha_band: int | None
    white: int
    made_s: float | None
    mask_file: Entry | None
    """Older programs keep the mask beside the picture."""


def is_of_other_bands(reason: Message | None) -> bool:
    """Whether a GeoTIFF was left out for what it shows, and not for a fault."""
    return reason in (_single_band().message, _multispectral().message, not_colour().message)


def is_geotiff(entry: Entry) -> bool:
    """From the first tags alone, so that a TIFF photo needs neither GDAL nor unpacking. No camera writes BigTIFF."""
    if entry.suffix not in SUFFIXES:
        return False
    # Pillow has no one error for damaged tags. The photo reader reports such a file.
    with suppress(Exception), warnings.catch_warnings(action="ignore"), entry.open() as file:
        header = file.read(8)
        if header.startswith(BIGTIFF_STARTS):
            return True
        tags = ImageFileDirectory_v2(header)
        file.seek(tags.next or 0)
        tags.load(file)
        return not GEO_TAGS.isdisjoint(tags)
    return False


@contextmanager
def opened(entry: Entry) -> Iterator[Any]:
    """As a rasterio dataset, whatever the file's content claims to be."""
    import rasterio  # it takes long to import

    warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)  # masks have no position
    try:
        with rasterio.Env(**GDAL_OPTIONS), rasterio.open(entry.path, driver="GTiff", sharing=False) as raster:
            yield raster
    except rasterio.errors.RasterioError as error:
        raise UserError("{file} is cut off or damaged. Copy or export it again.", file=entry.name) from error


def read_orthomosaic(entry: Entry, mask_file: Entry | None) -> Orthomosaic:
    with opened(entry) as raster:
        colour_bands = _colour_bands(raster)
        place = place_of(entry, raster)
        pixels = _sample(raster)
        alpha_band = _alpha_band(pixels, colour_bands)
        colours = _shown_colours(pixels, colour_bands, alpha_band, raster.nodata)
        made_s = unix_s(raster.tags().get("TIFFTAG_DATETIME", ""))
    white = _white(colours)
    if len(colours) and is_false_colour(to_8_bits(colours[:, None], white)):
        raise not_colour()
    return Orthomosaic(entry, place, colour_bands, alpha_band, white, made_s, mask_file)


def to_8_bits(values: Array, white: int) -> Rgb:
    if values.dtype == np.uint8:
        return values
    levels = np.nan_to_num(values.astype(np.float32), copy=False).clip(0, white)
    return np.asarray(np.rint(levels * np.float32(255 / white)), np.uint8)


def _colour_bands(raster: Any) -> tuple[int, ...]:
    if raster.count < 3:
        raise _single_band()
    names = [(text or meaning.name).lower() for text, meaning in zip(raster.descriptions, raster.colorinterp)]
    if raster.count > 4 or any(word in name for name in names for word in OTHER_BANDS):
        raise _multispectral()
    colours = ("red", "green", "blue")
    return tuple(names.index(colour) + 1 for colour in colours) if set(colours) <= set(names) else (1, 2, 3)


def _single_band() -> UserError:
    return UserError("It is a single-band raster, such as heights or an index. Use the true-colour orthophoto.")


def _multispectral() -> UserError:
    return UserError("It is a multispectral raster. Export its red, green and blue bands alone, in true colour.")


def place_of(entry: Entry, raster: Any) -> Georeference:
    if raster.crs and not (raster.transform.is_identity or raster.transform.is_degenerate):
        place = Georeference(entry.key, raster.crs.to_wkt(), raster.transform[:6], raster.width, raster.height)
        with suppress(ProjError):
            is_on_earth = all(is_position(lon, lat) for lon, lat in place.corners_lonlat)
            if is_on_earth and place.m_per_px >= FINEST_M_PER_PX:
                return place
    raise UserError("Its coordinate system is missing or wrong. Export it again as a GeoTIFF, for example in UTM.")


def _sample(raster: Any) -> Array:
    """(pixels, bands), from patches all over. The last lies at the end, so a file that is cut off fails here."""
    tops, lefts = (np.unique(np.linspace(0, max(n - PATCH_PX, 0), PATCHES_ACROSS, dtype=int)) for n in raster.shape)
    windows = [((top, top + PATCH_PX), (left, left + PATCH_PX)) for top in tops for left in lefts]
    return np.concatenate([raster.read(window=window).reshape(raster.count, -1).T for window in windows])


def _alpha_band(pixels: Array, colour_bands: tuple[int, ...]) -> int | None:
    """Told by its values, since programs call any fourth band alpha or none: an alpha is mostly clear or opaque."""
    for band in set(range(1, pixels.shape[1] + 1)) - set(colour_bands):
        values = pixels[:, band - 1][pixels[:, band - 1] > 0]
        if len(values) and np.mean(values == values.max()) < 0.5:
            raise _multispectral()
        return band
    return None


def _shown_colours(pixels: Array, colour_bands: tuple[int, ...], alpha_band: int | None, nodata: float | None) -> Array:
    """Without the border, declared or not."""
    colours = pixels[:, np.subtract(colour_bands, 1)]
    is_grey = (colours == colours[:, :1]).all(1)
    is_border = is_grey & np.isin(colours[:, 0], (0, *WHITES, np.nan if nodata is None else nodata))
    is_clear = pixels[:, alpha_band - 1] == 0 if alpha_band else np.False_
    return np.asarray(colours[np.isfinite(colours).all(1) & ~is_border & ~is_clear])


def _white(colours: Array) -> int:
    if colours.dtype == np.uint8 or not len(colours):
        return 255
    brightest = np.percentile(colours, 99.5)  # resampling overshoots here and there
    return next((white for white in WHITES if brightest <= white), WHITES[-1])
