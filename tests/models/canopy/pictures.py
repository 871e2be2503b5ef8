"""Simulated farms at the model's scale. Tests take seeds from 1 up, and training takes them from a million up."""

from functools import cache

import cv2
import numpy as np

from cocoascout.missions.simulated.farm import Outbreak, grow_farm

OUTBREAKS = (Outbreak(-12, 12, 5), Outbreak(12, 10, 3.5, "yellowing"), Outbreak(0, -12, 6, "thinning"))
SIDE_M = 64
_STEPS_M = np.arange(0.4, SIDE_M, 0.8) - SIDE_M / 2
CELLS_M = np.stack(np.meshgrid(_STEPS_M, -_STEPS_M), -1)


@cache
def _farm(seed, outbreaks):
    return grow_farm(seed, side_m=SIDE_M - 16, margin_m=8, m_per_px=0.05, outbreaks=outbreaks)


def picture(seed, outbreaks=OUTBREAKS):
    """A farm, and each cell's distance from the nearest sick tree of each outbreak that has one."""
    farm = _farm(seed, outbreaks)
    trees = [farm.trees_xy_m[farm.outbreak == index] for index in range(len(outbreaks))]
    gaps_m = [np.linalg.norm(CELLS_M[:, :, None] - xy_m, axis=3) for xy_m in trees if len(xy_m)]
    distances_m = np.array([to_each.min(axis=2) for to_each in gaps_m])
    return cv2.resize(farm.image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), distances_m


def found_and_marked(model, rgb, distances_m):
    """Whether each outbreak is flagged, and the share of sound ground that is."""
    flagged = model.score_grid(rgb).score >= model.manifest.threshold
    return [flagged[near_m < 2].sum() >= 5 for near_m in distances_m], flagged[distances_m.min(axis=0) > 4].mean()
