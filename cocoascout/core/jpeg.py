"""Pictures as JPEG bytes, and back."""

import cv2
import numpy as np
import simplejpeg

from cocoascout.core.arrays import Rgb


def to_jpeg(rgb: Rgb, quality: int) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def is_whole(jpeg: object) -> bool:
    """Quick, as it decodes at an eighth of the size."""
    try:
        simplejpeg.decode_jpeg(jpeg, "GRAY", min_height=1, min_width=1)
    except (ValueError, TypeError):
        return False
    return True


def from_jpeg(jpeg: bytes) -> Rgb:
    if not jpeg or (rgb := cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)) is None:
        raise ValueError("not a JPEG")
    return np.asarray(rgb)
