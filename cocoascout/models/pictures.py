"""Reads and resizes the pictures that models judge or learn from."""

import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from cocoascout.core.arrays import Rgb
from cocoascout.core.errors import UserError
from cocoascout.seeing.tone import Tone

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP")
SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp")
MAX_MEGAPIXELS = 150


def pictures_in(folder: Path) -> list[Path]:
    """At any depth, leaving out hidden files and folders."""
    found = (path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES and path.is_file())
    return sorted(path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts))


def read_picture(path: Path) -> Rgb:
    """The picture, upright."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as image:
            if image.width * image.height > MAX_MEGAPIXELS * 1e6:
                raise Image.DecompressionBombError
            if image.mode.startswith(("I", "F")):
                raise UserError("{file} holds measurements, not colours. Use an ordinary photo.", file=path.name)
            ImageOps.exif_transpose(image, in_place=True)  # each copy of a large photo takes some 80 MB
            return np.array(image if image.mode == "RGB" else image.convert("RGB"))
    except Image.DecompressionBombError:
        raise UserError(
            "{file} is over {limit} megapixels. Cut it into parts.", file=path.name, limit=MAX_MEGAPIXELS
        ) from None
    except FileNotFoundError:
        raise UserError("{file} does not exist. Check its name.", file=path) from None
    except (OSError, ValueError, SyntaxError) as error:
        raise UserError(
            "{file} is damaged, or is not a JPEG, PNG, TIFF, WebP or BMP picture. Copy it again.", file=path.name
        ) from error


def read_frame(path: Path) -> Rgb:
    """A picture from above, with its tones corrected as a survey will give it to the model."""
    rgb = read_picture(path)
    return Tone.of(rgb).corrected(rgb)


def resized(rgb: Rgb, width_px: int, height_px: int) -> Rgb:
    shrinking = width_px * height_px < rgb.shape[0] * rgb.shape[1]
    return cv2.resize(rgb, (width_px, height_px), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def scaled(rgb: Rgb, factor: float) -> Rgb:
    return resized(rgb, max(1, round(rgb.shape[1] * factor)), max(1, round(rgb.shape[0] * factor)))


def tile_at(rgb: Rgb, x_px: float, y_px: float, side_px: int) -> Rgb:
    """The square around a point, mirrored where it runs off the picture."""
    shift = np.array([[1, 0, round(side_px / 2 - x_px)], [0, 1, round(side_px / 2 - y_px)]], np.float32)
    return cv2.warpAffine(rgb, shift, (side_px, side_px), flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
