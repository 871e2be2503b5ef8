"""Which of one survey's entries another needs, so that flights over one ground agree on its verdicts and orders."""

from collections.abc import Collection

import shapely

from cocoascout.field.ids import PREFIX_LENGTH, prefix_of
from cocoascout.field.log.entries import LogEntry
from cocoascout.field.log.events import Action, Origin
from cocoascout.field.log.record import EntryKind, FieldRecord
from cocoascout.field.shapes import METRE_DEG, Shape, merged
from cocoascout.field.work.ledger import IssuedOrder

GROWTH_M = 30.0
"""More than an outline grows to hold a scout's count."""


def orders_answered_for(record: FieldRecord, survey_id: str) -> dict[str, IssuedOrder]:
    """A survey may amend its own orders, and those of an earlier one whose plot and outbreaks it knows."""
    if not record.orders:
        return {}
    known = record.taken_ids | record.places.keys()
    own = {prefix_of(survey_id), *(carried.into for carried in record.carried)}
    own |= {name[:PREFIX_LENGTH] for name in known} - record.earlier_margins_m.keys()

    def is_answered_for(order: IssuedOrder) -> bool:
        issuer, version = order.last_word.data["survey"], order.version
        if issuer not in record.earlier_margins_m:
            return issuer in own
        has_plot = not (version.plot and record.plots) or bool(record.plots.touching(shapely.Point(version.lonlat)))
        return has_plot and all(outbreak.id in known for outbreak in version.outbreaks)

    return {number: order for number, order in record.orders.items() if is_answered_for(order)}


def to_carry(source: FieldRecord, ground: Shape | None) -> list[LogEntry]:
    """All that was entered about this ground, or about any. An order comes with every outbreak that it rests on."""
    places = [p for p in source.places.values() if p.origin != Origin.SPOT or p.decision == Action.CONFIRMED]
    ids = {place.id for place in places if ground is None or ground.intersects(place.last_outline)}
    numbers = {n for n, order in source.orders.items() if ground is None or ground.intersects(order.version.ground)}
    numbers |= _resting_on(source, ids)
    ids |= {outbreak.id for number in numbers for outbreak in source.orders[number].version.outbreaks}
    return _entries(source, ids, numbers | _resting_on(source, ids))


def to_share(source: FieldRecord, own: FieldRecord) -> list[LogEntry]:
    """What was entered about the places that both know, and the orders that could take the same ground as its own."""
    ids = source.places.keys() & (own.places.keys() | own.model_outlines.keys())
    numbers = (source.orders.keys() & own.orders.keys()) | _resting_on(source, ids)
    if others := source.orders.keys() - numbers:
        outlines = [place.last_outline for place in own.places.values() if place.decision == Action.CONFIRMED]
        widest_m = max([own.rules.removal_m, *(removal_m for _, removal_m in own.rules.larger)])
        reach = merged(outlines).buffer((widest_m + GROWTH_M) * METRE_DEG, quad_segs=2)
        numbers |= {number for number in others if reach.intersects(source.orders[number].version.ground)}
    return _entries(source, ids, numbers)


def _resting_on(source: FieldRecord, ids: Collection[str]) -> set[str]:
    return {n for n, order in source.orders.items() if any(outbreak.id in ids for outbreak in order.version.outbreaks)}


def _entries(source: FieldRecord, ids: Collection[str], numbers: Collection[str]) -> list[LogEntry]:
    """A kit's listings stay behind, since each flight's kit shows its own outlines."""
    places = [source.places[name] for name in ids if name in source.places]
    events = [event for place in places for event in place.events if event.action != Action.LISTED]
    orders = [source.orders[number] for number in numbers]
    wanted = {event.id for event in events} | {entry.id for order in orders for entry in order.entries}
    submissions = {event.submission for event in events} | {w.submission for order in orders for w in order.history}
    strikable = wanted | submissions
    return [
        entry
        for entry in (source.log if wanted else ())
        if entry.id in wanted or (entry.kind == EntryKind.NOT_APPROVED and strikable & set(entry.data["strikes"]))
    ]
