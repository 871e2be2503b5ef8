"""Names for the arrays that pass between stages."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
"""Numbers or flags. The variable's name gives the unit and the last axis, as in `xy_m`."""

Rgb = NDArray[Any]
"""A picture: uint8, of shape (height, width, 3), red first."""
