"""Draws a district: its map, its table by plot and its data. `docs/campaigns.md` describes the fields."""

from typing import Any
from urllib.parse import quote

import shapely

from cocoascout.field.shapes import METRE_DEG, Shape, collection, feature, hectares, polygons
from cocoascout.field.suspects import Status
from cocoascout.field.zones import Kind
from cocoascout.mapping.district.combine import District, PlotRow
from cocoascout.mapping.district.counting_once import MergedOutbreak
from cocoascout.mapping.exports.data_files import as_csv, as_json
from cocoascout.mapping.layers import corners_of
from cocoascout.mapping.map_page import STATIC, build_page, in_each_language

VERSION = 1
MAP_FILE, SUMMARY_FILE, TABLE_FILE = "map.html", "campaign.json", "plots.csv"
FILES = (MAP_FILE, SUMMARY_FILE, TABLE_FILE, "suspects.geojson", "zones.geojson")
COUNTED = (Status.CONFIRMED, Status.SUSPECTED)
DRAWN_WITHIN_M = 0.5
"""The detail is on each farm's own map."""


def district_files(district: District) -> dict[str, str]:
    totals, table = summary(district), [_record(row) for row in district.rows]
    return {
        SUMMARY_FILE: as_json(totals | {"plots": table}, indent=1),
        TABLE_FILE: _csv(table),
        "suspects.geojson": as_json(collection(map(_outbreak_feature, district.outbreaks))),
        "zones.geojson": as_json(collection(feature(zone.shape, zone.properties()) for zone in district.zones)),
        MAP_FILE: build_page(
            district.name, totals | _layers(district, table), [STATIC / "district.js"], [STATIC / "district.css"]
        ),
    }


def summary(district: District) -> dict[str, Any]:
    return {
        "version": VERSION,
        "name": district.name,
        "simulated": any(flight.simulated for flight in district.flights),
        "flights": len(district.flights),
        "failed": [{"flight": name, "reason": str(reason)} for name, reason in district.failures.items()],
        "suspects": {s.value: sum(o.suspect.status == s for o in district.outbreaks) for s in COUNTED},
        "outside_plots": sum(outbreak.suspect.plot is None for outbreak in district.outbreaks),
        "hectares": {kind.value: hectares([z.shape for z in district.zones if z.kind == kind]) for kind in Kind},
    }


def _record(row: PlotRow) -> dict[str, Any]:
    return {
        "plot": row.areas.plot.label,
        "farmer": row.areas.plot.farmer,
        "flights": [flight.name for flight in row.flights],
        "flown": max((flight.flown for flight in row.flights if flight.flown), default=None),
        **{status.value: row.count(status) for status in COUNTED},
        "area_ha": row.areas.area_ha,
        **{f"{kind}_ha": area for kind, area in row.areas.hectares.items()},
    }


def _csv(table: list[dict[str, Any]]) -> str:
    rows = [record | {"flights": " | ".join(record["flights"])} for record in table]
    return as_csv(list(rows[0]) if rows else [], rows)


def _outbreak_feature(outbreak: MergedOutbreak) -> dict[str, Any]:
    seen_as = [{"flight": sighting.flight.name, "id": sighting.suspect.id} for sighting in outbreak.sightings]
    return feature(shapely.Point(outbreak.suspect.lonlat), {**outbreak.suspect.properties(), "seen_as": seen_as})


def _layers(district: District, table: list[dict[str, Any]]) -> dict[str, Any]:
    drawn = [zone for zone in district.zones if zone.kind in (Kind.UNSEEN, Kind.REMOVAL, Kind.OUTBREAK)]
    return {
        "failed": [[name, in_each_language(reason)] for name, reason in district.failures.items()],
        "links": [
            [flight.name, f"{quote(flight.name, errors='surrogateescape')}/{MAP_FILE}"] for flight in district.flights
        ],
        "plots": [
            record | {"rings": _rings(row.areas.plot.shape), "bounds": corners_of([row.areas.plot.shape])}
            for record, row in zip(table, district.rows)
        ],
        "outbreaks": [_outbreak_feature(o)["properties"] | {"at": o.suspect.lonlat[::-1]} for o in district.outbreaks],
        "zones": [{"kind": zone.kind, "status": zone.status, "rings": _rings(zone.shape)} for zone in drawn],
        "bounds": corners_of([row.areas.plot.shape for row in district.rows]),
    }


def _rings(shape: Shape) -> list[list[list[float]]]:
    """Latitude first. Leaflet fills by the even-odd rule, so holes and parts need no telling apart."""
    rings = shapely.get_rings(shapely.simplify(polygons(shape), DRAWN_WITHIN_M * METRE_DEG))
    return [shapely.get_coordinates(ring)[:-1, ::-1].round(6).tolist() for ring in rings]
