"""Flights whose lens, slant or GPS makes them hard to place. The true lenses share no code with `Camera`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from cocoascout.core.camera import Camera, Pose, to_ground
from cocoascout.core.frames import Fix, Frame
from cocoascout.core.geo import Grid
from cocoascout.core.matching import detect
from cocoascout.core.progress import silent
from cocoascout.core.surface import Surface
from cocoascout.missions.photos.tags import camera_of
from cocoascout.missions.simulated.farm import grow_farm
from cocoascout.missions.simulated.flight import SimulatedFlight
from cocoascout.survey.align.layout import lay_out
from cocoascout.survey.align.links import find_links
from cocoascout.survey.sample import positions_m

SIZE_PX = np.array([684, 456])
"""An eighth of a Phantom 4 RTK's picture."""
CALIBRATION = (3670.28, 3664.66, -4.0, 23.1, -0.268152, 0.113388, 0.0009, 0.0001, -0.0339561)
RTK_TAGS = {
    "FocalLengthIn35mmFilm": 24,
    "dji:calibratedfocallength": "3666.666504",
    "dji:calibratedopticalcenterx": "2736.0",
    "dji:dewarpflag": "0",
    "dji:dewarpdata": "2018-09-04;" + ",".join(map(str, CALIBRATION)),
}


@dataclass(frozen=True)
class Lens:
    tagged: Camera
    slopes: Callable
    """From pixels to how far right and down each looks, for one step ahead."""


def barrel_slopes(xy_px):
    focal_x, focal_y, centre_x, centre_y, *terms = CALIBRATION
    matrix = np.array([(focal_x, 0, 2736 + centre_x), (0, focal_y, 1824 + centre_y), (0, 0, 1)])
    criteria = (cv2.TERM_CRITERIA_COUNT, 30, 0)
    slopes = cv2.undistortPoints(8.0 * xy_px.reshape(-1, 1, 2), matrix, np.array(terms), criteria=criteria)
    return slopes.reshape(xy_px.shape)


def fisheye(across_deg, focal_35mm):
    def slopes(xy_px):
        angles = (xy_px - SIZE_PX / 2) / SIZE_PX[0] * np.radians(across_deg)
        off_axis = np.linalg.norm(angles, axis=-1, keepdims=True) + 1e-9
        return angles * np.tan(off_axis) / off_axis

    return Lens(Camera.from_35mm(*SIZE_PX.tolist(), focal_35mm), slopes)


PLAIN = Lens(Camera(*SIZE_PX.tolist(), 470.0), lambda xy_px: (xy_px - SIZE_PX / 2) / 470)
RTK = Lens(camera_of(RTK_TAGS, *SIZE_PX.tolist()), barrel_slopes)


@cache
def farm(seed):
    return grow_farm(seed, side_m=70, margin_m=75, m_per_px=0.12)


def hills(height_m):
    grid = Grid(-400, 400, 5, 160, 160)
    east_m, north_m = np.moveaxis(grid.centres(), -1, 0)
    return Surface(grid, 6 + height_m * np.sin(east_m / 45 + 1) * np.cos(north_m / 60))


@dataclass(frozen=True, eq=False)
class HardFlight:
    plan: SimulatedFlight
    lens: Lens
    poses: list[Pose]
    fixes: list[Fix]
    land: Surface

    def true_m(self, pose, xy_px):
        slopes = self.lens.slopes(xy_px)
        return self.land.intersect(pose.position_m, np.insert(slopes, 2, 1, -1) @ pose.matrix.T)

    def render(self, pose):
        """Exactly at every twelfth pixel, and smoothly between."""
        knots_px = np.stack(np.meshgrid(*(np.arange(-6.0, side + 12, 12) for side in SIZE_PX)), -1)
        image = self.plan.farm.image
        cells = np.nan_to_num(self.true_m(pose, knots_px)) * (1, -1) / self.plan.farm.m_per_px + len(image) / 2 - 0.5
        cells = cv2.resize(cells.astype(np.float32), None, fx=12, fy=12)[12:-12, 12:-12]
        return cv2.remap(image, cells, None, cv2.INTER_LINEAR, borderValue=(60, 90, 50))

    @property
    def frames(self):
        return [Frame(str(i), f"{i}.jpg", None, None, self.lens.tagged, fix) for i, fix in enumerate(self.fixes)]

    def links(self):
        pictures = [self.render(pose) for pose in self.poses]
        xy_m = positions_m(self.plan.frame, self.frames)
        return find_links(xy_m, list(map(detect, pictures)), pictures.__getitem__, silent)

    def misses_m(self, links):
        """How far from the truth some pixels of each picture are placed, and the `error_m` given for each."""
        layout = lay_out(self.plan.frame, self.frames, links)
        xy_px = np.random.default_rng(0).uniform(0.05, 0.95, (len(self.poses), 30, 2)) * SIZE_PX
        gaps_m = [
            to_ground(view.camera, view.pose, layout.surface, spots_px) - self.true_m(pose, spots_px)
            for view, pose, spots_px in zip(layout.views, self.poses, xy_px, strict=True)
        ]
        return np.nan_to_num(np.linalg.norm(gaps_m, axis=-1), nan=999), np.c_[[view.error_m for view in layout.views]]


def strips(seed, lens=PLAIN, *, height_m=60.0, pitch_deg=0.0):
    plan = SimulatedFlight(farm(seed), seed=seed, height_above_takeoff_m=height_m, size_px=tuple(SIZE_PX.tolist()))
    poses = [plan.true_pose(time_s) for time_s in plan.photo_times_s]
    poses = [replace(pose, pitch_deg=pose.pitch_deg + pitch_deg) for pose in poses]
    fixes = [replace(plan.fix(time_s), pitch_deg=pitch_deg) for time_s in plan.photo_times_s]
    return HardFlight(plan, lens, poses, fixes, plan.surface)


def with_gps_step(flight, first, east_north_m):
    frame = flight.plan.frame
    lonlat = frame.to_lonlat(positions_m(frame, flight.frames)[first:] + east_north_m).tolist()
    stepped = [replace(fix, lon=lon, lat=lat) for fix, (lon, lat) in zip(flight.fixes[first:], lonlat)]
    return replace(flight, fixes=flight.fixes[:first] + stepped)


def slanted_four(seed, *, hills_m=6.0):
    """From the sides of a small square, each looking along its side, 30 degrees off the vertical."""
    rng, plan = np.random.default_rng(seed), SimulatedFlight(farm(seed))
    places_m = np.array([(0, 20), (20, 0), (0, -20), (-20, 0)]) + rng.normal(0, 4, (4, 2))
    poses = [Pose(*xy_m, 70, yaw_deg, 30) for xy_m, yaw_deg in zip(places_m.tolist(), (90, 180, -90, 0))]
    fixes = [
        Fix(*plan.frame.to_lonlat(pose.position_m[:2]).tolist(), 70, None, pose.yaw_deg + rng.normal(0, 2), 30, 0)
        for pose in poses
    ]
    return HardFlight(plan, RTK, poses, fixes, hills(hills_m))
