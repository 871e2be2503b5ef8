"""Receives a flight piece by piece. Each file's length on disk is how far it has got, so any break resumes."""

import json
import os
import re
import shutil
import threading
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path, PurePosixPath

from cocoascout.core.errors import UserError
from cocoascout.core.files import write_text
from cocoascout.missions.card_files import MAX_FILES, MAX_FOLDER_DEPTH
from cocoascout.models.manifest import parse
from cocoascout.web.library import Library, SavedSurvey, SurveySettings

LIST_FILE = "upload.json"
FLIGHT = "flight"
PIECE_BYTES = 4 << 20
SPARE_BYTES = 500_000_000
"""An upload leaves this much free, for its results and for the verdicts of other surveys."""
MAX_NAME_BYTES = 240
WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com.|lpt.|conin\$|conout\$) *(\..*)?", re.IGNORECASE)
_beginning = threading.Lock()


@dataclass(frozen=True)
class UploadedFile:
    path: str
    size: int
    modified_ms: int


@dataclass(frozen=True)
class Upload:
    files: tuple[UploadedFile, ...]


def begin(library: Library, settings: SurveySettings, listed: Sequence[UploadedFile]) -> SavedSurvey:
    """The entry that these files go to. The same files again are a resumption."""
    upload = Upload(tuple(UploadedFile(safe_path(file.path), file.size, file.modified_ms) for file in listed))
    _check(upload)
    with _beginning:
        waiting = (entry for entry in library.surveys.entries()[0] if is_uploading(entry))
        entry = next((entry for entry in waiting if _listed(entry.folder) == upload), None)
        _check_room(library.home, sum(file.size for file in listed) - sum(received(entry) if entry else ()))
        if entry is None:
            entry = library.surveys.add(settings)
            write_text(entry.folder / LIST_FILE, json.dumps(asdict(upload)))
    return entry


def receive(entry: SavedSurvey, index: int, offset: int, piece: bytes) -> int:
    """Store a piece of a file, and return where the next must start. A piece sent twice does no harm."""
    files = _listed(entry.folder).files if is_uploading(entry) else ()
    if not (index < len(files) and 0 <= offset <= files[index].size - len(piece)):
        raise UserError("That is no part of this upload. Choose the flight again.")
    path = entry.folder / FLIGHT / files[index].path
    if offset <= _size(path):
        _check_room(entry.folder, len(piece))
        _create(path)
        with path.open("r+b") as file:
            file.seek(offset)
            file.write(piece)
            file.flush()
            os.fsync(file.fileno())  # the card may be wiped as soon as the page says that all has arrived
    return _size(path)


def finish(entry: SavedSurvey) -> None:
    """Check that all has arrived, and make it the entry's flight."""
    files = _listed(entry.folder).files
    for file, size in zip(files, received(entry)):
        if size != file.size:
            raise UserError("{file} has not arrived whole. Choose the same flight again.", file=file.path)
        if not size:
            _create(entry.folder / FLIGHT / file.path)
    tops = {file.path.partition("/")[0] for file in files}
    flight = f"{FLIGHT}/{tops.pop()}" if len(tops) == 1 else FLIGHT
    entry.changed(lambda settings: replace(settings, flight=flight))


def stored_bytes(entry: SavedSurvey) -> int:
    """The size of the entry's own copy of its flight; 0 if it has none."""
    return sum(file.size for file in _listed(entry.folder).files) if (entry.folder / LIST_FILE).exists() else 0


def discard(entry: SavedSurvey) -> None:
    """Delete the entry's own copy of its flight."""
    if stored_bytes(entry):
        (entry.folder / LIST_FILE).unlink()
        entry.changed(lambda settings: replace(settings, flight=None))
        shutil.rmtree(entry.folder / FLIGHT)


def is_uploading(entry: SavedSurvey) -> bool:
    return entry.settings.flight is None and (entry.folder / LIST_FILE).exists()


def received(entry: SavedSurvey) -> list[int]:
    """The bytes that have arrived of each file."""
    return [_size(entry.folder / FLIGHT / file.path) for file in _listed(entry.folder).files]


def share_received(entry: SavedSurvey) -> float:
    return sum(received(entry)) / max(1, sum(file.size for file in _listed(entry.folder).files))


def safe_path(sent: str) -> str:
    """A relative path that stays in its folder and that every system can store."""
    parts = sent.replace("\\", "/").split("/")
    is_too_long = len(parts) > MAX_FOLDER_DEPTH or any(len(p.encode(errors="replace")) > MAX_NAME_BYTES for p in parts)
    if is_too_long or not all(part.strip(". ") for part in parts):
        raise UserError('The file name "{name}" cannot be used. Rename the file.', name=repr(sent[:80])[1:-1])
    parts = [re.sub(r'[<>:"|?*\x00-\x1f\ud800-\udfff]|[. ]$', "_", part) for part in parts]
    return "/".join(f"_{part}" if WINDOWS_DEVICE.fullmatch(part) else part for part in parts)


def _check(upload: Upload) -> None:
    if not 0 < len(upload.files) <= MAX_FILES or any(file.size < 0 for file in upload.files):
        raise UserError("Choose the folder of one card, with 1 to {limit} files.", limit=MAX_FILES)
    # Windows and macOS would write names that differ only in case to the same file.
    paths = [PurePosixPath(file.path.casefold()) for file in upload.files]
    taken = {parent for folder in {path.parent for path in paths} for parent in (folder, *folder.parents)}
    for file, path in zip(upload.files, paths):
        if path in taken:
            raise UserError("Two files are named {name}. Choose the folder that holds both.", name=file.path)
        taken.add(path)


def _check_room(folder: Path, needed: int) -> None:
    if (lacking := needed + SPARE_BYTES - shutil.disk_usage(folder).free) > 0:
        raise UserError(
            "The disk is too full for this flight. Free at least {megabytes} MB, for example by emptying the trash, "
            "then send it again: what has arrived is kept.",
            megabytes=lacking // 10**6 + 1,
        )


@lru_cache(maxsize=4)
def _listed(folder: Path) -> Upload:
    return parse(Upload, json.loads((folder / LIST_FILE).read_bytes()))


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _create(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
