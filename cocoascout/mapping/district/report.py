"""A short report by village and month: what was flown, visited, confirmed and treated."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import shapely

from cocoascout.core.tables import fold
from cocoascout.field.log.events import VISITS
from cocoascout.field.plots import Plot, Role
from cocoascout.field.register import Register
from cocoascout.field.suspects import Status
from cocoascout.field.zones import Kind
from cocoascout.mapping.district.combine import District
from cocoascout.mapping.district.flights import Flight
from cocoascout.mapping.paper import render

REPORT_FILE = "report.html"
MOSTLY = 0.5
"""Of a plot that a flight must photograph for it to count as flown. Every flight sees a strip of its neighbours."""


@dataclass
class Tally:
    flown_ha: dict[str, float] = field(default_factory=dict)
    """By plot."""
    visited: set[str] = field(default_factory=set)
    confirmed: int = 0
    treated_ha: list[float] = field(default_factory=list)
    """For each order felled."""

    @classmethod
    def total(cls, tallies: Iterable["Tally"]) -> "Tally":
        """A plot that was flown, or a place that was visited, in two months counts once."""
        total = cls()
        for tally in tallies:
            total.flown_ha |= tally.flown_ha
            total.visited |= tally.visited
            total.confirmed += tally.confirmed
            total.treated_ha += tally.treated_ha
        return total


def tallies(district: District) -> dict[tuple[str, str], Tally]:
    """By village and month, such as 2026-11, in order. Either is empty where it is not known."""
    register = Register(row.areas.plot for row in district.rows)
    found: dict[tuple[str, str], Tally] = defaultdict(Tally)
    spellings: dict[str, str] = {}

    def tally(plot: Plot | None, day: str | None) -> Tally:
        village = plot.detail(Role.VILLAGE) if plot else ""
        return found[spellings.setdefault(fold(village), village), (day or "")[:7]]

    def plot_at(point: shapely.Point) -> Plot | None:
        return next(iter(register.touching(point)), None)

    for row in district.rows:
        for flight in (flight for flight in row.flights if has_flown(flight, row.areas.plot)):
            tally(row.areas.plot, flight.flown).flown_ha[row.areas.plot.label] = row.areas.area_ha
    for place in (place for flight in district.flights for place in flight.places):
        for visit in (event for event in place.events if event.action in VISITS and event.id not in place.struck):
            tally(plot_at(place.last_outline.point_on_surface()), visit.day).visited.add(place.id)
    for suspect in (outbreak.suspect for outbreak in district.outbreaks):
        if suspect.status == Status.CONFIRMED and suspect.verdict:
            tally(plot_at(shapely.Point(suspect.lonlat)), suspect.verdict.day).confirmed += 1
    for account in district.accounts:
        if account.issued.felling and not account.issued.is_cancelled:
            plot = plot_at(shapely.Point(account.issued.version.lonlat))
            tally(plot, account.issued.felling.day).treated_ha.append(account.removal_ha)
    return dict(sorted(found.items()))


def has_flown(flight: Flight, plot: Plot) -> bool:
    return bool((plot.shape & flight.photographed).area >= MOSTLY * plot.shape.area)


def report_page(district: District) -> str:
    """In the current language."""
    rows = tallies(district)
    confirmed_ha = sum(row.areas.confirmed_ha[Kind.REMOVAL] for row in district.rows)
    return render(
        "report.html",
        name=district.name,
        rows=rows,
        total=Tally.total(rows.values()),
        plots=len(district.rows),
        to_check=sum(outbreak.suspect.status == Status.SUSPECTED for outbreak in district.outbreaks),
        confirmed_ha=confirmed_ha,
        provisional_ha=abs(sum(row.areas.hectares[Kind.REMOVAL] for row in district.rows) - confirmed_ha),
        simulated=any(flight.simulated for flight in district.flights),
    )
