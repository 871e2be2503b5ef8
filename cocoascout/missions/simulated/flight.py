"""An aircraft that flies strips over a simulated farm: where it truly is, what it records and what it sees."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.camera import Camera, Pose, to_ground
from cocoascout.core.frames import Fix
from cocoascout.core.geo import Grid, LocalFrame
from cocoascout.core.surface import USUAL_CANOPY_M, Surface
from cocoascout.missions.simulated.farm import Farm

FOCAL_35MM = 24
TAKEOFF_ALTITUDE_M = 210.0
SLOPE_EAST_NORTH = (0.04, -0.02)
STRIP_SPACING = 0.27
"""At most, as a share of a picture's width on the ground."""
PHOTO_SPACING = 0.18
"""At most, as a share of a picture's length on the ground."""
WOBBLE = np.array([0.4, 0.4, 0.3, 1.5, 0.8, 0.8, 0.7, 0.7, 0.3])
"""How far these wander: the true east, north, up, yaw, pitch and roll, then the error in east, north and up."""


@dataclass(frozen=True, eq=False)
class SimulatedFlight:
    """North-south strips from the south-west corner. Times are seconds from the start of the first strip."""

    farm: Farm
    seed: int = 0
    lon: float = -5.52
    lat: float = 6.13
    height_above_takeoff_m: float = 60.0
    size_px: tuple[int, int] = (1200, 900)
    gps_offset_m: tuple[float, float] = (0.0, 0.0)
    """East and north. It is added to every fix, so no alignment within the flight can find it."""
    compass_bias_deg: float = 4.0
    speed_m_s: float = 5.0
    start_s: float = 1_772_445_600.0
    """Unix time."""

    @cached_property
    def frame(self) -> LocalFrame:
        return LocalFrame(self.lon, self.lat)

    @cached_property
    def camera(self) -> Camera:
        return Camera.from_35mm(*self.size_px, FOCAL_35MM)

    @cached_property
    def surface(self) -> Surface:
        grid = Grid(-2000, 2000, 2000, 2, 2)
        return Surface(grid, USUAL_CANOPY_M + grid.centres() @ SLOPE_EAST_NORTH)

    @property
    def m_per_px(self) -> float:
        return (self.height_above_takeoff_m - USUAL_CANOPY_M) / self.camera.focal_px

    @property
    def duration_s(self) -> float:
        return float(self._corners[-1, 0])

    @property
    def photo_times_s(self) -> list[float]:
        """Evenly along each strip, and none in the turns."""
        count = math.ceil(self.farm.side_m / (PHOTO_SPACING * self.camera.height_px * self.m_per_px)) + 1
        return [float(t) for start, end in self._corners[:, 0].reshape(-1, 2) for t in np.linspace(start, end, count)]

    def true_pose(self, time_s: float) -> Pose:
        east_m, north_m, yaw_deg = (np.interp(time_s, self._corners[:, 0], self._corners[:, i]) for i in (1, 2, 3))
        planned = np.array([east_m, north_m, self.height_above_takeoff_m, yaw_deg, 0, 0])
        return Pose(*(planned + self._wander(time_s)[:6]).tolist())

    def fix(self, time_s: float) -> Fix:
        """What the aircraft records. Its gimbal believes that it looks straight down."""
        pose = self.true_pose(time_s)
        position_m = pose.position_m + self._wander(time_s)[6:] + (*self.gps_offset_m, 0)
        lon, lat = self.frame.to_lonlat(position_m[:2]).tolist()
        height_m, yaw_deg = float(position_m[2]), (pose.yaw_deg + self.compass_bias_deg + 180) % 360 - 180
        return Fix(lon, lat, height_m, TAKEOFF_ALTITUDE_M + height_m, yaw_deg, 0.0, 0.0)

    def render(self, time_s: float) -> Rgb:
        """The canopy is a plane, so four corners fix the whole picture."""
        corners_px = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * self.camera.size_px
        image, grid = self._ground
        cells = grid.to_cells(to_ground(self.camera, self.true_pose(time_s), self.surface, corners_px))
        # OpenCV counts from the centre of the first pixel.
        warp = cv2.getPerspectiveTransform((cells - 0.5).astype(np.float32), (corners_px - 0.5).astype(np.float32))
        return cv2.warpPerspective(image, warp, self.size_px, borderMode=cv2.BORDER_REFLECT)

    @cached_property
    def _ground(self) -> tuple[Rgb, Grid]:
        """The farm's picture, no finer than the camera can resolve, as sampling a finer one would shimmer."""
        image = self.farm.image
        across_m = len(image) * self.farm.m_per_px
        side_px = min(len(image), round(1.2 * across_m / self.m_per_px))
        image = cv2.resize(image, (side_px, side_px), interpolation=cv2.INTER_AREA)
        return image, Grid(-across_m / 2, across_m / 2, across_m / side_px, side_px, side_px)

    @cached_property
    def _corners(self) -> Array:
        """Time, east, north and yaw at both ends of each strip."""
        side_m = self.farm.side_m
        strips = math.ceil(side_m / (STRIP_SPACING * self.camera.width_px * self.m_per_px))
        strip, end = np.divmod(np.arange(2 * strips), 2)
        xy_m = side_m * (np.stack([(strip + 0.5) / strips, (strip + end) % 2], -1) - 0.5)
        flown_m = np.cumsum(np.linalg.norm(np.diff(xy_m, axis=0, prepend=xy_m[:1]), axis=1))
        return np.column_stack([flown_m / self.speed_m_s, xy_m, 180 * (strip % 2)])

    @cached_property
    def _waves(self) -> tuple[Array, Array]:
        random = np.random.default_rng(self.seed)
        return random.uniform(0.05, 0.7, (len(WOBBLE), 3)), random.uniform(0, math.tau, (len(WOBBLE), 3))

    def _wander(self, time_s: float) -> Array:
        """Smooth, and the same whenever a moment is asked for, so that video and telemetry agree."""
        rate, phase = self._waves
        return np.asarray(WOBBLE * np.sin(rate * time_s + phase).sum(1) / math.sqrt(1.5))
