"""Recording what people say of a place, from the desk or from the ground."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

import shapely

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Evidence
from cocoascout.core.i18n import Message
from cocoascout.core.tables import fold
from cocoascout.field.findings import Findings
from cocoascout.field.ids import new_id
from cocoascout.field.record import Action, Event, Field, Origin, Place
from cocoascout.field.shapes import METRE_DEG, Shape, area_m2, disc, distance_m, merged, tidy
from cocoascout.field.suspects import extent, histories_of, is_fixed, site_of, trees_counted
from cocoascout.results.publish import amend

FAR_M = 30.0
"""A phone under trees is out by 10 m or so. Much beyond that, the scout stood somewhere else."""
SAME_TREE_M = 1.0
MAX_CORNERS, MAX_OUTLINE_HA, MAX_NOTE, MAX_TREES = 2000, 10, 2000, 20_000
FROM_THE_GROUND = (Action.CONFIRMED, Action.REJECTED)


@dataclass(frozen=True)
class Verdict:
    id: str
    """Empty for a new place: one ADDED at the desk, or CONFIRMED by a scout who came upon it."""
    action: Action
    outline: Shape | None = None
    """For REDRAWN and ADDED, in longitude and latitude."""
    trees: int | None = None
    """Sick trees counted."""
    lonlat: tuple[float, float] | None = None
    note: str = ""
    scout: str = ""
    source: Message | None = None
    """Where it was written, to name in a refusal."""


@dataclass(frozen=True)
class Outcome:
    findings: Findings
    recorded: Sequence[Event]
    overturned: Sequence[str]
    """Ids whose earlier verdict from the ground was reversed."""
    repeated: int
    """Verdicts that were already on record, and changed nothing."""


def record(folder: Path, evidence: Evidence, verdicts: Sequence[Verdict]) -> Outcome:
    """Add verdicts to the history and publish the outcome. If one is refused, none is kept."""
    recorded: list[Event] = []
    overturned: list[str] = []

    def append(field: Field) -> Field:
        places, histories = dict(field.places), histories_of(field)
        by_spelling = {fold(name): name for name in places}
        answered: dict[str, Action] = {}
        for verdict in verdicts:
            with _naming(verdict.source):
                _check_values(verdict)
                name = _known(verdict.id, by_spelling) if verdict.id else _locate(evidence, field, verdict, places)
                history = histories.setdefault(name, [])
                event = _event(field, verdict, name, places[name], history)
                if event.action in FROM_THE_GROUND and answered.setdefault(name, event.action) != event.action:
                    raise UserError("{id} is both confirmed and rejected. Keep one of the two.", id=name)
                if _is_on_record(event, history, in_batch=len(verdicts) > 1):
                    continue
            if history and {history[-1].action, event.action} == set(FROM_THE_GROUND):
                overturned.append(name)
            recorded.append(event)
            history.append(event)
            places[name] = replace(places[name], outline=event.outline)
        return replace(field, places=places, history=[*field.history, *recorded])

    findings = amend(folder, evidence, append)
    return Outcome(findings, recorded, overturned, len(verdicts) - len(recorded))


@contextmanager
def _naming(source: Message | None) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        if source is None:
            raise
        raise UserError("{where}: {why} Nothing was recorded.", where=source, why=error.message) from error


def _check_values(verdict: Verdict) -> None:
    if len(verdict.note) + len(verdict.scout) > MAX_NOTE:
        raise UserError("The note is over {limit} characters. Shorten it.", limit=MAX_NOTE)
    if verdict.trees is not None and not 0 <= verdict.trees <= MAX_TREES:
        raise UserError("The number of sick trees must be from 0 to {limit}.", limit=MAX_TREES)
    if verdict.trees == 0 and verdict.action == Action.CONFIRMED:
        raise UserError("It is confirmed, but with 0 sick trees. Correct one or the other.")
    if verdict.lonlat and not (abs(verdict.lonlat[0]) <= 180 and abs(verdict.lonlat[1]) <= 90):
        raise UserError("The position is not in degrees. Write it like 6.98123 and -5.74432.")


def _known(typed: str, by_spelling: dict[str, str]) -> str:
    if fold(typed) not in by_spelling:
        raise UserError('This survey has no id "{id}". Is it mistyped, or from another farm?', id=typed[:40])
    return by_spelling[fold(typed)]


def _locate(evidence: Evidence, field: Field, verdict: Verdict, places: dict[str, Place]) -> str:
    """The id for a verdict that came without one. A new place is added to `places`."""
    if verdict.action == Action.ADDED:
        outline = _drawn(verdict.outline)
    elif verdict.action == Action.CONFIRMED and verdict.lonlat:
        outline = _around(verdict.lonlat, verdict.trees, field)
    else:
        raise UserError("A place without an id must be confirmed, and have a latitude and a longitude.")
    _check_near_survey(evidence, field, outline)
    origin, centre = Origin.DESK if verdict.action == Action.ADDED else Origin.SCOUT, outline.centroid
    for name, place in places.items():
        # The same sheet or the same click, sent twice, must not make two outbreaks.
        if place.origin == origin and place.outline.centroid.dwithin(centre, SAME_TREE_M * METRE_DEG):
            return name
    name = new_id(evidence.survey_id, outline, places)
    places[name] = Place(origin, outline)
    return name


def _event(field: Field, verdict: Verdict, name: str, place: Place, history: Sequence[Event]) -> Event:
    standing = history[-1].action if history else None
    if standing in FROM_THE_GROUND and verdict.action not in (*FROM_THE_GROUND, Action.REOPENED):
        raise UserError("A scout has judged {id}. Reopen it before changing it from the desk.", id=name)
    outline = shown = place.outline
    if verdict.action in FROM_THE_GROUND and not is_fixed(history):
        outline = shown = field.issued.get(name, shown)
    if verdict.lonlat:
        _check_near(name, shown, verdict.lonlat)
    if verdict.action == Action.REDRAWN:
        outline = _drawn(verdict.outline)
        if distance_m(outline, shown) > FAR_M:
            raise UserError("The new outline is far from {id}. Add it as a new suspect.", id=name)
    elif verdict.action == Action.CONFIRMED and _is_a_circle(place, history):
        centre = verdict.lonlat or (shown.centroid.x, shown.centroid.y)
        outline = _around(centre, verdict.trees or trees_counted(history), field)
    said = (verdict.trees, verdict.lonlat, verdict.note, verdict.scout)
    return Event(name, verdict.action, time.time(), outline, shown, *said)


def _is_on_record(event: Event, history: Sequence[Event], *, in_batch: bool) -> bool:
    """A verdict on its own is meant. One among others may be a row left in a sheet that is imported as it grows."""
    if not in_batch:
        return any(_repeats(event, earlier) for earlier in history[-1:])
    standing = takewhile(lambda earlier: earlier.action == event.action, history[::-1])
    if any(_repeats(event, earlier) for earlier in standing):
        return True
    if any(_repeats(event, earlier) for earlier in history):
        raise UserError(
            "This verdict on {id} was recorded before, and then changed. If the row is old, delete it. "
            "If it is from a new visit, say so in its note.",
            id=event.id,
        )
    return False


def _repeats(event: Event, earlier: Event) -> bool:
    outline = event.outline if event.action in FROM_THE_GROUND else earlier.outline
    return replace(earlier, at_s=event.at_s, outline=outline, shown=event.shown) == event


def _is_a_circle(place: Place, history: Sequence[Event]) -> bool:
    """Whether nobody outlined it, so that its size follows the latest count."""
    return place.origin in (Origin.SPOT, Origin.SCOUT) and all(event.action != Action.REDRAWN for event in history)


def _around(lonlat: tuple[float, float], trees: int | None, field: Field) -> Shape:
    return disc(lonlat, field.rules.tree_spacing_m * math.sqrt((trees or 1) / math.pi))


def _drawn(outline: Shape | None) -> Shape:
    corners = shapely.get_coordinates(outline)
    if 4 <= len(corners) <= MAX_CORNERS and (abs(corners) <= (180, 90)).all():
        shape = tidy(merged(tidy(outline)))
        if 1 <= area_m2(shape) <= MAX_OUTLINE_HA * 1e4:
            return shape
    raise UserError(
        "An outline needs 3 to {corners} corners, and an area from 1 m² to {ha} ha. Draw it again.",
        corners=MAX_CORNERS,
        ha=MAX_OUTLINE_HA,
    )


def _check_near(name: str, outline: Shape, lonlat: tuple[float, float]) -> None:
    if (gap_m := distance_m(outline, shapely.Point(lonlat))) > FAR_M:
        raise UserError(
            "The position is {metres} m from {id}. Check the id, the minus sign, and that lat and lon are not swapped.",
            metres=round(gap_m),
            id=name,
        )


def _check_near_survey(evidence: Evidence, field: Field, outline: Shape) -> None:
    site = site_of(evidence, outline)
    ground = [plot.shape for plot in field.plots] + ([extent(site)] if site else [])
    if not any(distance_m(outline, shape) <= FAR_M for shape in ground):
        raise UserError("That place is outside this survey and its plots. Check its latitude and longitude.")
