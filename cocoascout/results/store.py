"""`survey.sqlite`: a survey's finished work, so that it can resume, and its evidence."""

import json
import sqlite3
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout
from safetensors import SafetensorError

from cocoascout.core.arrays import Rgb
from cocoascout.core.code_version import code_digest
from cocoascout.core.errors import UserError, is_damage
from cocoascout.core.evidence import Cover, Evidence, Site, View
from cocoascout.core.i18n import Message
from cocoascout.core.jpeg import from_jpeg, is_whole
from cocoascout.core.matching import Features
from cocoascout.core.paths import check_room_for_results
from cocoascout.core.scoring import ScoreGrid
from cocoascout.results import store_columns
from cocoascout.results.stored_work import Layout, Picture, Source
from cocoascout.seeing.check import Quality

FILE = "survey.sqlite"
VERSION = 4
"""Versions 2 to 4 only add optional values and reasons for unseen ground. So an older file is read as it is."""
COMMIT_EVERY_S = 0.5
SCHEMA = f"""
PRAGMA page_size = 16384;
PRAGMA auto_vacuum = FULL;
BEGIN;
CREATE TABLE pictures (key TEXT PRIMARY KEY, long_side_px INTEGER, sharpness REAL, fault INTEGER, features BLOB,
                       jpeg BLOB);
CREATE TABLE layouts (key TEXT PRIMARY KEY, json TEXT, arrays BLOB);
CREATE TABLE observations (run TEXT, key TEXT, box TEXT, arrays BLOB, PRIMARY KEY (run, key));
CREATE TABLE sites (position INTEGER PRIMARY KEY, json TEXT, arrays BLOB, mosaic BLOB);
CREATE TABLE survey (only INTEGER PRIMARY KEY CHECK (only = 1), json TEXT);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class DamagedSurveyError(UserError):
    """Nothing that people entered is in the file, so the flight can make it again."""


def damaged(folder: Path) -> DamagedSurveyError:
    message = Message("{file} is damaged or missing. Survey the flight again: verdicts are kept.", file=folder / FILE)
    return DamagedSurveyError(message.template, **message.values)


@dataclass(frozen=True)
class StoredSurvey:
    evidence: Evidence
    stamp: str
    """A checksum of the evidence."""
    damage: Sequence[Message] = ()
    """What had to be left out."""


@dataclass
class Store:
    """Use it from the thread that opened it."""

    folder: Path
    database: sqlite3.Connection
    committed_s: float
    is_damaged: bool = False
    """The evidence can be read, but some of its pictures cannot."""

    def _write(self, statement: str, *values: object) -> None:
        self.database.execute(statement, values)
        if time.monotonic() - self.committed_s > COMMIT_EVERY_S:
            self.commit()

    def commit(self) -> None:
        self.database.commit()
        self.committed_s = time.monotonic()

    def add_picture(self, key: str, picture: Picture) -> None:
        quality, features = picture.quality, store_columns.picture_arrays(picture)
        values = key, picture.long_side_px, quality.sharpness, quality.fault, features, picture.jpeg
        self._write("REPLACE INTO pictures VALUES (?, ?, ?, ?, ?, ?)", *values)

    def picture_sizes_px(self) -> dict[str, int]:
        return dict(self.database.execute("SELECT key, long_side_px FROM pictures"))

    def faults(self) -> dict[str, Cover]:
        return {key: Cover(fault) for key, fault in self.database.execute("SELECT key, fault FROM pictures")}

    def quality(self, key: str) -> Quality:
        row = self.database.execute("SELECT sharpness, fault, features FROM pictures WHERE key = ?", (key,)).fetchone()
        return store_columns.quality(*row)

    def features(self, key: str) -> Features:
        (blob,) = self.database.execute("SELECT features FROM pictures WHERE key = ?", (key,)).fetchone()
        return store_columns.features(blob)

    def jpeg(self, key: str) -> bytes:
        return bytes(self.database.execute("SELECT jpeg FROM pictures WHERE key = ?", (key,)).fetchone()[0])

    def add_layout(self, key: str, layout: Layout) -> None:
        data = store_columns.geometry_json(layout) | store_columns.notes_json(layout)
        self._write(
            "REPLACE INTO layouts VALUES (?, ?, ?)", key, json.dumps(data), store_columns.pack(up_m=layout.surface.up_m)
        )
        self.commit()

    def layout(self, key: str) -> Layout | None:
        for text, blob in self.database.execute("SELECT json, arrays FROM layouts WHERE key = ?", (key,)):
            data = json.loads(text)
            return Layout(
                **store_columns.geometry(data, store_columns.unpack(blob)["up_m"]), **store_columns.notes(data)
            )
        return None

    def add_observation(self, run: str, key: str, scores: ScoreGrid) -> None:
        box = json.dumps([int(edge) for edge in scores.box_px])
        arrays = store_columns.pack(score=scores.score, crown=scores.crown)
        self._write("REPLACE INTO observations VALUES (?, ?, ?, ?)", run, key, box, arrays)

    def observation(self, run: str, key: str) -> ScoreGrid | None:
        rows = self.database.execute("SELECT box, arrays FROM observations WHERE run = ? AND key = ?", (run, key))
        return next((ScoreGrid(tuple(json.loads(box)), **store_columns.unpack(blob)) for box, blob in rows), None)

    def save(self, evidence: Evidence, source: Source) -> StoredSurvey:
        """Replace the evidence in one step."""
        self.commit()
        names = ("survey_id", "name", "flown_s", "model", "threshold", "closeups", "simulated", "seconds")
        data = {name: getattr(evidence, name) for name in names}
        data |= store_columns.notes_json(evidence) | {"source": asdict(source)}
        header, rows = json.dumps(data), [store_columns.site_row(site) for site in evidence.sites]
        with self.database as database:
            database.execute("REPLACE INTO survey VALUES (1, ?)", (header,))
            database.execute(f"PRAGMA user_version = {VERSION}")
            database.execute("DELETE FROM sites")
            database.executemany("INSERT INTO sites VALUES (NULL, ?, ?, ?)", rows)
        return StoredSurvey(evidence, _stamp(header, rows))

    def finish(self, evidence: Evidence, source: Source) -> StoredSurvey:
        """Save the evidence, and drop the work that it does not rest on."""
        stored = self.save(evidence, source)
        keys = json.dumps(sorted(evidence.view_keys))
        with self.database as database:
            database.execute("DELETE FROM pictures WHERE key NOT IN (SELECT value FROM json_each(?))", (keys,))
            database.execute("DELETE FROM observations WHERE run != ?", (source.run,))
        return stored

    def drop_work_of_other_code(self) -> None:
        """Layouts and scores are keyed on the code. Pictures cannot be, as the old map shows them meanwhile."""
        code = int(code_digest()[:7], 16)
        if self.database.execute("PRAGMA application_id").fetchone() != (code,):
            with self.database as database:
                database.execute("UPDATE pictures SET long_side_px = 0")  # too small for any use, so made again
                database.execute("DELETE FROM layouts")
                database.execute(f"PRAGMA application_id = {code}")

    def _header(self) -> str | None:
        return next((text for (text,) in self.database.execute("SELECT json FROM survey")), None)

    def source(self) -> Source | None:
        """None until a survey has finished here."""
        header = self._header()
        return store_columns.source(json.loads(header)["source"]) if header else None

    def sites_of(self, run: str) -> list[Site]:
        """Those of the finished survey, if it was made by this run."""
        source = self.source()
        return list(self.evidence().sites) if source and source.run == run and not self.is_damaged else []

    def evidence(self) -> Evidence:
        return self.stored_survey().evidence

    def stored_survey(self) -> StoredSurvey:
        with _naming_damage(self.folder):
            return self._stored_survey()

    def _stored_survey(self) -> StoredSurvey:
        with self.database:
            self.database.execute("BEGIN")  # both reads see the same survey, even while another finishes
            header = self._header()
            rows = self.database.execute("SELECT json, arrays, mosaic FROM sites ORDER BY position").fetchall()
        if header is None:
            raise UserError("The survey in {folder} did not finish. Run it again: it resumes.", folder=self.folder)
        data = json.loads(header)
        del data["source"]
        sites = [store_columns.site(*row) for row in rows]
        whole = [_without_damaged_imagery(site) for site in sites]
        lost = Message("The imagery in {file} is damaged. Survey the flight again to get it back.", file=FILE)
        evidence = Evidence(**data | store_columns.notes(data), sites=whole, picture=partial(read_picture, self.folder))
        return StoredSurvey(evidence, _stamp(header, rows), [] if whole == sites else [lost])


@contextmanager
def reading(folder: Path) -> Iterator[Store]:
    if not (folder / FILE).is_file():
        raise UserError("{folder} holds no survey. Name the folder that was given to --out.", folder=folder)
    with _naming_damage(folder, sqlite3.DatabaseError), _opened(folder) as store:
        if _version(store) == 0:
            raise UserError("The survey in {folder} did not finish. Run it again: it resumes.", folder=folder)
        yield store


@contextmanager
def writing(folder: Path) -> Iterator[Store]:
    """One writer at a time. What was added is kept even if the block fails or is cancelled.

    Whatever is damaged is dropped, to be made again.
    """
    check_room_for_results(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".survey.lock").acquire(timeout=0)
    except Timeout:
        raise UserError(
            "Another survey is writing to {folder}. Wait for it, or choose another folder.", folder=folder
        ) from None
    with lock:
        is_damaged = _drop_damage(folder)
        with _opened(folder) as store:
            store.is_damaged = is_damaged
            if _version(store) == 0:
                store.database.executescript(SCHEMA)
            try:
                yield store
            finally:
                store.commit()


def read_picture(folder: Path, view: View) -> Rgb:
    with reading(folder) as store, _naming_damage(folder):
        return from_jpeg(store.jpeg(view.key))


def _without_damaged_imagery(site: Site) -> Site:
    return replace(site, mosaic=None) if site.mosaic and not is_whole(site.mosaic.jpeg) else site


def _drop_damage(folder: Path) -> bool:
    """Returns whether any picture was lost. A file whose evidence cannot be read is deleted."""
    try:
        with _naming_damage(folder), _opened(folder) as store, store.database as database:
            if _version(store) == 0:
                return False
            if database.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise damaged(folder)
            stored = store.stored_survey() if store.source() else None
            broken = [(key,) for key, jpeg in database.execute("SELECT key, jpeg FROM pictures") if not is_whole(jpeg)]
            database.executemany("DELETE FROM pictures WHERE key = ?", broken)
            if stored is None:
                return False
            return bool(stored.damage or stored.evidence.view_keys - store.picture_sizes_px().keys())
    except DamagedSurveyError:
        (folder / FILE).unlink()
        return False


@contextmanager
def _naming_damage(folder: Path, kind: type[Exception] = Exception) -> Iterator[None]:
    try:
        yield
    except kind as error:
        if is_damage(error) or isinstance(error, SafetensorError):
            raise damaged(folder) from error
        raise


def _stamp(header: str, rows: Sequence[tuple[str, bytes, bytes | None]]) -> str:
    checksum = zlib.crc32(header.encode())
    for text, arrays, mosaic in rows:
        for part in (text.encode(), arrays, mosaic or b""):
            checksum = zlib.crc32(part, checksum)
    return f"{checksum:08x}"


@contextmanager
def _opened(folder: Path) -> Iterator[Store]:
    with closing(sqlite3.connect(folder / FILE, timeout=60)) as database:
        yield Store(folder, database, time.monotonic())


def _version(store: Store) -> int:
    version: int = store.database.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise UserError("{folder} was written by a newer cocoascout. Upgrade to open it.", folder=store.folder)
    return version
