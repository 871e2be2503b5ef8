"""What scouts take to the field: a route for their GPS or phone, a list to print, and a sheet to fill in."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Evidence, Site
from cocoascout.core.files import replacing
from cocoascout.core.i18n import _
from cocoascout.field.findings import Findings, assess
from cocoascout.field.ids import new_id
from cocoascout.field.record import Action, Field, Origin, Place
from cocoascout.field.route import SPOT_RADIUS_M, random_spots, walking_order
from cocoascout.field.shapes import disc, frame_at
from cocoascout.field.suspects import Status, Suspect, site_of
from cocoascout.mapping.exports.devices import Waypoint, gpx, route_kml, waypoint
from cocoascout.mapping.paper import Sketch, render
from cocoascout.mapping.pictures import data_url, pictures_of
from cocoascout.results.publish import amend
from cocoascout.results.sheets import read_verdicts

KIT_FOLDER = "scouts"
MAX_SPOTS = 200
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


def write_kit(folder: Path, evidence: Evidence, spots: int = 5, only_sent: bool = False) -> list[Path]:
    """List every place that has no verdict yet, in the current language.

    `spots` is how many random unflagged places the survey should have in all; they keep their ids from kit to kit.
    `only_sent` leaves out the suspects that were not sent from the desk.
    """

    def issue(field: Field) -> Field:
        before = assess(evidence, field)
        places = dict(field.places)
        seeds = [f"{evidence.survey_id} {number}" for number in range(len(before.spots), min(spots, MAX_SPOTS))]
        for lonlat in random_spots(before, seeds):
            outline = disc(lonlat, SPOT_RADIUS_M)
            name = new_id(evidence.survey_id, outline, {*places, *(suspect.id for suspect in before.suspects)})
            places[name] = Place(Origin.SPOT, outline)
        issued = {place.id: place.outline for place in _waiting(before, only_sent)}
        return replace(field, places=places, issued={**field.issued, **issued})

    findings = amend(folder, evidence, issue)
    by_site: dict[Site | None, list[Suspect]] = {}
    for place in _waiting(findings, only_sent):
        by_site.setdefault(site_of(evidence, place.outline), []).append(place)
    if not by_site:
        raise UserError("There is nothing for scouts to visit: no suspect or spot check is waiting for a verdict.")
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
    files = {
        "list.html": page.encode(),
        "route.gpx": gpx(evidence.name, points, route=True).encode(),
        "route.kml": route_kml(evidence.name, points, [stop.place.outline for stop in stops]).encode(),
        "verdicts.xlsx": _blank_sheet(stops),
    }
    (folder / KIT_FOLDER).mkdir(exist_ok=True)
    paths = [_unused(folder / KIT_FOLDER / name) for name in files]
    for path, content in zip(paths, files.values()):
        with replacing(path) as scratch:
            scratch.write_bytes(content)
    return paths


def _waiting(findings: Findings, only_sent: bool) -> list[Suspect]:
    wanted = [s for s in findings.suspects if not only_sent or any(e.action == Action.SENT for e in s.history)]
    return [place for place in (*wanted, *findings.spots) if place.status == Status.SUSPECTED]


def _unused(path: Path) -> Path:
    """A sheet that someone has begun to fill in is never written over."""
    candidate, number = path, 1
    while candidate.suffix == ".xlsx" and candidate.exists():
        try:
            if not read_verdicts(candidate):
                break
        except UserError:
            pass
        number += 1
        candidate = path.with_stem(f"{path.stem}-{number}")
    return candidate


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
    sheet.append([_("Stop"), "id", "verdict", _("Sick trees"), "lat", "lon", _("Note"), _("Scout")])
    for stop in stops:
        sheet.append([stop.number, stop.place.id])
    for cell, width in zip(sheet[1], (7, 13, 13, 16, 13, 13, 40, 20)):
        cell.font, sheet.column_dimensions[cell.column_letter].width = Font(bold=True), width
    choices = DataValidation(type="list", formula1=f'"{_("Confirmed")},{_("Rejected")}"', allow_blank=True)
    choices.add(f"C2:C{len(stops) + 20}")
    sheet.add_data_validation(choices)
    sheet.freeze_panes = "C2"
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()
