"""What a user can tell the readers when the files do not say it. Light enough for `--help` to import."""

import math
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from cocoascout.core.errors import UserError, why_unreadable
from cocoascout.core.numbers import parse_number

CAMERA_FILE = "camera.toml"
"""Found in a flight folder, it describes the camera without any option."""
LENS_RANGES = {"focal_35mm": (5, 2000), "focal_mm": (0.5, 2000), "sensor_width_mm": (1, 100), "hfov_deg": (1, 150)}


@dataclass(frozen=True)
class CardOptions:
    focal_35mm: float | None = None
    focal_mm: float | None = None
    sensor_width_mm: float | None = None
    hfov_deg: float | None = None
    clock_offset_s: float | None = None
    """The log's clock minus the camera's."""
    video_start_s: float | None = None
    """How long after the log's first position the first video starts."""

    def __post_init__(self) -> None:
        for name, (low, high) in LENS_RANGES.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise UserError("{name} must be a number from {low} to {high}.", name=name, low=low, high=high)
        ways = [self.focal_35mm, self.hfov_deg, self.focal_mm]
        if len(ways) - ways.count(None) > 1 or (self.focal_mm is None) != (self.sensor_width_mm is None):
            raise UserError("Describe the lens in one way: focal_35mm, hfov_deg, or focal_mm with sensor_width_mm.")
        if not all(math.isfinite(value or 0) for value in (self.clock_offset_s, self.video_start_s)):
            raise UserError("A clock offset or a video start must be a number of seconds.")

    @property
    def has_lens(self) -> bool:
        return any(getattr(self, name) for name in LENS_RANGES)

    def with_camera_file(self, path: Path) -> Self:
        """The lens of a TOML file, unless one is described already."""
        from cocoascout.core.files import read_text

        try:
            table = tomllib.loads("\n".join(read_text(path).replace("\xa0", " ").splitlines()))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise UserError(
                "{file} cannot be read ({detail}). Write lines such as: focal_35mm = 24.5",
                file=path.name,
                detail=why_unreadable(error),
            ) from error
        lens = {name.lower(): parse_number(str(value)) or math.nan for name, value in table.items()}
        if not lens or lens.keys() - LENS_RANGES.keys():
            raise UserError(
                "{file} must set some of these and nothing else: {names}.", file=path.name, names=", ".join(LENS_RANGES)
            )
        return self if self.has_lens else replace(self, **lens)
