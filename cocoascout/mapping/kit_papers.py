"""What scouts take to the field: a route, a list to print, a sheet to fill in, and a form and imagery for a phone."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from cocoascout.core.evidence import Evidence, Site
from cocoascout.core.files import as_bytes
from cocoascout.core.i18n import _
from cocoascout.field.findings import Findings
from cocoascout.field.form import SYMPTOMS
from cocoascout.field.kit import Stop
from cocoascout.field.register import file_stem
from cocoascout.field.route import SPOT_RADIUS_M, walking_order
from cocoascout.field.shapes import frame_at
from cocoascout.field.sites import site_of
from cocoascout.field.work.order import Order
from cocoascout.mapping.exports.devices import Waypoint, gpx, route_kml, waypoint
from cocoascout.mapping.exports.mbtiles import mbtiles
from cocoascout.mapping.exports.xlsform import FORM_FILE, xlsform
from cocoascout.mapping.paper import Sketch, render
from cocoascout.mapping.suspect_pictures import data_url, pictures_of

SHEET_FILE = "verdicts.xlsx"
MAX_PICTURED = 150
MAP_MM = (186, 100)


@dataclass(frozen=True)
class Leg:
    number: int
    stop: Stop
    walk_m: float
    bearing_deg: float
    """From the stop before, or from where the flight began."""


class Kit:
    """Gathers one survey's stops at a time, so that a district's fit in memory. All is in the current language."""

    def __init__(self, name: str, form_id: str) -> None:
        self.name, self.form_id = name, form_id
        self.stops: list[Stop] = []
        """In walking order."""
        self.orders: list[Order] = []
        self._pages: list[str] = []

    def add(self, evidence: Evidence, findings: Findings, stops: Sequence[Stop]) -> list[tuple[str, bytes]]:
        """Returns the imagery of each site that has a stop, named after its plots."""
        by_site: dict[Site | None, list[Stop]] = {}
        for stop in stops:
            by_site.setdefault(site_of(evidence, stop.outline), []).append(stop)
        places = [stop.place for stop in stops if stop.place][:MAX_PICTURED]
        jpegs = pictures_of(evidence, places, count=1, size_px=200)
        pictures = {place.id: data_url(views[0]) for place, views in zip(places, jpegs) if views}
        imagery = []
        for site, here in by_site.items():
            legs = _walk(site, here, first=len(self.stops) + 1)
            self.stops += [leg.stop for leg in legs]
            page = render(
                "round.html",
                evidence=evidence,
                sketch=Sketch.around(evidence, shapely.geometrycollections([stop.outline for stop in here]), MAP_MM),
                legs=legs,
                pictures=pictures,
                plots=[areas.plot.shape for areas in findings.plots],
                spot_radius_m=SPOT_RADIUS_M,
                symptoms=SYMPTOMS,
            )
            self._pages.append(page)
            if site and site.mosaic:
                labels = sorted({stop.plot.label for stop in here if stop.plot})
                stem = file_stem(labels) or file_stem([evidence.name]) or "imagery"
                imagery.append((f"{stem}.mbtiles", mbtiles(site, stem)))
        return imagery

    def files(self) -> dict[str, bytes]:
        points = [point for number, stop in enumerate(self.stops, 1) for point in _waypoints(number, stop)]
        return {
            "list.html": as_bytes(render("scouts.html", name=self.name, pages=self._pages)),
            "route.gpx": as_bytes(gpx(self.name, points, route=True)),
            "route.kml": as_bytes(route_kml(self.name, points, {stop.id: stop.outline for stop in self.stops})),
            FORM_FILE: xlsform(self.name, self.form_id, self.stops, self.orders),
            SHEET_FILE: _blank_sheet(self.stops),
        }


def _waypoints(number: int, stop: Stop) -> list[Waypoint]:
    if stop.place is None:
        what = _("Edge of felled ground")
    else:
        what = _("Spot check") if stop.is_spot else waypoint(stop.place).description
    way = stop.way
    names = [stop.id] if len(way) == 1 else [f"{stop.id} {step}" for step in range(1, len(way) + 1)]
    return [Waypoint(name, lonlat, f"{number}. {what}") for name, lonlat in zip(names, way)]


def _walk(site: Site | None, stops: Sequence[Stop], first: int) -> list[Leg]:
    frame = site.frame if site else frame_at(stops[0].outline)
    stops_m = frame.to_xy([stop.lonlat for stop in stops])
    start_m = site.views[0].pose.position_m[:2] if site and site.views else stops_m[0]
    order = walking_order(start_m, stops_m)
    legs_m = np.diff(np.vstack([start_m, stops_m[order]]), axis=0).tolist()
    return [
        Leg(number, stops[index], math.hypot(east, north), math.degrees(math.atan2(east, north)) % 360)
        for number, (index, (east, north)) in enumerate(zip(order, legs_m), first)
    ]


def _blank_sheet(stops: Sequence[Stop]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Font
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet = book.active
    sheet.append(
        [_("Stop"), "id", "verdict", _("Sick trees"), "lat", "lon", _("Note"), _("Scout"), "date", "cause", "outline"]
    )
    for number, stop in enumerate(stops, 1):
        sheet.append([number, stop.id])
    for cell, width in zip(sheet[1], (7, 13, 13, 16, 13, 13, 40, 20, 13, 20, 18)):
        cell.font, sheet.column_dimensions[cell.column_letter].width = Font(bold=True), width
    words = ",".join((_("Confirmed"), _("Rejected"), _("Unsure"), _("Not found"), _("Inspected again")))
    choices = DataValidation(type="list", formula1=f'"{words}"', allow_blank=True)
    choices.add(f"C2:C{len(stops) + 20}")
    sheet.add_data_validation(choices)
    sheet.freeze_panes = "C2"
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()
