"""Receives a flight piece by piece. Each file's length on disk is how far it has got, so any break resumes.

Files that are added later wait in a folder of their own until all are whole, so a survey never reads half of one.
"""

import json
import os
import re
import shutil
import threading
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path, PurePosixPath

from cocoascout.core.errors import UserError
from cocoascout.core.files import delete, move, read_bytes, unused_path, write_text
from cocoascout.missions.card_files import MAX_FILES, MAX_FOLDER_DEPTH
from cocoascout.models.manifest import parse
from cocoascout.web.added_files import UploadedFile, targets_for
from cocoascout.web.library import Library, SavedSurvey, SurveySettings

VERSION = 1
LIST_FILE, FLIGHT = "upload.json", "flight"
ADDING_FILE, ADDING = "adding.json", "adding"
REPLACED = "replaced"
RECORDING = "results/recording"
"""The flight of a live survey."""
PIECE_BYTES = 4 << 20
SPARE_BYTES = 500_000_000
"""An upload leaves this much free, for its results and for the verdicts of other surveys."""
MAX_NAME_BYTES = 240
WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com.|lpt.|conin\$|conout\$) *(\..*)?", re.IGNORECASE)
_changing = threading.Lock()


@dataclass(frozen=True)
class Upload:
    files: tuple[UploadedFile, ...]
    targets: tuple[str, ...] = ()
    """For added files, where each goes. It is empty for one that the survey has already."""


@dataclass(frozen=True)
class Transfer:
    """Files that are on their way."""

    folder: Path
    upload: Upload

    def path(self, index: int) -> Path | None:
        target = self.upload.targets[index] if self.upload.targets else self.upload.files[index].path
        return self.folder / target if target else None

    @property
    def received(self) -> list[int]:
        """The bytes of each file that need no sending."""
        return [_size(path) if (path := self.path(n)) else file.size for n, file in enumerate(self.upload.files)]

    @property
    def share(self) -> float:
        return sum(self.received) / max(1, _total(self.upload.files))


def transfer_of(entry: SavedSurvey) -> Transfer | None:
    if adding := _listed(entry.folder / ADDING_FILE):
        return Transfer(entry.folder / ADDING, adding)
    first = _listed(entry.folder / LIST_FILE) if entry.settings.flight is None else None
    return Transfer(entry.folder / FLIGHT, first) if first else None


def begin(library: Library, settings: SurveySettings, listed: Sequence[UploadedFile]) -> SavedSurvey:
    """The entry that these files go to. The same files again are a resumption."""
    upload = Upload(_checked(listed))
    with _changing:
        for entry in library.surveys.entries()[0]:
            if (transfer := transfer_of(entry)) and transfer.upload == upload:
                _check_room(library.home, _total(listed) - sum(transfer.received))
                return entry
        _check_room(library.home, _total(listed))
        entry = library.surveys.add(settings)
        _save(entry.folder / LIST_FILE, upload)
    return entry


def begin_adding(entry: SavedSurvey, listed: Sequence[UploadedFile], lost: Collection[str]) -> None:
    """`lost` are the pictures that the flight check could not use, by their paths within the flight."""
    files, copy, flight = _checked(listed), _copy_folder(entry), entry.path(entry.settings.flight)
    lost_paths = [flight / name for name in lost] if flight else []
    mendable = [path.relative_to(copy).as_posix() for path in lost_paths if copy in path.parents and path.is_file()]
    with _changing:
        targets = targets_for(files, _held(entry), mendable)
        if not any(targets):
            raise UserError("The survey has all these files already. Choose the new ones, or the whole card.")
        transfer = Transfer(entry.folder / ADDING, Upload(files, targets))
        _checked(_after_adding(entry, transfer.upload))
        if transfer != transfer_of(entry):
            give_up_adding(entry)
        _check_room(entry.folder, _total(files) - sum(transfer.received))
        _save(entry.folder / ADDING_FILE, transfer.upload)


def give_up_adding(entry: SavedSurvey) -> None:
    delete(entry.folder / ADDING_FILE)
    shutil.rmtree(entry.folder / ADDING, ignore_errors=True)


def receive(entry: SavedSurvey, index: int, offset: int, piece: bytes) -> int:
    """Store a piece of a file, and return where the next must start. A piece sent twice does no harm."""
    transfer = transfer_of(entry)
    files = transfer.upload.files if transfer else ()
    fits = index < len(files) and 0 <= offset <= files[index].size - len(piece)
    if not (transfer and fits and (path := transfer.path(index))):
        raise UserError("That is no part of this upload. Choose the flight again.")
    if offset <= _size(path):
        _check_room(entry.folder, len(piece))
        _create(path)
        with path.open("r+b") as file:
            file.seek(offset)
            file.write(piece)
            file.flush()
            os.fsync(file.fileno())  # the card may be wiped as soon as the page says that all has arrived
    return _size(path)


def finish(entry: SavedSurvey, transfer: Transfer) -> None:
    """Check that all has arrived, and make it part of the entry's flight."""
    upload, copy = transfer.upload, _copy_folder(entry)
    for index, (file, size) in enumerate(zip(upload.files, transfer.received)):
        if size != file.size:
            raise UserError("{file} has not arrived whole. Choose the same flight again.", file=file.path)
        if not size and (path := transfer.path(index)):
            _create(path)
    for target in filter(None, upload.targets):
        (copy / target).parent.mkdir(parents=True, exist_ok=True)
        if (copy / target).exists():  # should it prove to be no copy of the same picture, nothing is lost
            (entry.folder / REPLACED).mkdir(exist_ok=True)
            move(copy / target, unused_path(entry.folder / REPLACED / PurePosixPath(target).name))
        move(transfer.folder / target, copy / target)
    if upload.targets:
        _save(entry.folder / LIST_FILE, Upload(_after_adding(entry, upload)))
    if entry.settings.flight != RECORDING:
        tops = {file.path.partition("/")[0] for file in _held(entry)}
        flight = f"{FLIGHT}/{tops.pop()}" if len(tops) == 1 else FLIGHT
        entry.changed(lambda settings: replace(settings, flight=flight))
    give_up_adding(entry)


def takes_more_files(entry: SavedSurvey) -> bool:
    """Only into the entry's own folder: what is used in place is never written to."""
    has_list, flight = (entry.folder / LIST_FILE).exists(), entry.settings.flight
    has_lost_its_copy = flight is None and not has_list and entry.results.parent == entry.folder
    return flight == RECORDING or has_lost_its_copy or (flight is not None and has_list)


def stored_bytes(entry: SavedSurvey) -> int:
    """The size of the entry's own copy of its flight; 0 if it has none."""
    return _total(_held(entry))


def discard(entry: SavedSurvey) -> None:
    """Delete the entry's own copy of its flight. A live survey keeps its recording."""
    if stored_bytes(entry):
        give_up_adding(entry)
        delete(entry.folder / LIST_FILE)
        if entry.settings.flight != RECORDING:
            entry.changed(lambda settings: replace(settings, flight=None))
        shutil.rmtree(entry.folder / REPLACED, ignore_errors=True)
        shutil.rmtree(_copy_folder(entry))


def safe_path(sent: str) -> str:
    """A relative path that stays in its folder and that every system can store."""
    parts = sent.replace("\\", "/").split("/")
    is_too_long = len(parts) > MAX_FOLDER_DEPTH or any(len(p.encode(errors="replace")) > MAX_NAME_BYTES for p in parts)
    if is_too_long or not all(part.strip(". ") for part in parts):
        raise UserError('The file name "{name}" cannot be used. Rename the file.', name=repr(sent[:80])[1:-1])
    parts = [re.sub(r'[<>:"|?*\x00-\x1f\ud800-\udfff]|[. ]$', "_", part) for part in parts]
    return "/".join(f"_{part}" if WINDOWS_DEVICE.fullmatch(part) else part for part in parts)


def _checked(listed: Sequence[UploadedFile]) -> tuple[UploadedFile, ...]:
    if not 0 < len(listed) <= MAX_FILES or any(file.size < 0 for file in listed):
        raise UserError("Choose the folder of one card, with 1 to {limit} files.", limit=MAX_FILES)
    files = tuple(replace(file, path=safe_path(file.path)) for file in listed)
    # Windows and macOS would write names that differ only in case to the same file.
    paths = [PurePosixPath(file.path.casefold()) for file in files]
    taken = {parent for folder in {path.parent for path in paths} for parent in (folder, *folder.parents)}
    for file, path in zip(files, paths):
        if path in taken:
            raise UserError("Two files are named {name}. Choose the folder that holds both.", name=file.path)
        taken.add(path)
    return files


def _check_room(folder: Path, needed: int) -> None:
    if (lacking := needed + SPARE_BYTES - shutil.disk_usage(folder).free) > 0:
        raise UserError(
            "The disk is too full for this flight. Free at least {megabytes} MB, for example by emptying the trash, "
            "then send it again: what has arrived is kept.",
            megabytes=lacking // 10**6 + 1,
        )


def _copy_folder(entry: SavedSurvey) -> Path:
    return entry.folder / (f"{RECORDING}/added" if entry.settings.flight == RECORDING else FLIGHT)


def _held(entry: SavedSurvey) -> tuple[UploadedFile, ...]:
    return upload.files if (upload := _listed(entry.folder / LIST_FILE)) else ()


def _after_adding(entry: SavedSurvey, upload: Upload) -> tuple[UploadedFile, ...]:
    added = {target: replace(file, path=target) for file, target in zip(upload.files, upload.targets) if target}
    return tuple(({file.path: file for file in _held(entry)} | added).values())


def _total(files: Sequence[UploadedFile]) -> int:
    return sum(file.size for file in files)


def _save(path: Path, upload: Upload) -> None:
    write_text(path, json.dumps({"version": VERSION, **asdict(upload)}))


def _listed(path: Path) -> Upload | None:
    return _parsed(read_bytes(path)) if path.exists() else None


@lru_cache(maxsize=4)
def _parsed(content: bytes) -> Upload:
    data = json.loads(content)
    if data.get("version", VERSION) > VERSION:
        raise UserError("{file} was written by a newer cocoascout. Update this one.", file=LIST_FILE)
    return parse(Upload, data)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _create(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
