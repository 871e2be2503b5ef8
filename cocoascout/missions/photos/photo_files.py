"""Opens a photo: its tags without its pixels, or its pixels at a reduced size."""

import io
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import simplejpeg
from PIL import ExifTags, Image

from cocoascout.core.arrays import Rgb
from cocoascout.core.camera import Camera
from cocoascout.core.errors import UserError
from cocoascout.core.frames import Fix
from cocoascout.missions.card_files import Entry
from cocoascout.missions.photos import tags as tagging
from cocoascout.missions.values import UTC_NAME, unix_s
from cocoascout.seeing.true_colour import is_named_as_other_band

MAX_MEGAPIXELS = 150
MAX_PHOTO_MB = 500
MIN_SIDE_PX = 32
FORMATS = ("JPEG", "PNG", "TIFF")
JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"
HARMLESS_WARNING = re.compile(r"\b\d{1,2} extraneous bytes|Invalid SOS|unknown JFIF|Unknown Adobe|subsampling")
"""Some cameras provoke these with every photo. Any other complaint from the decoder means spoilt pixels."""


@dataclass(frozen=True)
class Photo:
    entry: Entry
    camera: Camera
    fix: Fix | None
    taken_s: float | None
    clock: str | None
    """Which camera's clock gave `taken_s`; None if it is UTC from the file's name."""
    is_other_band: bool
    """Its tags or its name say that it is not true colour."""


def read_photo(entry: Entry) -> Photo:
    with entry.open() as file, warnings.catch_warnings(action="ignore"):
        image = _open(file)
        size_px, tags = (image.height, image.width) if _tiff_turns(image) % 2 else image.size, _tags(image)
        if image.format in ("JPEG", "MPO") and not _has_end(file, entry.size):
            raise _damaged()
    named_s = unix_s(entry.stem, UTC_NAME)
    clock = None if named_s else " ".join(str(tags.get(name)) for name in ("Make", "Model", "BodySerialNumber"))
    taken_s = named_s or tagging.time_of(tags)
    is_colour = image.mode in ("RGB", "RGBA", "YCbCr") and not tagging.is_other_band(tags)
    is_other_band = not is_colour or is_named_as_other_band(entry.stem, *size_px)
    return Photo(entry, tagging.camera_of(tags, *size_px), tagging.fix_of(tags), taken_s, clock, is_other_band)


def decode_photo(entry: Entry, long_side_px: int) -> Rgb:
    """The pixels as stored, at the cheapest size whose long side is at least this."""
    data = entry.read(MAX_PHOTO_MB)
    try:
        return _decode_jpeg(data, long_side_px) if data.startswith(JPEG_START) else _decode_other(data, long_side_px)
    except (ValueError, OSError, SyntaxError, KeyError) as error:
        raise _damaged() from error


def _decode_jpeg(data: bytes, long_side_px: int) -> Rgb:
    # Pillow and OpenCV are no faster, and both paint over corrupt data without telling the caller.
    height_px, width_px, *_ = simplejpeg.decode_jpeg_header(data, strict=False)
    _check_size(width_px, height_px)
    eighths = next((n for n in (1, 2, 3, 4) if max(width_px, height_px) * n >= 8 * long_side_px), 8)
    size: dict[str, Any] = {"min_width": width_px * eighths // 8, "min_height": height_px * eighths // 8}
    try:
        return np.asarray(simplejpeg.decode_jpeg(data, **size))
    except ValueError as error:
        if not HARMLESS_WARNING.search(str(error)):
            raise
        return np.asarray(simplejpeg.decode_jpeg(data, strict=False, **size))


def _decode_other(data: bytes, long_side_px: int) -> Rgb:
    image = _open(io.BytesIO(data))
    turns = _tiff_turns(image)
    return np.rot90(np.asarray(image.convert("RGB").reduce(max(1, max(image.size) // long_side_px))), turns).copy()


def _tiff_turns(image: Image.Image) -> int:
    """Quarter turns that undo Pillow's, which sets a TIFF upright. Poses belong to the picture as stored."""
    orientation = getattr(image, "tag_v2", {}).get(ExifTags.Base.Orientation, 1)
    return {3: 2, 5: 1, 6: 1, 7: 3, 8: 3}.get(orientation, 0)


def _open(file: IO[bytes]) -> Image.Image:
    try:
        image = Image.open(file, formats=FORMATS)
    except Image.DecompressionBombError as error:
        raise _too_large() from error
    except (OSError, ValueError) as error:
        raise _damaged() from error
    _check_size(*image.size)
    return image


def _check_size(width_px: int, height_px: int) -> None:
    if width_px * height_px > MAX_MEGAPIXELS * 1e6:
        raise _too_large()
    if min(width_px, height_px) < MIN_SIDE_PX:
        raise UserError("It is too small to be a photo.")


def _too_large() -> UserError:
    return UserError("It is over {limit} megapixels. If it is a mosaic, export it as a GeoTIFF.", limit=MAX_MEGAPIXELS)


def _damaged() -> UserError:
    return UserError("The photo is cut off or damaged. Copy it from the card again.")


def _tags(image: Image.Image) -> tagging.Tags:
    packet = image.info.get("xmp", b"")
    tags: dict[str, Any] = dict(tagging.read_xmp(packet)) if isinstance(packet, bytes) else {}
    # Pillow has no one error for damaged EXIF, and the tags read before the damage are still good.
    with suppress(Exception):
        exif = image.getexif()
        tags |= {ExifTags.TAGS.get(code, ""): value for code, value in exif.items()}
        tags |= {ExifTags.GPSTAGS.get(code, ""): value for code, value in exif.get_ifd(ExifTags.IFD.GPSInfo).items()}
        for directory in (ExifTags.IFD.Exif, ExifTags.IFD.Interop):
            tags |= {ExifTags.TAGS.get(code, ""): value for code, value in exif.get_ifd(directory).items()}
    return tags


def _has_end(file: IO[bytes], size: int) -> bool:
    """Whether the end marker follows the picture's data. The thumbnail's marker, in the header, does not count."""
    file.seek(2)
    while len(segment := file.read(4)) == 4 and segment[0] == 0xFF and segment[1] not in (0xDA, 0xFF):
        file.seek(max(0, int.from_bytes(segment[2:]) - 2), io.SEEK_CUR)
    data_start = file.tell()
    file.seek(max(data_start, size - 4096))
    if JPEG_END in file.read():
        return True
    file.seek(data_start)  # some cameras pad the file or append a clip
    return JPEG_END in file.read(MAX_PHOTO_MB * 10**6)
