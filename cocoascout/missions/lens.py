"""Chooses a camera's focal length from what the user, the file and the log say."""

import math
from dataclasses import replace

from cocoascout.core.camera import Camera
from cocoascout.missions.options import CardOptions


def focal_from_hfov(hfov_deg: float) -> float:
    """The focal length in long sides of the picture."""
    return 0.5 / math.tan(math.radians(hfov_deg) / 2)


def camera_for(recorded: Camera, options: CardOptions, logged_focal: float | None = None) -> Camera:
    """The user's lens, else the file's own, else the log's (in long sides of the picture), else the usual one."""
    return replace(_with_lens(recorded, options, logged_focal), model=recorded.model)


def _with_lens(recorded: Camera, options: CardOptions, logged_focal: float | None) -> Camera:
    size_px = recorded.width_px, recorded.height_px
    if options.focal_35mm:
        return Camera.from_35mm(*size_px, options.focal_35mm)
    if options.hfov_deg:
        return Camera(*size_px, focal_from_hfov(options.hfov_deg) * max(size_px))
    if options.focal_mm and options.sensor_width_mm:
        return Camera(*size_px, options.focal_mm / options.sensor_width_mm * max(size_px))
    if logged_focal and not recorded.focal_known:
        return Camera(*size_px, logged_focal * max(size_px))
    return recorded
