"""Suspects: what the model finds now, reconciled with what people have said of each place."""

from dataclasses import dataclass
from enum import StrEnum

import shapely

from cocoascout.core.evidence import Evidence
from cocoascout.core.i18n import Message
from cocoascout.field.causes import cause_name
from cocoascout.field.counts import Fit, fit
from cocoascout.field.flagged import flagged_outlines
from cocoascout.field.log.events import DECIDING, LEFT_OPEN, REJECTIONS, RULINGS, Action, Event, Origin, Outlined
from cocoascout.field.log.places import PlaceRecord
from cocoascout.field.log.record import FieldRecord
from cocoascout.field.outbreaks import Support, deepest_point, support
from cocoascout.field.shapes import Shape, area_m2, frame_at, to_metres
from cocoascout.field.sites import is_in_region, site_of
from cocoascout.field.throughout import is_throughout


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
    cause: str = ""
    earlier: Message | None = None
    """Its rejection after an earlier flight, for the reviewer."""
    is_throughout: bool = False
    """It covers most of a plot, or as much ground as one."""
    height_m: float | None = None
    """Above the cocoa around it."""
    is_under_shade: bool = False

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
    def lacks_edge(self) -> bool:
        return self.verdict is not None and self.verdict.outlined == Outlined.EDGELESS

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

    @property
    def left_open(self) -> Action | None:
        """Why it is still open, if it has had a visit."""
        return self.last_action if self.last_action in LEFT_OPEN else None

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
            "cause": self.cause,
            "earlier": str(self.earlier) if self.earlier else None,
            "extent": "throughout" if self.is_throughout else None,
            "height_m": self.height_m,
            "shade": "under" if self.is_under_shade else None,
        }


def list_places(evidence: Evidence, record: FieldRecord) -> tuple[list[Suspect], dict[str, Shape]]:
    """Suspects and spot checks, the most pressing first; and by id, the outlines that the model gives now."""
    fixed = {name: _fit(place, record) for name, place in record.places.items() if place.fixed_outline}
    found = flagged_outlines(evidence, record, {name: fitted.outline for name, fitted in fixed.items()})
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
    said = place.standing_of((*RULINGS, *LEFT_OPEN, Action.NOTED))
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
        cause=place.last_visit.cause if place.last_visit else "",
        earlier=_earlier_rejection(record, place),
        is_throughout=is_throughout(fitted.outline, record.plots),
        height_m=seen.height_m,
        is_under_shade=seen.is_under_shade,
    )


def _earlier_rejection(record: FieldRecord, place: PlaceRecord) -> Message | None:
    rejections = [event for event in place.events if event.action in REJECTIONS]
    rejections = [event for event in rejections if record.is_earlier(event) and event.id not in place.struck]
    is_worse = bool(place.standing_of([Action.WORSE]))
    if not rejections or not (is_worse or rejections[-1] in place.standing):
        return None
    last = rejections[-1]
    cause = (
        Message("Not cocoa") if last.action == Action.DISMISSED else cause_name(last.cause) or Message("no cause given")
    )
    if is_worse:
        return Message("Rejected on {day} ({cause}), but it has got worse since.", day=last.day, cause=cause)
    return Message("Rejected on {day} ({cause}), after an earlier flight.", day=last.day, cause=cause)
