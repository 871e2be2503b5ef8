"""Working pictures. A frame is decoded once, no larger than the model needs, and every later stage reads that copy."""

from cocoascout.core.arrays import Rgb
from cocoascout.core.frames import Frame
from cocoascout.core.jpeg import to_jpeg
from cocoascout.core.matching import detect
from cocoascout.models.pictures import scaled
from cocoascout.results.stored_work import Picture
from cocoascout.seeing.check import Checked, check_picture
from cocoascout.seeing.horizon import may_face_horizon

JPEG_QUALITY = 90


def check_frame(frame: Frame, rgb: Rgb, long_side_px: int) -> Checked:
    rgb = working_size(rgb, long_side_px)
    may_tilt = may_face_horizon(frame.fix, is_video=frame.time_s is not None)
    return check_picture(rgb, judged_at=long_side_px / max(rgb.shape), may_face_horizon=may_tilt)


def working_size(rgb: Rgb, long_side_px: int) -> Rgb:
    """The picture is shrunk to the long side only if it is much larger."""
    return scaled(rgb, long_side_px / max(rgb.shape)) if max(rgb.shape) > 1.4 * long_side_px else rgb


def prepare(checked: Checked) -> Picture:
    return Picture(to_jpeg(checked.rgb, JPEG_QUALITY), max(checked.rgb.shape), checked.quality, detect(checked.rgb))
