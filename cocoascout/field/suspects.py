"""Suspects: what the model finds now, reconciled with what people have said of each place."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import takewhile

import shapely

from cocoascout.core.evidence import Evidence, Site
from cocoascout.field.ids import new_id, recognise
from cocoascout.field.outbreaks import SPECK_M2, Support, deepest_point, find_outbreaks, support
from cocoascout.field.record import Action, Event, Field, Origin, Place
from cocoascout.field.shapes import Shape, frame_at, merged, polygons, to_degrees, to_metres

SETTLED_MARGIN_M = 1.0
"""How far beyond a judged outline a later run may differ without raising a new suspect."""


class Status(StrEnum):
    CONFIRMED = "confirmed"
    SUSPECTED = "suspected"
    REJECTED = "rejected"


STATUS_AFTER = {Action.CONFIRMED: Status.CONFIRMED, Action.REJECTED: Status.REJECTED, Action.DISMISSED: Status.REJECTED}


@dataclass(frozen=True)
class Suspect:
    id: str
    status: Status
    origin: Origin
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
    history: Sequence[Event]

    @property
    def last(self) -> Event | None:
        return self.history[-1] if self.history else None

    @property
    def counted(self) -> int | None:
        return trees_counted(self.history)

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
            "last_action": self.last.action.value if self.last else None,
            "note": self.last.note if self.last else "",
        }


def site_of(evidence: Evidence, shape: Shape) -> Site | None:
    """The nearest flown site."""
    lon, lat = shape.bounds[:2]
    return min(evidence.sites, key=lambda site: abs(site.frame.lon - lon) + abs(site.frame.lat - lat), default=None)


def extent(site: Site, margin_m: float = 0.0) -> Shape:
    """The site's grid, in longitude and latitude."""
    return to_degrees(site.frame, shapely.box(*site.grid.bounds_m).buffer(margin_m, join_style="mitre"))


def list_places(evidence: Evidence, field: Field) -> list[Suspect]:
    """Suspects and spot checks, the most pressing first."""
    histories, threshold = histories_of(field), field.rules.threshold_or(evidence.threshold)
    fixed = {name: events for name, events in histories.items() if is_fixed(events)}
    settled = [shape for name, events in fixed.items() for shape in _settled(field.places[name].origin, events)]
    found = [
        outline
        for site in evidence.sites
        for outline in _outlines(site, threshold, settled, field.rules.not_cocoa, evidence.closeups)
    ]
    places = {name: p for name, p in field.places.items() if name in histories or p.origin != Origin.MODEL}
    movable = {name: p.outline for name, p in field.places.items() if p.origin == Origin.MODEL and name not in fixed}
    taken = set(field.places)
    for known, outline in zip(recognise(found, movable), found):
        name = known or new_id(evidence.survey_id, outline, taken)
        taken.add(name)
        places[name] = Place(Origin.MODEL, outline)
    places |= {name: Place(field.places[name].origin, events[-1].outline) for name, events in fixed.items()}
    plots = shapely.STRtree([plot.shape for plot in field.plots])
    suspects = [
        describe(evidence, field, plots, name, place, histories.get(name, ())) for name, place in places.items()
    ]
    return sorted(suspects, key=lambda s: (list(Status).index(s.status), -round(s.score or 0, 2), -s.area_m2, s.id))


def histories_of(field: Field) -> dict[str, list[Event]]:
    histories = defaultdict(list)
    for event in field.history:
        histories[event.id].append(event)
    return dict(histories)


def describe(
    evidence: Evidence, field: Field, plots: shapely.STRtree, name: str, place: Place, history: Sequence[Event]
) -> Suspect:
    site = site_of(evidence, place.outline)
    frame = site.frame if site and abs(site.frame.lon - place.outline.bounds[0]) < 1 else frame_at(place.outline)
    outline_m = to_metres(frame, place.outline)
    lon, lat = frame.to_lonlat(shapely.get_coordinates(deepest_point(outline_m))[0]).round(8).tolist()
    seen = support(site, outline_m) if site and frame is site.frame else Support()
    holders = plots.query(shapely.Point(lon, lat), "intersects")
    return Suspect(
        id=name,
        status=_status(history),
        origin=place.origin,
        outline=place.outline,
        lonlat=(lon, lat),
        area_m2=round(outline_m.area, 1),
        trees=trees_counted(history) or max(1, field.rules.trees_in(outline_m.area)),
        score=seen.score,
        views=seen.views,
        error_m=seen.error_m,
        plot=field.plots[holders.min()].label if len(holders) else None,
        history=tuple(history),
    )


def _status(history: Sequence[Event]) -> Status:
    return STATUS_AFTER.get(history[-1].action, Status.SUSPECTED) if history else Status.SUSPECTED


def is_fixed(history: Sequence[Event]) -> bool:
    """Whether a person, and no longer the model, decides the outline."""
    return _status(history) != Status.SUSPECTED or any(e.action in (Action.REDRAWN, Action.ADDED) for e in history)


def trees_counted(history: Sequence[Event]) -> int | None:
    """The latest count since it was confirmed. A later entry that only adds a note does not erase it."""
    confirmations = takewhile(lambda event: event.action == Action.CONFIRMED, history[::-1])
    return next((event.trees for event in confirmations if event.trees), None)


def _settled(origin: Origin, history: Sequence[Event]) -> list[Shape]:
    """Ground on which the model raises no other suspect. An outline that was a mistake must not go on hiding any."""
    if origin != Origin.MODEL:
        return [] if _status(history) == Status.REJECTED else [history[-1].outline]
    models_own = [event.shown for event in history if event.action == Action.REDRAWN][:1]
    return [history[-1].outline, *models_own]


def _outlines(site: Site, threshold: float, settled: Sequence[Shape], not_cocoa: Shape, closeups: bool) -> list[Shape]:
    nearby = extent(site, SETTLED_MARGIN_M)
    judged_m, bare_m = (
        to_metres(site.frame, shapes[shapely.intersects(nearby, shapes)])
        for shapes in (polygons(list(dict.fromkeys(settled))), polygons(not_cocoa))
    )
    ignore_m = merged([*shapely.buffer(judged_m, SETTLED_MARGIN_M, quad_segs=2), *bare_m])
    outlines_m = find_outbreaks(
        site.grid, site.score, threshold, ignore_m=ignore_m, speck_m2=0 if closeups else SPECK_M2
    )
    return list(to_degrees(site.frame, outlines_m))
