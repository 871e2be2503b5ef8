"""Other views of a training picture. Pictures that are being scored are never altered."""

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb


def turned(picture: Array, turn: int) -> Array:
    """One of the eight flips and quarter turns; 0 is the picture itself."""
    return np.ascontiguousarray(np.rot90(picture[:, ::-1] if turn >= 4 else picture, turn % 4))


def jittered(rgb: Rgb, random: np.random.Generator) -> Rgb:
    """As another phone might have taken it: turned, in other light, and half the time softer.

    Half are also tilted, which leaves black corners on healthy and sick alike, so that corners tell a model nothing.
    """
    rgb = turned(rgb, int(random.integers(8)))
    size = rgb.shape[1], rgb.shape[0]
    if random.random() < 0.5:
        tilt = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), random.uniform(-15, 15), random.uniform(0.9, 1.1))
        rgb = cv2.warpAffine(rgb, tilt, size, flags=cv2.INTER_CUBIC)
    if random.random() < 0.5:
        rgb = cv2.GaussianBlur(rgb, (0, 0), random.uniform(0.4, 1.2) * size[0] / 560)
    light = rgb.astype(np.float32) / 255
    grey = light.mean(2, keepdims=True)
    light = (grey + (light - grey) * random.uniform(0.75, 1.25)) * random.uniform(0.92, 1.08, 3).astype(np.float32)
    return np.asarray(255 * np.clip(light, 0, 1) ** random.uniform(0.8, 1.25), np.uint8)
