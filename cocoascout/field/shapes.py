"""Shapes are kept in longitude and latitude, and taken into a local frame for anything measured in metres."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import shapely

from cocoascout.core.arrays import Array
from cocoascout.core.geo import M_PER_DEGREE, Grid, LocalFrame

Shape: TypeAlias = shapely.Geometry
NOTHING: Shape = shapely.Polygon()
METRE_DEG = 1 / M_PER_DEGREE
"""Roughly. Only for tolerances and searches."""
PRECISION_DEG = 1e-8
ARC_STEPS = 16
# Arcs are drawn as chords, which cut inside the distance. GEOS lets a chord span one and a half steps.
CHORD_ALLOWANCE = 1 / math.cos(1.5 * math.pi / 4 / ARC_STEPS)
EQUATOR_M, FLATTENING_E2 = 6_378_137.0, 0.00669437999014


def frame_at(shape: Shape) -> LocalFrame:
    west, south, east, north = shape.bounds
    return LocalFrame((west + east) / 2, (south + north) / 2)


def to_metres(frame: LocalFrame, shapes: Any) -> Any:
    """One shape, or a sequence of them."""
    return shapely.transform(shapes, frame.to_xy)


def to_degrees(frame: LocalFrame, shapes: Any) -> Any:
    """One shape, or a sequence of them, rounded to about a millimetre."""
    return tidy(shapely.transform(shapes, frame.to_lonlat))


def tidy(shapes: Any) -> Any:
    """Valid, with short coordinates and rings that turn as GeoJSON asks."""
    rounded = shapely.set_precision(shapely.make_valid(shapes, method="structure"), PRECISION_DEG)
    return shapely.orient_polygons(shapely.set_precision(rounded, 0))


def area_m2(shapes: Any) -> Any:
    """On the WGS 84 ellipsoid, for a farm-sized shape in degrees or a sequence of them."""
    bounds = np.nan_to_num(shapely.bounds(shapes))
    lat = np.radians(bounds[..., 1] + bounds[..., 3]) / 2
    stretch = (1 - FLATTENING_E2) * np.cos(lat) / (1 - FLATTENING_E2 * np.sin(lat) ** 2) ** 2
    return shapely.area(shapes) * stretch * math.radians(EQUATOR_M) ** 2


def hectares(shapes: Any) -> float:
    return round(float(area_m2(polygons(shapes)).sum()) / 1e4, 4)


def distance_m(shape: Shape, other: Shape) -> float:
    """Between the nearest points of two shapes in degrees, however far apart."""
    (lon1, lat1), (lon2, lat2) = np.radians(shapely.get_coordinates(shapely.shortest_line(shape, other)))
    haversine = math.sin((lat2 - lat1) / 2) ** 2 + math.cos(lat1) * math.cos(lat2) * math.sin((lon2 - lon1) / 2) ** 2
    return 2 * EQUATOR_M * math.asin(math.sqrt(min(abs(haversine), 1)))


def overlap(shape: Shape, other: Shape) -> float:
    """The area that two shapes share, over the area that they cover: 1 if they are the same."""
    return float((shape & other).area / (shape | other).area)


def polygons(shapes: Any) -> Array:
    """Every polygon in a shape or a sequence of them, without the stray lines and points that overlays leave."""
    parts = shapely.get_parts(shapely.get_parts(np.asarray(shapes, object).ravel()))
    return np.asarray(parts[shapely.area(parts) > 0])


def merged(shapes: Any) -> Shape:
    return shapely.disjoint_subset_union_all(polygons(shapes))


def grown(shapes_m: Any, by_m: Any) -> Any:
    """A buffer whose edge is nowhere nearer than the distance, even after rounding. Negative shrinks."""
    return shapely.buffer(shapes_m, by_m * CHORD_ALLOWANCE + np.sign(by_m) * 0.005, quad_segs=ARC_STEPS)


def disc(lonlat: tuple[float, float], radius_m: float) -> Shape:
    return to_degrees(LocalFrame(*lonlat), shapely.Point(0, 0).buffer(radius_m, quad_segs=6))


def traced(grid: Grid, mask: Array) -> Shape:
    """Exactly the marked cells, in the grid's metres."""
    rows, edges = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))
    runs = shapely.box(edges[::2], rows[::2], edges[1::2], rows[::2] + 1)
    return shapely.transform(shapely.simplify(shapely.union_all(runs), 0), grid.to_xy)


def cells_inside(grid: Grid, shape_m: Shape) -> Array:
    """Whether each cell's centre lies in a shape."""
    return np.asarray(shapely.contains_xy(shape_m, *np.moveaxis(grid.centres(), -1, 0)))


def feature(shape: Shape, properties: Mapping[str, object]) -> dict[str, Any]:
    geometry = json.loads(shapely.to_geojson(shape))
    return {"type": "Feature", "properties": dict(properties), "geometry": geometry}


def collection(features: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    return {"type": "FeatureCollection", "features": list(features)}
