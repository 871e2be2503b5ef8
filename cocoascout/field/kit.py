"""Which places the scouts' kit lists."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

from cocoascout.core.evidence import Evidence
from cocoascout.field.findings import Findings
from cocoascout.field.log.draft import Draft
from cocoascout.field.log.events import Action, Origin
from cocoascout.field.plots import Plot
from cocoascout.field.register import Selection
from cocoascout.field.route import SPOT_RADIUS_M, random_spots
from cocoascout.field.shapes import Shape, disc
from cocoascout.field.suspects import Status, Suspect
from cocoascout.field.throughout import crossing
from cocoascout.field.work.ledger import IssuedOrder, Step
from cocoascout.field.work.order import Order

MAX_SPOTS = 200


@dataclass(frozen=True)
class KitOptions:
    spots: int = 5
    """How many random unflagged places the survey is to have in all. They keep their ids from kit to kit."""
    only_sent: bool = False
    """Leaves out the suspects that were not sent from the desk."""
    labels: Sequence[str] | None = None
    """Of the only plots to visit."""
    name: str = ""
    """Of that selection. The kit's files start with it."""

    def within(self, selection: Selection, plots: Sequence[Plot]) -> Self:
        if not selection:
            return self
        return replace(self, labels=[plot.label for plot in selection.of(plots)], name=selection.name or "plots")

    def takes(self, label: str | None) -> bool:
        return self.labels is None or label in self.labels


@dataclass(frozen=True)
class Stop:
    id: str
    """A place's id, or the number of the order whose felled ground is to be walked around."""
    outline: Shape
    lonlat: tuple[float, float]
    plot: Plot | None
    place: Suspect | None = None
    """None for the edge of felled ground."""

    @property
    def label(self) -> str | None:
        return self.plot.label if self.plot else None

    @property
    def way(self) -> list[tuple[float, float]]:
        """Where the scout goes: to its middle, or across it if it declines throughout."""
        return crossing(self.outline) if self.place and self.place.is_throughout else [self.lonlat]

    @property
    def is_spot(self) -> bool:
        return self.place is not None and self.place.origin == Origin.SPOT


def stops_of(
    evidence: Evidence, findings: Findings, options: KitOptions, leave_out: Collection[str] = ()
) -> list[Stop]:
    """The places that wait for a verdict, and the edges of felled ground, where the virus comes back first."""
    plots = {areas.plot.label: areas.plot for areas in findings.plots}
    suspects = [s for s in findings.suspects if not options.only_sent or s.decision == Action.SENT or s.doubt]
    places = {p.id: p for p in (*suspects, *findings.spots[: options.spots]) if p.status == Status.SUSPECTED}
    stops = [Stop(p.id, p.outline, p.lonlat, plots.get(p.plot or ""), p) for p in places.values()]
    for order in (order.version for order in findings.orders if _edge_is_unchecked(order, evidence)):
        lon, lat = order.corners[0][0].tolist()
        stops.append(Stop(order.number or "", order.ground, (lon, lat), order.plot))
    return [stop for stop in stops if options.takes(stop.label) and stop.id not in leave_out]


def orders_to_follow(findings: Findings, options: KitOptions, leave_out: Collection[str] = ()) -> list[Order]:
    """Those on which the form may report."""
    live = [order for order in findings.orders if not order.is_cancelled and order.number not in leave_out]
    unfinished = [order for order in live if not (order.done(Step.PAID) and order.done(Step.REPLANTED))]
    return [order.order for order in unfinished if options.takes(order.version.label)]


def fingerprint(stops: Sequence[Stop | Suspect]) -> str:
    """A kit is out of date once this changes."""
    listed = sorted((stop.id, stop.outline.wkb_hex) for stop in stops)
    return hashlib.sha256(repr(listed).encode()).hexdigest()[:16]


def list_stops(draft: Draft, evidence: Evidence, findings: Findings, options: KitOptions) -> None:
    """Freeze the outlines that scouts will be shown, and add the spot checks that are still wanted."""
    for stop in (stop for stop in stops_of(evidence, findings, options) if stop.place):
        place = draft.find(stop.id)
        if place.listed_outline != stop.outline:
            draft.add(draft.event_on(place, Action.LISTED, outline=stop.outline, shown=stop.outline), place)
    survey_id = evidence.survey_id
    seeds = [f"{survey_id} {number}" for number in range(len(findings.spots), min(options.spots, MAX_SPOTS))]
    for lonlat in random_spots(findings, seeds):
        draft.add(draft.new_place(survey_id, Origin.SPOT, Action.LISTED, disc(lonlat, SPOT_RADIUS_M)))


def _edge_is_unchecked(order: IssuedOrder, evidence: Evidence) -> bool:
    """Since the felling, and again after each later flight."""
    flown = evidence.flown_on or ""
    return bool(
        order.felling and not order.is_cancelled and not order.was_inspected_since(max(flown, order.felling.day))
    )
