"""The sick trees and outlines of a ground census, from a GIS file or a table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from cocoascout.core.errors import UserError
from cocoascout.core.tables import Row, fold, read_table
from cocoascout.field.shapes import Shape
from cocoascout.readers.gis_files import read_records

MAX_SHAPES = 50_000
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
POSITION = {"lat": ("latitude", "y"), "lon": ("longitude", "long", "lng", "x")}
OUTLINE = {"wkt": ("geometry", "geom", "géométrie", "outline", "contour", "shape")}
STATUS = {"status": ("statut", "état", "verdict", "health", "santé", "sick", "malade", "cssvd")}
SICK_WORDS = {
    *("sick", "diseased", "infected", "symptomatic", "cssvd", "dead", "confirmed", "yes", "true", "1"),
    *("malade", "infecte", "atteint", "symptomatique", "mort", "confirme", "oui", "vrai"),
}
SOUND_WORDS = {"healthy", "sound", "rejected", "no", "false", "0", "sain", "saine", "rejete", "non", "faux"}


def read_census(path: Path) -> list[Shape]:
    """Points and polygons, in longitude and latitude. Those that a status column calls healthy are left out."""
    records = _table(path) if path.suffix.lower() in TABLE_SUFFIXES else read_records(path)
    if len(records) > MAX_SHAPES:
        raise UserError("{file} holds over {limit} shapes. Keep those of this farm.", file=path.name, limit=MAX_SHAPES)
    sick = [shape for shape, fields in records if _is_sick(path, fields)]
    if not _is_in_degrees(sick):
        raise UserError(
            "{file} is not in degrees and does not name its coordinate system. Add its .prj file or save it as WGS 84.",
            file=path.name,
        )
    parts = shapely.get_parts(shapely.get_parts(np.array(sick, object)))
    return [_point_or_area(path, part) for part in parts if not part.is_empty]


def _table(path: Path) -> list[tuple[Shape, Mapping[str, Any]]]:
    try:
        rows = read_table(path, OUTLINE, POSITION | STATUS)
    except UserError as error:
        if "names" not in error.message.values:  # anything but a header without that column
            raise
        rows = read_table(path, POSITION, OUTLINE | STATUS)
    return [(_shape_in(row), row.cells) for row in rows]


def _shape_in(row: Row) -> Shape:
    if row["wkt"]:
        shape = shapely.from_wkt(row["wkt"], on_invalid="ignore")
    else:
        lon, lat = row.number("lon"), row.number("lat")
        shape = None if lon is None or lat is None or lon == lat == 0 else shapely.Point(lon, lat)
    if shape is None or not _is_in_degrees(shape):
        raise UserError(
            "{file}, line {line} has no position. Give latitude and longitude in degrees, or a WKT shape.",
            file=row.file,
            line=row.line,
        )
    return shapely.force_2d(shape)


def _is_in_degrees(shapes: Any) -> bool:
    """Either way round, so that swapped ones get their own message."""
    return bool((np.abs(shapely.get_coordinates(shapes)) <= 180).all())


def _is_sick(path: Path, fields: Mapping[str, Any]) -> bool:
    """A census may list every tree. Taking its healthy ones for outbreaks would spoil every figure."""
    headings = {fold(heading) for name, others in STATUS.items() for heading in (name, *others)}
    for heading, value in fields.items():
        word = fold(str(value).removesuffix(".0")) if value is not None and value == value else ""
        if word and fold(heading) in headings:
            if word not in SICK_WORDS | SOUND_WORDS:
                raise UserError(
                    '{file}: the status "{value}" is not understood. Write sick or healthy, or remove that column.',
                    file=path.name,
                    value=value,
                )
            return word in SICK_WORDS
    return True


def _point_or_area(path: Path, shape: Shape) -> Shape:
    if shapely.get_dimensions(shape) == 1:
        if not shape.is_ring:
            raise UserError("{file} holds a track or an open line. Keep only points and polygons.", file=path.name)
        shape = shapely.Polygon(shape.coords)
    return shapely.make_valid(shape, method="structure")
