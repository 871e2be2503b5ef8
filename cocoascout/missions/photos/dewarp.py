"""DJI's `DewarpData`: the factory's calibration of one lens, as `date;fx,fy,cx,cy,k1,k2,p1,p2,k3` in Brown's model."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cocoascout.core.camera import Camera
from cocoascout.missions.values import number

MAX_TERM = 2.0
MAX_SLOPE = 2.0
"""How far off its axis such a lens may see, as a tangent."""


@dataclass(frozen=True)
class Dewarp:
    focal_px: float
    """At the sensor's full size."""
    radial: tuple[float, float, float]
    """A ray at radius u is shown at u (1 + k1 u² + k2 u⁴ + k3 u⁶)."""

    def bend(self, camera: Camera) -> Camera:
        """With the terms of `Camera` that fit these best, out to the picture's corner."""
        if not any(self.radial):
            return camera
        ray = np.linspace(0, MAX_SLOPE, 100)
        shown = ray * np.polyval([*self.radial[::-1], 1], ray**2)
        is_outward = np.diff(shown, prepend=-1) > 0
        inside = np.logical_and.accumulate(is_outward & (shown <= math.hypot(*camera.size_px) / 2 / camera.focal_px))
        ray, shown = ray[inside], shown[inside]
        k1, k2 = np.linalg.lstsq(np.c_[shown**3, ray * shown**2], ray - shown)[0].tolist()
        return replace(camera, k1=k1, k2=k2)


def read_dewarp(text: str | None, *, is_applied: bool) -> Dewarp | None:
    """None if it is missing or garbled, or if the aircraft has straightened the picture itself."""
    values = [number(part) for part in (text or "").rpartition(";")[2].split(",")[:10]]
    numbers = [value for value in values if value is not None]
    if is_applied or not len(values) == len(numbers) == 9 or max(map(abs, numbers[4:])) > MAX_TERM:
        return None
    focal_x, focal_y, _, _, k1, k2, _, _, k3 = numbers
    return Dewarp((focal_x + focal_y) / 2, (k1, k2, k3))
