"""What scouts take to the field: a route for their GPS or phone, a list to print, and a sheet to fill in."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from cocoascout.core.evidence import Evidence, Site
from cocoascout.core.i18n import _
from cocoascout.field.findings import Findings
from cocoascout.field.log.events import Origin
from cocoascout.field.route import SPOT_RADIUS_M, walking_order
from cocoascout.field.shapes import frame_at
from cocoascout.field.sites import site_of
from cocoascout.field.suspects import Suspect
from cocoascout.mapping.exports.devices import Waypoint, gpx, route_kml, waypoint
from cocoascout.mapping.paper import Sketch, render
from cocoascout.mapping.suspect_pictures import data_url, pictures_of

SHEET_FILE = "verdicts.xlsx"
MAX_PICTURED = 150
MAP_MM = (186, 100)


@dataclass(frozen=True)
class Stop:
    number: int
    place: Suspect
    walk_m: float
    bearing_deg: float
    """From the stop before, or from where the flight began."""

    @property
    def waypoint(self) -> Waypoint:
        point = waypoint(self.place)
        what = _("Spot check") if self.place.origin == Origin.SPOT else point.description
        return replace(point, description=f"{self.number}. {what}")


def kit_files(evidence: Evidence, findings: Findings, waiting: Sequence[Suspect]) -> dict[str, bytes]:
    """By name, in the current language."""
    by_site: dict[Site | None, list[Suspect]] = {}
    for place in waiting:
        by_site.setdefault(site_of(evidence, place.outline), []).append(place)
    rounds, stops = [], list[Stop]()
    for site, places in by_site.items():
        walk = _walk(site, places, first=len(stops) + 1)
        rounds.append((Sketch.around(evidence, shapely.geometrycollections([p.outline for p in places]), MAP_MM), walk))
        stops += walk
    pictures = pictures_of(evidence, [stop.place for stop in stops[:MAX_PICTURED]], count=1, size_px=200)
    page = render(
        "scouts.html",
        evidence,
        rounds=rounds,
        pictures={stop.number: data_url(jpegs[0]) for stop, jpegs in zip(stops, pictures) if jpegs},
        plots=[areas.plot.shape for areas in findings.plots],
        spot_radius_m=SPOT_RADIUS_M,
    )
    points = [stop.waypoint for stop in stops]
    return {
        "list.html": page.encode(),
        "route.gpx": gpx(evidence.name, points, route=True).encode(),
        "route.kml": route_kml(evidence.name, points, [stop.place.outline for stop in stops]).encode(),
        SHEET_FILE: _blank_sheet(stops),
    }


def _walk(site: Site | None, places: Sequence[Suspect], first: int) -> list[Stop]:
    frame = site.frame if site else frame_at(places[0].outline)
    stops_m = frame.to_xy([place.lonlat for place in places])
    start_m = site.views[0].pose.position_m[:2] if site and site.views else stops_m[0]
    order = walking_order(start_m, stops_m)
    legs_m = np.diff(np.vstack([start_m, stops_m[order]]), axis=0).tolist()
    return [
        Stop(number, places[index], math.hypot(east, north), math.degrees(math.atan2(east, north)) % 360)
        for number, (index, (east, north)) in enumerate(zip(order, legs_m), first)
    ]


def _blank_sheet(stops: Sequence[Stop]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Font
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet = book.active
    sheet.append([_("Stop"), "id", "verdict", _("Sick trees"), "lat", "lon", _("Note"), _("Scout"), "date", "cause"])
    for stop in stops:
        sheet.append([stop.number, stop.place.id])
    for cell, width in zip(sheet[1], (7, 13, 13, 16, 13, 13, 40, 20, 13, 20)):
        cell.font, sheet.column_dimensions[cell.column_letter].width = Font(bold=True), width
    choices = DataValidation(type="list", formula1=f'"{_("Confirmed")},{_("Rejected")}"', allow_blank=True)
    choices.add(f"C2:C{len(stops) + 20}")
    sheet.add_data_validation(choices)
    sheet.freeze_panes = "C2"
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()
