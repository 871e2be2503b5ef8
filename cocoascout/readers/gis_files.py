"""Shapes and their fields from a GIS file, read without touching the file's folder or the network."""

import json
import shutil
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import shapely

from cocoascout.core.errors import UserError, why_unreadable
from cocoascout.core.files import MAX_TEXT_MB, read_text
from cocoascout.core.gdal import gdal_options
from cocoascout.core.i18n import Message
from cocoascout.field.shapes import Shape

DAMAGE = (
    *(ValueError, TypeError, LookupError, AttributeError, RuntimeError, shapely.errors.ShapelyError),
    *(OSError, EOFError, zipfile.BadZipFile, zlib.error),
)
"""What JSON, GEOS, GDAL, PROJ and zip raise on a damaged file."""
IN_ZIPS = (".shp", ".kml", ".gpkg", ".gpx", ".geojson")
COMPANIONS = (".shp", ".shx", ".dbf", ".prj", ".cpg", ".gpkg-wal", ".dat", ".map", ".id", ".mid", ".xsd", ".csvt")
OFFLINE = {
    # GDAL has no switch for the network, but curl gives up before it connects if it does not know the proxy's scheme.
    **dict.fromkeys(("GDAL_HTTP_PROXY", "GDAL_HTTPS_PROXY"), "offline://offline.invalid"),
    **dict.fromkeys(("GML_DOWNLOAD_SCHEMA", "GML_DOWNLOAD_WFS_SCHEMA"), "NO"),
}
"""Files name schemas and coordinate systems by URL, and GDAL would fetch them."""
DBF_ENCODINGS = ("UTF-8", None, "cp1252")
"""The first that fits is taken, and None is the one declared. Exporters often declare none, or the wrong one."""
Record = tuple[Shape, Mapping[str, Any]]
Feature = tuple[Shape | Message | None, Mapping[str, Any]]
"""Its shape may be missing, or be the reason that it could not be read."""


def read_records(path: Path) -> list[Record]:
    """In longitude and latitude, if the file names its coordinate system. A damaged shape refuses the file."""
    features = read_features(path)
    for number, (shape, _) in enumerate(features, 1):
        if isinstance(shape, Message):
            raise _unreadable(path, Message("shape {number}: {detail}", number=number, detail=shape))
    return [(shape, fields) for shape, fields in features if shape is not None]


def read_features(path: Path) -> list[Feature]:
    try:
        return list(_geojson(path) if path.suffix.lower() in (".geojson", ".json") else _gdal(path))
    except DAMAGE as error:
        raise _unreadable(path, why_unreadable(error)) from error


def _unreadable(path: Path, detail: object) -> UserError:
    return UserError(
        "{file} cannot be read as plots ({detail}). Use GeoJSON, KML, KMZ, GPX, GeoPackage or a whole shapefile.",
        file=path.name,
        detail=detail,
    )


def _geojson(path: Path) -> Iterator[Feature]:
    """Read here, since starting GDAL would take longer than drawing the map."""
    data = json.loads(read_text(path), object_hook=_flat_geometry)
    if "spatialReference" in data or data.get("type") == "Topology":  # Esri's JSON and TopoJSON share the extension
        yield from _gdal(path)
        return
    system = (data.get("crs") or {}).get("properties", {}).get("name")
    for item in data.get("features", [data]):
        yield _shape(item.get("geometry", item), system), {"id": item.get("id")} | (item.get("properties") or {})


def _shape(geometry: Any, system: str | None) -> Shape | Message | None:
    try:
        shape = shapely.geometry.shape(geometry) if geometry else None
    except DAMAGE:
        return Message("its boundary has too few corners, or is damaged")
    return shape and _in_degrees(shape, system)


def _flat_geometry(item: dict[str, Any]) -> dict[str, Any]:
    """Phones add a height and an accuracy to positions, and not always to all of them."""

    def flat(nested: Any) -> Any:
        return [flat(part) for part in nested] if nested and isinstance(nested[0], list) else nested[:2]

    return item | {"coordinates": flat(item["coordinates"])} if isinstance(item.get("coordinates"), list) else item


def _gdal(path: Path) -> Iterator[Feature]:
    import pyogrio

    # Its warnings are about heights and field types, which are not used.
    with _sources(path) as sources, gdal_options(OFFLINE), warnings.catch_warnings(action="ignore"):
        for source in sources:
            layers = [name for name, kind in pyogrio.list_layers(source) if kind]
            if "track_points" in layers:  # GPX: the corners repeat the tracks, and waypoints beside tracks are notes
                walked = [name for name in ("tracks", "routes") if len(pyogrio.raw.read(source, layer=name)[2])]
                layers = walked or ["waypoints"]
            for layer in layers:
                meta, _ids, geometries, columns = _read_layer(source, layer)
                for row, shape in enumerate(_in_degrees(shapely.from_wkb(geometries, on_invalid="fix"), meta["crs"])):
                    yield shape, {name: column[row] for name, column in zip(meta["fields"], columns)}


def _read_layer(source: str, layer: str) -> Any:
    import pyogrio

    *likelier, last = DBF_ENCODINGS if source.lower().endswith(".shp") else (None,)
    for encoding in likelier:
        with suppress(UnicodeDecodeError):
            return pyogrio.raw.read(source, layer=layer, force_2d=True, encoding=encoding)
    return pyogrio.raw.read(source, layer=layer, force_2d=True, encoding=last)


@contextmanager
def _sources(path: Path) -> Iterator[list[str]]:
    """What GDAL is to open. It gets a copy, as it writes beside what it reads and takes a ! in a path for syntax."""
    inner = []
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            entries = [entry for entry in archive.infolist() if not Path(entry.filename).name.startswith(".")]
            inner = [entry.filename for entry in entries if entry.filename.lower().endswith(IN_ZIPS)]
            if not inner:
                raise ValueError(Message("it holds no shapefile, KML, GPX or GeoPackage"))
            _check_source(path, sum(e.file_size for e in entries), [archive.open(name).read(4096) for name in inner])
    else:
        with path.open("rb") as file:
            _check_source(path, path.stat().st_size, [file.read(4096)])
    beside = [path.with_suffix(spelt) for suffix in COMPANIONS for spelt in (suffix, suffix.upper())]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for part in filter(Path.is_file, (*beside, path)):
            copy = shutil.copyfile(part, Path(folder, f"plots{part.suffix.lower()}"))
        yield [f"/vsizip/{{{copy}}}/{name}" for name in inner] or [str(copy)]


def _check_source(path: Path, size: int, openings: Sequence[bytes]) -> None:
    if size > MAX_TEXT_MB * 1e6:
        raise UserError("{file} is over {limit} MB. Is it the right file?", file=path.name, limit=MAX_TEXT_MB)
    # GDAL would follow these to other files or to the network, whatever the extension.
    if any(mark in opening for opening in openings for mark in (b"<OGR", b"WFS_Capabilities", b"gdal_streamed_alg")):
        raise ValueError(Message("it only points to data kept elsewhere"))


def _in_degrees(shapes: Any, system: str | None) -> Any:
    if system is None or system.endswith((":4326", "CRS84")) or "Undefined" in system:
        return shapes
    from pyproj import Transformer

    return shapely.transform(shapes, Transformer.from_crs(system, 4326, always_xy=True).transform, interleaved=False)
