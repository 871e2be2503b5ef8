"""Values as aircraft write them, where missing often looks like zero."""

import math
import re
from datetime import UTC, datetime
from typing import Any

from cocoascout.core.camera import from_gimbal

Angles = tuple[float, float, float]
"""Yaw, pitch and roll in degrees."""
DATE = re.compile(r"(\d{4})[-:./](\d\d?)[-:./](\d\d?)[ T](\d\d?):(\d\d?):(\d\d?)(?:[.,](\d{1,6}))?")
DJI_NAME = re.compile(r"dji_(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)()_", re.IGNORECASE)
"""By the aircraft's clock, as are the dates in its photos and subtitles."""
UTC_NAME = re.compile(r"(?<!\d)(\d{4})(\d\d)(\d\d)T?(\d\d)(\d\d)(\d\d)\.?(\d{0,6})Z", re.IGNORECASE)


def number(value: Any) -> float | None:
    """None for anything but a finite number, such as `N/A` or a rational over zero."""
    try:
        result = float(value)
    except (TypeError, ValueError, ZeroDivisionError, OverflowError):
        return None
    return result if math.isfinite(result) else None


def within(value: Any, low: float, high: float) -> float | None:
    result = number(value)
    return result if result is not None and low <= result <= high else None


def metres(value: Any) -> float | None:
    """A height or an altitude that a drone can have."""
    return within(value, -2000, 12000)


def is_position(lon: float, lat: float) -> bool:
    """Receivers write 0, 0 or nearly so before their fix. One zero is real: Ghana spans the prime meridian."""
    return abs(lon) <= 180 and abs(lat) < 90 and max(abs(lon), abs(lat)) > 0.01


def gimbal_angles(yaw_deg: float, pitch_deg: float, roll_deg: float) -> Angles:
    """A gimbal's angles as a `Fix` holds them. At the horizon yaw and roll would merge, so it stops just short."""
    return from_gimbal(yaw_deg, -0.01 if -0.01 < pitch_deg < 90 else pitch_deg, roll_deg)


def unix_s(text: str, pattern: re.Pattern[str] = DATE) -> float | None:
    """The first date and time in a text, read as UTC."""
    found = pattern.search(text)
    if not found:
        return None
    year, month, day, hour, minute, second = map(int, found.groups()[:6])
    try:
        return datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp() + float(f"0.{found[7] or 0}")
    except ValueError:
        return None
