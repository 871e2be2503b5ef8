"""A plot's flights, outbreaks and work, in order of date."""

from collections.abc import Iterator
from dataclasses import dataclass

import shapely

from cocoascout.core.days import day_of
from cocoascout.core.i18n import Message
from cocoascout.field.causes import cause_name
from cocoascout.field.form import STATE_NAMES, STEPS
from cocoascout.field.log.events import Action
from cocoascout.field.plots import Plot
from cocoascout.field.work.ledger import IssuedOrder
from cocoascout.field.work.order import Order
from cocoascout.mapping.compare.words import OUTCOMES
from cocoascout.mapping.district.combine import District, PlotRow

PLACE_EVENTS = {
    Action.CONFIRMED: Message("Confirmed"),
    Action.REJECTED: Message("Rejected"),
    Action.UNSURE: Message("Unsure"),
    Action.NOT_FOUND: Message("Not found"),
    Action.DISMISSED: Message("Not cocoa"),
    Action.REOPENED: Message("Reopened"),
    Action.WORSE: Message("Worse than before"),
}


@dataclass(frozen=True)
class Happening:
    day: str
    """Empty for a flight with no date."""
    what: Message
    flight: str
    """The one whose pages show it."""
    place: str = ""
    order: str = ""
    detail: Message | str = ""


def history_of(district: District, row: PlotRow) -> list[Happening]:
    plot = row.areas.plot
    happenings = [
        Happening(flight.flown or "", Message("Flown"), flight.name, detail=flight.name) for flight in row.flights
    ]
    for flight in district.flights:
        for place in (place for place in flight.places if plot.shape.intersects(place.last_outline)):
            events = [event for event in place.events if event.action in PLACE_EVENTS and event.id not in place.struck]
            for event in events:
                detail = Message("Sick trees: {count}", count=event.trees) if event.trees else cause_name(event.cause)
                happenings.append(
                    Happening(event.day, PLACE_EVENTS[event.action], flight.name, place.id, detail=detail)
                )
    for outbreak in (outbreak for outbreak in row.outbreaks if not outbreak.suspect.verdict):
        flight = outbreak.sightings[0].flight
        happenings.append(Happening(flight.flown or "", Message("To check"), flight.name, outbreak.suspect.id))
    for flight in district.flights:
        for account in (account for account in flight.accounts if _is_for(account.issued.version, plot)):
            for day, what, detail in _of_order(account.issued):
                happenings.append(Happening(day, what, flight.name, order=account.issued.number, detail=detail))
    return sorted(happenings, key=lambda happening: happening.day)


def _is_for(order: Order, plot: Plot) -> bool:
    """A later register may give its ground another label."""
    return order.label == plot.label or bool(shapely.intersects_xy(plot.shape, *order.lonlat))


def _of_order(order: IssuedOrder) -> Iterator[tuple[str, Message, Message | str]]:
    for version in order.versions.values():
        what = Message("Amendment {count}", count=version.amendment) if version.amendment else STATE_NAMES["issued"]
        yield version.issued or "", what, Message("{area:.3f} ha", area=version.printed_ha["removal"])
    if order.is_cancelled:
        yield day_of(order.last_word.entered_s).isoformat(), STATE_NAMES["cancelled"], ""
    for work in order.done(*STEPS):
        yield work.day, STEPS[work.step], Message("Trees: {count}", count=work.trees) if work.trees else ""
    for audit in (entry.data["audit"] for entry in order.audits):
        yield audit["flown"] or "", Message("Seen from the air"), OUTCOMES[audit["outcome"]].meaning
