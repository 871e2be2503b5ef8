"""A register kept in a spreadsheet, with its shapes as WKT, ODK geoshapes, GeoJSON, or latitude and longitude."""

import re
from collections.abc import Sequence
from pathlib import Path

import shapely

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.core.tables import Row, columns_in, fold, read_table
from cocoascout.field.shapes import Shape
from cocoascout.readers.gis_files import Feature
from cocoascout.readers.sheet_positions import geoshape_corners, position_of

SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm")
COLUMNS = {"lat": ("latitude", "y"), "lon": ("longitude", "long", "lng", "x"), "position": ()}
SHAPE_HEADINGS = ("wkt", "geometry", "geometrie", "geom", "thegeom", "geoshape", "geotrace", "contour", "outline")
TOTALS = (
    "total",
    "totaux",
    "totalgeneral",
    "grandtotal",
    "soustotal",
    "subtotal",
    "somme",
    "sum",
    "moyenne",
    "average",
)
POINT = r"[-−]?\d{1,3}[.,]\d{3,},? +[-−]?\d{1,3}[.,]\d{3,}( +[-\d.,E]+){0,2}"
WKT = r"(SRID=4326;)?((MULTI)?(POLYGON|LINESTRING|POINT)|GEOMETRYCOLLECTION) ?[ZM]* ?\(.*\)"
GEOSHAPE = rf"{POINT}(; *{POINT})*;?"
GEOJSON = r'\{.*"coordinates".*\}'
SHAPE_TEXT = re.compile(f"{WKT}|{GEOSHAPE}|{GEOJSON}", re.IGNORECASE | re.DOTALL)


def read_plot_table(path: Path, max_rows: int) -> list[Feature]:
    """A column of shapes is known by what it holds, since a form names it after its question."""
    needed = {"WKT / geoshape / latitude + longitude": ()}
    rows = read_table(path, needed, COLUMNS, max_rows=max_rows, find_header=_header)
    spatial = {heading for row in rows for heading, text in row.written if _is_spatial(heading, text)}
    return [(_shape_of(row), {name: text for name, text in row.written if name not in spatial}) for row in rows]


def _header(opening: Sequence[list[str]]) -> int | None:
    for index, row in enumerate(opening):
        if {"lat", "lon"} <= set(columns_in(row, COLUMNS)) or any(fold(cell) in SHAPE_HEADINGS for cell in row):
            return index
        if shapes := [column for column, cell in enumerate(row) if _is_shape(cell.strip())]:
            return next((n for n, above in enumerate(opening[:index]) if _heads(above, row, shapes[0])), None)
    return None


def _heads(above: Sequence[str], row: Sequence[str], column: int) -> bool:
    """A title does not reach across the table, as a header does."""
    filled = [index for index, cell in enumerate(above) if cell.strip()]
    return column in filled and len(filled) >= min(2, len(row))


def _is_shape(text: str) -> bool:
    return bool(SHAPE_TEXT.fullmatch(text))


def _is_spatial(heading: str, text: str) -> bool:
    return _is_shape_cell(heading, text) or fold(heading).endswith(("latitude", "longitude", "altitude", "precision"))


def _is_shape_cell(heading: str, text: str) -> bool:
    return bool(text) and (fold(heading) in SHAPE_HEADINGS or _is_shape(text))


def _shape_of(row: Row) -> Shape | Message | None:
    """A boundary is better than a point."""
    if fold(next(text for _, text in row.written if text)) in TOTALS:  # it sums the latitudes too
        return Message("line {line} is a total", line=row.line)
    unreadable = Message("its shape or position on line {line} cannot be read", line=row.line)
    try:
        shapes = [_parsed(text) for heading, text in row.written if _is_shape_cell(heading, text)]
        if shapes:
            return shapely.force_2d(max(shapes, key=lambda shape: shape.length))
        lonlat = position_of(row, unreadable)
    except (UserError, ValueError, shapely.errors.ShapelyError):
        return unreadable
    return lonlat and shapely.Point(lonlat)


def _parsed(text: str) -> Shape:
    if text.startswith("{"):
        return shapely.from_geojson(text)
    if text[0].isalpha():
        return shapely.from_wkt(text.upper().removeprefix("SRID=4326;"), on_invalid="fix")
    corners = geoshape_corners(text)
    return shapely.LineString(corners) if len(corners) > 1 else shapely.Point(corners[0])
