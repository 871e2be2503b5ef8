"""Pictures as a flight recorded them, before any correction."""

from dataclasses import dataclass

from cocoascout.core.camera import Camera
from cocoascout.core.i18n import Message


@dataclass(frozen=True)
class Fix:
    """Where the aircraft believed its camera was. None is unknown, never zero. Angles are `camera.rotation`'s."""

    lon: float
    lat: float
    height_above_takeoff_m: float | None = None
    altitude_m: float | None = None
    """Above an unknown datum: only differences within a flight mean anything."""
    yaw_deg: float | None = None
    pitch_deg: float | None = None
    """0 is straight down and 90 the horizon."""
    roll_deg: float | None = None
    error_m: float = 1.5
    """The standard deviation of the position on each axis."""


@dataclass(frozen=True)
class Frame:
    """A photo, or one moment of a video. Its pixels are decoded only when needed."""

    key: str
    """From the content, so it survives renaming and changes with the file."""
    file: str
    """The path within the flight, with forward slashes."""
    time_s: float | None
    """Presentation time from the start of a video; None for a photo."""
    taken_s: float | None
    """Unix time, by the best clock known."""
    camera: Camera
    fix: Fix
    is_true_colour: bool = True
    """False if its camera is known not to be. It is then never scored, and only marks its ground as unseen."""


@dataclass(frozen=True)
class Skipped:
    file: str
    reason: Message
