"""Zips the folder. The same files give the same bytes."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

from cocoascout.core.files import replacing

MAX_NAME_LENGTH = 140
"""Windows stops at 260 characters. This leaves 120 for the folder that the zip is unpacked in."""


def too_long(folder: Path) -> Iterator[str]:
    return (f"{name} is over {MAX_NAME_LENGTH} characters" for name in _names(folder) if len(name) > MAX_NAME_LENGTH)


def write(folder: Path, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as packed:
        for name in _names(folder):
            packed.writestr(zipfile.ZipInfo(name), (folder.parent / name).read_bytes(), zipfile.ZIP_DEFLATED)
    return path


def _names(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder.parent).as_posix() for path in folder.rglob("*") if path.is_file())
