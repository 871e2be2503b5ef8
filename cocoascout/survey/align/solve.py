"""Aligns the frames that links join, and casts out the links that the solution contradicts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.camera import Camera, Pose
from cocoascout.core.evidence import View
from cocoascout.core.frames import Frame
from cocoascout.core.geo import Grid
from cocoascout.core.surface import Surface
from cocoascout.survey.align.adjust import Priors, adjust
from cocoascout.survey.align.links import Links, groups
from cocoascout.survey.align.relief import add_relief
from cocoascout.survey.align.sketch import sketch
from cocoascout.survey.align.transfer import SPOT_SIGMA, Block, Ties, transfer

TIES_PER_LINK = 32
RELIEF_TIES_PER_LINK = 150
MAX_SCALE_DOUBT = 0.25
"""A group whose GPS positions fix its size and heading no better than this share is left unaligned."""
HEIGHT_RANGE_M = (3.0, 600.0)
FREE_PITCH_DEG, SLANTED_DEG = 45.0, 12.0


@dataclass(frozen=True, eq=False)
class Solution:
    views: dict[int, View]
    """By the index of the frame; only those that were aligned."""
    surface: Surface


def solve(frames: Sequence[Frame], xy_m: Array, links: Links) -> Solution | None:
    """None if no two frames could be aligned. Heights come out in a datum near the canopy."""
    error_m = np.array([frame.fix.error_m for frame in frames])
    solved = None
    for _ in range(3):
        doubt = _scale_doubt(xy_m, error_m, links)
        links = {pair: matches for pair, matches in links.items() if doubt[pair[0]] < MAX_SCALE_DOUBT}
        if not links:
            return None
        ties = Ties.of({pair: np.stack([m.first_xy, m.second_xy]) for pair, m in links.items()}, TIES_PER_LINK)
        priors, lens_of = _priors(frames, xy_m, error_m)
        start = _start(priors, lens_of, links)
        if (untagged := np.array([frame.fix.pitch_deg is None for frame in frames])).any():
            start, priors = _find_pitch(start, ties, priors, untagged)
        solved = adjust(start, ties, priors)
        count, links = len(links), _agreeing(solved, ties, links)
        if len(links) == count:
            break
    if not links or solved is None:
        return None

    surface = add_relief(solved, Ties.of({pair: m.candidates_xy for pair, m in links.items()}, RELIEF_TIES_PER_LINK))
    doubt, views = _scale_doubt(xy_m, error_m, links), {}
    for index in np.flatnonzero(doubt < MAX_SCALE_DOUBT).tolist():
        frame, pose = frames[index], Pose(*solved.poses[index].tolist())
        log_focal, k1 = solved.lenses[solved.lens_of[index]].tolist()
        camera = replace(frame.camera, focal_px=float(np.exp(log_focal) * frame.camera.size_px.max()), k1=k1)
        reach_m = (pose.up_m - surface.height(pose.position_m)) * np.hypot(*camera.size_px) / 2 / camera.focal_px
        # Much of a GPS error lasts the whole flight, so averaging over frames does not shrink it.
        # At a slant, any error in the canopy's height moves things sideways.
        radius_m = 2 * float(np.hypot(error_m[index], doubt[index] * reach_m)) / max(-pose.matrix[2, 2], 0.3) ** 2
        views[index] = View(frame.key, frame.file, frame.time_s, camera, pose, radius_m, aligned=True)
    return Solution(views, surface) if views else None


def _scale_doubt(xy_m: Array, error_m: Array, links: Links) -> Array:
    """For each frame, the relative error that GPS leaves in its group's size; in radians, that of its heading."""
    group = groups(len(xy_m), links)
    middle_m = np.c_[np.bincount(group, xy_m[:, 0]), np.bincount(group, xy_m[:, 1])] / np.bincount(group)[:, None]
    leverage = np.bincount(group, ((xy_m - middle_m[group]) ** 2).sum(1) / error_m**2)
    return np.asarray(1 / np.sqrt(leverage[group] + 1e-12))


def _priors(frames: Sequence[Frame], xy_m: Array, error_m: Array) -> tuple[Priors, Array]:
    cameras: dict[Camera, int] = {}
    lens_of = np.array([cameras.setdefault(frame.camera, len(cameras)) for frame in frames])
    fixes = [frame.fix for frame in frames]
    heights_m = np.array([(fix.height_above_takeoff_m, fix.altitude_m) for fix in fixes], float)
    by_height_m, by_altitude_m = np.diff(heights_m, axis=0).T
    tilt_deg = np.array([(fix.pitch_deg, fix.roll_deg) for fix in fixes], float)
    priors = Priors(
        xy_m,
        error_m,
        np.nan_to_num(np.where(np.isnan(by_height_m), by_altitude_m, by_height_m)),
        np.nan_to_num(tilt_deg),
        np.where(np.isnan(tilt_deg), 3.0, 1.5),
        np.array([(np.log(camera.focal_px / camera.size_px.max()), camera.k1) for camera in cameras]),
        np.array([(0.02 if camera.focal_known else 0.2, 0.03) for camera in cameras]),
    )
    return priors, lens_of


def _start(priors: Priors, lens_of: Array, links: Links) -> Block:
    numbers = sketch(priors.xy_m, priors.xy_sigma_m, links)
    linked = np.unique(list(links))
    height_m = np.clip(np.abs(numbers) * np.exp(priors.lenses[lens_of, 0]), *HEIGHT_RANGE_M)
    height_m = np.interp(np.arange(len(numbers)), linked, height_m[linked])
    side_m = float(np.clip(np.median(np.abs(numbers[linked])), 20, 400))
    grid = Grid.around(priors.xy_m, side_m / 4, margin_m=0.7 * side_m)
    poses = np.c_[priors.xy_m, height_m, np.degrees(np.angle(numbers)), priors.tilt_deg]
    return Block(poses, priors.lenses, lens_of, Surface(grid, np.zeros(grid.shape)))


def _find_pitch(start: Block, ties: Ties, priors: Priors, untagged: Array) -> tuple[Block, Priors]:
    """A camera with no recorded pitch is taken to look straight down, unless a solve with it left free says not.

    Held to the vertical, a slanted camera would pass for one that climbs a steep hill.
    """
    free_sigma_deg = np.where(untagged[:, None], (FREE_PITCH_DEG, 3.0), priors.tilt_sigma_deg)
    free = adjust(start, ties.part(slice(None, None, 3)), replace(priors, tilt_sigma_deg=free_sigma_deg))
    runs = np.lib.stride_tricks.sliding_window_view(np.pad(free.poses[:, 4], 2, "reflect"), 5)
    pitch_deg = np.median(runs, 1)
    slanted = untagged & (np.abs(pitch_deg) > SLANTED_DEG)
    if not slanted.any():
        return start, priors
    tilt_deg = np.c_[np.where(slanted, pitch_deg, priors.tilt_deg[:, 0]), priors.tilt_deg[:, 1]]
    sigma_deg = np.where(slanted[:, None], free_sigma_deg, priors.tilt_sigma_deg)
    return free, replace(priors, tilt_deg=tilt_deg, tilt_sigma_deg=sigma_deg)


def _agreeing(block: Block, ties: Ties, links: Links) -> Links:
    moved = transfer(block, ties)
    height_m = block.poses[ties.frames[0], 2] - moved.ground_m[:, 2]
    fits = (np.abs(moved.miss[:, 1]) < 4 * SPOT_SIGMA) & (np.abs(moved.miss[:, 0]) < 4 * SPOT_SIGMA + 20 * moved.per_m)
    fits &= (height_m > HEIGHT_RANGE_M[0]) & (height_m < HEIGHT_RANGE_M[1])
    share = np.bincount(ties.link, fits) / np.bincount(ties.link)
    return {pair: matches for (pair, matches), good in zip(links.items(), share > 0.5) if good}
