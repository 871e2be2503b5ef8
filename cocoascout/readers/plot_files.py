"""Farm plots, from the files that cooperatives, phones and GPS units make."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from cocoascout.core.errors import UserError
from cocoascout.core.tables import fold
from cocoascout.field.plots import Plot
from cocoascout.field.shapes import Shape, merged, polygons, tidy
from cocoascout.readers.gis_files import read_records

MAX_PLOTS = 20_000
MAX_LABEL = 120
WIDEST_GAP = 0.35
"""A walked line is a boundary if its ends are within this share of its length: three sides of a square will do."""
FARMER_FIELDS = ("producername", "producer", "producteur", "nomproducteur", "farmer", "farmername", "planteur", "owner")
LABEL_FIELDS = (
    *("name", "nom", "productionplace", "plotname", "nomparcelle", "plot", "parcelle", "label", "title", "farm"),
    *("plotid", "plotcode", "codeparcelle", "code", *FARMER_FIELDS),
)
STYLE_FIELDS = ("altitudemode", "icon", "styleurl", "fill", "stroke", "description", "producercountry", "type")


def read_plots(path: Path) -> list[Plot]:
    """GeoJSON, KML, KMZ, GPX, a shapefile (zipped or not), a GeoPackage or another GDAL format, in any system."""
    records = read_records(path)
    if len(records) > MAX_PLOTS:
        raise UserError("{file} holds over {limit} plots. Keep those near the flight.", file=path.name, limit=MAX_PLOTS)
    if not (np.abs(shapely.get_coordinates([shape for shape, _ in records])) <= (180, 90)).all():
        raise UserError(
            "{file} is not in degrees and does not name its coordinate system. Add its .prj file or save it as WGS 84.",
            file=path.name,
        )
    has_polygons = len(polygons([shape for shape, _ in records])) > 0
    plots: list[Plot] = []
    seen: Counter[str] = Counter()
    for shape, properties in records:
        if (ground := _ground(shape, widest_gap=0.01 if has_polygons else WIDEST_GAP)).is_empty:
            continue
        label, farmer = _names(properties)
        unique = label = label or str(len(plots) + 1)
        while seen[unique]:
            seen[label] += 1
            unique = f"{label} ({seen[label]})"
        seen[unique] += 1
        plots.append(Plot(unique, ground, farmer))
    if not plots:
        raise UserError("{file} holds no plot: it needs polygons, tracks that close, or points.", file=path.name)
    return plots


def _ground(shape: Shape, widest_gap: float) -> Shape:
    """The area that a feature bounds, or its point. Empty for a road or another open line."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    areas, lines = (parts[shapely.get_dimensions(parts) == dimensions] for dimensions in (2, 1))
    if not len(areas) and not len(lines):
        return tidy(shape.centroid)
    if not len(areas):
        # A GPS unit starts a new segment whenever it loses its fix under the trees.
        loops = [line for line in lines if _closes(line, 0.1)]
        walks = loops if len(loops) == len(lines) else [shapely.linestrings(shapely.get_coordinates(lines))]
        areas = [shapely.Polygon(walk.coords) for walk in walks if _closes(walk, widest_gap)]
    return tidy(merged(shapely.make_valid(np.asarray(areas, object), method="structure")))


def _closes(line: Shape, widest_gap: float) -> bool:
    points = shapely.get_coordinates(line)
    return len(points) >= 4 and bool(np.hypot(*(points[0] - points[-1])) <= widest_gap * line.length)


def _names(properties: Mapping[str, Any]) -> tuple[str, str]:
    """The likeliest label, and the farmer's name."""
    texts = {fold(key): _as_label(value) for key, value in properties.items() if _is_given(value)}
    words = [fold(key) for key, value in properties.items() if isinstance(value, str) and fold(key) not in STYLE_FIELDS]
    named = [key for key in texts if "name" in key or key.startswith("nom")]
    likeliest = (*LABEL_FIELDS, *named, *(key for key in words if key != "id"), "id")
    label = next((texts[key] for key in likeliest if key in texts), "")
    farmer = next((texts[key] for key in FARMER_FIELDS if key in texts), "")
    return label, farmer


def _is_given(value: object) -> bool:
    is_nan = value != value
    return value is not None and not is_nan and bool(str(value).strip())


def _as_label(value: object) -> str:
    one_line = " ".join(str(value).split())
    return "".join(filter(str.isprintable, one_line))[:MAX_LABEL]
