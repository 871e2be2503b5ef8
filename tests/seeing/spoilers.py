"""Ways to spoil a picture that is at the canopy model's scale. Each takes the picture and a generator."""

import cv2
import numpy as np

from scripts.canopy.conditions import CONDITIONS


def under(name, strength=1.0):
    return lambda rgb, rng: CONDITIONS[name](rgb, rng, strength)


def wet(radius=0.2, opacity=1.0):
    """A drop on the middle of the lens, with a radius as a share of the width."""

    def spoil(rgb, _rng):
        height, width = rgb.shape[:2]
        cover = np.zeros((height, width), np.float32)
        cv2.circle(cover, (width // 2, height // 2), round(radius * width), opacity, -1)
        cover = cv2.blur(cover, (width // 20,) * 2)
        return cv2.blendLinear(cv2.GaussianBlur(rgb, (0, 0), width / 150), rgb, cover, 1 - cover)

    return spoil


def defocused(sigma_px):
    return lambda rgb, _rng: cv2.GaussianBlur(rgb, (0, 0), sigma_px)
