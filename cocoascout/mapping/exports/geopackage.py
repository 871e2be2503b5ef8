"""A GeoPackage 1.3, written with SQLite alone: loading GDAL would take longer than the rest of the map."""

import sqlite3
import struct
from collections.abc import Mapping, Sequence
from contextlib import closing

import shapely

from cocoascout.field.findings import Findings
from cocoascout.field.shapes import Shape, polygons
from cocoascout.field.zones import Kind
from cocoascout.mapping.exports.tables import SUSPECT_COLUMNS

WGS84 = (
    'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],PRIMEM["Greenwich",0],'
    'UNIT["degree",0.0174532925199433],AUTHORITY["EPSG","4326"]]'
)
SCHEMA = f"""
PRAGMA application_id = 0x47504B47;
PRAGMA user_version = 10300;
CREATE TABLE gpkg_spatial_ref_sys (
    srs_name TEXT NOT NULL, srs_id INTEGER NOT NULL PRIMARY KEY, organization TEXT NOT NULL,
    organization_coordsys_id INTEGER NOT NULL, definition TEXT NOT NULL, description TEXT);
INSERT INTO gpkg_spatial_ref_sys VALUES
    ('Undefined Cartesian SRS', -1, 'NONE', -1, 'undefined', NULL),
    ('Undefined geographic SRS', 0, 'NONE', 0, 'undefined', NULL),
    ('WGS 84 geodetic', 4326, 'EPSG', 4326, '{WGS84}', NULL);
CREATE TABLE gpkg_contents (
    table_name TEXT NOT NULL PRIMARY KEY, data_type TEXT NOT NULL, identifier TEXT UNIQUE, description TEXT DEFAULT '',
    last_change DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')),
    min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE, srs_id INTEGER REFERENCES gpkg_spatial_ref_sys (srs_id));
CREATE TABLE gpkg_geometry_columns (
    table_name TEXT NOT NULL UNIQUE REFERENCES gpkg_contents (table_name), column_name TEXT NOT NULL,
    geometry_type_name TEXT NOT NULL, srs_id INTEGER NOT NULL REFERENCES gpkg_spatial_ref_sys (srs_id),
    z TINYINT NOT NULL, m TINYINT NOT NULL, PRIMARY KEY (table_name, column_name));
"""
GEOMETRY_HEADER = struct.pack("<2sBBi", b"GP", 0, 1, 4326)
"""Version 1, little-endian, no envelope."""
ZONE_COLUMNS = {"kind": "TEXT", "status": "TEXT", "area_m2": "REAL", "reason": "TEXT"}
PLOT_COLUMNS = {"name": "TEXT", "area_ha": "REAL", **{f"{kind}_ha": "REAL" for kind in Kind}}
Rows = Sequence[tuple[Shape, Mapping[str, object]]]


def geopackage(findings: Findings, day: str | None) -> bytes:
    """The layers are dated by the flight, so that the same results give the same file."""
    plots = [
        (
            shapely.multipolygons(polygons(areas.plot.shape)),
            {"name": areas.plot.label, "area_ha": areas.area_ha, **{f"{k}_ha": v for k, v in areas.hectares.items()}},
        )
        for areas in findings.plots
        if areas.area_ha
    ]
    layers: list[tuple[str, str, Mapping[str, str], Rows]] = [
        ("suspects", "POINT", SUSPECT_COLUMNS, [(shapely.Point(s.lonlat), s.properties()) for s in findings.suspects]),
        ("zones", "POLYGON", ZONE_COLUMNS, [(zone.shape, zone.properties()) for zone in findings.zones]),
        ("plots", "MULTIPOLYGON", PLOT_COLUMNS, plots),
    ]
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(SCHEMA)
        for name, kind, columns, rows in layers:
            fields = ", ".join(f"{column} {sql_type}" for column, sql_type in columns.items())
            db.execute(f"CREATE TABLE {name} (fid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, geom {kind}, {fields})")
            db.executemany(
                f"INSERT INTO {name} VALUES (NULL, ?{', ?' * len(columns)})",
                [(GEOMETRY_HEADER + shape.wkb, *(values[column] for column in columns)) for shape, values in rows],
            )
            bounds = shapely.total_bounds([shape for shape, _ in rows]).tolist() if rows else [None] * 4
            db.execute(
                "INSERT INTO gpkg_contents VALUES (?, 'features', ?, '', ?, ?, ?, ?, ?, 4326)",
                (name, name, f"{day or '1970-01-01'}T00:00:00.000Z", *bounds),
            )
            db.execute("INSERT INTO gpkg_geometry_columns VALUES (?, 'geom', ?, 4326, 0, 0)", (name, kind))
        db.commit()
        return db.serialize()
