"""Whole-file reads and writes."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import TypeVar

from cocoascout.core.errors import UserError

MAX_TEXT_MB = 50
ENCODINGS = ("utf_8", "utf_16", "cp1252")
"""The first that fits is taken. Nearly any bytes fit the last, so it must never win for looking likelier."""
RETRY_PAUSES_S = (0.02,) * 75 if os.name == "nt" else ()
"""Time for a virus scan or OneDrive to let go, but not to stall on Excel. Few long pauses would miss the gaps between
a page's polls."""
Result = TypeVar("Result")


def patiently(action: Callable[[], Result]) -> Result:
    """Windows will not move or delete a file that anyone has open, nor open one that is being replaced."""
    for pause_s in RETRY_PAUSES_S:
        try:
            return action()
        except PermissionError:
            time.sleep(pause_s)
    return action()


def move(source: Path, target: Path) -> Path:
    """A file takes the place of any that is there."""
    return patiently(lambda: source.replace(target))


def delete(path: Path) -> None:
    """If it is there."""
    patiently(lambda: path.unlink(missing_ok=True))


def read_bytes(path: Path) -> bytes:
    """Of a file that another thread or process may be replacing."""
    return patiently(path.read_bytes)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path that takes the place of `path` only once it is written whole."""
    scratch = path.with_name(f".part-{os.getpid()}-{threading.get_ident()}-{path.name}")
    try:
        yield scratch
        with patiently(lambda: scratch.open("rb+")) as file:
            os.fsync(file.fileno())  # or a flat battery could keep the name and lose the contents
        move(scratch, path)
    finally:
        delete(scratch)


def unused_path(path: Path) -> Path:
    """The path itself or, if it is taken, the first numbered one that is not."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(candidate for candidate in chain([path], numbered) if not candidate.exists())


def as_bytes(content: str | bytes) -> bytes:
    """A file's name may hold bytes that are not text, and so may anything that quotes it."""
    return content.encode(errors="replace") if isinstance(content, str) else content


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def read_text(path: Path) -> str:
    """A file that a person typed or that a spreadsheet saved."""
    from charset_normalizer import from_bytes

    if path.stat().st_size > MAX_TEXT_MB * 1e6:
        raise UserError("{file} is over {limit} MB. Is it the right file?", file=path.name, limit=MAX_TEXT_MB)
    readings = from_bytes(
        path.read_bytes(), cp_isolation=list(ENCODINGS), threshold=math.inf, preemptive_behaviour=False
    )
    if not readings:
        raise UserError("{file} is not text. Save it as UTF-8.", file=path.name)
    return str(min(readings, key=lambda reading: min(map(ENCODINGS.index, reading.could_be_from_charset))))
