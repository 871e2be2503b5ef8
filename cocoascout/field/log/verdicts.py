"""Checks what a person says of a place, from the desk or from the ground, and makes an event of it."""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto

import shapely

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Evidence
from cocoascout.core.i18n import Message
from cocoascout.field.boundaries import MAX_CROSSINGS, is_tangled
from cocoascout.field.counts import enlarged, fit
from cocoascout.field.log.draft import Draft
from cocoascout.field.log.events import DRAWINGS, VISITS, Action, Event, Origin, Outlined, SheetRow
from cocoascout.field.log.places import PlaceRecord
from cocoascout.field.log.record import FAR_M, FieldRecord
from cocoascout.field.shapes import METRE_DEG, Shape, area_m2, disc, distance_m, merged, tidy
from cocoascout.field.sites import extent
from cocoascout.field.throughout import is_throughout

MAX_CORNERS, MAX_OUTLINE_HA, MAX_NOTE, MAX_TREES = 2000, 10, 2000, 20_000


class Approval(Enum):
    """What a supervisor said of a submission in Kobo or ODK."""

    GIVEN_OR_NOT_NEEDED = auto()
    ON_HOLD = auto()
    REFUSED = auto()
    MOVED = auto()
    """It was edited to name a place of another survey."""

    @property
    def why_left_out(self) -> Message:
        if self == Approval.ON_HOLD:
            return Message("Left out: it is on hold, or has issues, in Kobo or ODK.")
        return Message("Left out: it was not approved in Kobo or ODK.")


@dataclass(frozen=True)
class Verdict:
    id: str
    """Empty for a new place: one ADDED at the desk, or CONFIRMED by a scout who came upon it."""
    action: Action
    outline: Shape | None = None
    """Drawn or walked, in longitude and latitude."""
    is_whole_plot: bool = False
    trees: int | None = None
    """Sick trees counted."""
    lonlat: tuple[float, float] | None = None
    note: str = ""
    cause: str = ""
    scout: str = ""
    visited: str | None = None
    seen: str | None = None
    """The place's state on the page that this was sent from."""
    row: SheetRow | None = None
    approval: Approval = Approval.GIVEN_OR_NOT_NEEDED
    photos: tuple[str, ...] = ()
    """The names of the files that came with its row."""

    @property
    def spot(self) -> Shape | None:
        """Where a place without an id is."""
        return shapely.Point(self.lonlat) if self.lonlat else self.outline and self.outline.centroid

    @property
    def submission(self) -> str:
        return self.row.submission if self.row else ""


def check_note(*texts: str) -> None:
    """All that is typed in one entry counts towards the limit."""
    if sum(map(len, texts)) > MAX_NOTE:
        raise UserError("The note is over {limit} characters. Shorten it.", limit=MAX_NOTE)


def check_values(verdict: Verdict) -> None:
    check_note(verdict.note, verdict.scout, verdict.cause)
    if verdict.trees is not None and not 0 <= verdict.trees <= MAX_TREES:
        raise UserError("The number of sick trees must be from 0 to {limit}.", limit=MAX_TREES)
    if verdict.trees == 0 and verdict.action == Action.CONFIRMED:
        raise UserError("It is confirmed, but with 0 sick trees. Correct one or the other.")
    if verdict.lonlat and not (abs(verdict.lonlat[0]) <= 180 and abs(verdict.lonlat[1]) <= 90):
        raise UserError("The position is not in degrees. Write it like 6.98123 and -5.74432.")


def first_event(draft: Draft, evidence: Evidence, verdict: Verdict) -> Event:
    """Of a place that has no id yet."""
    if verdict.action == Action.ADDED:
        origin, outline, outlined = Origin.DESK, checked_outline(verdict.outline), Outlined.SHOWN
    elif verdict.action == Action.CONFIRMED and (walked := _walked(draft.record, verdict, verdict.lonlat)):
        origin, outline, outlined = Origin.SCOUT, walked, Outlined.WALKED
    elif verdict.action in (Action.CONFIRMED, Action.UNSURE) and verdict.lonlat:
        origin, outline, outlined = Origin.SCOUT, _circle(draft.record, verdict.lonlat, verdict.trees), Outlined.CIRCLE
    else:
        raise UserError("A place without an id must be confirmed, and have a latitude and a longitude.")
    _check_near_survey(evidence, draft.record, outline)
    event = draft.new_place(evidence.survey_id, origin, verdict.action, outline)
    return replace(_with_details(event, verdict), outlined=outlined, counted=verdict.trees)


def next_event(draft: Draft, evidence: Evidence, verdict: Verdict, place: PlaceRecord) -> Event:
    is_judged = bool(place.verdict or place.contested)
    if is_judged and verdict.action not in (*VISITS, Action.NOT_FOUND, Action.REOPENED, Action.NOTED):
        raise UserError("A scout has judged {id}. Reopen it before changing it from the desk.", id=place.id)
    action = Action.UNDONE if verdict.action == Action.REOPENED and not is_judged else verdict.action
    event = _with_details(draft.event_on(place, action), verdict)
    if action in DRAWINGS:
        outline = checked_outline(verdict.outline)
        if distance_m(outline, event.shown) > FAR_M:
            raise UserError("The new outline is far from {id}. Add it as a new suspect.", id=place.id)
        return replace(event, outline=outline)
    if action not in (*VISITS, Action.REOPENED):
        return event
    shown = _ground_visited(draft, place)
    event = replace(event, outline=shown, shown=shown, despite=tuple(rival.id for rival in place.rivals))
    if action == Action.CONFIRMED:
        event = _confirmation(draft.record, event, verdict, place)
    is_find = action == Action.CONFIRMED and place.origin == Origin.SCOUT and not place.standing_of(DRAWINGS)
    if is_find and any(_may_correct(event, earlier) for earlier in place.events):
        _check_near_survey(evidence, draft.record, event.outline)
    else:
        _check_near_place(event, place.id)
    return replace(event, shown=event.outline) if is_find and event.outlined == Outlined.CIRCLE else event


def accept_larger_outline(draft: Draft, place_id: str, seen: str | None = None) -> None:
    """A person vouches for a count or a position that did not fit."""
    place, rules = draft.find(place_id, seen), draft.record.rules
    if place.verdict is None or place.decision != Action.CONFIRMED or fit(place.verdict, rules).doubt is None:
        raise UserError("{id} has no count or position in doubt, so there is nothing to accept.", id=place.id)
    if place.verdict.outlined == Outlined.EDGELESS:
        raise UserError(
            '{id} declines throughout. Confirm it as "whole plot", or give the outline walked.', id=place.id
        )
    accepted = replace(
        place.verdict,
        outline=enlarged(place.verdict, rules),
        outlined=Outlined.ENLARGED,
        row=None,
        is_migrated=False,
        supersedes=place.superseded_by(Action.CONFIRMED),
    )
    draft.add(accepted, place)


def checked_outline(outline: Shape | None) -> Shape:
    corners = shapely.get_coordinates(outline)
    if 4 <= len(corners) <= MAX_CORNERS and (abs(corners) <= (180, 90)).all():
        if is_tangled(outline):
            raise UserError("The outline crosses itself over {limit} times. Walk it again.", limit=MAX_CROSSINGS)
        shape = tidy(merged(tidy(outline)))
        if 1 <= area_m2(shape) <= MAX_OUTLINE_HA * 1e4:
            return shape
    raise UserError(
        "An outline needs 3 to {corners} corners, and an area from 1 m² to {ha} ha. Draw it again.",
        corners=MAX_CORNERS,
        ha=MAX_OUTLINE_HA,
    )


def _with_details(event: Event, verdict: Verdict) -> Event:
    names = ("trees", "lonlat", "note", "cause", "scout", "visited", "row")
    return replace(event, **{name: getattr(verdict, name) for name in names})


def _ground_visited(draft: Draft, place: PlaceRecord) -> Shape:
    """What the scout was sent to see. An outline that a verdict put in its place goes when the verdict does."""
    if place.verdict:
        return place.verdict.shown
    if place.origin == Origin.MODEL and place.fixed_outline is None and place.listed_outline:
        return place.listed_outline
    return draft.outline_of(place)


def _confirmation(record: FieldRecord, event: Event, verdict: Verdict, place: PlaceRecord) -> Event:
    """What a later confirmation leaves out, such as the count, stays as the one before gave it."""
    before = place.verdict if place.decision == Action.CONFIRMED else None
    event = replace(event, counted=verdict.trees or (before.counted if before else None))
    if walked := _walked(record, verdict, event.shown.point_on_surface().coords[0]):
        return replace(event, outline=walked, outlined=Outlined.WALKED)
    if before:
        is_unchanged = event.counted == before.counted and verdict.lonlat in (None, before.lonlat)
        if before.outlined == Outlined.WALKED or (before.outlined == Outlined.ENLARGED and is_unchanged):
            return replace(event, outline=before.outline, outlined=before.outlined)
    if place.origin in (Origin.SPOT, Origin.SCOUT) and not place.standing_of(DRAWINGS):
        centre = verdict.lonlat or (before.outline if before else event.shown).centroid.coords[0]
        return replace(event, outline=_circle(record, centre, event.counted), outlined=Outlined.CIRCLE)
    return replace(event, outlined=Outlined.EDGELESS) if is_throughout(event.outline, record.plots) else event


def _walked(record: FieldRecord, verdict: Verdict, lonlat: tuple[float, float] | None) -> Shape | None:
    if not verdict.is_whole_plot:
        return None if verdict.outline is None else checked_outline(verdict.outline)
    shapes = [plot.shape for plot in record.plots.touching(shapely.Point(lonlat)) if plot.shape.area] if lonlat else []
    if not shapes:
        raise UserError("The whole plot is confirmed, but no plot's boundary holds this place. Give the plots first.")
    return shapes[0]


def _circle(record: FieldRecord, lonlat: tuple[float, float], trees: int | None) -> Shape:
    return disc(lonlat, record.rules.tree_spacing_m * math.sqrt((trees or 1) / math.pi))


def _may_correct(event: Event, earlier: Event) -> bool:
    """Whether it can be the same row with its position put right. Any other far-off position is likely a wrong id."""
    if event.row and earlier.row and event.row.is_same_as(earlier.row):
        return True
    return event.shares_a_coordinate(earlier.lonlat)


def _check_near_place(event: Event, place_id: str) -> None:
    is_walked = event.outlined == Outlined.WALKED
    if is_walked and distance_m(event.outline, event.shown) > FAR_M:
        raise UserError("The outline is far from {id}. Check the id, or write new in its place.", id=place_id)
    ground = event.outline if is_walked else event.shown
    if event.lonlat and (gap_m := distance_m(ground, shapely.Point(event.lonlat))) > FAR_M:
        raise UserError(
            "The position is {metres} m from {id}. Check the id, the minus sign, and that lat and lon are not swapped.",
            metres=round(gap_m),
            id=place_id,
        )


def _check_near_survey(evidence: Evidence, record: FieldRecord, outline: Shape) -> None:
    is_near_plot = bool(record.plots.touching(outline, FAR_M))
    if not is_near_plot and not any(extent(site).dwithin(outline, FAR_M * METRE_DEG) for site in evidence.sites):
        raise UserError("That place is outside this survey and its plots. Check its latitude and longitude.")
