"""Shapes and their fields from a GIS file, read without touching the file's folder or the network."""

import json
import shutil
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import shapely

from cocoascout.core.errors import UserError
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
Record = tuple[Shape, Mapping[str, Any]]


def read_records(path: Path) -> list[Record]:
    """In longitude and latitude, if the file names its coordinate system."""
    try:
        return list(_geojson(path) if path.suffix.lower() in (".geojson", ".json") else _gdal(path))
    except DAMAGE as error:
        raise UserError(
            "{file} cannot be read as plots ({detail}). Use GeoJSON, KML, KMZ, GPX, GeoPackage or a whole shapefile.",
            file=path.name,
            detail=str(error)[:200],
        ) from error


def _geojson(path: Path) -> Iterator[Record]:
    """Read here, since starting GDAL would take longer than drawing the map."""
    data = json.loads(read_text(path), object_hook=_flat_geometry)
    if "spatialReference" in data or data.get("type") == "Topology":  # Esri's JSON and TopoJSON share the extension
        yield from _gdal(path)
        return
    system = (data.get("crs") or {}).get("properties", {}).get("name")
    for number, item in enumerate(data.get("features", [data]), 1):
        if geometry := item.get("geometry", item):
            try:
                shape = shapely.geometry.shape(geometry)
            except DAMAGE as error:
                raise ValueError(Message("shape {number}: {detail}", number=number, detail=error)) from error
            yield _in_degrees(shape, system), {"id": item.get("id")} | (item.get("properties") or {})


def _flat_geometry(item: dict[str, Any]) -> dict[str, Any]:
    """Phones add a height and an accuracy to positions, and not always to all of them."""

    def flat(nested: Any) -> Any:
        return [flat(part) for part in nested] if nested and isinstance(nested[0], list) else nested[:2]

    return item | {"coordinates": flat(item["coordinates"])} if isinstance(item.get("coordinates"), list) else item


def _gdal(path: Path) -> Iterator[Record]:
    import pyogrio

    # Its warnings are about heights and field types, which are not used.
    with _sources(path) as sources, gdal_options(OFFLINE), warnings.catch_warnings(action="ignore"):
        for source in sources:
            layers = [name for name, kind in pyogrio.list_layers(source) if kind]
            if "track_points" in layers:  # GPX: the corners repeat the tracks, and waypoints beside tracks are notes
                walked = [name for name in ("tracks", "routes") if len(pyogrio.raw.read(source, layer=name)[2])]
                layers = walked or ["waypoints"]
            for layer in layers:
                meta, _ids, geometries, columns = pyogrio.raw.read(source, layer=layer, force_2d=True)
                for row, shape in enumerate(_in_degrees(shapely.from_wkb(geometries, on_invalid="fix"), meta["crs"])):
                    if shape is not None:
                        yield shape, {name: column[row] for name, column in zip(meta["fields"], columns)}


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
