"""Weather, light and cameras: what stands between a farm and its picture. Strength 1 is plain to see."""

from collections.abc import Callable

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.missions.simulated.canvas import as_bytes, clouds, colour
from cocoascout.models.pictures import resized, scaled
from cocoascout.seeing.tone import GREY

Rng = np.random.Generator
MID_GREY = 105


def hazy(rgb: Rgb, rng: Rng, strength: float) -> Rgb:
    """Dust or mist, exposed to suit."""
    air = colour(rng, (30, 50), (0, 0.3), (0.7, 0.9))
    veiled = rgb + np.float32(0.4 * strength) * (air - rgb).astype(np.float32)
    return as_bytes(veiled * (MID_GREY / veiled.mean()))


def evening(rgb: Rgb, rng: Rng, strength: float) -> Rgb:
    """Warm light, or below 0 a cool one."""
    return cv2.transform(rgb, np.diag(np.exp(strength * np.array([0.19, 0, -0.32]) + rng.normal(0, 0.01, 3))))


def vivid(rgb: Rgb, rng: Rng, strength: float) -> Rgb:
    """A camera's vivid profile, or below 0 a flat one."""
    contrast, pivot = (1 + 0.2 * strength if strength > 0 else 1 + 0.45 * strength), rng.uniform(80, 115)
    gains = contrast * (GREY + 1.6**strength * (np.eye(3) - GREY))
    lift = pivot * (1 - contrast) + 25 * max(-strength, 0)
    return cv2.transform(rgb, np.column_stack([gains, np.full(3, lift)]))


def clouded(rgb: Rgb, rng: Rng, strength: float) -> Rgb:
    """The shadow of a cloud over a part of the picture. The sky lights it, so it is bluer."""
    side_px = max(rgb.shape)
    shade = np.clip(3 * clouds(rng, side_px, side_px) + 0.5, 0, 1)[: rgb.shape[0], : rgb.shape[1], None]
    return as_bytes(rgb * (1 - shade * strength * np.array([0.7, 0.67, 0.62], np.float32)))


def smeared(rgb: Rgb, rng: Rng, strength: float) -> Rgb:
    """The aircraft's motion during the exposure."""
    heading = rng.uniform(0, np.pi)
    along_px = np.linspace(-3, 3, 25)[:, None] * strength * (np.cos(heading), np.sin(heading))
    kernel: Array = np.histogram2d(*along_px.T, bins=np.arange(-5.5, 6))[0]
    return cv2.filter2D(rgb, -1, kernel / kernel.sum())


CONDITIONS: dict[str, Callable[[Rgb, Rng, float], Rgb]] = {
    "haze": hazy,
    "evening": evening,
    "vivid": vivid,
    "flat": lambda rgb, rng, strength: vivid(rgb, rng, -strength),
    "cloud": clouded,
    "smear": smeared,
}
"""Those under which the scoreboard can be run."""


def rephotographed(rgb: Rgb, rng: Rng) -> Rgb:
    """As another camera might have seen it, in other light."""
    rgb = _through_another_lens(rgb, rng)
    if rng.random() < 0.08:
        rgb = clouded(rgb, rng, rng.uniform(0.5, 1))
    exposure = (MID_GREY / max(rgb.mean(), 1)) ** rng.uniform(0, 0.7) * np.exp(rng.uniform(-0.4, 0.3))
    rgb = cv2.transform(rgb, np.diag(exposure * np.exp(rng.normal(0, 0.035, 3))))
    rgb = evening(rgb, rng, rng.uniform(0.3, 1.25) if rng.random() < 0.22 else rng.normal(0, 0.28))
    rgb = vivid(rgb, rng, rng.choice([-1.2, 1.2, 1.2]) * rng.uniform(0.5, 1) if rng.random() < 0.3 else 0)
    rgb = cv2.transform(rgb, GREY + rng.uniform(0.75, 1.25) * (np.eye(3) - GREY))
    lift = rng.uniform(-0.1, 0.12)
    rgb = cv2.LUT(rgb, as_bytes(255 * (lift + (1 - lift) * np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.2, 0.2)))))
    if rng.random() < 0.6:
        jpeg = cv2.imencode(".jpg", rgb[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 98))))[1]
        rgb = cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)
    return hazy(rgb, rng, rng.uniform(0.3, 1.4)) if rng.random() < 0.12 else rgb


def _through_another_lens(rgb: Rgb, rng: Rng) -> Rgb:
    lens = rng.choice(["same", "coarse", "smeared", "sharpened"], p=[0.38, 0.24, 0.08, 0.3])
    if lens == "coarse":
        return resized(scaled(rgb, rng.uniform(0.38, 0.9)), *rgb.shape[1::-1])
    if lens == "smeared":
        return smeared(rgb, rng, rng.uniform(0.4, 1.1))
    if lens == "sharpened":
        sharpening, soft = rng.uniform(0.2, 1.6), cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.8, 2))
        return cv2.addWeighted(rgb, 1 + sharpening, soft, -sharpening, 0)
    return rgb
