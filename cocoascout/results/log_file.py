"""One copy of the log, in SQLite.

`PRAGMA user_version` gives the format. Shapes are WKB, in longitude and latitude.

    log      each entry as JSON, under an id that is its digest. Rows cannot be changed or deleted
    photos   scouts' photos, with checksums
    places   every id that the model's suspects have had, with its last outline
"""

import sqlite3
import zlib
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Self

import shapely

from cocoascout.core.errors import UserError, is_damage
from cocoascout.field.log.entries import id_of
from cocoascout.field.shapes import Shape
from cocoascout.results.migration import OLD_VERSION, read_old_log

VERSION = 3
WAIT_S = 120
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE log (id TEXT PRIMARY KEY, entry TEXT NOT NULL);
CREATE TABLE photos (key TEXT PRIMARY KEY, checksum INTEGER NOT NULL, jpeg BLOB NOT NULL);
CREATE TABLE places (id TEXT PRIMARY KEY, checksum INTEGER NOT NULL, outline BLOB NOT NULL);
CREATE TRIGGER no_edits BEFORE UPDATE ON log BEGIN SELECT RAISE(ABORT, 'append only'); END;
CREATE TRIGGER no_deletes BEFORE DELETE ON log BEGIN SELECT RAISE(ABORT, 'append only'); END;
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Condition(Enum):
    SOUND = auto()
    OLD = auto()
    """Sound, but of format 2."""
    MISSING = auto()
    """Or empty."""
    TORN = auto()
    """Some rows are damaged, and the rest could be read."""
    UNREADABLE = auto()


@dataclass
class LogFile:
    path: Path
    condition: Condition = Condition.MISSING
    texts: dict[str, str] = field(default_factory=dict)
    """The entries that are whole, by id."""
    torn: set[str] = field(default_factory=set)
    """The ids of the others."""
    model_outlines: dict[str, bytes] = field(default_factory=dict)
    photo_keys: set[str] = field(default_factory=set)

    @classmethod
    def read(cls, path: Path, *, thoroughly: bool = False) -> Self:
        """Nothing is written. Reading thoroughly also checks the pages that hold the photos."""
        file = cls(path)
        try:
            if path.is_file():
                with closing(file._connect()) as db:
                    db.execute("BEGIN")
                    file._read(db, thoroughly=thoroughly)
        except Exception as error:
            if not (is_damage(error) or isinstance(error, shapely.errors.ShapelyError)):
                raise
            file.condition = Condition.UNREADABLE
        return file

    @property
    def is_sound(self) -> bool:
        return self.condition in (Condition.SOUND, Condition.OLD)

    def photo(self, key: str) -> bytes | None:
        """None unless it is here and whole."""
        if key not in self.photo_keys:
            return None
        checksum = "NULL" if self.condition == Condition.OLD else "checksum"
        with suppress(sqlite3.DatabaseError), closing(self._connect()) as db:
            for stored, jpeg in db.execute(f"SELECT {checksum}, jpeg FROM photos WHERE key = ?", (key,)):
                if isinstance(jpeg, bytes) and stored in (None, zlib.crc32(jpeg)):
                    return jpeg
        return None

    def add(
        self, texts: Mapping[str, str], model_outlines: Mapping[str, bytes], photos: Iterable[tuple[str, bytes]]
    ) -> None:
        """In one transaction. The file is made if it is missing."""
        new_texts = [(name, text) for name, text in texts.items() if name not in self.texts]
        moved = {name: wkb for name, wkb in model_outlines.items() if self.model_outlines.get(name) != wkb}
        with closing(self._connect()) as db:
            if self.condition == Condition.MISSING:
                db.executescript(SCHEMA)
            with db:
                db.executemany("INSERT INTO log VALUES (?, ?)", new_texts)
                db.executemany("REPLACE INTO places VALUES (?, ?, ?)", map(_with_checksum, moved.items()))
                db.executemany("REPLACE INTO photos VALUES (?, ?, ?)", map(_with_checksum, photos))
            self.photo_keys = {key for (key,) in db.execute("SELECT key FROM photos")}
        self.condition, self.texts, self.model_outlines = Condition.SOUND, dict(texts), dict(model_outlines)

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self.path, timeout=WAIT_S)

    def _read(self, db: sqlite3.Connection, *, thoroughly: bool) -> None:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise UserError("{file} was written by a newer cocoascout. Update this one.", file=self.path)
        if version == 0 and not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            return
        if version == OLD_VERSION:
            entries, outlines = read_old_log(db)
            self.texts = {entry.id: entry.text for entry in entries}
            self.model_outlines = as_wkb(outlines)
            self.condition = Condition.OLD
        else:
            self._read_rows(db)
        self.photo_keys = {key for (key,) in db.execute("SELECT key FROM photos")}
        if thoroughly and self.condition == Condition.SOUND and db.execute("PRAGMA quick_check").fetchone() != ("ok",):
            self.condition = Condition.TORN

    def _read_rows(self, db: sqlite3.Connection) -> None:
        for name, stored in db.execute("SELECT id, CAST(entry AS BLOB) FROM log"):
            if id_of(text := stored.decode(errors="replace")) == name:
                self.texts[name] = text
            else:
                self.torn.add(name)
        places = db.execute("SELECT id, checksum, CAST(outline AS BLOB) FROM places").fetchall()
        self.model_outlines = {name: wkb for name, checksum, wkb in places if zlib.crc32(wkb) == checksum}
        self.condition = Condition.TORN if self.torn else Condition.SOUND


def as_wkb(outlines: Mapping[str, Shape]) -> dict[str, bytes]:
    return {name: outline.wkb for name, outline in outlines.items()}


def _with_checksum(named: tuple[str, bytes]) -> tuple[str, int, bytes]:
    name, content = named
    return name, zlib.crc32(content), content
