"""The outlines that the model gives now, beyond the ground that people have settled, and their ids."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from cocoascout.core.arrays import Array
from cocoascout.core.evidence import Evidence, Site
from cocoascout.field.crown_cover import CROWN_FROM
from cocoascout.field.ids import PREFIX_LENGTH, SAME_PLACE_M, new_id, prefix_of, recognise
from cocoascout.field.log.events import DECIDING, REJECTIONS, Action, Origin
from cocoascout.field.log.places import PlaceRecord
from cocoascout.field.log.record import FieldRecord
from cocoascout.field.outbreaks import SPECK_M2, find_outbreaks
from cocoascout.field.shapes import Shape, merged, polygons, to_degrees, to_metres
from cocoascout.field.sites import extent
from cocoascout.field.throughout import split_by_plot
from cocoascout.field.work.ledger import IssuedOrder

SETTLED_MARGIN_M = 1.0
"""How far beyond a judged outline a later run may differ without raising a new suspect."""


@dataclass(frozen=True)
class _Settled:
    """Ground on which the model raises no other suspect."""

    shape: Shape
    margin_m: float
    is_earlier: bool


def flagged_outlines(evidence: Evidence, record: FieldRecord, fixed: Mapping[str, Shape]) -> dict[str, Shape]:
    """By id. `fixed` holds the outlines that people have decided."""
    settled = [ground for name, outline in fixed.items() for ground in _settled(record, record.places[name], outline)]
    outlines = [outline for site in evidence.sites for outline in _outlines(evidence, site, record, settled)]
    return _name(evidence, record, [part for outline in outlines for part in split_by_plot(outline, record.plots)])


def felled_before(evidence: Evidence, record: FieldRecord) -> list[IssuedOrder]:
    """The orders whose felling this flight should show: it was entered in an earlier survey, or dated before it."""
    flown = (evidence.flown_on or "") if record.carried else ""
    return [
        order
        for order in record.orders.values()
        if order.felling
        and (order.felling.entry.data["survey"] in record.earlier_margins_m or order.felling.day < flown)
    ]


def _settled(record: FieldRecord, place: PlaceRecord, outline: Shape) -> list[_Settled]:
    """An outline that was a mistake must not go on hiding any."""
    if place.origin != Origin.MODEL:
        shapes = [] if place.decision in REJECTIONS else [outline]
    else:
        models_own = [event.shown for event in place.events if event.action == Action.REDRAWN][:1]
        shapes = [outline, *models_own, *([place.verdict.shown] if place.verdict else [])]
    # A later verdict on a confirmed outbreak keeps the outline that the earlier flight gave it.
    drawn_by = [event for event in place.events if event.action in DECIDING and event.outline == place.fixed_outline]
    margin_m = record.earlier_margins_m.get(drawn_by[0].made_in) if drawn_by else None
    return [_Settled(shape, margin_m or SETTLED_MARGIN_M, margin_m is not None) for shape in dict.fromkeys(shapes)]


def _outlines(evidence: Evidence, site: Site, record: FieldRecord, settled: Sequence[_Settled]) -> list[Shape]:
    nearby = extent(site, max((ground.margin_m for ground in settled), default=0))

    def nearby_m(shapes: Sequence[Shape]) -> Array:
        parts = polygons(shapes)
        return np.asarray(to_metres(site.frame, parts[shapely.intersects(nearby, parts)]))

    def with_margins_m(*, is_earlier: bool) -> Shape:
        grounds = [ground for ground in settled if ground.is_earlier == is_earlier and nearby.intersects(ground.shape)]
        shapes_m = to_metres(site.frame, np.array([ground.shape for ground in grounds], object))
        return merged(shapely.buffer(shapes_m, np.array([ground.margin_m for ground in grounds]), quad_segs=2))

    felled_m = merged(nearby_m([order.version.ground for order in felled_before(evidence, record)]))
    # What an earlier verdict settled has been felled, so whatever declines there now is news.
    hidden_m = [with_margins_m(is_earlier=False), with_margins_m(is_earlier=True) - felled_m]
    outlines_m = find_outbreaks(
        site.grid,
        _without_bare_ground(site, felled_m),
        record.rules.threshold_or(evidence.threshold),
        crown=site.crown,
        ignore_m=merged([*hidden_m, *nearby_m([record.rules.not_cocoa, *_seen_cleared(evidence, record)])]),
        speck_m2=0 if evidence.closeups else SPECK_M2,
    )
    return list(to_degrees(site.frame, outlines_m))


def _without_bare_ground(site: Site, felled_m: Shape) -> Array:
    """Cut branches and litter can score as high as a dead crown."""
    if site.crown is None or felled_m.is_empty:
        return site.score
    rows, columns = np.nonzero(site.crown < CROWN_FROM)
    is_felled = shapely.contains_xy(felled_m, *site.grid.to_xy(np.column_stack([columns, rows]) + 0.5).T)
    score = site.score.copy()
    score[rows[is_felled], columns[is_felled]] = 0
    return score


def _seen_cleared(evidence: Evidence, record: FieldRecord) -> list[Shape]:
    """Ordered ground that this flight's own pictures show to be open, whether or not anyone reported the felling."""
    audits = [entry.data for order in record.orders.values() for entry in order.audits]
    return [shapely.from_wkb(audit["cleared"]) for audit in audits if audit["survey"] == prefix_of(evidence.survey_id)]


def _name(evidence: Evidence, record: FieldRecord, outlines: Sequence[Shape]) -> dict[str, Shape]:
    """Each of the model's outlines keeps the id that its ground has had, unless a person has fixed that place."""
    logged = {entry.subject for entry in record.log}
    movable = {name: outline for name, outline in sorted(record.model_outlines.items()) if name not in logged}
    for name, place in record.places.items():
        if place.origin == Origin.MODEL and place.fixed_outline is None:
            movable[name] = record.model_outlines.get(name) or place.last_outline
    # An id that this survey has only drawn gives way to an earlier survey's.
    margins_m = record.earlier_margins_m
    first = {name: shape for name, shape in movable.items() if name in logged or name[:PREFIX_LENGTH] in margins_m}
    within_m = max([SAME_PLACE_M, *margins_m.values()])
    ids = recognise(outlines, first, within_m) if margins_m else [None] * len(outlines)
    unnamed = [outline for name, outline in zip(ids, outlines) if name is None]
    others = iter(recognise(unnamed, {name: shape for name, shape in movable.items() if name not in ids}))
    named, taken = {}, record.taken_ids
    for known, outline in zip(ids, outlines):
        name = known or next(others) or new_id(evidence.survey_id, outline, taken)
        taken.add(name)
        named[name] = outline
    return named
