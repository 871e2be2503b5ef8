"""Tells the shade trees that are in leaf from those that a model would take for sick."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import simplejpeg

from cocoascout.core.arrays import Array
from cocoascout.core.evidence import View
from cocoascout.core.heights import Heights, ShadeTree

SEEN_PX = 250
REDDER_BY, REDDER_SHARE = 0.04, 0.15
"""A crown is not in leaf if this share of it is so much redder than the picture's median. Leaves are at about -0.15,
and twigs and yellow leaves at 0."""


def leafy_trees(heights: Heights, views: Sequence[View], jpeg: Callable[[str], bytes]) -> frozenset[int]:
    """Their numbers. Each is looked at from the nearest camera."""
    views = [view for view in views if view.aligned and not view.fault]
    cameras_m = np.array([view.pose.position_m[:2] for view in views])
    by_view: dict[View, list[ShadeTree]] = defaultdict(list)
    for tree in heights.shade_trees:
        by_view[views[int(np.hypot(*(cameras_m - tree.xy_m).T).argmin())]].append(tree)
    leafy = []
    for view, trees in by_view.items():
        redness = _redness(jpeg(view.key))
        for tree in trees:
            crown_m = np.c_[heights.grid.to_xy(tree.column_row + 0.5), heights.crowns_m[tree.cells]]
            xy_px = view.camera.to_pixels((crown_m - view.pose.position_m) @ view.pose.matrix)
            x, y = (xy_px[view.camera.sees(xy_px)] / view.camera.size_px * np.subtract(redness.shape[::-1], 1)).T
            is_redder = redness[y.astype(int), x.astype(int)] > REDDER_BY
            if is_redder.sum() < REDDER_SHARE * len(is_redder):
                leafy.append(tree.number)
    return frozenset(leafy)


def _redness(jpeg: bytes) -> Array:
    red, green, blue = np.moveaxis(simplejpeg.decode_jpeg(jpeg, min_width=SEEN_PX).astype(np.float32), -1, 0)
    redness = (red - green) / (red + green + blue + 20)
    return np.asarray(redness - min(np.median(redness[::4, ::4]), -REDDER_BY))
