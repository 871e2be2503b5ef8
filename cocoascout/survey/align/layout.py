"""Gives every frame of a site a pose: the aligned one where there is one, and else what its tags allow."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.camera import Pose
from cocoascout.core.evidence import Cover, View
from cocoascout.core.frames import Fix, Frame, Skipped
from cocoascout.core.geo import LocalFrame
from cocoascout.core.i18n import Message
from cocoascout.core.surface import USUAL_CANOPY_M, Surface
from cocoascout.results.stored_work import Layout
from cocoascout.survey.align.links import Links
from cocoascout.survey.align.solve import HEIGHT_RANGE_M, Solution, solve
from cocoascout.survey.sample import ASSUMED_HEIGHT_M, positions_m

TAGGED_DOUBT = 0.35
"""A compass, a gimbal and a guessed height together misplace a corner by about this share of its distance."""


def lay_out(site: LocalFrame, frames: Sequence[Frame], links: Links) -> Layout:
    xy_m = positions_m(site, frames)
    solution = solve(frames, xy_m, links)
    if solution:
        solution, assumptions = _above_takeoff(solution, frames)
    else:
        solution = Solution({}, Surface.level(USUAL_CANOPY_M))
        assumptions = [
            Message(
                "No pictures could be aligned, so the canopy is taken as level and {height} m above take-off.",
                height=round(USUAL_CANOPY_M),
            )
        ]
    views = []
    for index, frame in enumerate(frames):
        if index in solution.views:
            views.append(solution.views[index])
        # With neither a match nor a gimbal angle, a video frame may as well show the horizon or the take-off pad.
        elif frame.time_s is None or frame.fix.pitch_deg is not None:
            views.append(_from_tags(frames, xy_m, index, solution))
    other_colours = {frame.key for frame in frames if not frame.is_true_colour}
    has_no_scale = any(view.fault for view in views)
    views = [replace(view, fault=Cover.NOT_TRUE_COLOUR) if view.key in other_colours else view for view in views]
    if count := len(views) - len(solution.views):
        assumptions.append(
            Message(
                "Pictures that could not be aligned keep their recorded position, with a larger error: {count}.",
                count=count,
            )
        )
    if has_no_scale:
        assumptions.append(Message("Pictures with no recorded height that overlap no other have no scale."))
    placed = {view.file for view in views}
    lost = dict.fromkeys(frame.file for frame in frames if frame.file not in placed)
    reason = Message("Its frames could not be placed. Film looking straight down, in level flight.")
    return Layout(site, solution.surface, views, assumptions, [Skipped(file, reason) for file in lost])


def _above_takeoff(solution: Solution, frames: Sequence[Frame]) -> tuple[Solution, list[Message]]:
    tagged = {i: height_m for i in solution.views if (height_m := frames[i].fix.height_above_takeoff_m) is not None}
    rise_m = float(np.median([h - solution.views[i].pose.up_m for i, h in tagged.items()])) if tagged else 0.0
    surface = replace(solution.surface, up_m=solution.surface.up_m + rise_m)
    views = {i: replace(v, pose=replace(v.pose, up_m=v.pose.up_m + rise_m)) for i, v in solution.views.items()}

    cameras_m = np.array([view.pose.position_m for view in views.values()])
    canopy_m = surface.height(cameras_m)
    east, north = np.linalg.lstsq(cameras_m[:, :2] - cameras_m[:, :2].mean(0), canopy_m - canopy_m.mean(), 0.1)[0]
    assumptions = [
        Message(
            "Headings and heights come from the overlap of {count} pictures: the camera flew about {height} m over "
            "the canopy, which slopes by {slope}%.",
            count=len(views),
            height=round(np.median(cameras_m[:, 2] - canopy_m)),
            slope=round(100 * math.hypot(east, north)),
        )
    ]
    if tagged:
        assumptions.append(Message("The canopy lies about {height} m above take-off.", height=round(canopy_m.mean())))
    if solution.gps_step_m > Fix.error_m:
        assumptions.append(
            Message(
                "The GPS position jumped during the flight, so the map may be {metres} m further off.",
                metres=round(solution.gps_step_m),
            )
        )
    return replace(solution, views=views, surface=surface), assumptions


def _from_tags(frames: Sequence[Frame], xy_m: Array, index: int, solution: Solution) -> View:
    frame, fix, surface = frames[index], frames[index].fix, solution.surface
    nearest = min(solution.views, key=lambda other: abs(other - index), default=None)
    up_m = fix.height_above_takeoff_m
    if nearest is not None:
        other = frames[nearest].fix
        heights_m = ((up_m, other.height_above_takeoff_m), (fix.altitude_m, other.altitude_m))
        climb_m = next((a - b for a, b in heights_m if a is not None and b is not None), 0.0)
        up_m = solution.views[nearest].pose.up_m + climb_m
    canopy_m = float(surface.height(xy_m[index]))
    if up_m is None or up_m - canopy_m > HEIGHT_RANGE_M[1]:
        fault, height_m = Cover.OUT_OF_SCALE, ASSUMED_HEIGHT_M
    else:
        fault, height_m = Cover.JUDGED, max(up_m - canopy_m, 1.0)

    east_m, north_m = xy_m[min(index + 1, len(frames) - 1)] - xy_m[max(index - 1, 0)]
    yaw_deg = math.degrees(math.atan2(east_m, north_m)) if fix.yaw_deg is None else fix.yaw_deg
    east_m, north_m = xy_m[index].tolist()
    pose = Pose(east_m, north_m, canopy_m + height_m, yaw_deg, fix.pitch_deg or 0.0, fix.roll_deg or 0.0)
    reach_m = height_m * math.hypot(frame.camera.corner_slope, pose.slant)
    error_m = 2 * fix.error_m + solution.gps_step_m + reach_m * (1.0 if fix.yaw_deg is None else TAGGED_DOUBT)
    return View(frame.key, frame.file, frame.time_s, frame.camera, pose, error_m, aligned=False, fault=fault)
