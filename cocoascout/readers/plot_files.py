"""Farm plots, from the files that cooperatives, phones and GPS units make."""

from collections import Counter
from pathlib import Path

import numpy as np
import shapely

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.field.boundaries import MAX_CROSSINGS, is_tangled
from cocoascout.field.plots import Plot
from cocoascout.field.register import Register
from cocoascout.field.shapes import Shape, merged, polygons, tidy
from cocoascout.readers import kept_register, plot_tables
from cocoascout.readers.gis_files import read_features
from cocoascout.readers.plot_columns import PlotColumns, as_texts, lay_out

MAX_PLOTS, MAX_CORNERS = 20_000, 50_000
WIDEST_GAP, NARROW_GAP = 0.35, 0.1
"""A walked line is a boundary if its ends are within this share of its length: three sides of a square will do.

Among polygons a line may well be a road, so there it must come nearer to closing.
"""


def read_plots(path: Path, columns: PlotColumns | None = None) -> Register:
    """A table, GeoJSON, KML, KMZ, GPX, a shapefile (zipped or not), a GeoPackage or another GDAL format."""
    if path.name == kept_register.FILE and kept_register.is_kept(path):
        return kept_register.read_kept_register(path.parent)
    is_table = path.suffix.lower() in plot_tables.SUFFIXES
    features = plot_tables.read_plot_table(path, MAX_PLOTS) if is_table else read_features(path)
    if len(features) > MAX_PLOTS:
        raise UserError("{file} holds over {limit} plots. Keep those near the flight.", file=path.name, limit=MAX_PLOTS)
    shapes = [shape for shape, _ in features if isinstance(shape, shapely.Geometry)]
    is_in_degrees = [_is_in_degrees(shape) for shape in shapes]
    if 2 * sum(is_in_degrees) < len(shapes):
        raise UserError(
            "{file} is not in degrees and does not name its coordinate system. Add its .prj file or save it as WGS 84.",
            file=path.name,
        )
    widest_gap = NARROW_GAP if len(polygons(shapes)) else WIDEST_GAP
    rows = [as_texts(fields) for _, fields in features]
    layout = lay_out(rows, columns or PlotColumns())
    plots: list[Plot] = []
    left_out: list[Message] = []
    seen: Counter[str] = Counter()
    for number, ((shape, _), row) in enumerate(zip(features, rows), 1):
        label = next((row[heading] for heading in layout.labels if heading in row), "")
        if isinstance(ground := _usable_ground(shape, widest_gap), Message):
            name = label or f"#{number}"
            left_out.append(Message('Plot "{label}" is left out: {why}.', label=name, why=ground))
            continue
        details = tuple((name, row[heading]) for heading, name in layout.details.items() if heading in row)
        plots.append(
            Plot(_unique(label or str(len(plots) + 1), seen), ground, row.get(layout.farmer or "", ""), details)
        )
    if not plots:
        raise UserError(
            "{file} holds no plot: it needs polygons, tracks that close, or points. {why}",
            file=path.name,
            why=next(iter(left_out), ""),
        )
    return Register(plots, [*layout.notes, *left_out])


def _unique(label: str, seen: Counter[str]) -> str:
    unique = label
    while seen[unique]:
        seen[label] += 1
        unique = f"{label} ({seen[label]})"
    seen[unique] += 1
    return unique


def _is_in_degrees(shape: Shape) -> bool:
    return bool((np.abs(shapely.get_coordinates(shape)) <= (180, 90)).all())


def _usable_ground(shape: Shape | Message | None, widest_gap: float) -> Shape | Message:
    """Or why there is none."""
    if isinstance(shape, Message):
        return shape
    if shape is None or shape.is_empty or shape.bounds == (0, 0, 0, 0):  # forms write 0, 0 when they have no fix
        return Message("it has no boundary or position")
    if not _is_in_degrees(shape):
        return Message("its position is not in degrees")
    if shapely.get_num_coordinates(shape) > MAX_CORNERS:
        return Message("its boundary has over {limit} corners", limit=MAX_CORNERS)
    if is_tangled(shape):
        return Message("its boundary crosses itself over {limit} times", limit=MAX_CROSSINGS)
    ground = _ground(shape, widest_gap)
    return Message("its boundary does not close, or holds no ground") if ground.is_empty else ground


def _ground(shape: Shape, widest_gap: float) -> Shape:
    """The area that a feature bounds, or its point. Empty for a road or another open line."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    areas, lines = (parts[shapely.get_dimensions(parts) == dimensions] for dimensions in (2, 1))
    if not len(areas) and not len(lines):
        return tidy(shape.centroid)
    if not len(areas):
        # A GPS unit starts a new segment whenever it loses its fix under the trees.
        loops = [line for line in lines if _closes(line, NARROW_GAP)]
        walks = loops if len(loops) == len(lines) else [shapely.linestrings(shapely.get_coordinates(lines))]
        areas = [shapely.Polygon(walk.coords) for walk in walks if _closes(walk, widest_gap)]
    return tidy(merged(shapely.make_valid(np.asarray(areas, object), method="structure")))


def _closes(line: Shape, widest_gap: float) -> bool:
    points = shapely.get_coordinates(line)
    return len(points) >= 4 and bool(np.hypot(*(points[0] - points[-1])) <= widest_gap * line.length)
