"""Reads `field.sqlite` of format 2 as a log. No status, outline or order changes.

Two copies of one old folder give the same entries for the history that they share, so they merge like any others.
"""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import shapely

from cocoascout.core.i18n import Message
from cocoascout.field.log.entries import LogEntry
from cocoascout.field.log.events import Action, Event, Origin, Outlined
from cocoascout.field.log.places import PlaceRecord
from cocoascout.field.log.record import EntryKind
from cocoascout.field.plots import Plot
from cocoascout.field.register import Register
from cocoascout.field.rules import Rules
from cocoascout.field.shapes import Shape

OLD_VERSION = 2


def read_old_log(db: sqlite3.Connection) -> tuple[list[LogEntry], dict[str, Shape]]:
    """The entries, and the outlines of the model's ids. Raises ValueError if what people entered is damaged."""
    places = db.execute("SELECT id, origin, outline FROM places ORDER BY rowid").fetchall()
    origins = {name: Origin(origin) for name, origin, _ in places}
    # A damaged outline in these two tables is drawn again from the survey, or is in the history too.
    outlines = {name: outline for name, _, wkb in places if (outline := _shape(wkb))}
    listed = {name: outline for name, wkb in db.execute("SELECT id, outline FROM issued") if (outline := _shape(wkb))}
    history = list(_history(db, origins))
    known = {entry.subject: Event.of(entry).outline for entry in history} | outlines
    spots = {name: outline for name, outline in known.items() if origins[name] == Origin.SPOT}
    listings = [Event(name, Action.LISTED, origins[name], shape, shape) for name, shape in (spots | listed).items()]
    # Spot checks keep their order, and all come before the history.
    entries = [replace(event.to_entry(), sequence=index - len(listings)) for index, event in enumerate(listings)]
    entries += [*_settings(db), *history, *_photos(db, origins, known)]
    return entries, {name: outline for name, outline in outlines.items() if origins[name] == Origin.MODEL}


def _settings(db: sqlite3.Connection) -> Iterator[LogEntry]:
    rows = db.execute("SELECT label, shape, farmer FROM plots ORDER BY rowid")
    if plots := [Plot(label, shapely.from_wkb(wkb), farmer) for label, wkb, farmer in rows]:
        yield LogEntry(EntryKind.PLOTS.value, data=Register(plots).to_data())
    for figures, not_cocoa in db.execute("SELECT figures, not_cocoa FROM rules"):
        if (rules := Rules.from_data(json.loads(figures) | {"not_cocoa": not_cocoa})) != Rules():
            yield LogEntry(EntryKind.RULES.value, data=rules.to_data())


def _history(db: sqlite3.Connection, origins: dict[str, Origin]) -> Iterator[LogEntry]:
    places: dict[str, PlaceRecord] = {}
    rows = db.execute("SELECT * FROM history ORDER BY rowid")
    for sequence, (name, said, at_s, outline, shown, trees, lon, lat, note, scout) in enumerate(rows, 1):
        place, action = places.get(name) or PlaceRecord(name), Action(said)
        if action == Action.REOPENED and place.verdict is None:
            action = Action.UNDONE
        is_confirmed = action == Action.CONFIRMED
        earlier_count = place.verdict.counted if place.verdict else None
        is_unoutlined = origins[name] in (Origin.SPOT, Origin.SCOUT) and not place.standing_of([Action.REDRAWN])
        event = Event(
            place=name,
            action=action,
            origin=origins[name],
            outline=shapely.from_wkb(outline),
            shown=shapely.from_wkb(shown),
            outlined=Outlined.CIRCLE if is_confirmed and is_unoutlined else Outlined.SHOWN,
            trees=trees,
            counted=(trees or earlier_count) if is_confirmed else None,
            lonlat=None if lon is None else (lon, lat),
            note=note,
            scout=scout,
            is_migrated=True,
            supersedes=place.superseded_by(action),
            entered_s=at_s,
        )
        entry = replace(event.to_entry(), sequence=sequence)
        places[name] = replace(place, events=[*place.events, replace(event, id=entry.id)])
        yield entry


def _photos(db: sqlite3.Connection, origins: dict[str, Origin], outlines: dict[str, Shape]) -> Iterator[LogEntry]:
    for key, name, at_s, said in db.execute("SELECT key, id, at_s, advice FROM photos ORDER BY rowid"):
        advice, outline = said and Message.from_json(json.loads(said)), outlines[name]
        photo = Event(name, Action.PHOTO, origins[name], outline, outline, photo=key, advice=advice, entered_s=at_s)
        yield photo.to_entry()


def _shape(wkb: Any) -> Shape | None:
    return shapely.from_wkb(wkb, on_invalid="ignore") if isinstance(wkb, bytes) else None
