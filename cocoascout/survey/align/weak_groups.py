"""Keeps a few pictures that happen to match from overruling tags that are sound.

A small group has no other links to expose a false one, and knows the ground only where its pictures overlap.
"""

import math
from collections.abc import Sequence

import numpy as np
import shapely

from cocoascout.core.arrays import Array
from cocoascout.core.frames import Fix, Frame
from cocoascout.core.matching import Matches
from cocoascout.core.surface import USUAL_CANOPY_M
from cocoascout.survey.align.links import Links, groups
from cocoascout.survey.align.transfer import Block
from cocoascout.survey.sample import is_vertical

FEWEST_OF_A_STRONG_GROUP = 5
WIDE_OVERLAP = 0.2
"""The area that a link's matches span, in squares of the long side: about a quarter of a picture."""
HEIGHT_RATIO, HEADING_DEG, TILT_DEG = 1.5, 30.0, 10.0
"""As far as a hillside, a compass and a gimbal are usually wrong."""


def without_weak_groups(frames: Sequence[Frame], block: Block, links: Links) -> Links:
    group = groups(len(frames), links)
    is_small = np.bincount(group) < FEWEST_OF_A_STRONG_GROUP
    wide = {group[pair[0]] for pair, matches in links.items() if is_small[group[pair[0]]] and _is_wide(matches)}
    weak = set()
    for index in {index for pair in links for index in pair if is_small[group[index]]}:
        fix, pose = frames[index].fix, block.poses[index]
        clearance_m = float(pose[2] - block.surface.height(pose[:2]))
        # At a slant most of each picture lies beyond the overlap, where level ground is the better guess.
        is_better_by_tags = _is_fully_tagged(fix) and not is_vertical(fix)
        if is_better_by_tags or (group[index] not in wide and _contradicts(fix, pose[3:], clearance_m)):
            weak.add(group[index])
    return {pair: matches for pair, matches in links.items() if group[pair[0]] not in weak}


def _is_wide(matches: Matches) -> bool:
    return bool(shapely.MultiPoint(matches.first_xy).convex_hull.area > WIDE_OVERLAP)


def _is_fully_tagged(fix: Fix) -> bool:
    return fix.yaw_deg is not None and (fix.height_above_takeoff_m or 0) > 2 * USUAL_CANOPY_M


def _contradicts(fix: Fix, angles_deg: Array, clearance_m: float) -> bool:
    if not _is_fully_tagged(fix):
        return False
    yaw_deg, pitch_deg, roll_deg = angles_deg.tolist()
    ratio = clearance_m / ((fix.height_above_takeoff_m or 0) - USUAL_CANOPY_M)
    turned_deg = abs(math.remainder(yaw_deg - (fix.yaw_deg or 0), 180))  # whole strips are tagged backwards
    leant_deg = 0 if fix.pitch_deg is None else math.hypot(pitch_deg - fix.pitch_deg, roll_deg - (fix.roll_deg or 0))
    return not 1 / HEIGHT_RATIO < ratio < HEIGHT_RATIO or turned_deg > HEADING_DEG or leant_deg > TILT_DEG
