"""Pictures as JPEG bytes, and back."""

import cv2
import numpy as np

from cocoascout.core.arrays import Rgb


def to_jpeg(rgb: Rgb, quality: int) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def from_jpeg(jpeg: bytes) -> Rgb:
    return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB))
