"""`.written.json`: which files of a folder cocoascout wrote, and from what. No other file is ever replaced."""

import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from cocoascout.core.errors import UserError
from cocoascout.core.files import as_bytes, delete, move, read_bytes, unused_path, write_text
from cocoascout.core.i18n import Message

FILE = ".written.json"
VERSION = 1


class WrittenFiles:
    def __init__(self, folder: Path, unlisted: Sequence[str] = ()) -> None:
        """`unlisted` matches what is ours if there is no list: in a folder of version 0.1, or a copy that lacks it."""
        self.folder = folder
        self.notices: list[Message] = []
        self._files: dict[str, dict[str, Any]] = {}
        """By name: `checksums` that it may have, and the `basis` that it was drawn from, None if out of date."""
        self.notes: dict[str, Any] = {}
        """Other things known of what was last drawn."""
        try:
            stored = json.loads(read_bytes(folder / FILE))
            if stored["version"] > VERSION:
                raise UserError("{file} was written by a newer cocoascout. Update this one.", file=folder / FILE)
            self._files, self.notes = stored["files"], stored["notes"]
        except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
            found = (path for pattern in unlisted for path in folder.glob(pattern))
            self._files = {path.relative_to(folder).as_posix(): {"checksums": None, "basis": None} for path in found}

    def names(self, pattern: str = "*") -> list[str]:
        return [name for name in self._files if fnmatch(name, pattern) and (self.folder / name).exists()]

    def is_current(self, name: str, basis: str) -> bool:
        return self._files.get(name, {}).get("basis") == basis and (self.folder / name).exists()

    def is_foreign(self, name: str) -> bool:
        """Whether someone else wrote the file, or has changed it since."""
        path, checksums = self.folder / name, self._files.get(name, {"checksums": []})["checksums"]
        if checksums is None or not path.exists():
            return False
        content = read_bytes(path)
        return bool(content) and zlib.crc32(content) not in checksums

    def check_free(self, names: Iterable[str]) -> None:
        """Refuse a folder in which someone else's file has one of these names. It may be an input."""
        for name in names:
            if name not in self._files and self.is_foreign(name):
                raise UserError(
                    "{file} was not written by cocoascout, and would be replaced. Choose another folder.",
                    file=self.folder / name,
                )

    def write_all(self, contents: Mapping[str, str | bytes]) -> None:
        """Raises the first failure."""
        self.folder.mkdir(parents=True, exist_ok=True)
        failures = self.write(
            {name: as_bytes(content) for name, content in contents.items()}, dict.fromkeys(contents, "")
        )
        self.save()
        for error in failures.values():
            raise error

    def write(self, contents: Mapping[str, bytes], bases: Mapping[str, str]) -> dict[str, OSError]:
        """Returns why any could not be written. The rest are written all the same."""
        checksums = {name: zlib.crc32(content) for name, content in contents.items()}
        for name, checksum in checksums.items():  # a kill may leave the old file or the new, and both are ours
            earlier = self._files.get(name, {"checksums": []})["checksums"]
            self._files[name] = {"checksums": None if earlier is None else sorted({*earlier, checksum}), "basis": None}
        if contents:
            with suppress(OSError):  # whatever stops it stops the files too, and is reported for them
                self.save()
        failures = {}
        for name, content in contents.items():
            try:
                self._swap_in(name, content)
                self._files[name] = {"checksums": [checksums[name]], "basis": bases[name]}
            except OSError as error:
                failures[name] = error
        return failures

    def remove(self, name: str) -> None:
        self._keep_if_foreign(name)
        delete(self.folder / name)

    def save(self) -> None:
        write_text(self.folder / FILE, json.dumps({"version": VERSION, "files": self._files, "notes": self.notes}))

    def _swap_in(self, name: str, content: bytes) -> None:
        path = self.folder / name
        scratch = path.with_name(".part")
        try:
            path.parent.mkdir(exist_ok=True)
            scratch.write_bytes(content)
            self._keep_if_foreign(name)
            move(scratch, path)
        finally:
            delete(scratch)

    def _keep_if_foreign(self, name: str) -> None:
        if self.is_foreign(name):
            path = self.folder / name
            kept = move(path, unused_path(path.with_stem(f"{path.stem}-kept")))
            self.notices.append(
                Message("{file} was not as cocoascout wrote it, so it is kept as {kept}.", file=name, kept=kept.name)
            )
