"""Secret codes that a person types on a phone or a controller."""

import secrets
from pathlib import Path

LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"
"""None is mistaken for another."""


def new_code(length: int) -> str:
    return "".join(secrets.choice(LETTERS) for _letter in range(length))


def kept_code(path: Path, length: int) -> str:
    """The same at every start, until its file is deleted. Only the owner may read that."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    if len(code := path.read_text(encoding="utf-8", errors="ignore").strip()) < length:
        path.write_text(code := new_code(length), encoding="utf-8")
    return code
