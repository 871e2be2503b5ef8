"""The little that a district needs of each results folder, so that a thousand fit in memory."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import shapely

from cocoascout.core.evidence import Cover, Evidence
from cocoascout.field.ids import prefix_of
from cocoascout.field.log.places import PlaceRecord
from cocoascout.field.log.record import FieldRecord
from cocoascout.field.log.sharing import orders_answered_for
from cocoascout.field.plots import Plot
from cocoascout.field.register import Register
from cocoascout.field.rules import Rules
from cocoascout.field.shade import Shade
from cocoascout.field.shapes import METRE_DEG, Shape, merged, polygons, traced
from cocoascout.field.suspects import Status, Suspect, list_places
from cocoascout.field.work.accounts import OrderAccount

ROUGH_M = 0.9
"""Takes the steps out of an outline traced along cells."""
WELL_INSIDE_M = 3.0


@dataclass(frozen=True)
class Flight:
    name: str
    """Its folder's."""
    flown: str | None
    simulated: bool
    photographed: Shape
    """Everything within the outer edge of its pictures."""
    judged: Shape
    plots: Sequence[Plot]
    """Those that it photographed."""
    suspects: Sequence[Suspect]
    """Without the rejected."""
    rules: Rules
    link: str | None = None
    """To its own map."""
    prefix: str = ""
    earlier_prefixes: Collection[str] = ()
    """The letters of the surveys that it carries on from."""
    places: Sequence[PlaceRecord] = ()
    """Every place that anything was entered about, rejected or not."""
    accounts: Sequence[OrderAccount] = ()
    shade: Shade = field(default_factory=Shade)


def flight_of(name: str, evidence: Evidence, record: FieldRecord, link: str | None = None) -> Flight:
    """Its zones are not drawn, as the district draws its own."""
    places, _ = list_places(evidence, record)
    photographed, judged = ground_of(evidence)
    return Flight(
        name=name,
        flown=evidence.flown_on,
        simulated=evidence.simulated,
        photographed=photographed,
        judged=judged,
        plots=plots_within(record.plots, photographed),
        suspects=[place for place in places if place.is_suspect and place.status != Status.REJECTED],
        rules=record.rules,
        link=link,
        prefix=prefix_of(evidence.survey_id),
        earlier_prefixes=tuple(record.earlier_margins_m),
        places=[place for place in record.places.values() if place.is_touched],
        accounts=[
            OrderAccount(order, record.rules) for order in orders_answered_for(record, evidence.survey_id).values()
        ],
        shade=Shade.of(evidence),
    )


def without_what_is_superseded(flights: Sequence[Flight]) -> list[Flight]:
    """From oldest first, likewise. Each place and order is left only with the latest flight that knows it.

    A suspect that nobody has visited is dropped once a flight that carries on from its own has judged its ground again.
    """
    seen: set[str] = set()
    judged_again: dict[str, list[Shape]] = defaultdict(list)
    kept = []
    for flight in reversed(flights):
        again = merged(judged_again[flight.prefix]).buffer(-WELL_INSIDE_M * METRE_DEG)
        suspects = [
            s for s in flight.suspects if s.id not in seen and (s.record.is_touched or not again.contains(s.outline))
        ]
        places = [place for place in flight.places if place.id not in seen]
        accounts = [account for account in flight.accounts if account.issued.number not in seen]
        kept.append(replace(flight, suspects=suspects, places=places, accounts=accounts))
        seen |= {item.id for item in suspects} | {place.id for place in places} | {a.issued.number for a in accounts}
        for prefix in flight.earlier_prefixes:
            judged_again[prefix].append(flight.judged)
    return kept[::-1]


def ground_of(evidence: Evidence) -> tuple[Shape, Shape]:
    """What was photographed, with any holes filled, and what was judged."""
    photographed, judged = [], []
    for site in evidence.sites:
        judged_m = traced(site.grid, site.cover == Cover.JUDGED)
        unjudged_m = traced(site.grid, (site.cover != Cover.JUDGED) & (site.cover != Cover.NOT_PHOTOGRAPHED))
        filled_m = merged(shapely.polygons(shapely.get_exterior_ring(polygons(judged_m | unjudged_m))))
        outer, inner = shapely.transform(shapely.simplify([filled_m, judged_m], ROUGH_M), site.frame.to_lonlat)
        photographed.append(outer)
        judged.append(inner)
    return merged(photographed), merged(judged)


def plots_within(plots: Sequence[Plot], ground: Shape) -> list[Plot]:
    return Register.of(plots).touching(ground)
