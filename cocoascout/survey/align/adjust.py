"""Sparse least squares for poses, lenses and the lie of the land, with GPS as the prior."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack
from scipy.sparse.linalg import splu

from cocoascout.core.arrays import Array
from cocoascout.core.surface import Surface
from cocoascout.survey.align.gps_steps import offsets_m, stretch_says
from cocoascout.survey.align.transfer import SPOT_SIGMA, Block, Ties, transfer

RELIEF_M = 1.0
"""How far crowns usually stand from the smooth surface solved for here."""
CLIMB_SIGMA_M = 0.7
BEND_SIGMA_M = 1.0
WILD_GPS_SIGMAS = 6.0
OFFSET_SIGMA_M = 10.0
"""Loose enough that the offsets of GPS stretches hold the map's place, and not its shape."""
LOOSENING = (30, 10, 3, 1, 1, 1, 1, 1, 1, 1)
"""Each round's tolerance for the ties. Starting loose keeps true ones from being cast out while poses are rough."""


@dataclass(frozen=True, eq=False)
class Priors:
    """What the tags say about each frame. Their headings are left out: pixels and GPS settle those."""

    xy_m: Array
    xy_sigma_m: Array
    stretch_of: Array
    """Frames of one stretch share an offset in their GPS. It is solved for if there are several."""
    climb_m: Array
    """From each frame to the next. Steps, unlike heights, hold across take-off points and datums."""
    tilt_deg: Array
    tilt_sigma_deg: Array
    lenses: Array
    lens_sigma: Array


@dataclass(frozen=True, eq=False)
class _Rows:
    """Linearised equations: each row's miss, its tolerance, and its derivatives by some of the unknowns."""

    miss: Array
    sigma: Array | float
    columns: Array
    slopes: Array | tuple[float, ...] = (1.0,)


def adjust(start: Block, ties: Ties, priors: Priors) -> Block:
    block = start
    first_lens, first_height = start.poses.size, start.poses.size + start.lenses.size
    first_offset = first_height + start.surface.up_m.size
    unknowns = first_offset + 2 * (priors.stretch_of.max() + 1)
    for loosening in LOOSENING:
        rows = [
            _tie_rows(block, ties, loosening),
            *_gps_rows(block, priors, first_offset, settled=loosening == 1),
            *_prior_rows(block, priors),
            *_smoothness_rows(block.surface, first_height),
        ]
        step = _solve(rows, unknowns)
        poses, lenses, heights = np.split(step[:first_offset], [first_lens, first_height])
        block = replace(
            block,
            poses=block.poses + poses.reshape(-1, 6),
            lenses=block.lenses + lenses.reshape(-1, 3),
            surface=replace(block.surface, up_m=block.surface.up_m + heights.reshape(block.surface.grid.shape)),
        )
        if loosening == 1 and np.abs(poses).max() < 0.15:
            break
    return block


def _forgiving(miss: Array, sigma: Array | float) -> Array:
    """A tolerance that widens for a wild value until it has next to no pull (Cauchy's loss)."""
    return np.asarray(np.hypot(sigma, miss / 2.5))


def _tie_rows(block: Block, ties: Ties, loosening: float) -> _Rows:
    moved = transfer(block, ties)
    corners, shares = block.surface.corners(moved.ground_m[:, :2])
    first_lens = block.poses.size
    columns = np.c_[
        (6 * ties.frames.T[..., None] + np.arange(6)).reshape(-1, 12),
        (first_lens + 3 * block.lens_of[ties.frames].T[..., None] + np.arange(3)).reshape(-1, 6),
        first_lens + block.lenses.size + corners.T,
    ]
    by_height = np.stack([shares.T * moved.per_m[:, None], np.zeros(shares.T.shape)], 1)
    spot_sigma = np.full(len(columns), SPOT_SIGMA * loosening)
    sigma = np.c_[np.hypot(spot_sigma, RELIEF_M * moved.per_m), spot_sigma]
    slopes = np.concatenate([moved.by_pose, moved.by_lens, by_height], -1).reshape(-1, 22)
    return _Rows(moved.miss.ravel(), _forgiving(moved.miss, sigma).ravel(), np.repeat(columns, 2, 0), slopes)


def _gps_rows(block: Block, priors: Priors, first_offset: int, *, settled: bool) -> Iterator[_Rows]:
    """The offsets enter linearly, so each round finds them whole, and they are not kept."""
    drift_m, says = block.poses[:, :2] - priors.xy_m, stretch_says(priors.stretch_of)
    own_drift_m = drift_m - offsets_m(drift_m, priors.stretch_of)
    # GPS alone gives the map its size, so it keeps its full weight. Only a plainly wild position is let go.
    wild = settled & (np.hypot(*own_drift_m.T) > WILD_GPS_SIGMAS * np.maximum(priors.xy_sigma_m, 1.5))
    places = 6 * np.arange(len(drift_m))[:, None] + (0, 1)
    offsets = first_offset + np.arange(2 * len(says)).reshape(-1, 2)
    columns = np.c_[places.ravel(), offsets[priors.stretch_of].ravel()]
    sigma_m = np.repeat(priors.xy_sigma_m * np.where(wild, 30, 1), 2)
    yield _Rows(drift_m.ravel(), sigma_m, columns, (1, -1 if len(says) > 1 else 0))
    yield _Rows(np.zeros(offsets.size), np.repeat(OFFSET_SIGMA_M / np.sqrt(says), 2), offsets.reshape(-1, 1))


def _prior_rows(block: Block, priors: Priors) -> Iterator[_Rows]:
    column = np.arange(block.poses.size).reshape(-1, 6)
    climb_m = np.diff(block.poses[:, 2]) - priors.climb_m
    yield _Rows(climb_m, _forgiving(climb_m, CLIMB_SIGMA_M), np.c_[column[:-1, 2], column[1:, 2]], (-1, 1))
    lean_deg = (block.poses[:, 4:] - priors.tilt_deg).ravel()
    yield _Rows(lean_deg, _forgiving(lean_deg, priors.tilt_sigma_deg.ravel()), column[:, 4:].reshape(-1, 1))
    lens_columns = block.poses.size + np.arange(block.lenses.size)[:, None]
    yield _Rows((block.lenses - priors.lenses).ravel(), priors.lens_sigma.ravel(), lens_columns)


def _smoothness_rows(surface: Surface, first_column: int) -> Iterator[_Rows]:
    """The land bends little, and levels out where nothing says otherwise."""
    index = np.arange(surface.up_m.size).reshape(surface.grid.shape)
    for lines in (index, index.T):
        for slopes, sigma_m in (((1, -2, 1), BEND_SIGMA_M), ((-1, 1), surface.grid.cell_m)):
            runs = np.lib.stride_tricks.sliding_window_view(lines, len(slopes), 1).reshape(-1, len(slopes))
            yield _Rows(surface.up_m.ravel()[runs] @ slopes, sigma_m, first_column + runs, slopes)


def _solve(rows: list[_Rows], unknowns: int) -> Array:
    def matrix(part: _Rows) -> csr_array:
        count, width = part.columns.shape
        slopes = np.broadcast_to(part.slopes / np.reshape(part.sigma, (-1, 1)), (count, width))
        return csr_array((slopes.ravel(), part.columns.ravel(), np.arange(count + 1) * width), (count, unknowns))

    jacobian = vstack([matrix(part) for part in rows], "csr")
    miss = np.concatenate([part.miss / part.sigma for part in rows])
    # The damping holds what nothing else does: the datum of heights, and the heading of a frame with no ties.
    normal = (jacobian.T @ jacobian + 1e-4 * eye_array(unknowns)).tocsc()
    factors = splu(normal, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return np.asarray(factors.solve(-(jacobian.T @ miss)))
