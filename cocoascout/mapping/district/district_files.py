"""Draws a district: its map, its table by plot and its data. `docs/formats.md` describes the fields."""

from typing import Any

import shapely

from cocoascout.core.i18n import in_each_language
from cocoascout.field.register import detail_cells, detail_columns
from cocoascout.field.shapes import METRE_DEG, Shape, collection, feature, hectares, polygons
from cocoascout.field.suspects import Status
from cocoascout.field.zones import WORK_KINDS, Kind
from cocoascout.mapping.district.combine import District, PlotRow
from cocoascout.mapping.district.counting_once import MergedOutbreak
from cocoascout.mapping.district.report import REPORT_FILE, report_page
from cocoascout.mapping.exports.data_files import as_csv, as_json, plot_hectares, plot_shade, zones_geojson
from cocoascout.mapping.exports.work_tables import WORK_TABLES, work_table
from cocoascout.mapping.layers import corners_of
from cocoascout.mapping.map_page import STATIC, build_page

VERSION = 1
MAP_FILE, SUMMARY_FILE, TABLE_FILE = "map.html", "campaign.json", "plots.csv"
FILES = (MAP_FILE, SUMMARY_FILE, TABLE_FILE, "suspects.geojson", "zones.geojson")
COUNTED = (Status.CONFIRMED, Status.SUSPECTED)
DRAWN_WITHIN_M = 0.5
"""The detail is on each farm's own map."""


def district_files(district: District) -> dict[str, str]:
    table, accounts = [_record(row) for row in district.rows], district.accounts
    plots = [row.areas.plot for row in district.rows]
    listed = [record | {"register": dict(plot.details)} for record, plot in zip(table, plots)]
    return {
        SUMMARY_FILE: as_json(summary(district) | {"plots": listed}, indent=1),
        TABLE_FILE: plots_csv(district),
        "suspects.geojson": as_json(collection(map(_outbreak_feature, district.outbreaks))),
        "zones.geojson": zones_geojson(district.zones),
        MAP_FILE: district_map(district),
        REPORT_FILE: report_page(district),
        **{name: work_table(name, accounts) for name in WORK_TABLES},
    }


def district_map(district: District) -> str:
    data = summary(district) | _layers(district, [_record(row) for row in district.rows])
    return build_page(district.name or "cocoascout", data, [STATIC / "district.js"], [STATIC / "district.css"])


def summary(district: District) -> dict[str, Any]:
    firm = [zone for zone in district.zones if zone.status == Status.CONFIRMED]
    return {
        "version": VERSION,
        "name": district.name,
        "simulated": any(flight.simulated for flight in district.flights),
        "flights": sum(not flight.photographed.is_empty for flight in district.flights),
        "failed": [{"flight": name, "reason": str(reason)} for name, reason in district.failures.items()],
        "suspects": {s.value: sum(o.suspect.status == s for o in district.outbreaks) for s in COUNTED},
        "outside_plots": sum(outbreak.suspect.plot is None for outbreak in district.outbreaks),
        "hectares": {kind.value: hectares([z.shape for z in district.zones if z.kind == kind]) for kind in Kind},
        "confirmed_hectares": {kind.value: hectares([z.shape for z in firm if z.kind == kind]) for kind in WORK_KINDS},
    }


def _record(row: PlotRow) -> dict[str, Any]:
    return {
        "plot": row.areas.plot.label,
        "farmer": row.areas.plot.farmer,
        "flights": [flight.name for flight in row.flights],
        "flown": max((flight.flown for flight in row.flights if flight.flown), default=None),
        **{status.value: row.count(status) for status in COUNTED},
        **plot_hectares(row.areas),
        "reached_by": list(row.reached_by),
        "orders": [account.issued.number for account in row.accounts],
        **plot_shade(row.areas),
    }


def plots_csv(district: District) -> str:
    table = [_record(row) for row in district.rows]
    own = list(table[0]) if table else []
    details = detail_columns((row.areas.plot for row in district.rows), own)
    rows = (
        record
        | {name: " | ".join(record[name]) for name in ("flights", "reached_by", "orders")}
        | detail_cells(row.areas.plot, details)
        for record, row in zip(table, district.rows)
    )
    return as_csv([*own, *details.values()], rows)


def _outbreak_feature(outbreak: MergedOutbreak) -> dict[str, Any]:
    seen_as = [{"flight": sighting.flight.name, "id": sighting.suspect.id} for sighting in outbreak.sightings]
    return feature(shapely.Point(outbreak.suspect.lonlat), {**outbreak.suspect.properties(), "seen_as": seen_as})


def _layers(district: District, table: list[dict[str, Any]]) -> dict[str, Any]:
    drawn = [zone for zone in district.zones if zone.kind in (Kind.UNSEEN, Kind.REMOVAL, Kind.OUTBREAK)]
    return {
        "failed": [[name, in_each_language(reason)] for name, reason in district.failures.items()],
        "links": [[flight.name, flight.link] for flight in district.flights],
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
