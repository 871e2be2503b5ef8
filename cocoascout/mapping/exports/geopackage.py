"""Suspects, zones and plots as GeoDataFrames, and as the layers of a GeoPackage."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import shapely

from cocoascout.core.gdal import gdal_options
from cocoascout.field.findings import Findings
from cocoascout.field.register import detail_cells, detail_columns
from cocoascout.field.shapes import Shape, polygons
from cocoascout.field.zones import WORK_KINDS, Kind
from cocoascout.mapping.exports.data_files import SHADE_COLUMNS, SUSPECT_COLUMNS, plot_hectares, plot_shade

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

ZONE_COLUMNS = {"kind": str, "status": str, "area_m2": float, "reason": str, "outbreak": str, "plot": str}
PLOT_COLUMNS = {
    "name": str,
    "area_ha": float,
    **{f"{kind}_ha": float for kind in Kind},
    **{f"confirmed_{kind}_ha": float for kind in WORK_KINDS},
    "farmer": str,
    **dict.fromkeys(SHADE_COLUMNS, float),
}
RESERVED_COLUMNS = ("fid", "geom", "geometry")


def suspects_frame(findings: Findings) -> "GeoDataFrame":
    """One point for each suspect, with the fields of `suspects.geojson`."""
    return _frame(SUSPECT_COLUMNS, [(shapely.Point(s.lonlat), s.properties()) for s in findings.suspects])


def zones_frame(findings: Findings) -> "GeoDataFrame":
    """One polygon for each zone, with the fields of `zones.geojson`."""
    return _frame(ZONE_COLUMNS, [(zone.shape, zone.properties()) for zone in findings.zones])


def plots_frame(findings: Findings) -> "GeoDataFrame":
    """The plots near the flight that have a boundary, with their hectares and the register's columns."""
    bounded = [areas for areas in findings.plots if areas.area_ha]
    columns, rows = detail_columns((areas.plot for areas in bounded), (*PLOT_COLUMNS, *RESERVED_COLUMNS)), []
    for areas in bounded:
        plot = areas.plot
        fields = {"name": plot.label, "farmer": plot.farmer, **plot_hectares(areas), **plot_shade(areas)}
        rows.append((shapely.multipolygons(polygons(plot.shape)), fields | detail_cells(plot, columns)))
    return _frame(PLOT_COLUMNS | dict.fromkeys(columns.values(), str), rows)


def geopackage(findings: Findings, day: str | None) -> bytes:
    """The layers are dated by the flight, so that the same results give the same file."""
    layers = {
        "suspects": ("Point", suspects_frame(findings)),
        "zones": ("Polygon", zones_frame(findings)),
        "plots": ("MultiPolygon", plots_frame(findings)),
    }
    options = {"OGR_CURRENT_DATE": f"{day or '1970-01-01'}T00:00:00.000Z", "OGR_SQLITE_SYNCHRONOUS": "OFF"}
    with tempfile.TemporaryDirectory() as scratch, gdal_options(options):
        path = Path(scratch, "survey.gpkg")
        for name, (kind, frame) in layers.items():
            # Older QGIS warns of any version after 1.3.
            frame.to_file(path, layer=name, geometry_type=kind, dataset_options={"VERSION": "1.3"})
        return path.read_bytes()


def _frame(columns: Mapping[str, type], rows: Sequence[tuple[Shape, Mapping[str, object]]]) -> "GeoDataFrame":
    import geopandas  # it takes long to import

    shapes = [shape for shape, _ in rows]
    frame = geopandas.GeoDataFrame([fields for _, fields in rows], columns=list(columns), geometry=shapes, crs=4326)
    return frame.astype({name: object if kind is str else kind for name, kind in columns.items()})
