"""Which recorded positions lie near one another, without comparing each with all."""

from collections.abc import Sequence

import numpy as np
import shapely

from cocoascout.core.arrays import Array
from cocoascout.core.frames import Fix
from cocoascout.core.geo import M_PER_DEGREE


def near_pairs(fixes: Sequence[Fix], others: Sequence[Fix], within_m: float) -> list[tuple[int, int]]:
    """Indices into both lists, in the order of the first."""
    points, other_points = _points_m(fixes, others)
    first, second = shapely.STRtree(other_points).query(points, "dwithin", within_m).tolist()
    return sorted(zip(first, second))


def are_near(fixes: Sequence[Fix], others: Sequence[Fix], within_m: float) -> Array:
    """For each fix, whether any of the others is."""
    points, other_points = _points_m(fixes, others)
    found, _ = shapely.STRtree(other_points).query_nearest(points, within_m, all_matches=False)
    return np.isin(np.arange(len(fixes)), found)


def _points_m(fixes: Sequence[Fix], others: Sequence[Fix]) -> tuple[Array, Array]:
    lonlat = np.reshape([(fix.lon, fix.lat) for fix in (*fixes, *others)], (-1, 2))
    east_scale = np.cos(np.radians(lonlat[:1, 1]))
    points = np.asarray(shapely.points(M_PER_DEGREE * np.c_[lonlat[:, 0] * east_scale, lonlat[:, 1]]))
    return points[: len(fixes)], points[len(fixes) :]
