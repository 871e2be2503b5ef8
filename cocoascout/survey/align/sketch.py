"""A first heading and height for every linked frame, from pixels and GPS alone, so wrong tags cannot mislead it."""

import numpy as np
from scipy.sparse import coo_array, eye_array
from scipy.sparse.linalg import spsolve

from cocoascout.core.arrays import Array
from cocoascout.survey.align.links import Links

TURN_TOLERANCE = 0.03
"""How far parallax and tilt can bend the turn and scale between two pictures."""


def sketch(xy_m: Array, error_m: Array, links: Links) -> Array:
    """For each frame a complex number: its angle is the yaw and its length the picture's long side in metres.

    With the ground as east + i south, a pixel p lies at position + number * p, which is linear in the numbers.
    """
    first, second = np.array(list(links)).T
    turn, shift = np.array([(matches.turn, matches.shift) for matches in links.values()]).T
    baseline_m = (xy_m[second] - xy_m[first]) @ (1, -1j)
    side_m = max(float(np.median(np.abs(baseline_m) / np.maximum(np.abs(shift), 0.02))), 1.0)
    count, row = len(links), np.arange(len(links))
    equations = coo_array(
        (np.r_[np.ones(count), -turn, shift], (np.r_[row, row, row + count], np.r_[second, first, first])),
        (2 * count, len(xy_m)),
    ).tocsr()
    target = np.r_[np.zeros(count), baseline_m]
    # Turns are trusted more than they deserve: loosening them would let every number shrink towards zero.
    sigma = np.r_[np.full(count, TURN_TOLERANCE * side_m / 3), np.hypot(error_m[first], error_m[second])]
    weight = 1 / sigma**2
    for _ in range(4):
        weighted = equations.conj().T.multiply(weight)
        numbers = spsolve((weighted @ equations + 1e-9 * eye_array(len(xy_m))).tocsc(), weighted @ target)
        weight = 1 / (sigma**2 + np.abs(equations @ numbers - target) ** 2 / 9)
    return np.asarray(numbers)
