"""Aligns the frames that links join, and casts out the links that the solution contradicts."""

import math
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
from cocoascout.survey.align.gps_steps import find_stretches, gps_doubt
from cocoascout.survey.align.levelling import levelled
from cocoascout.survey.align.links import Links, groups
from cocoascout.survey.align.relief import add_relief
from cocoascout.survey.align.sketch import sketch
from cocoascout.survey.align.transfer import SPOT_SIGMA, Block, Ties, transfer
from cocoascout.survey.align.weak_groups import without_weak_groups

TIES_PER_LINK = 32
RELIEF_TIES_PER_LINK = 150
MAX_SCALE_DOUBT = 0.25
"""A group whose GPS positions fix its size and heading no better than this share is left unaligned."""
HEIGHT_RANGE_M = (3.0, 600.0)
K1_SIGMA, K2_SIGMAS = 0.07, (0.002, 0.25)
"""A lens has a second term only once it is known to be bent. Drones straighten their pictures to within the first."""
BENT_LENS = 0.1
"""A first term that moves a picture's corner by as much as matching tolerates."""
BEND_RADIUS = 0.4
"""In long sides. Most matches lie about this far from the middle, or nearer."""
FREE_PITCH_DEG, SLANTED_DEG = 45.0, 12.0


@dataclass(frozen=True, eq=False)
class Solution:
    views: dict[int, View]
    """By the index of the frame; only those that were aligned."""
    surface: Surface
    gps_step_m: float = 0.0
    """How far the map may be off because GPS stepped during the flight."""


@dataclass(frozen=True, eq=False)
class _Fit:
    block: Block
    priors: Priors
    links: Links
    """Those that it agrees with."""

    @property
    def drift_m(self) -> Array:
        return np.asarray(self.block.poses[:, :2] - self.priors.xy_m)

    @property
    def doubt(self) -> Array:
        return _scale_doubt(self.priors, self.links)

    @property
    def is_bent(self) -> Array:
        """For each frame, whether its lens was taken to be straight, and is a barrel or a fisheye."""
        was_straight = ~self.priors.lenses[:, 1:].any(1)
        return np.asarray((was_straight & (self.block.lenses[:, 1] > BENT_LENS))[self.block.lens_of])

    def camera(self, frames: Sequence[Frame], index: int) -> Camera:
        camera, lens = frames[index].camera, self.block.lenses[self.block.lens_of[index]]
        focal = math.exp(lens[0])
        k1, k2 = (lens[1:] * focal**2).tolist()
        return replace(camera, focal_px=focal * max(camera.width_px, camera.height_px), k1=k1, k2=k2)


def solve(frames: Sequence[Frame], xy_m: Array, links: Links) -> Solution | None:
    """None if no two frames could be aligned. Heights come out in a datum near the canopy."""
    unbroken = np.zeros(len(frames), int)
    fit = _fit(frames, xy_m, links, stretch_of=unbroken)
    # A bent lens and a step in the GPS show only in a solution, and spoil it. So it is made again, knowing them.
    if fit and (is_bent := fit.is_bent).any():
        frames = [
            replace(frame, camera=_bent(frame.camera, fit.camera(frames, index))) if is_bent[index] else frame
            for index, frame in enumerate(frames)
        ]
        fit = _fit(frames, xy_m, links, stretch_of=unbroken)
    if fit and fit.links:
        stretch_of = find_stretches(frames, xy_m, fit.drift_m, is_aligned=fit.doubt < MAX_SCALE_DOUBT)
        if stretch_of.any():
            fit = _fit(frames, xy_m, links, stretch_of=stretch_of)
    return _solution(frames, fit) if fit and fit.links else None


def _bent(camera: Camera, solved: Camera) -> Camera:
    """The lens with the solved one's bend, as a fisheye has it. Its focal length stays: a bend distorts that too."""
    ray = solved.to_rays(solved.from_shares(np.array([BEND_RADIUS, 0.0])))
    gain = ray[0] * solved.focal / BEND_RADIUS
    return replace(camera, k1=0.0, k2=float((1 - 1 / gain) * (camera.focal / BEND_RADIUS) ** 2))


def _fit(frames: Sequence[Frame], xy_m: Array, links: Links, *, stretch_of: Array) -> _Fit | None:
    tagged, lens_of = _priors(frames, xy_m, stretch_of)
    untagged = np.array([frame.fix.pitch_deg is None for frame in frames])
    links = _with_scale(tagged, levelled(frames, links))
    if not links:
        return None
    for _ in range(3):
        ties = Ties.of({pair: np.stack([m.first_xy, m.second_xy]) for pair, m in links.items()}, TIES_PER_LINK)
        start, priors = _start(tagged, lens_of, links), tagged
        if untagged.any():
            start, priors = _find_pitch(start, ties, priors, untagged)
        solved = adjust(start, ties, priors)
        count, links = len(links), _with_scale(priors, _agreeing(solved, ties, links))
        links = without_weak_groups(frames, solved, links)
        fit = _Fit(solved, priors, links)
        if len(links) in (0, count) or fit.is_bent.any():
            break
    return fit


def _solution(frames: Sequence[Frame], fit: _Fit) -> Solution:
    candidates = {pair: matches.candidates_xy for pair, matches in fit.links.items()}
    surface = add_relief(fit.block, Ties.of(candidates, RELIEF_TIES_PER_LINK))
    doubt = fit.doubt
    is_aligned = doubt < MAX_SCALE_DOUBT
    gps = gps_doubt(fit.drift_m[is_aligned], fit.priors.stretch_of[is_aligned])
    views = {}
    for index in np.flatnonzero(is_aligned).tolist():
        frame, pose, camera = frames[index], Pose(*fit.block.poses[index].tolist()), fit.camera(frames, index)
        reach_m = (pose.up_m - surface.height(pose.position_m)) * camera.corner_slope
        # A receiver that strays from the pictures by more than it claims fixes size and heading that much worse.
        twist_m = doubt[index] * reach_m * max(1, gps.scatter_m / frame.fix.error_m)
        # Much of a GPS error lasts the whole flight, so averaging over frames does not shrink it.
        # At a slant, any error in the canopy's height moves things sideways.
        radius_m = 2 * math.hypot(frame.fix.error_m, gps.mean_error_m, twist_m) * (1 + pose.slant**2) + gps.step_m
        views[index] = View(frame.key, frame.file, frame.time_s, camera, pose, radius_m, aligned=True)
    return Solution(views, surface, gps.step_m)


def _with_scale(priors: Priors, links: Links) -> Links:
    doubt = _scale_doubt(priors, links)
    return {pair: matches for pair, matches in links.items() if doubt[pair[0]] < MAX_SCALE_DOUBT}


def _scale_doubt(priors: Priors, links: Links) -> Array:
    """For each frame, the relative error that GPS leaves in its group's size; in radians, that of its heading."""
    xy_m, group = priors.xy_m, groups(len(priors.xy_m), links)
    part = np.unique(group * len(group) + priors.stretch_of, return_inverse=True)[1]
    middle_m = np.c_[np.bincount(part, xy_m[:, 0]), np.bincount(part, xy_m[:, 1])] / np.bincount(part)[:, None]
    leverage = np.bincount(group, ((xy_m - middle_m[part]) ** 2).sum(1) / priors.xy_sigma_m**2)
    return np.asarray(1 / np.sqrt(leverage[group] + 1e-12))


def _priors(frames: Sequence[Frame], xy_m: Array, stretch_of: Array) -> tuple[Priors, Array]:
    cameras: dict[Camera, int] = {}
    lens_of = np.array([cameras.setdefault(frame.camera, len(cameras)) for frame in frames])
    fixes = [frame.fix for frame in frames]
    heights_m = np.array([(fix.height_above_takeoff_m, fix.altitude_m) for fix in fixes], float)
    by_height_m, by_altitude_m = np.diff(heights_m, axis=0).T
    tilt_deg = np.array([(fix.pitch_deg, fix.roll_deg) for fix in fixes], float)
    priors = Priors(
        xy_m,
        np.array([fix.error_m for fix in fixes]),
        stretch_of,
        np.nan_to_num(np.where(np.isnan(by_height_m), by_altitude_m, by_height_m)),
        np.nan_to_num(tilt_deg),
        np.where(np.isnan(tilt_deg), 3.0, 1.5),
        np.array([(np.log(c.focal), c.k1 / c.focal**2, c.k2 / c.focal**2) for c in cameras]),
        np.array(
            [
                (0.02 if camera.focal_known or camera.k2 else 0.2, K1_SIGMA, K2_SIGMAS[bool(camera.k2)])
                for camera in cameras
            ]
        ),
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
    moved = transfer(block, ties, with_slopes=False)
    height_m = block.poses[ties.frames[0], 2] - moved.ground_m[:, 2]
    fits = (np.abs(moved.miss[:, 1]) < 4 * SPOT_SIGMA) & (np.abs(moved.miss[:, 0]) < 4 * SPOT_SIGMA + 20 * moved.per_m)
    fits &= (height_m > HEIGHT_RANGE_M[0]) & (height_m < HEIGHT_RANGE_M[1])
    share = np.bincount(ties.link, fits) / np.bincount(ties.link)
    return {pair: matches for (pair, matches), good in zip(links.items(), share > 0.5) if good}
