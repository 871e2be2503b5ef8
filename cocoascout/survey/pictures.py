"""Working pictures. A frame is decoded once, no larger than the model needs, and every later stage reads that copy."""

from dataclasses import dataclass

import cv2
import numpy as np

from cocoascout.core.arrays import Rgb
from cocoascout.core.matching import Features, detect
from cocoascout.models.pictures import scaled
from cocoascout.survey.quality import Quality, measure


@dataclass(frozen=True, eq=False)
class Picture:
    jpeg: bytes
    long_side_px: int
    quality: Quality
    features: Features


def prepare(rgb: Rgb, long_side_px: int) -> Picture:
    """The picture is shrunk to the long side only if it is much larger."""
    if max(rgb.shape) > 1.4 * long_side_px:
        rgb = scaled(rgb, long_side_px / max(rgb.shape))
    return Picture(to_jpeg(rgb, 90), max(rgb.shape), measure(rgb), detect(rgb))


def to_jpeg(rgb: Rgb, quality: int) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def from_jpeg(jpeg: bytes) -> Rgb:
    return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB))
