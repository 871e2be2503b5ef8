"""What people enter is one append-only log. Entries never change, so merging two logs is a union of their entries."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

ID_LENGTH = 20
"""Hexadecimal digits: 80 bits."""


@dataclass(frozen=True)
class LogEntry:
    kind: str
    subject: str = ""
    """The id of the place that it is about, if any."""
    data: Mapping[str, Any] = field(default_factory=dict)
    """JSON. Its fields depend on the kind."""
    supersedes: tuple[str, ...] = ()
    """The entries that stood when this one was made, and that it replaces. No clock decides between two laptops."""
    visited: str | None = None
    """The day of the visit, as 2026-11-20."""
    by: str = ""
    entered_s: float = 0.0
    sequence: int = 0
    """Higher than that of any entry that its log held at the time."""
    nonce: str = ""
    """Random, so that two laptops never make the same id."""

    @cached_property
    def text(self) -> str:
        values = {part.name: getattr(self, part.name) for part in fields(self)}
        return json.dumps(values, sort_keys=True, separators=(",", ":"), allow_nan=False)

    @cached_property
    def id(self) -> str:
        return id_of(self.text)

    @classmethod
    def parse(cls, text: str) -> Self:
        values = json.loads(text)
        entry = cls(**values | {"supersedes": tuple(values["supersedes"])})
        vars(entry)["text"] = text  # a large register is not written out again just to learn its id
        return entry


def id_of(text: str) -> str:
    """A digest, so an entry that was damaged on disk no longer matches its id."""
    return hashlib.sha256(text.encode()).hexdigest()[:ID_LENGTH]


def in_order(entries: Iterable[LogEntry]) -> list[LogEntry]:
    """Oldest first, and the same on every laptop."""
    return sorted(entries, key=lambda entry: (entry.sequence, entry.entered_s, entry.id))


def standing(entries: Iterable[LogEntry], kind: str) -> list[LogEntry]:
    """The entries of a kind that no other supersedes. After a merge there may be several."""
    alike = [entry for entry in entries if entry.kind == kind]
    superseded = {earlier for entry in alike for earlier in entry.supersedes}
    return [entry for entry in alike if entry.id not in superseded]
