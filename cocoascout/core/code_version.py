"""What made a piece of stored work. The version number is not enough: code changes between releases too."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
STAGES = ("core", "missions", "models", "seeing", "survey")
"""The packages that pictures, alignment and scores rest on."""


@cache
def code_digest() -> str:
    digest = hashlib.sha256(version("cocoascout").encode())
    for name in sorted(
        path.relative_to(PACKAGE).as_posix() for stage in STAGES for path in (PACKAGE / stage).rglob("*.py")
    ):
        digest.update((PACKAGE / name).read_bytes().replace(b"\r\n", b"\n"))  # the same on Windows
    return digest.hexdigest()
