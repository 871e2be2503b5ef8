"""Matches pictures as a perfect lens looking straight down would have taken them.

Only between such pictures does the ground move as one piece. A slant or a bent lens would otherwise cost most of the
matches, and make the rest tell of a wrong height.
"""

from collections.abc import Sequence

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.camera import rotation
from cocoascout.core.frames import Frame
from cocoascout.core.matching import agreeing
from cocoascout.core.surface import SHALLOWEST_RAY
from cocoascout.survey.align.links import Links
from cocoascout.survey.sample import is_vertical


def levelled(frames: Sequence[Frame], links: Links) -> Links:
    """A link that the frames' slants and lenses fit much worse than none is left as it is: they may be wrong."""
    is_plain = [is_vertical(frame.fix) and not (frame.camera.k1 or frame.camera.k2) for frame in frames]
    found = dict(links)
    for pair, matches in links.items():
        if not (is_plain[pair[0]] and is_plain[pair[1]]):
            level_xy = np.stack([_level(frames[index], xy) for index, xy in zip(pair, matches.candidates_xy)])
            again = agreeing(matches.candidates_xy, level_xy)
            if again and 2 * len(again.first_xy) > len(matches.first_xy):
                found[pair] = again
    return found


def _level(frame: Frame, xy: Array) -> Array:
    camera, fix = frame.camera, frame.fix
    rays = camera.to_rays(camera.from_shares(xy)) @ rotation((0, fix.pitch_deg or 0, fix.roll_deg or 0)).T
    east_south = rays[:, :2] * (1, -1)
    return np.asarray(camera.focal * east_south / np.maximum(-rays[:, 2:], SHALLOWEST_RAY), np.float32)
