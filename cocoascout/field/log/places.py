"""What stands for one place, worked out from its events alone."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from cocoascout.field.log.events import (
    DECIDING,
    DESK_DECISIONS,
    DRAWINGS,
    LEFT_OPEN,
    RULINGS,
    VERDICTS,
    Action,
    Event,
    Origin,
)
from cocoascout.field.shapes import Shape, overlap

SAME_OUTLINE = 0.9
"""Two confirmations agree if their outlines share this much. Less would change the order by several trees."""


@dataclass(frozen=True)
class PlaceRecord:
    id: str
    events: Sequence[Event] = ()
    """Oldest first."""
    struck: frozenset[str] = frozenset()
    """The ids of events whose submission was not approved. It is as if they had never been entered."""
    rivals: Sequence[Event] = ()
    """Opposite verdicts on the same ground under other ids, as two laptops with different models can give."""

    @cached_property
    def standing(self) -> list[Event]:
        """The events that no other supersedes."""
        valid = [event for event in self.events if not (event.is_outdated or event.id in self.struck)]
        superseded = self._superseded(valid)
        left = [event for event in valid if event.id not in superseded]
        # Two laptops may each import one submission. Correcting it on either corrects both.
        corrected = {_submitted(event) for event in superseded.values()} - {None}
        uncorrected = [event for event in left if _submitted(event) not in corrected]
        return uncorrected if any(event.action in (*RULINGS, *LEFT_OPEN) for event in uncorrected) else left

    def _superseded(self, later: Sequence[Event]) -> dict[str, Event]:
        """By id. The search goes on through struck events, to what they superseded."""
        by_id = {event.id: event for event in self.events}
        found, waiting = {}, [earlier for event in later for earlier in event.supersedes]
        while waiting:
            earlier = waiting.pop()
            if earlier in by_id and earlier not in found:
                found[earlier] = by_id[earlier]
                waiting += by_id[earlier].supersedes
        return found

    def standing_of(self, actions: Sequence[Action]) -> list[Event]:
        return [event for event in self.standing if event.action in actions]

    @cached_property
    def contested(self) -> list[Event]:
        """The verdicts that contradict one another, if any do. None of them counts until a person gives another."""
        rulings = self.standing_of(RULINGS)
        if self.rivals or not all(_agree(*pair) for pair in combinations(rulings, 2)):
            return [*rulings, *self.rivals]
        return []

    @cached_property
    def verdict(self) -> Event | None:
        verdicts = [] if self.contested else self.standing_of(VERDICTS)
        return max(reversed(verdicts), key=lambda verdict: verdict.counted or 0, default=None)

    @cached_property
    def decision(self) -> Action | None:
        """Confirmed, rejected, dismissed or sent. A scout outranks the desk, and two desks that differ hide nothing."""
        if self.verdict or self.contested:
            return self.verdict.action if self.verdict else None
        decided = {event.action for event in self.standing_of(DESK_DECISIONS)}
        if Action.SENT in decided:
            return Action.SENT
        return Action.DISMISSED if decided == {Action.DISMISSED} else None

    @property
    def origin(self) -> Origin:
        return self.events[0].origin if self.events else Origin.MODEL

    @property
    def is_touched(self) -> bool:
        return any(event.action != Action.LISTED for event in self.events)

    @property
    def last_visit(self) -> Event | None:
        """What a scout last said of it, even if that left it open."""
        return self.verdict or next(reversed(self.standing_of([Action.UNSURE, Action.NOT_FOUND])), None)

    @cached_property
    def fixed_outline(self) -> Shape | None:
        """The outline, where a person and no longer the model decides it."""
        if self.verdict:
            return self.verdict.outline
        if self.contested:
            return self.standing_of(RULINGS)[-1].shown
        fixing = self.standing_of(DRAWINGS)
        if self.decision == Action.DISMISSED:
            fixing = self.standing_of([Action.DISMISSED])
        return fixing[-1].outline if fixing else None

    @property
    def last_outline(self) -> Shape:
        """As the latest event that decided something left it, or else as it was first seen."""
        deciding = self.standing_of(DECIDING)
        return deciding[-1].outline if deciding else self.events[0].outline

    @property
    def listed_outline(self) -> Shape | None:
        listings = self.standing_of([Action.LISTED])
        return listings[-1].outline if listings else None

    @property
    def photos(self) -> list[Event]:
        return list({event.photo: event for event in self.standing_of([Action.PHOTO])}.values())

    @property
    def state(self) -> str:
        """Changes with every decision and outline. A page sends it back, so that it cannot act on what it never saw."""
        ids = sorted(event.id for event in (*self.standing_of(DECIDING), *self.rivals))
        return hashlib.sha256(" ".join(ids).encode()).hexdigest()[:12]

    def superseded_by(self, action: Action) -> tuple[str, ...]:
        """What a new event would replace. The desk never replaces a scout's verdict, nor the withdrawal of one."""
        if action in RULINGS:
            replaced = self.standing_of((*RULINGS, *LEFT_OPEN, *DESK_DECISIONS))
        elif action in (Action.UNSURE, Action.WORSE):
            replaced = self.standing_of((*RULINGS, *LEFT_OPEN, Action.DISMISSED))
        elif action in DESK_DECISIONS:
            replaced = self.standing_of(DESK_DECISIONS)
        elif action in DRAWINGS:
            replaced = self.standing_of((*DRAWINGS, Action.DISMISSED))
        else:
            replaced = self.standing_of([action]) if action == Action.LISTED else []
        return tuple(event.id for event in replaced)


def _agree(first: Event, second: Event) -> bool:
    if first.action != second.action:
        return False
    if first.action != Action.CONFIRMED:
        return True
    counts_agree = first.counted == second.counted or None in (first.counted, second.counted)
    return counts_agree and overlap(first.outline, second.outline) >= SAME_OUTLINE


def _submitted(event: Event) -> tuple[object, ...] | None:
    """One version of one submission."""
    if not event.submission:
        return None
    return event.submission, event.action, event.trees, event.lonlat, event.note, event.cause, event.visited
