"""Suspects: what the model finds now, reconciled with what people have said of each place."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import shapely

from cocoascout.core.arrays import Array
from cocoascout.core.evidence import Evidence, Site
from cocoascout.core.i18n import Message
from cocoascout.field.counts import Fit, fit
from cocoascout.field.ids import new_id, recognise
from cocoascout.field.log.events import DECIDING, RULINGS, Action, Event, Origin, Outlined
from cocoascout.field.log.places import PlaceRecord
from cocoascout.field.log.record import FieldRecord
from cocoascout.field.outbreaks import SPECK_M2, Support, deepest_point, find_outbreaks, support
from cocoascout.field.shapes import Shape, area_m2, frame_at, merged, polygons, to_degrees, to_metres
from cocoascout.field.sites import extent, is_in_region, site_of

SETTLED_MARGIN_M = 1.0
"""How far beyond a judged outline a later run may differ without raising a new suspect."""


class Status(StrEnum):
    CONFIRMED = "confirmed"
    SUSPECTED = "suspected"
    REJECTED = "rejected"
    """By a scout, or dismissed at the desk."""


STATUS_AFTER: dict[Action | None, Status] = {
    Action.CONFIRMED: Status.CONFIRMED,
    Action.REJECTED: Status.REJECTED,
    Action.DISMISSED: Status.REJECTED,
}


@dataclass(frozen=True)
class Suspect:
    id: str
    status: Status
    outline: Shape
    """In longitude and latitude."""
    lonlat: tuple[float, float]
    """Inside the outline."""
    area_m2: float
    trees: int
    """The scout's count, or else an estimate from the area."""
    score: float | None
    views: int
    error_m: float | None
    plot: str | None
    note: str
    record: PlaceRecord
    doubt: Message | None = None
    """What a person must settle: verdicts that contradict, or a count or position that does not fit."""
    is_held: bool = False
    """Nothing is felled for it until then."""

    @property
    def origin(self) -> Origin:
        return self.record.origin

    @property
    def decision(self) -> Action | None:
        return self.record.decision

    @property
    def verdict(self) -> Event | None:
        return self.record.verdict

    @property
    def is_suspect(self) -> bool:
        """A spot check is not one until it is confirmed."""
        return self.origin != Origin.SPOT or self.status == Status.CONFIRMED

    @property
    def is_ordered(self) -> bool:
        return self.status == Status.CONFIRMED and not self.is_held

    @property
    def grown_from_m2(self) -> float | None:
        """The area that the scout was shown, if the outline has grown to fit the count or the position."""
        if self.verdict is None:
            return None
        has_grown = self.verdict.outlined == Outlined.ENLARGED or self.outline != self.verdict.outline
        return float(area_m2(self.verdict.shown)) if has_grown else None

    @property
    def last_action(self) -> Action | None:
        if self.verdict:
            return self.verdict.action
        if not (acted := self.record.standing_of(DECIDING)):
            return None
        is_open_again = acted[-1].action == Action.UNDONE or self.record.contested
        return Action.REOPENED if is_open_again else acted[-1].action

    def properties(self) -> dict[str, str | float | None]:
        """As every export gives them."""
        return {
            "id": self.id,
            "status": self.status.value,
            "score": self.score,
            "views": self.views,
            "error_m": self.error_m,
            "area_m2": self.area_m2,
            "plot": self.plot,
            "trees": self.trees,
            "origin": self.origin.value,
            "last_action": self.last_action.value if self.last_action else None,
            "note": self.note,
            "decision": self.decision.value if self.decision else None,
            "held": str(self.doubt) if self.is_held else None,
        }


def list_places(evidence: Evidence, record: FieldRecord) -> tuple[list[Suspect], dict[str, Shape]]:
    """Suspects and spot checks, the most pressing first; and by id, the outlines that the model gives now."""
    fixed = {name: _fit(place, record) for name, place in record.places.items() if place.fixed_outline}
    settled = [shape for name in fixed for shape in _settled(record.places[name], fixed[name].outline)]
    flagged = [outline for site in evidence.sites for outline in _outlines(evidence, site, record, settled)]
    found = _name(evidence, record, flagged)
    staying = {
        name: Fit(record.model_outlines.get(name) or place.last_outline)
        for name, place in record.places.items()
        if place.is_touched or place.origin != Origin.MODEL
    }
    fits = staying | {name: Fit(outline) for name, outline in found.items()} | fixed
    suspects = [
        _describe(evidence, record, record.places.get(name) or PlaceRecord(name), fitted)
        for name, fitted in fits.items()
    ]
    return sorted(suspects, key=_rank), found


def _rank(suspect: Suspect) -> tuple[int, float, float, str]:
    return list(Status).index(suspect.status), -round(suspect.score or 0, 2), -suspect.area_m2, suspect.id


def _fit(place: PlaceRecord, record: FieldRecord) -> Fit:
    if place.verdict and place.verdict.action == Action.CONFIRMED:
        return fit(place.verdict, record.rules)
    return Fit(place.fixed_outline, _contradiction(place) if place.contested else None)


def _contradiction(place: PlaceRecord) -> Message:
    actions = {event.action for event in place.contested}
    if place.rivals:
        return Message("Its ground is also {id}, which has the opposite verdict.", id=place.rivals[0].place)
    if Action.REOPENED in actions:
        return Message("One copy gives a verdict, and another withdraws it.")
    if Action.REJECTED in actions:
        return Message("One copy confirms it, and another rejects it.")
    if len(counts := sorted({event.counted for event in place.contested if event.counted})) > 1:
        return Message("Copies confirm it with different counts: {counts}.", counts=", ".join(map(str, counts)))
    return Message("Copies confirm it with different outlines.")


def _name(evidence: Evidence, record: FieldRecord, outlines: Sequence[Shape]) -> dict[str, Shape]:
    """Each of the model's outlines keeps the id that its ground has had, unless a person has fixed that place."""
    logged = {entry.subject for entry in record.log}
    movable = {name: outline for name, outline in sorted(record.model_outlines.items()) if name not in logged}
    for name, place in record.places.items():
        if place.origin == Origin.MODEL and place.fixed_outline is None:
            movable[name] = record.model_outlines.get(name) or place.last_outline
    named, taken = {}, record.taken_ids
    for known, outline in zip(recognise(outlines, movable), outlines):
        name = known or new_id(evidence.survey_id, outline, taken)
        taken.add(name)
        named[name] = outline
    return named


def _describe(evidence: Evidence, record: FieldRecord, place: PlaceRecord, fitted: Fit) -> Suspect:
    site = site_of(evidence, fitted.outline)
    if site and not is_in_region(site, *fitted.outline.bounds[:2]):
        site = None
    frame = site.frame if site else frame_at(fitted.outline)
    outline_m = to_metres(frame, fitted.outline)
    lon, lat = frame.to_lonlat(deepest_point(outline_m).coords[0]).round(8).tolist()
    seen = support(site, outline_m) if site else Support()
    holders = record.plots.touching(shapely.Point(lon, lat))
    status, verdict = STATUS_AFTER.get(place.decision, Status.SUSPECTED), place.verdict
    may_be_signed = verdict is not None and verdict.is_migrated  # so migration lists a doubt, and holds no order
    doubt, is_held = fitted.doubt, fitted.doubt is not None and not may_be_signed
    if status == Status.CONFIRMED and record.disputes:
        doubt, is_held = record.disputes[0], True
    said = place.standing_of((*RULINGS, Action.NOTED))
    return Suspect(
        id=place.id,
        status=status,
        outline=fitted.outline,
        lonlat=(lon, lat),
        area_m2=round(outline_m.area, 1),
        trees=(verdict and verdict.counted) or max(1, record.rules.trees_in(outline_m.area)),
        score=seen.score,
        views=seen.views,
        error_m=seen.error_m,
        plot=holders[0].label if holders else None,
        note=next((event.note for event in reversed(said) if event.note), ""),
        record=place,
        doubt=doubt,
        is_held=is_held,
    )


def _settled(place: PlaceRecord, outline: Shape) -> list[Shape]:
    """Ground on which the model raises no other suspect. An outline that was a mistake must not go on hiding any."""
    if place.origin != Origin.MODEL:
        return [] if STATUS_AFTER.get(place.decision) == Status.REJECTED else [outline]
    models_own = [event.shown for event in place.events if event.action == Action.REDRAWN][:1]
    return [outline, *models_own, *([place.verdict.shown] if place.verdict else [])]


def _outlines(evidence: Evidence, site: Site, record: FieldRecord, settled: Sequence[Shape]) -> list[Shape]:
    nearby = extent(site, SETTLED_MARGIN_M)

    def nearby_m(shapes: Array) -> Array:
        return np.asarray(to_metres(site.frame, shapes[shapely.intersects(nearby, shapes)]))

    judged_m = nearby_m(polygons(list(dict.fromkeys(settled))))
    bare_m = nearby_m(polygons(record.rules.not_cocoa))
    outlines_m = find_outbreaks(
        site.grid,
        site.score,
        record.rules.threshold_or(evidence.threshold),
        crown=site.crown,
        ignore_m=merged([*shapely.buffer(judged_m, SETTLED_MARGIN_M, quad_segs=2), *bare_m]),
        speck_m2=0 if evidence.closeups else SPECK_M2,
    )
    return list(to_degrees(site.frame, outlines_m))
