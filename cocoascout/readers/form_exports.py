"""The files of an export from Kobo or ODK Central: its table, and the photos that its rows name."""

import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath

from cocoascout.core.errors import UserError
from cocoascout.core.files import MAX_TEXT_MB
from cocoascout.core.tables import fold

TABLE_SUFFIXES, PHOTO_SUFFIXES = (".csv", ".xlsx"), (".jpg", ".jpeg", ".png", ".webp")
BESIDE_THE_SHEET = ("*", "media/*", "attachments/*/*", "*/attachments/*/*", "*/*/attachments/*/*")
"""Central's `media`, and Kobo's `attachments`, which unzips under the account's name."""
MAX_PHOTO_MB = 30
DAMAGED_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError)
PhotoFile = Path | zipfile.Path


@contextmanager
def table_in(path: Path) -> Iterator[Path]:
    """The file itself or, for a zip as Central exports it, the table inside."""
    with ExitStack() as stack:
        try:
            if zipfile.is_zipfile(path) and (table := _table_of(stack.enter_context(zipfile.ZipFile(path)), path)):
                path = Path(stack.enter_context(tempfile.TemporaryDirectory()), f"{path.stem}{table.suffix}")
                path.write_bytes(table.read_bytes())
        except DAMAGED_ZIP as error:
            raise UserError("{file} is damaged. Download it again.", file=path.name) from error
        yield path


def _table_of(archive: zipfile.ZipFile, path: Path) -> zipfile.Path | None:
    """Central names the tables of repeats and audits after the main one, so the main one has the shortest name."""
    if "[Content_Types].xml" in archive.namelist():  # a workbook is a zip too
        return None
    tables = [entry for entry in archive.infolist() if _is_kind(entry.filename, TABLE_SUFFIXES)]
    if not tables:
        raise UserError("{file} holds no CSV or XLSX. Give the table, and keep the photos beside it.", file=path.name)
    table = min(tables, key=lambda entry: len(entry.filename))
    if table.file_size > MAX_TEXT_MB * 1e6:
        raise UserError("{file} is over {limit} MB. Is it the right file?", file=path.name, limit=MAX_TEXT_MB)
    return zipfile.Path(archive, table.filename)


class ExportedPhotos(ExitStack):
    """Looks beside a sheet, in the zips there, and in any folder or zip that the user names."""

    def __init__(self, sheet: Path, elsewhere: Path | None = None) -> None:
        super().__init__()
        self._sheet, self._elsewhere = sheet, elsewhere

    def read(self, name: str, submission: str) -> bytes | None:
        """Two phones can give a photo one name, so the submission's own folder comes first, and no other's will do."""
        found = self._by_name.get(fold(name), [])
        own = [file for file in found if submission and submission in str(file)]
        others = [file for file in found if "attachments" not in str(file) or len(found) == 1]
        try:
            return next((file.read_bytes() for file in (*own, *others)), None)
        except DAMAGED_ZIP:
            return None

    @cached_property
    def _by_name(self) -> dict[str, list[PhotoFile]]:
        paths = [self._sheet, *(path for pattern in BESIDE_THE_SHEET for path in self._sheet.parent.glob(pattern))]
        if self._elsewhere:
            paths = [self._elsewhere, *sorted(self._elsewhere.rglob("*")), *paths]
        by_name = defaultdict(list)
        for path in dict.fromkeys(paths):
            for file in self._photos_in(path):
                by_name[fold(file.name)].append(file)
        return by_name

    def _photos_in(self, path: Path) -> list[PhotoFile]:
        if _is_kind(path.name, PHOTO_SUFFIXES):
            return [path] if path.is_file() and path.stat().st_size < MAX_PHOTO_MB * 1e6 else []
        if path.suffix.lower() != ".zip":
            return []
        try:
            archive = self.enter_context(zipfile.ZipFile(path))
        except (*DAMAGED_ZIP, OSError):  # it only lies in the same folder
            return []
        root, small = zipfile.Path(archive), [e for e in archive.infolist() if e.file_size < MAX_PHOTO_MB * 1e6]
        return [root / entry.filename for entry in small if _is_kind(entry.filename, PHOTO_SUFFIXES)]


def _is_kind(name: str, suffixes: tuple[str, ...]) -> bool:
    return name.lower().endswith(suffixes) and not PurePosixPath(name).name.startswith(".")
