"""Where the pixels of an orthomosaic lie on the earth."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from pyproj import Transformer

from cocoascout.core.arrays import Array
from cocoascout.core.geo import LocalFrame


@dataclass(frozen=True)
class Georeference:
    """Pixels run from (0, 0) at the top left corner to (width, height)."""

    key: str
    """From the file's content."""
    crs_wkt: str
    transform: Sequence[float]
    """a to f of x = a column + b row + c and y = d column + e row + f, in the coordinate system's own units."""
    width_px: int
    height_px: int

    @cached_property
    def _to_wgs84(self) -> Transformer:
        return Transformer.from_crs(self.crs_wkt, "EPSG:4326", always_xy=True)

    @property
    def size_px(self) -> Array:
        return np.array([self.width_px, self.height_px], float)

    def to_lonlat(self, xy_px: ArrayLike) -> Array:
        matrix = np.reshape(self.transform, (2, 3))
        xy = np.asarray(xy_px, float) @ matrix[:, :2].T + matrix[:, 2]
        return np.stack(self._to_wgs84.transform(xy[..., 0], xy[..., 1]), -1)

    def to_pixels(self, lonlat: Array) -> Array:
        matrix = np.reshape(self.transform, (2, 3))
        xy = np.stack(self._to_wgs84.transform(lonlat[..., 0], lonlat[..., 1], direction="INVERSE"), -1)
        return np.asarray((xy - matrix[:, 2]) @ np.linalg.inv(matrix[:, :2]).T)

    @cached_property
    def corners_lonlat(self) -> Array:
        return self.to_lonlat(np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * self.size_px)

    @cached_property
    def centre_lonlat(self) -> Array:
        return self.to_lonlat(self.size_px / 2)

    def spread_lonlat(self) -> Array:
        """Points all over it, the centre among them."""
        shares = np.stack(np.meshgrid(*[np.linspace(0, 1, 9)] * 2), -1).reshape(-1, 2)
        return self.to_lonlat(shares * self.size_px)

    @cached_property
    def m_per_px(self) -> float:
        """A pixel's longer side, measured on the ground: a unit may be a foot, a degree or a stretched metre."""
        steps_lonlat = self.to_lonlat(self.size_px / 2 + np.eye(2))
        steps_m = LocalFrame(*self.centre_lonlat.tolist()).to_xy(steps_lonlat)
        return round(float(np.linalg.norm(steps_m, axis=1).max()), 6)
