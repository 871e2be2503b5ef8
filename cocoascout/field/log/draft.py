"""The entries that one change is about to add to the log. If any step is refused, the draft is thrown away."""

import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from cocoascout.core.days import day_of
from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.core.tables import fold
from cocoascout.field.ids import new_id, prefix_of
from cocoascout.field.log.entries import LogEntry, standing
from cocoascout.field.log.events import Action, Event, Origin
from cocoascout.field.log.places import PlaceRecord
from cocoascout.field.log.record import EntryKind, FieldRecord, struck_among
from cocoascout.field.plots import Plot
from cocoascout.field.register import Register
from cocoascout.field.rules import Rules
from cocoascout.field.shapes import Shape


class Draft:
    def __init__(self, record: FieldRecord, survey_id: str = "") -> None:
        self.record = record
        self.prefix = prefix_of(survey_id) if survey_id else ""
        """The letters of the survey in which the entries are made, if it is known."""
        self.entries: list[LogEntry] = []
        self.places = dict(record.places)
        """With the draft's own events."""
        self.struck = record.struck
        self.today = day_of(time.time()).isoformat()
        self._taken = record.taken_ids
        self._by_spelling = {fold(name): name for name in (*record.model_outlines, *record.places)}
        self._sequence = record.log[-1].sequence if record.log else 0

    def find(self, typed_id: str, seen: str | None = None) -> PlaceRecord:
        """`seen` is the place's state on the page from which someone acts."""
        name = self._by_spelling.get(fold(typed_id))
        if name not in self.places and (letters := self._namesakes(typed_id)):
            raise UserError("Two laptops gave this id to different places. Write {ids}.", ids=" / ".join(letters))
        if name is None:
            raise UserError('This survey has no id "{id}". Is it mistyped, or from another farm?', id=typed_id[:40])
        place = self.places.get(name) or PlaceRecord(name)
        if seen is not None and seen != place.state:
            raise UserError("{id} has changed since this page was opened. Look at it again.", id=name)
        return place

    def outline_of(self, place: PlaceRecord) -> Shape:
        """As the map shows it, before any growth to fit a count."""
        return place.fixed_outline or self.record.model_outlines.get(place.id) or place.last_outline

    def event_on(self, place: PlaceRecord, action: Action, **details: Any) -> Event:
        """About the place as it stands. It is not added yet."""
        outline = self.outline_of(place)
        logged_id = place.events[0].place if place.events else place.id  # without any letter that a merge gave it
        event = Event(logged_id, action, place.origin, outline, outline, supersedes=place.superseded_by(action))
        return replace(event, **details)

    def new_place(self, survey_id: str, origin: Origin, action: Action, outline: Shape) -> Event:
        """The first event of a place that the model did not find. It is not added yet."""
        return Event(new_id(survey_id, outline, self._taken), action, origin, outline, outline)

    def add(self, event: Event, place: PlaceRecord | None = None) -> PlaceRecord:
        """Returns the place as it then stands. Without one, it is new."""
        place = place or PlaceRecord(event.place)
        event = replace(event, survey="" if event.place.startswith(self.prefix) else self.prefix)
        entry = self.append(event.to_entry())
        events = [*place.events, replace(event, id=entry.id, entered_s=entry.entered_s)]
        self.places[place.id] = replace(place, events=events, rivals=() if event.despite else place.rivals)
        self._taken.add(place.id)
        self._by_spelling[fold(place.id)] = place.id
        return self.places[place.id]

    def strike(self, ids: Sequence[str], places: Sequence[PlaceRecord]) -> None:
        """Set aside a submission that was not approved. `places` are those that hold its events."""
        self.append(LogEntry(EntryKind.NOT_APPROVED.value, data={"strikes": list(ids)}))
        self.struck |= set(ids)
        self.places |= {place.id: replace(place, struck=struck_among(place.events, self.struck)) for place in places}

    def add_photo(self, place_id: str, key: str, advice: Message | None) -> None:
        place = self.find(place_id)
        if all(photo.photo != key for photo in place.photos):
            self.add(self.event_on(place, Action.PHOTO, photo=key, advice=advice), place)

    def withdraw_photo(self, place_id: str, key: str) -> None:
        place = self.find(place_id)
        if copies := tuple(photo.id for photo in place.standing_of([Action.PHOTO]) if photo.photo == key):
            self.add(self.event_on(place, Action.PHOTO_WITHDRAWN, photo=key, supersedes=copies), place)

    def configure(
        self, *, name: str | None = None, plots: Sequence[Plot] | None = None, rules: Rules | None = None
    ) -> None:
        """None leaves one as it is."""
        if name is not None:
            self._set(EntryKind.NAME, {"name": name})
        if plots is not None and (plots or self.record.plots or self.record.disputes):
            self._set(EntryKind.PLOTS, Register.of(plots).to_data())
        if rules is not None:
            self._set(EntryKind.RULES, rules.to_data())

    def _set(self, kind: EntryKind, data: Mapping[str, Any]) -> None:
        earlier = standing([*self.record.log, *self.entries], kind)
        if not earlier or any(entry.data != data for entry in earlier):
            self.append(LogEntry(kind.value, data=data, supersedes=tuple(entry.id for entry in earlier)))

    def append(self, entry: LogEntry) -> LogEntry:
        self._sequence += 1
        self.entries.append(replace(entry, entered_s=time.time(), sequence=self._sequence, nonce=secrets.token_hex(8)))
        return self.entries[-1]

    def _namesakes(self, typed_id: str) -> list[str]:
        spellings = (fold(typed_id) + letter for letter in "abc")
        return [self._by_spelling[spelling] for spelling in spellings if spelling in self._by_spelling]
