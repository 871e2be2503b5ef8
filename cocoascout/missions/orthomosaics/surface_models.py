"""The surface model that a stitching program writes beside its orthomosaic."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.errors import UserError
from cocoascout.core.geo import Grid, LocalFrame
from cocoascout.missions.card_files import Entry
from cocoascout.missions.orthomosaics.geotiffs import SUFFIXES, opened, place_of
from cocoascout.missions.orthomosaics.warping import band_on_grid

NAME = re.compile(r"(?<![a-z])(dsm|mns)(?![a-z])")
"""In English and French. A DTM or a DEM may be bare ground, on which no tree would show."""
WEBODM_PATH = "odm_dem/dsm.tif"
COARSEST_M_PER_PX = 2.0
HEIGHT_RANGE_M = (-1000, 9000)
"""Beyond it lie the marks for no data that a file may fail to declare."""


def surface_models_beside(orthomosaic: Path) -> list[Path]:
    """In its own folder, or where WebODM puts one."""
    beside = [path for path in sorted(orthomosaic.parent.iterdir()) if path.suffix.lower() in SUFFIXES]
    if orthomosaic.parent.name == "odm_orthophoto":
        beside.append(orthomosaic.parent.parent / WEBODM_PATH)
    return [path for path in beside if NAME.search(path.stem.lower()) and path != orthomosaic]


def is_surface_model(entry: Entry) -> bool:
    """One that cannot be used is an error. One that is painted in colours or in grey shades is no surface model."""
    if not NAME.search(entry.stem):
        return False
    with opened(entry) as raster:
        if raster.count > 2 or raster.dtypes[0] == "uint8":
            return False
        place = place_of(entry, raster)
        is_in_feet = raster.crs.is_projected and raster.crs.linear_units_factor[1] != 1
        if place.m_per_px > COARSEST_M_PER_PX or is_in_feet or (raster.units[0] or "m")[0].lower() != "m":
            raise UserError(
                "A surface model must be in metres, with pixels of {limit} m or less.", limit=round(COARSEST_M_PER_PX)
            )
    return True


def read_surface_m(models: Sequence[Entry], frame: LocalFrame, grid: Grid) -> Array:
    """NaN where no file has a height."""
    top_m = np.full(grid.shape, np.nan, np.float32)
    for entry in models:
        with opened(entry) as raster:
            own_m = band_on_grid(raster, frame, grid, "nearest")
        np.copyto(top_m, own_m, where=(own_m > HEIGHT_RANGE_M[0]) & (own_m < HEIGHT_RANGE_M[1]) & np.isnan(top_m))
    return top_m
