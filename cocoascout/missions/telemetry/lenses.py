"""Picks the colour camera's lens out of what all the cameras and streams of one aircraft report over MAVLink."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from cocoascout.missions.lens import focal_from_hfov
from cocoascout.missions.telemetry.track import Series

THERMAL_STREAM = 2
"""VIDEO_STREAM_STATUS_FLAGS_THERMAL."""
HAS_THERMAL_RANGE = 4096
"""One of CAMERA_CAP_FLAGS."""


@dataclass
class _Camera:
    reports: Series = field(default_factory=Series)
    """Of any kind."""
    colour_streams: dict[int, Series] = field(default_factory=lambda: defaultdict(Series))
    has_thermal: bool = False

    @property
    def focals(self) -> Series | None:
        """With several lenses behind one camera, only a stream's own report says which is meant."""
        if not self.has_thermal and len(self.colour_streams) < 2:
            return self.reports
        return self.colour_streams[min(self.colour_streams)] if self.colour_streams else None


class Lenses:
    def __init__(self) -> None:
        self._cameras: dict[tuple[int, int], _Camera] = defaultdict(_Camera)

    @property
    def focals(self) -> Series:
        """Of the first camera that gives a colour lens, in long sides of the picture."""
        found = (self._cameras[key].focals for key in sorted(self._cameras))
        return next((focals for focals in found if focals and focals.samples), Series())

    def hear(self, message: Any, time_s: float) -> None:
        # An autopilot speaks for the cameras that are wired to it, and numbers them.
        camera = self._cameras[message.get_srcComponent(), getattr(message, "camera_device_id", 0)]
        is_stream = hasattr(message, "stream_id")
        if is_stream and message.flags & THERMAL_STREAM:
            camera.has_thermal = True
            camera.colour_streams.pop(message.stream_id, None)
        elif message.get_type() == "CAMERA_INFORMATION":
            camera.has_thermal |= bool(message.flags & HAS_THERMAL_RANGE)
            if message.sensor_size_h > 0 and 0.15 < (focal := message.focal_length / message.sensor_size_h) < 50:
                camera.reports.add(time_s, focal)
        elif 1 <= message.hfov <= 150:
            camera.reports.add(time_s, focal_from_hfov(message.hfov))
            if is_stream:
                camera.colour_streams[message.stream_id].add(time_s, focal_from_hfov(message.hfov))

    def forget_before(self, time_s: float) -> None:
        for camera in self._cameras.values():
            for series in (camera.reports, *camera.colour_streams.values()):
                series.forget_before(time_s)
