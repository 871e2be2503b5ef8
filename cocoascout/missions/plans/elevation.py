"""Bare ground from an elevation GeoTIFF. Only the part under a flight is read, so the file may be of any size."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from pyproj.exceptions import ProjError

from cocoascout.core.arrays import Array
from cocoascout.core.errors import UserError
from cocoascout.core.geo import Grid, LocalFrame
from cocoascout.missions.card_files import Entry
from cocoascout.missions.orthomosaics.georeference import Georeference
from cocoascout.missions.orthomosaics.geotiffs import is_geotiff, opened
from cocoascout.missions.orthomosaics.warping import band_on_grid
from cocoascout.missions.plans.pattern import lat_lon
from cocoascout.missions.values import is_position

ELEVATION_DOUBT_M = 10.0
"""Assumed: SRTM and Copernicus are averages over 30 m, and lie partly on the canopy, even at a take-off clearing."""
COARSEST_M_PER_PX = 40.0
"""Lets in one arc second, and keeps out three, in which a hillock is lost."""
POSSIBLE_LEVELS_M = (-450.0, 6000.0)
"""Anything else is a mark for no data that the file does not declare, such as -9999 or -32768."""
LARGEST_INDEX = 1.5
"""A vegetation index, a mask or a filling of zeros stays under this. Land that grows cocoa does not."""
METRES = ("", "m", "metre", "metres", "meter", "meters")


@dataclass(frozen=True)
class ElevationFile:
    path: Path
    doubt_m: float = ELEVATION_DOUBT_M
    earlier_takeoff_m: None = None

    @classmethod
    def checked(cls, path: Path) -> Self:
        elevation = cls(path)
        with elevation._opened() as raster:
            has_one_band = sum(meaning.name != "alpha" for meaning in raster.colorinterp) == 1
            if not has_one_band or raster.dtypes[0] in ("uint8", "int8") or "complex" in raster.dtypes[0]:
                raise elevation._not_elevation()
            if (raster.units[0] or "").lower() not in METRES:
                raise elevation._not_elevation()
            if (m_per_px := elevation._m_per_px(raster)) > COARSEST_M_PER_PX:
                raise UserError(
                    "{file} has pixels of {size:.0f} m, which can hide a hill. Use one with pixels of about 30 m or "
                    "finer, such as Copernicus GLO-30.",
                    file=path.name,
                    size=m_per_px,
                )
        return elevation

    def levels_m(self, frame: LocalFrame, grid: Grid, wanted: Array) -> tuple[Array, Array]:
        with self._opened() as raster:
            low_m, high_m = (band_on_grid(raster, frame, grid, pick)[wanted] for pick in ("min", "max"))
        # Both ends of both: GDAL gives +inf as the least, and -inf as the greatest, of NaNs that are not declared.
        levels_m = np.stack([low_m, high_m])
        is_known = ((levels_m >= POSSIBLE_LEVELS_M[0]) & (levels_m <= POSSIBLE_LEVELS_M[1])).all(0)
        if not is_known.all():
            raise UserError(
                "{file} has no elevation at {place}, under or beside the route. Use a file with no gaps that reaches "
                "100 m beyond the plots and the take-off point.",
                file=self.path.name,
                place=lat_lon(frame.to_lonlat(grid.centres()[wanted][is_known.argmin()])),
            )
        if np.abs(levels_m).max() < LARGEST_INDEX:
            raise self._not_elevation()
        return low_m, high_m

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        with ExitStack() as resources:
            entry = Entry(self.path.name, self.path.stat().st_size, self.path, resources)
            if not is_geotiff(entry):
                raise self._not_elevation()
            yield resources.enter_context(opened(entry))

    def _m_per_px(self, raster: Any) -> float:
        if raster.crs and not (raster.transform.is_identity or raster.transform.is_degenerate):
            place = Georeference("", raster.crs.to_wkt(), raster.transform[:6], raster.width, raster.height)
            with suppress(ProjError):
                if is_position(*place.centre_lonlat):
                    return place.m_per_px
        raise UserError("{file} has no usable coordinate system. Export it again, as a GeoTIFF.", file=self.path.name)

    def _not_elevation(self) -> UserError:
        return UserError(
            "{file} does not hold elevations. Give a GeoTIFF (.tif) with one band of ground levels in metres, such as "
            "Copernicus GLO-30 or SRTM.",
            file=self.path.name,
        )
