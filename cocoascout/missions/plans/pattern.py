"""How high, how fast and how densely to photograph."""

import math
import re
from dataclasses import dataclass

from cocoascout.core.arrays import Array
from cocoascout.core.errors import UserError
from cocoascout.core.numbers import parse_number
from cocoascout.core.surface import USUAL_CANOPY_M
from cocoascout.missions.plans.aircraft import Aircraft

SHADE_TREE_M, CLEARANCE_M = 50.0, 10.0
"""The tallest usual shade tree, and the room kept over it."""
LOWEST_M = SHADE_TREE_M + CLEARANCE_M
HIGHEST_M = 120.0
USUAL_CEILING_M = 100.0
"""Leaves room under the limit for ground that falls away from the take-off point."""
POSSIBLE_M = (15.0, 500.0)
SHUTTER_PER_S = 400
"""What a camera manages under cloud."""
FASTEST_M_S = 8.0
"""Faster than this, a rolling shutter skews the picture and a small aircraft cannot hold its speed upwind."""
INTERVAL_MARGIN = 1.25
"""A camera that is asked too soon skips the photo, and a gust or a slow card is enough."""


@dataclass(frozen=True)
class PlanOptions:
    camera: str | None = None
    """See `find_aircraft`. None is the earlier survey's camera for a revisit, and otherwise the usual one."""
    height_above_takeoff_m: float | None = None
    """Where the land is known, the least height above the ground."""
    allow_unsafe_height: bool = False
    front_overlap_pct: float = 80.0
    side_overlap_pct: float = 70.0
    battery_min: float = 18.0
    """Flying time, once the reserve is set aside."""
    takeoff_lonlat: tuple[float, float] | None = None
    """None allows for a take-off anywhere on the plots that each flight covers."""

    def __post_init__(self) -> None:
        if not (50 <= self.front_overlap_pct <= 95 and 30 <= self.side_overlap_pct <= 95):
            raise UserError("Choose a front overlap from 50 to 95% and a side overlap from 30 to 95%.")
        if not 4 <= self.battery_min <= 180:
            raise UserError("Give the battery's flying time in minutes, from 4 to 180.")
        if self.height_above_takeoff_m is None:
            return
        if not POSSIBLE_M[0] <= self.height_above_takeoff_m <= POSSIBLE_M[1]:
            raise UserError(
                "Give the height in metres, from {low:g} to {high:g}.", low=POSSIBLE_M[0], high=POSSIBLE_M[1]
            )
        if not (self.allow_unsafe_height or LOWEST_M <= self.height_above_takeoff_m <= HIGHEST_M):
            raise UserError(
                "Shade trees reach 50 m, and flying above {high:g} m needs a permit. Choose a height from {low:g} to "
                "{high:g} m or, if you have checked the site and the rules, add --allow-unsafe-height.",
                low=LOWEST_M,
                high=HIGHEST_M,
            )


@dataclass(frozen=True)
class Pattern:
    """Lengths on the ground are at the top of the cocoa. The picture's long side lies across the strip."""

    aircraft: Aircraft
    height_above_takeoff_m: float
    """Over level ground. A sortie has the heights that are flown."""
    m_per_px: float
    strip_spacing_m: float
    photo_spacing_m: float
    speed_m_s: float


def parse_takeoff(text: str) -> tuple[float, float]:
    """Longitude and latitude, from text that gives the latitude first."""
    numbers = re.fullmatch(r"\s*([+-]?\d+[.,]\d+)[,; ]+([+-]?\d+[.,]\d+)\s*", text)
    lat, lon = map(parse_number, numbers.groups()) if numbers else (None, None)
    if lat is None or lon is None:
        raise UserError("Give latitude and longitude in decimal degrees, as in 6.1302,-5.5207.")
    return lon, lat


def lat_lon(lonlat: Array) -> str:
    """As `parse_takeoff` and a phone's map read it."""
    return f"{lonlat[1]:.5f}, {lonlat[0]:.5f}"


def choose_pattern(
    aircraft: Aircraft, options: PlanOptions, wanted_m_per_px: float, coarsest_m_per_px: float
) -> Pattern:
    """Unless a height is given, the safe one that comes nearest to the wanted resolution."""
    camera = aircraft.camera
    ideal_m = math.floor(USUAL_CANOPY_M + wanted_m_per_px * camera.focal_px)
    height_m = options.height_above_takeoff_m or min(max(ideal_m, LOWEST_M), USUAL_CEILING_M)
    m_per_px = (height_m - USUAL_CANOPY_M) / camera.focal_px
    if m_per_px > coarsest_m_per_px:
        raise UserError(
            "From {height:g} m this camera gives {given:.1f} cm a pixel, and the model needs {needed:.1f} or finer. "
            "Use a camera with more pixels, another model or a lower height.",
            height=height_m,
            given=100 * m_per_px,
            needed=100 * coarsest_m_per_px,
        )
    strip_spacing_m = camera.width_px * m_per_px * (1 - options.side_overlap_pct / 100)
    photo_spacing_m = math.floor(camera.height_px * m_per_px * (100 - options.front_overlap_pct)) / 100
    if min(strip_spacing_m, photo_spacing_m) < 1:
        raise UserError("Photos would be less than 1 m apart. Fly higher or choose less overlap.")
    one_pixel_of_blur_m_s = m_per_px * SHUTTER_PER_S
    camera_keeps_up_m_s = photo_spacing_m / (INTERVAL_MARGIN * aircraft.interval_s)
    speed_m_s = math.floor(10 * min(FASTEST_M_S, one_pixel_of_blur_m_s, camera_keeps_up_m_s)) / 10
    return Pattern(aircraft, float(height_m), m_per_px, strip_spacing_m, photo_spacing_m, max(speed_m_s, 0.1))
