"""How a flight's pictures overlap and what they leave out, from their tags alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from cocoascout.core.arrays import Array
from cocoascout.core.camera import Pose, to_ground
from cocoascout.core.frames import Frame
from cocoascout.core.geo import LocalFrame
from cocoascout.core.surface import USUAL_CANOPY_M, Surface
from cocoascout.field.plots import Plot
from cocoascout.field.shapes import Shape
from cocoascout.survey.sample import ASSUMED_HEIGHT_M

MIN_HOLE_M2 = 25.0
WIDEST_GAP_M = 40.0
"""Without plots, ground between pictures that lie further apart is taken to have been left out on purpose."""
SAMPLED_FRAMES = 200


@dataclass(frozen=True)
class Hole:
    plot: str | None
    lon: float
    lat: float
    area_m2: float


@dataclass(frozen=True)
class PlotCover:
    plot: str
    hectares: float
    covered_share: float


@dataclass(frozen=True, eq=False)
class Footprints:
    """The ground in each picture of one site, in the order flown."""

    site: LocalFrame
    cameras_m: Array
    corners_m: Array

    @classmethod
    def of(cls, site: LocalFrame, frames: Sequence[Frame]) -> "Footprints":
        cameras_m = site.to_xy([(frame.fix.lon, frame.fix.lat) for frame in frames])
        corners_m = []
        for frame, (east_m, north_m), course in zip(frames, cameras_m, _courses(cameras_m)):
            fix = frame.fix
            yaw_deg = math.degrees(course) if fix.yaw_deg is None else fix.yaw_deg
            # Capped, so that the corners of a slanting view still meet the ground.
            tilt_deg = np.clip([fix.pitch_deg or 0, fix.roll_deg or 0], -20, 20).tolist()
            pose = Pose(east_m, north_m, clearance_m(frame), yaw_deg, *tilt_deg)
            corners_px = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * frame.camera.size_px
            ground_m = to_ground(frame.camera, pose, Surface.level(0), corners_px)
            corners_m.append(np.where(np.isnan(ground_m), (east_m, north_m), ground_m))
        return cls(site, cameras_m, np.array(corners_m))

    @property
    def shapes(self) -> Array:
        return np.asarray(shapely.convex_hull(shapely.multipoints(self.corners_m)))

    def forward_overlaps(self) -> list[float]:
        shapes = self.shapes
        shared_m2 = shapely.area(shapely.intersection(shapes[:-1], shapes[1:]))
        return list((shared_m2 / np.maximum(shapely.area(shapes[1:]), 1e-6)).tolist())

    def side_overlaps(self) -> list[float]:
        """For some of the pictures, the share of their width that the nearest strip alongside covers."""
        places, courses, overlaps = self.cameras_m @ (1, 1j), _courses(self.cameras_m), []
        for index in range(0, len(places), math.ceil(len(places) / SAMPLED_FRAMES)):
            across = np.exp(1j * courses[index])  # turns the direction of travel to north
            outline, others = (self.corners_m[index] @ (1, 1j)) * across, (places - places[index]) * across
            width_m, length_m = np.ptp(outline.real), np.ptp(outline.imag)
            parallel = abs(np.cos(courses - courses[index])) > 0.9
            beside = parallel & (abs(others.imag) < length_m / 2) & (abs(others.real) > max(4, width_m / 12))
            if beside.any() and width_m:
                overlaps.append(max(0.0, float(1 - abs(others.real[beside]).min() / width_m)))
        return overlaps

    def cover(self, plots: Sequence[Plot]) -> tuple[list[PlotCover], list[Hole]]:
        """Of the plots that were flown over; with none, the gaps within the flight itself."""
        seen_m, cameras_m = shapely.union_all(self.shapes), shapely.multipoints(self.cameras_m)
        covers, holes = plot_covers(self.site, plots, seen_m, cameras_m)
        if not covers:
            closed_m = seen_m.buffer(WIDEST_GAP_M / 2, join_style="mitre").buffer(-WIDEST_GAP_M / 2, join_style="mitre")
            filled_m = shapely.union_all(shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(closed_m))))
            holes = _holes(self.site, (filled_m & cameras_m.convex_hull).difference(seen_m), None)
        return covers, holes


def plot_covers(
    site: LocalFrame, plots: Sequence[Plot], seen_m: Shape, overflown_m: Shape
) -> tuple[list[PlotCover], list[Hole]]:
    """Of the plots that were meant: those that hold some of `overflown_m`, or are mostly seen."""
    covers, holes = [], []
    around = shapely.transform(seen_m.envelope, site.to_lonlat)
    for plot in plots:
        if plot.shape.area and around.intersects(plot.shape):
            shape_m = shapely.transform(plot.shape, site.to_xy)
            missed_m = shape_m.difference(seen_m)
            if shape_m.buffer(-1).intersects(overflown_m) or missed_m.area < shape_m.area / 2:
                covers.append(PlotCover(plot.label, shape_m.area / 1e4, 1 - missed_m.area / shape_m.area))
                holes += _holes(site, missed_m, plot.label)
    return covers, holes


def _holes(site: LocalFrame, missed_m: Shape, plot: str | None) -> list[Hole]:
    parts = [part for part in shapely.get_parts(missed_m) if part.area >= MIN_HOLE_M2]
    spots = [site.to_lonlat(part.representative_point().coords[0]).tolist() for part in parts]
    return [Hole(plot, lon, lat, part.area) for part, (lon, lat) in zip(parts, spots)]


def clearance_m(frame: Frame) -> float:
    """How far above the canopy the camera is, if the ground is as high as the take-off point."""
    height_m = frame.fix.height_above_takeoff_m
    return max((ASSUMED_HEIGHT_M if height_m is None else height_m) - USUAL_CANOPY_M, 1.0)


def _courses(cameras_m: Array) -> Array:
    """Radians clockwise from north."""
    steps_m = np.gradient(cameras_m, axis=0) if len(cameras_m) > 1 else cameras_m * 0
    return np.asarray(np.arctan2(steps_m[:, 0], steps_m[:, 1]))
