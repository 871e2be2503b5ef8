"""Records verdicts together: a sheet, or what one page sent. If one is refused, none is kept."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import shapely

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Evidence
from cocoascout.core.i18n import Message
from cocoascout.core.tables import fold
from cocoascout.field.causes import names_another_cause
from cocoascout.field.log.draft import Draft
from cocoascout.field.log.events import DESK_DECISIONS, DRAWINGS, VERDICTS, VISITS, Action, Event, Origin
from cocoascout.field.log.places import PlaceRecord
from cocoascout.field.log.receipt import Receipt, naming
from cocoascout.field.log.record import FAR_M
from cocoascout.field.log.repeats import (
    earlier_event,
    is_from_an_earlier_visit,
    is_meant_again,
    mistyped_as_new,
    repeats,
    still_holds,
)
from cocoascout.field.log.verdicts import Approval, Verdict, check_values, checked_outline, first_event, next_event
from cocoascout.field.shapes import METRE_DEG, distance_m

SAME_TREE_M = 1.0


def record_batch(draft: Draft, evidence: Evidence, verdicts: Sequence[Verdict]) -> Receipt:
    batch = _Batch(draft, evidence, verdicts)
    for verdict in batch.verdicts:
        with naming(verdict.row):
            batch.take(verdict)
    return batch.receipt


class _Batch:
    def __init__(self, draft: Draft, evidence: Evidence, verdicts: Sequence[Verdict]) -> None:
        self.draft, self.evidence, self.receipt = draft, evidence, Receipt()
        self.verdicts = sorted(verdicts, key=lambda verdict: verdict.visited or "9999")
        self._submitted: dict[str, set[str]] = defaultdict(set)
        """The places that hold each submission."""
        self._unlisted: dict[tuple[Origin, int, int], list[tuple[str, shapely.Point]]] = defaultdict(list)
        """Every spot at which a place without an id was given, by its square."""
        self._answered: dict[tuple[str, str | None], Action] = {}
        for place in draft.places.values():
            for event in place.events:
                self._index(place, event)
        kept = [v for v in self.verdicts if v.action in VISITS and v.approval == Approval.GIVEN_OR_NOT_NEEDED]
        self._last_word = {self._folded_id(verdict): verdict for verdict in kept}
        """Each place's last verdict in the batch."""
        self._finds_left_out = [
            place
            for place in draft.places.values()
            if place.origin == Origin.SCOUT and fold(place.id) not in self._last_word
        ]

    def take(self, verdict: Verdict) -> None:
        if verdict.approval == Approval.MOVED:
            self._withdraw_elsewhere(verdict, None)
            return
        if verdict.approval != Approval.GIVEN_OR_NOT_NEEDED or verdict.submission in self.draft.struck:
            self._leave_out_unapproved(verdict)
            return
        check_values(verdict)
        place = self._place_of(verdict)
        if place is None:
            self._withdraw_elsewhere(verdict, None)
            place = self._add(verdict, first_event(self.draft, self.evidence, verdict), None)
            self.receipt.new_ids.append(place.id)
        else:
            self._take_for(verdict, place)
        if verdict.row:
            self.receipt.places[verdict.row] = place.id

    def _take_for(self, verdict: Verdict, place: PlaceRecord) -> None:
        self._check_one_answer(verdict, place)
        if self._is_old(verdict, place):
            return
        self._withdraw_elsewhere(verdict, place)
        place = self.draft.find(place.id)
        event = next_event(self.draft, self.evidence, verdict, place)
        if verdict.row and verdict.action in VISITS and is_from_an_earlier_visit(verdict, place, self.draft.today):
            self._warn(verdict, Message("{id} was visited again later, so that verdict stands.", id=place.id))
            event = replace(event, is_outdated=True, supersedes=(), despite=())
        elif place.verdict and event.action == Action.NOT_FOUND:
            self._warn(verdict, Message("{id} was not found, and keeps its earlier verdict.", id=place.id))
        elif place.verdict and event.action in VISITS and place.verdict.action != event.action:
            self.receipt.overturned.append(place.id)
        elif place.verdict and (moved_m := distance_m(place.verdict.outline, event.outline)) > FAR_M:
            self._warn(verdict, Message("{id} has moved {metres} m.", id=place.id, metres=round(moved_m)))
        self._add(verdict, event, place)

    def _withdraw_elsewhere(self, verdict: Verdict, place: PlaceRecord | None) -> None:
        """For a submission that was edited to name another place, or to say that this one was not found."""
        for other in self._holders(verdict):
            is_elsewhere = place is None or other.id != place.id or verdict.action == Action.NOT_FOUND
            if is_elsewhere and (ids := _ids_from(verdict, other)):
                self.draft.strike(ids, [other])
                self._warn(verdict, Message("Its verdict on {id} is withdrawn.", id=other.id))

    def _add(self, verdict: Verdict, event: Event, place: PlaceRecord | None) -> PlaceRecord:
        place = self.draft.add(event, place)
        self._index(place, event)
        self.receipt.recorded.append(place.id)
        if _has_unexplained_sick_trees(verdict):
            doubt = Message(
                "{id} is rejected, yet has {trees} sick trees. Correct the verdict, or give the cause, such as mirids.",
                id=place.id,
                trees=verdict.trees,
            )
            self._warn(verdict, doubt)
        return place

    def _place_of(self, verdict: Verdict) -> PlaceRecord | None:
        if verdict.id:
            return self.draft.find(verdict.id, verdict.seen)
        if submitted := [place for place in self._holders(verdict) if place.origin == Origin.SCOUT]:
            return submitted[0]
        # The same sheet or the same click, sent twice, must not make two outbreaks.
        if near := self._near(verdict):
            place = self.draft.find(near)
            return None if verdict.action == Action.ADDED and (place.verdict or place.contested) else place
        if not verdict.submission and (corrected := mistyped_as_new(verdict, self._finds_left_out)):
            raise UserError(
                "This looks like {id} at a corrected position. To move it, write {id} in place of new. If it is "
                "another outbreak, keep both rows in the sheet.",
                id=corrected.id,
            )
        return None

    def _is_old(self, verdict: Verdict, place: PlaceRecord) -> bool:
        """Counts it, or warns of it, if so."""
        if verdict.row is None:  # someone has just pressed a button, and means it
            is_old = _changes_nothing(verdict, place)
            self.receipt.repeated += is_old
            return is_old
        earlier = earlier_event(verdict, place)
        if earlier is None:
            return False
        is_last_word = self._last_word.get(fold(place.id)) is verdict
        if still_holds(earlier, place) or earlier.is_outdated or not is_last_word:
            self.receipt.repeated += 1
        elif is_meant_again(verdict, earlier, place):
            return False
        else:
            leftover = Message(
                "Left out: this verdict on {id} was recorded before, and then changed or disputed. If it is from a "
                "new visit, give its date or a note.",
                id=place.id,
            )
            self._warn(verdict, leftover)
        return True

    def _leave_out_unapproved(self, verdict: Verdict) -> None:
        self._warn(verdict, verdict.approval.why_left_out)
        if verdict.approval == Approval.ON_HOLD:
            return
        # Format 2 kept no submission's id, so what it made of this row is known only by its words.
        migrated = {
            event.id: place
            for place in self.draft.places.values()
            if fold(place.id) == self._folded_id(verdict)
            for event in place.events
            if event.is_migrated and repeats(verdict, event)
        }
        ids = [name for name in (verdict.submission, *migrated) if name and name not in self.draft.struck]
        if ids:
            places = [*self._holders(verdict), *migrated.values()]
            self.draft.strike(ids, places)
            for place in places:
                if place.verdict != self.draft.places[place.id].verdict:
                    self._warn(verdict, Message("Its verdict on {id} is withdrawn.", id=place.id))

    def _check_one_answer(self, verdict: Verdict, place: PlaceRecord) -> None:
        """Submissions come in the order that they were sent. Typed rows have no order but their dates."""
        if verdict.action not in VERDICTS or verdict.submission:
            return
        if self._answered.setdefault((place.id, verdict.visited), verdict.action) != verdict.action:
            raise UserError("{id} is both confirmed and rejected. Keep one of the two.", id=place.id)

    def _index(self, place: PlaceRecord, event: Event) -> None:
        if event.submission:
            self._submitted[event.submission].add(place.id)
        if place.origin in (Origin.SCOUT, Origin.DESK) and event.action in (
            Action.CONFIRMED,
            Action.UNSURE,
            Action.ADDED,
        ):
            spot = shapely.Point(event.lonlat) if event.lonlat else event.outline.centroid
            self._unlisted[place.origin, *_square(spot)].append((fold(place.id), spot))

    def _holders(self, verdict: Verdict) -> list[PlaceRecord]:
        return [self.draft.places[name] for name in sorted(self._submitted.get(verdict.submission, ()))]

    def _folded_id(self, verdict: Verdict) -> str:
        return fold(verdict.id) or self._near(verdict)

    def _near(self, verdict: Verdict) -> str:
        """The folded id of the place that was given at the same spot before, or nothing."""
        spot = verdict.spot
        if not spot or not spot.is_valid:
            return ""
        origin = Origin.DESK if verdict.action == Action.ADDED else Origin.SCOUT
        column, row = _square(spot)
        around = [self._unlisted.get((origin, column + x, row + y), ()) for x in (-1, 0, 1) for y in (-1, 0, 1)]
        near = [name for square in around for name, other in square if spot.dwithin(other, SAME_TREE_M * METRE_DEG)]
        return near[-1] if near else ""

    def _warn(self, verdict: Verdict, message: Message) -> None:
        self.receipt.warn(verdict.row, message)


def _has_unexplained_sick_trees(verdict: Verdict) -> bool:
    is_explained = verdict.cause or names_another_cause(verdict.note)
    return verdict.action == Action.REJECTED and bool(verdict.trees) and not is_explained


def _changes_nothing(verdict: Verdict, place: PlaceRecord) -> bool:
    if verdict.action in VERDICTS:
        return place.verdict is not None and repeats(verdict, place.verdict)
    if verdict.action in DRAWINGS:
        return place.decision != Action.DISMISSED and place.fixed_outline == checked_outline(verdict.outline)
    if verdict.action in (Action.REOPENED, Action.UNDONE):
        return place.decision is None and not place.contested
    return verdict.action in DESK_DECISIONS and place.decision == verdict.action


def _ids_from(verdict: Verdict, place: PlaceRecord) -> list[str]:
    return [e.id for e in place.events if e.submission == verdict.submission and e.id not in place.struck]


def _square(spot: shapely.Point) -> tuple[int, int]:
    side_deg = SAME_TREE_M * METRE_DEG
    return int(spot.x // side_deg), int(spot.y // side_deg)
