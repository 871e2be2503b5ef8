"""How alike rows of features are."""

import numpy as np

from cocoascout.core.arrays import Array


def rbf_kernel(a: Array, b: Array, gamma: float) -> Array:
    """exp(-gamma x squared distance) between each row of one and each row of the other."""
    kernel: Array = a @ b.T
    kernel -= (a**2).sum(1)[:, None] / 2
    kernel -= (b**2).sum(1) / 2
    kernel *= 2 * gamma
    return np.asarray(np.exp(kernel, out=kernel))
