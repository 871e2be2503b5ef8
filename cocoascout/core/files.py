"""Whole-file reads and writes."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cocoascout.core.errors import UserError

MAX_TEXT_MB = 50


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path that takes the place of `path` only once it is written whole."""
    scratch = path.with_name(f".part-{os.getpid()}-{threading.get_ident()}-{path.name}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())  # or a flat battery could keep the name and lose the contents
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def read_text(path: Path) -> str:
    """A file that a person typed or that a spreadsheet saved."""
    from charset_normalizer import from_bytes

    if path.stat().st_size > MAX_TEXT_MB * 1e6:
        raise UserError("{file} is over {limit} MB. Is it the right file?", file=path.name, limit=MAX_TEXT_MB)
    text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if text is None:
        raise UserError("{file} is not text. Save it as UTF-8.", file=path.name)
    return str(text)
