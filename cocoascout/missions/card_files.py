"""The files of a card, whether in folders or in zips."""

import errno
import hashlib
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO

from cocoascout.core.errors import UserError, why_unreadable
from cocoascout.core.paths import readable, unlimited

MAX_FILES = 100_000
MAX_FOLDER_DEPTH = 30
MAX_ZIP_GB = 512
MAX_ZIP_RATIO = 200
SPARE_DISK_MB = 500
RESULTS_MARK = "survey.sqlite"
SYSTEM_FOLDERS = ("__macosx", "$recycle.bin", "system volume information", "lost+found")


@dataclass(frozen=True)
class Entry:
    name: str
    """The path within the flight, with forward slashes."""
    size: int
    source: Path | tuple[zipfile.ZipFile, zipfile.ZipInfo]
    resources: ExitStack
    """Closes the zip and removes what was unpacked from it."""

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem.lower()

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    @property
    def is_hidden(self) -> bool:
        """What an operating system leaves on a card: `._` twins, bins and indexes."""
        return any(part[0] == "." or part.lower() in SYSTEM_FOLDERS for part in PurePosixPath(self.name).parts)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """A file that cannot be read is a `UserError`, so that it stops nothing but itself."""
        if isinstance(self.source, tuple) and self.source[1].flag_bits & 1:
            raise UserError("The zip has a password. Unpack it first.")
        try:
            with (
                self.source.open("rb") if isinstance(self.source, Path) else zipfile.ZipFile.open(*self.source) as file
            ):
                yield file
        except (OSError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
            if getattr(error, "errno", None) == errno.ENOSPC:
                raise
            raise UserError("It cannot be read ({detail}). Copy it again.", detail=why_unreadable(error)) from error

    def read(self, limit_mb: int) -> bytes:
        if self.size > limit_mb * 1e6:
            raise UserError("{file} is over {limit} MB. Is it the right file?", file=self.name, limit=limit_mb)
        with self.open() as file:
            return file.read()

    @cached_property
    def path(self) -> Path:
        """A real file, for readers that jump about in it. A zip's member is unpacked until the card is closed."""
        if isinstance(self.source, Path):
            return self.source.absolute()
        if self.size + SPARE_DISK_MB * 1e6 > shutil.disk_usage(tempfile.gettempdir()).free:
            raise UserError("There is no room to unpack it. Free some disk space, or unpack the zip on another disk.")
        folder = self.resources.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        path = Path(folder, re.sub(r"[^\w.-]", "_", PurePosixPath(self.name).name)[-100:])
        with self.open() as packed, path.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked, 1 << 20)
        return path

    @cached_property
    def key(self) -> str:
        """A hash of the size, the tags at the start and a few blocks further on. Whole files would take minutes."""
        digest = hashlib.sha256(str(self.size).encode())
        with self.open() as file:
            digest.update(file.read(1 << 17))
            for quarter in range(1, 5):
                file.seek(max(file.tell(), self.size * quarter // 4 - 4096))
                digest.update(file.read(4096))
        return digest.hexdigest()[:20]


def list_entries(path: Path, resources: ExitStack) -> list[Entry]:
    """Every file under a folder or in a zip, or one file alone, sorted by name."""
    if path.is_dir():
        found = _walk(path, resources)
    elif path.suffix.lower() == ".zip":
        found = iter(_unzip(path, "", resources))
    else:
        return [Entry(_printable(path.name), path.stat().st_size, path, resources)]
    entries: dict[str, Entry] = {}
    for count, entry in enumerate(found):
        if count == MAX_FILES:
            raise UserError(
                "{name} holds over {limit} files. Choose the folder of one card.", name=path.name, limit=MAX_FILES
            )
        entries[entry.name] = entry
    return [entries[name] for name in sorted(entries)]


def find_entry(path: Path, name: str, listed: Callable[[], list[Entry]], resources: ExitStack) -> Entry:
    """One file by its name within the flight. The card is listed only if it is no plain file."""
    plain = path / name
    is_within = ".." not in plain.parts[len(path.parts) :] and plain.is_relative_to(path)
    if is_within and (file := readable(plain)).is_file():
        return Entry(name, file.stat().st_size, file, resources)
    for entry in listed():
        if entry.name == name:
            return entry
    raise UserError("{file} is not in {flight}. Was it moved or renamed?", file=name, flight=path)


def _walk(root: Path, resources: ExitStack) -> Iterator[Entry]:
    visited: set[Path] = set()
    top = unlimited(root)
    for folder, subfolders, names in os.walk(top, onerror=_refuse_unread_folder, followlinks=True):
        here = Path(folder)
        if _real(here) in visited or (RESULTS_MARK in names and here != top):
            subfolders.clear()
            continue
        if len(here.parts) - len(top.parts) > MAX_FOLDER_DEPTH:
            raise UserError(
                "{name} has folders over {limit} deep. Choose the folder of one card.",
                name=root.name,
                limit=MAX_FOLDER_DEPTH,
            )
        visited.add(_real(here))
        subfolders.sort()
        for within in (here.relative_to(top) / name for name in names):
            name, file = _printable(within.as_posix()), readable(root / within)
            entry = Entry(name, file.stat().st_size if file.is_file() else 0, file, resources)
            try:
                yield from _unzip(file, f"{name}/", resources) if entry.suffix == ".zip" and entry.size else [entry]
            except UserError:
                yield entry


def _real(folder: Path) -> Path:
    """Where a link leads. Some drives on Windows cannot say, and the limit on depth then ends any loop."""
    try:
        return folder.resolve()
    except OSError:
        return folder


def _refuse_unread_folder(error: OSError) -> None:
    """Passing over it in silence could lose a battery's photos."""
    name = Path(error.filename).name
    if not name.startswith(".") and name.lower() not in SYSTEM_FOLDERS:
        raise UserError("The folder {name} cannot be opened. Check its permissions.", name=error.filename) from error


def _unzip(path: Path, prefix: str, resources: ExitStack) -> list[Entry]:
    try:
        archive = resources.enter_context(zipfile.ZipFile(path))
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise UserError("{file} is cut off or is not a zip. Copy it again.", file=path.name) from error
    members = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
    if sum(member.file_size for member in members) > min(MAX_ZIP_GB * 1e9, MAX_ZIP_RATIO * path.stat().st_size + 1e8):
        raise UserError(
            "{file} would unpack to over {limit} GB or {ratio} times its size. Is it the right file?",
            file=path.name,
            limit=MAX_ZIP_GB,
            ratio=MAX_ZIP_RATIO,
        )
    names = [PurePosixPath(member.filename.replace("\\", "/")) for member in members]
    results = {name.parent for name in names if name.name == RESULTS_MARK} - {PurePosixPath()}
    return [
        Entry(f"{prefix}{name}", member.file_size, (archive, member), resources)
        for name, member in zip(names, members)
        if results.isdisjoint(name.parents)
    ]


def _printable(name: str) -> str:
    """A name in an old encoding could be neither stored nor shown."""
    return name.encode("utf-8", "backslashreplace").decode("utf-8")
