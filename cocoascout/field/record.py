"""`field.sqlite`: what people gave. Scoring never touches it, so it outlives any model."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

import shapely
from filelock import FileLock, Timeout

from cocoascout.core.errors import UserError
from cocoascout.field.plots import Plot
from cocoascout.field.rules import Rules
from cocoascout.field.shapes import Shape

FIELD_FILE = "field.sqlite"
VERSION = 2
LOCK_WAIT_S = 120
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS plots (label TEXT NOT NULL, shape BLOB NOT NULL, farmer TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS rules (figures TEXT NOT NULL, not_cocoa BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS places (id TEXT PRIMARY KEY, origin TEXT NOT NULL, outline BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS issued (id TEXT PRIMARY KEY, outline BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS history (
    id TEXT NOT NULL, action TEXT NOT NULL, at_s REAL NOT NULL, outline BLOB NOT NULL, shown BLOB NOT NULL,
    trees INTEGER, lon REAL, lat REAL, note TEXT NOT NULL, scout TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS photos (
    key TEXT NOT NULL, id TEXT NOT NULL, at_s REAL NOT NULL, advice TEXT, jpeg BLOB NOT NULL, PRIMARY KEY (key, id));
CREATE TRIGGER IF NOT EXISTS no_edits BEFORE UPDATE ON history BEGIN SELECT RAISE(ABORT, 'append only'); END;
CREATE TRIGGER IF NOT EXISTS no_deletes BEFORE DELETE ON history BEGIN SELECT RAISE(ABORT, 'append only'); END;
PRAGMA user_version = {VERSION};
COMMIT;
"""
_held: ContextVar[Path | None] = ContextVar("held", default=None)


class Action(StrEnum):
    """What a person said of a place. Only the first two come from the ground."""

    CONFIRMED = "confirmed"
    REJECTED = "rejected"
    DISMISSED = "dismissed"
    """From the pictures, it is not cocoa."""
    SENT = "sent"
    """From the pictures, it is worth a visit."""
    REDRAWN = "redrawn"
    ADDED = "added"
    REOPENED = "reopened"
    """The last verdict was a mistake."""


class Origin(StrEnum):
    MODEL = "model"
    DESK = "desk"
    SCOUT = "scout"
    SPOT = "spot"
    """Unflagged ground picked at random, to measure what the model misses."""


@dataclass(frozen=True)
class Place:
    """What an id stands for. Ids are never reused, so an old sheet still means the same ground."""

    origin: Origin
    outline: Shape
    """As last published."""


@dataclass(frozen=True)
class Event:
    id: str
    action: Action
    at_s: float
    outline: Shape
    """Frozen with the event."""
    shown: Shape
    """The outline that the person was shown, which differs if they drew another."""
    trees: int | None = None
    lonlat: tuple[float, float] | None = None
    note: str = ""
    scout: str = ""


@dataclass(frozen=True)
class Field:
    plots: Sequence[Plot] = ()
    rules: Rules = field(default_factory=Rules)
    places: Mapping[str, Place] = field(default_factory=dict)
    history: Sequence[Event] = ()
    """Oldest first."""
    issued: Mapping[str, Shape] = field(default_factory=dict)
    """Outlines as the scouts' last kit gave them. A verdict is about that ground, whatever a later run has drawn."""


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for any other thread or process that is publishing here. Blocks may nest.

    Load the evidence inside the block: a survey that finishes meanwhile could otherwise be overwritten by its past.
    """
    if _held.get() == folder:
        yield
        return
    token = _held.set(folder)
    try:
        with FileLock(folder / ".publish.lock", timeout=LOCK_WAIT_S):
            yield
    except Timeout as error:
        raise UserError("Another program is still writing to {folder}. Try again later.", folder=folder) from error
    finally:
        _held.reset(token)


@contextmanager
def opened(folder: Path, *, write: bool) -> Iterator[sqlite3.Connection]:
    """One transaction. A folder with no database yet reads as an empty one."""
    path = folder / FIELD_FILE
    with closing(sqlite3.connect(path if write or path.exists() else ":memory:", timeout=LOCK_WAIT_S)) as db:
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > VERSION:
            raise UserError("{file} was written by a newer cocoascout. Update this one.", file=path)
        if version < VERSION:
            db.executescript(SCHEMA)
        with db:
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield db


def read_field(folder: Path) -> Field:
    shape = shapely.from_wkb
    plots, rules, places, history, issued = _tables(folder)
    return Field(
        [Plot(label, shape(wkb), farmer) for label, wkb, farmer in plots],
        _rules(*rules[0]) if rules else Rules(),
        {name: Place(Origin(origin), shape(wkb)) for name, origin, wkb in places},
        [
            Event(name, Action(action), at_s, shape(wkb), shape(shown), trees, None if lon is None else (lon, lat), *by)
            for name, action, at_s, wkb, shown, trees, lon, lat, *by in history
        ],
        {name: shape(wkb) for name, wkb in issued},
    )


def fingerprint(folder: Path) -> int:
    """Changes when `read_field` would. A file's time will not do: a memory stick keeps it only to 2 s."""
    return hash(_tables(folder))


def save_field(folder: Path, given: Field) -> None:
    """Store a field that was read under the folder's lock. Its history may only have grown."""
    with opened(folder, write=True) as db:
        db.execute("DELETE FROM plots")
        db.executemany("INSERT INTO plots VALUES (?, ?, ?)", [(p.label, p.shape.wkb, p.farmer) for p in given.plots])
        db.execute("DELETE FROM rules")
        db.execute("INSERT INTO rules VALUES (?, ?)", (json.dumps(given.rules.figures()), given.rules.not_cocoa.wkb))
        db.executemany(
            "INSERT INTO places VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET outline = excluded.outline",
            [(name, place.origin, place.outline.wkb) for name, place in given.places.items()],
        )
        db.executemany("REPLACE INTO issued VALUES (?, ?)", [(name, shape.wkb) for name, shape in given.issued.items()])
        stored = db.execute("SELECT count(*) FROM history").fetchone()[0]
        db.executemany(
            "INSERT INTO history VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                (
                    e.id,
                    e.action,
                    e.at_s,
                    e.outline.wkb,
                    e.shown.wkb,
                    e.trees,
                    *(e.lonlat or [None] * 2),
                    e.note,
                    e.scout,
                )
                for e in given.history[stored:]
            ],
        )


def _tables(folder: Path) -> tuple[tuple[Any, ...], ...]:
    with opened(folder, write=False) as db:
        names = ("plots", "rules", "places", "history", "issued")
        return tuple(tuple(db.execute(f"SELECT * FROM {name} ORDER BY rowid")) for name in names)


def _rules(figures: str, not_cocoa: bytes) -> Rules:
    values = json.loads(figures)
    larger = tuple((step["from_trees"], step["removal_m"]) for step in values.pop("larger"))
    return Rules(**values, larger=larger, not_cocoa=shapely.from_wkb(not_cocoa))
