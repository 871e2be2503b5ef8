"""Working pictures. A frame is decoded once, no larger than the model needs, and every later stage reads that copy."""

from cocoascout.core.arrays import Rgb
from cocoascout.core.jpeg import to_jpeg
from cocoascout.core.matching import detect
from cocoascout.models.pictures import scaled
from cocoascout.results.stored_work import Picture
from cocoascout.survey.quality import measure

JPEG_QUALITY = 90


def prepare(rgb: Rgb, long_side_px: int) -> Picture:
    """The picture is shrunk to the long side only if it is much larger."""
    if max(rgb.shape) > 1.4 * long_side_px:
        rgb = scaled(rgb, long_side_px / max(rgb.shape))
    return Picture(to_jpeg(rgb, JPEG_QUALITY), max(rgb.shape), measure(rgb), detect(rgb))
