"""Tells old rows from corrections. Sheets are imported again as they grow, and exports repeat every earlier row."""

from collections.abc import Sequence

from cocoascout.field.causes import cause_of
from cocoascout.field.log.events import RULINGS, VISITS, Action, Event, Outlined
from cocoascout.field.log.places import PlaceRecord
from cocoascout.field.log.verdicts import Verdict, checked_outline


def repeats(verdict: Verdict, event: Event) -> bool:
    """Whether the row says, word for word, what the event was made from."""
    said = verdict.action, verdict.trees, verdict.lonlat, verdict.note
    if said != (event.action, event.trees, event.lonlat, event.note):
        return False
    if event.is_migrated:  # format 2 kept no date, cause or outline, and not always the submitter
        return event.scout in ("", verdict.scout)
    if (verdict.scout, cause_of(verdict.cause), verdict.visited) != (event.scout, cause_of(event.cause), event.visited):
        return False
    if verdict.outline is not None and verdict.action == Action.CONFIRMED:
        return bool(checked_outline(verdict.outline) == event.outline)
    return not verdict.is_whole_plot or event.outlined not in (Outlined.SHOWN, Outlined.EDGELESS)


def earlier_event(verdict: Verdict, place: PlaceRecord) -> Event | None:
    """The event that this row has made already, if any."""
    if not verdict.submission:
        return _last_repeated(verdict, place.events)
    versions = [event for event in place.events if event.submission == verdict.submission]
    migrated = [event for event in place.events if event.is_migrated]
    if repeated := _last_repeated(verdict, migrated + versions):
        return repeated
    # Editing a submission that has been corrected since does not bring it back.
    was_corrected = bool(versions) and versions[-1].action in VISITS and versions[-1] not in place.standing
    return versions[-1] if was_corrected else None


def still_holds(earlier: Event, place: PlaceRecord) -> bool:
    """Whether recording it again would change nothing that matters."""
    if earlier.action in (Action.NOTED, Action.NOT_FOUND):
        return True
    if earlier.action == Action.UNSURE:
        return place.verdict is None
    now = place.verdict
    if now is None or now.action != earlier.action or now.counted != earlier.counted:
        return False
    return now.outlined == Outlined.ENLARGED or bool(now.outline == earlier.outline)


def is_meant_again(verdict: Verdict, earlier: Event, place: PlaceRecord) -> bool:
    """Whether a row that was recorded once, and has been replaced since, is more than a leftover.

    A figure may be corrected in a sheet, and then corrected back. But no old row reverses a verdict, or undoes what was
    done in the app, on a later visit, or in a short sheet of corrections.
    """
    assert verdict.row
    if verdict.submission:
        return False
    if place.contested:
        # To settle a contradiction is to repeat one side of it, but not by importing that side's sheet again.
        files = {event.row.file for event in place.events if event.row and repeats(verdict, event)}
        return verdict.row.file not in files
    later = [
        event
        for event in place.events[place.events.index(earlier) + 1 :]
        if event.action in (*RULINGS, Action.UNSURE, Action.WORSE)
    ]
    return bool(later) and all(_is_same_sheet(verdict, event) for event in later)


def is_from_an_earlier_visit(verdict: Verdict, place: PlaceRecord, today: str) -> bool:
    """A date that is still to come was mistyped, and must not outrank the row that corrects it."""
    if verdict.visited is None:
        return False
    visits = [event.visited for event in place.standing_of(RULINGS) if event.visited]
    later = [visited for visited in visits if visited > verdict.visited]
    is_clock_trusted = verdict.visited <= today
    return any(visited <= today or not is_clock_trusted for visited in later)


def mistyped_as_new(verdict: Verdict, finds: Sequence[PlaceRecord]) -> PlaceRecord | None:
    """The scouts' find that a `new` row seems to correct. `finds` are those that its sheet no longer holds."""
    for place in finds:
        find = place.verdict
        if not (find and find.action == Action.CONFIRMED and find.row and verdict.row) or find.row.submission:
            continue
        shares_a_coordinate = find.shares_a_coordinate(verdict.lonlat)
        is_same_line = find.row.is_same_as(verdict.row)
        is_same_count = find.trees == verdict.trees
        is_same_words = is_same_count and (find.note, find.visited) == (verdict.note, verdict.visited)
        if (shares_a_coordinate and (is_same_line or is_same_count)) or (is_same_line and is_same_words):
            return place
    return None


def _last_repeated(verdict: Verdict, events: Sequence[Event]) -> Event | None:
    return next((event for event in reversed(events) if repeats(verdict, event)), None)


def _is_same_sheet(verdict: Verdict, correction: Event) -> bool:
    assert verdict.row
    row = correction.row
    if row is None or row.submission or (correction.action, correction.visited) != (verdict.action, verdict.visited):
        return False
    return row.file == verdict.row.file or row.sheet_size >= verdict.row.sheet_size
