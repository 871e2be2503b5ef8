"""Where a row of a scouts' sheet was written, and the outline that it gives."""

import re
from dataclasses import replace

import shapely

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.core.numbers import parse_number
from cocoascout.core.tables import Row, fold
from cocoascout.field.shapes import Shape

FIGURE = r"(\d{1,3}(?:[.,]\d+)?)"
ANGLE = re.compile(rf"([NSEWO]?) ?{FIGURE}(?:° ?(?:{FIGURE}['′’] ?(?:{FIGURE}[\"″']+)?)?)? ?([NSEWO]?)")
"""As a GPS unit shows it. O is ouest."""
BETWEEN_NUMBERS = re.compile(r"[,;]?\s+|;|,(?=-?\d+\.)")
WHOLE_PLOT = ("wholeplot", "entireplot", "toutelaparcelle", "parcelleentiere")


def position_of(row: Row, where: Message) -> tuple[float, float] | None:
    cells = dict(row.cells)
    for heading, text in row.written:  # Kobo names them after the question: _place_latitude
        for column, ending in (("lat", "latitude"), ("lon", "longitude")):
            if fold(heading).endswith(ending):
                cells[column] = cells[column] or text
    if not (cells["lat"] or cells["lon"] or _is_a_shape(cells["position"])):
        # ODK's geopoint: latitude, longitude, height, accuracy.
        cells["lat"], cells["lon"] = [*BETWEEN_NUMBERS.split(cells["position"]), ""][:2]
    lon, lat = (_degrees(replace(row, cells=cells), column) for column in ("lon", "lat"))
    if not lon and not lat:  # forms write 0, 0 when they have no fix
        return None
    if lon is None or lat is None:
        raise UserError("{where}: give both lat and lon, or neither.", where=where)
    return lon, lat


def is_whole_plot(row: Row) -> bool:
    return fold(row["outline"]) in WHOLE_PLOT or fold(row["extent"]) in WHOLE_PLOT


def outline_text(row: Row) -> str:
    """A GIS fills its `WKT` column with each suspect's point, and `perimeter` with metres. Neither is an outline."""
    text = row["outline"]
    return "" if text.upper().startswith("POINT") or parse_number(text) is not None else text


def outline_of(row: Row, where: Message) -> Shape | None:
    """From WKT, or from ODK's geoshape or geotrace, which a form may also give where a point is expected."""
    text = outline_text(row) or (row["position"] if _is_a_shape(row["position"]) else "")
    if not text or is_whole_plot(row):
        return None
    try:
        shape = shapely.from_wkt(text) if text[0].isalpha() else shapely.LineString(geoshape_corners(text))
        return shapely.force_2d(shape if shape.geom_type.endswith("Polygon") else shapely.Polygon(shape.coords))
    except (ValueError, NotImplementedError, shapely.errors.ShapelyError) as error:
        raise UserError(
            '{where}: the outline is not understood. Give an ODK geoshape, a WKT polygon, or "whole plot".', where=where
        ) from error


def _is_a_shape(text: str) -> bool:
    corners = [part for part in text.split(";") if len(part.split()) > 1]
    return len(corners) >= 3 or text.upper().startswith(("POLYGON", "MULTIPOLYGON"))


def geoshape_corners(geoshape: str) -> list[tuple[float, float]]:
    """Longitude first. Raises ValueError for anything but ODK's list of points."""
    corners = []
    for point in filter(str.strip, geoshape.split(";")):
        lat, lon = map(parse_number, BETWEEN_NUMBERS.split(point.strip())[:2])
        if lat is None or lon is None:
            raise ValueError(point)
        corners.append((lon, lat))
    return corners


def _degrees(row: Row, column: str) -> float | None:
    angle = ANGLE.fullmatch(row[column].upper())
    if not angle or len(side := angle[1] + angle[5]) != 1:
        return row.number(column)
    size = sum((parse_number(part or "") or 0) / 60.0**place for place, part in enumerate(angle.group(2, 3, 4)))
    return round(-size if side in "SWO" else size, 8)
