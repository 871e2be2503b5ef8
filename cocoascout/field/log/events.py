"""The log's entries about a place."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, Self

import shapely

from cocoascout.core.days import day_of
from cocoascout.core.i18n import Message
from cocoascout.field.ids import PREFIX_LENGTH
from cocoascout.field.log.entries import LogEntry
from cocoascout.field.shapes import Shape


class Action(StrEnum):
    """The values are the entries' kinds."""

    CONFIRMED = "confirmed"
    REJECTED = "rejected"
    UNSURE = "unsure"
    """The scout saw the place and cannot say. It takes the place of an earlier verdict, and leaves the place open."""
    NOT_FOUND = "not_found"
    """The scout did not see the place, so it changes no verdict."""
    WORSE = "worse"
    """A later flight shows more than was rejected or dismissed, so the place is open again."""
    REOPENED = "reopened"
    """The scout's verdict is withdrawn."""
    DISMISSED = "dismissed"
    """From the pictures, it is not cocoa."""
    SENT = "sent"
    """From the pictures, it is worth a visit."""
    UNDONE = "undone"
    """The desk's decision is withdrawn."""
    REDRAWN = "redrawn"
    ADDED = "added"
    NOTED = "noted"
    PHOTO = "photo"
    PHOTO_WITHDRAWN = "photo_withdrawn"
    LISTED = "listed"
    """A scouts' kit showed this outline. A verdict is about that ground, whatever a later survey has drawn."""


VERDICTS = (Action.CONFIRMED, Action.REJECTED)
"""Only these come from the ground."""
VISITS = (*VERDICTS, Action.UNSURE)
LEFT_OPEN = (Action.UNSURE, Action.NOT_FOUND, Action.WORSE)
RULINGS = (*VERDICTS, Action.REOPENED)
DESK_DECISIONS = (Action.DISMISSED, Action.SENT, Action.UNDONE)
REJECTIONS = (Action.REJECTED, Action.DISMISSED)
"""On the ground, or at the desk."""
DRAWINGS = (Action.REDRAWN, Action.ADDED)
DECIDING = (*RULINGS, *LEFT_OPEN, *DESK_DECISIONS, *DRAWINGS)
"""These change a place's status or outline."""


class Origin(StrEnum):
    MODEL = "model"
    DESK = "desk"
    SCOUT = "scout"
    SPOT = "spot"
    """Unflagged ground picked at random, to measure what the model misses."""


class Outlined(StrEnum):
    """Where a verdict's outline comes from."""

    SHOWN = "shown"
    EDGELESS = "edgeless"
    """As shown, on ground that declines throughout. Nothing is felled until a verdict says how far it goes."""
    CIRCLE = "circle"
    """Nobody has outlined the place, so its size follows the count."""
    WALKED = "walked"
    """Or the whole plot."""
    ENLARGED = "enlarged"
    """A person accepted more ground than was shown, to fit the count or the scout's position."""


@dataclass(frozen=True)
class SheetRow:
    """Where an event was imported from."""

    file: str
    line: int
    sheet_size: int = 1
    """How many of the sheet's rows said something."""
    submission: str = ""
    """Kobo's or ODK's id for it."""

    @property
    def where(self) -> Message:
        return Message("{file}, line {line}", file=self.file, line=self.line)

    def is_same_as(self, other: "SheetRow") -> bool:
        if self.submission or other.submission:
            return self.submission == other.submission
        return (self.file, self.line) == (other.file, other.line)


@dataclass(frozen=True)
class Event:
    place: str
    action: Action
    origin: Origin
    outline: Shape
    """Frozen with the event."""
    shown: Shape
    """The outline that the person was shown, which differs if they gave another."""
    outlined: Outlined = Outlined.SHOWN
    trees: int | None = None
    counted: int | None = None
    """The count that holds: a confirmation that gives none keeps the one before."""
    lonlat: tuple[float, float] | None = None
    note: str = ""
    cause: str = ""
    scout: str = ""
    visited: str | None = None
    row: SheetRow | None = None
    photo: str = ""
    """The key of its JPEG."""
    advice: Message | None = None
    """A model's opinion of the photo. It never changes a verdict."""
    is_outdated: bool = False
    """It was entered after the verdict of a later visit, so it never stands."""
    is_migrated: bool = False
    """It comes from format 2, and its order may be signed already."""
    despite: tuple[str, ...] = ()
    """Opposite verdicts on the same ground, under other ids, that the person was told of."""
    survey: str = ""
    """The letters of the survey in which it was entered, if they are not those of the place's id."""
    supersedes: tuple[str, ...] = ()
    id: str = ""
    entered_s: float = 0.0

    @property
    def submission(self) -> str:
        return self.row.submission if self.row else ""

    @property
    def made_in(self) -> str:
        return self.survey or self.place[:PREFIX_LENGTH]

    @property
    def day(self) -> str:
        """Of the visit, or else of the entry."""
        return self.visited or day_of(self.entered_s).isoformat()

    def shares_a_coordinate(self, lonlat: tuple[float, float] | None) -> bool:
        """Two GPS fixes hardly ever do, but a position and its correction often will."""
        return any(own == other for own, other in zip(self.lonlat or (), lonlat or ()))

    def to_entry(self) -> LogEntry:
        data: dict[str, Any] = {name: getattr(self, name) for name in _PLAIN_FIELDS} | {
            "origin": self.origin.value,
            "outline": self.outline.wkb_hex,
            "shown": None if self.shown == self.outline else self.shown.wkb_hex,
            "outlined": self.outlined.value,
            "lonlat": self.lonlat and list(self.lonlat),
            "row": self.row and asdict(self.row),
            "advice": self.advice and self.advice.to_json(),
            "despite": list(self.despite),
        }
        given = {name: value for name, value in data.items() if value or type(value) is int}  # 0 trees is a count
        return LogEntry(
            kind=self.action.value,
            subject=self.place,
            data=given,
            supersedes=self.supersedes,
            visited=self.visited,
            by=self.scout,
            entered_s=self.entered_s,
        )

    @classmethod
    def of(cls, entry: LogEntry) -> Self:
        data, outline = entry.data, shapely.from_wkb(entry.data["outline"])
        return cls(
            place=entry.subject,
            action=Action(entry.kind),
            origin=Origin(data["origin"]),
            outline=outline,
            shown=shapely.from_wkb(data["shown"]) if "shown" in data else outline,
            outlined=Outlined(data["outlined"]),
            lonlat=tuple(data["lonlat"]) if "lonlat" in data else None,
            row=SheetRow(**data["row"]) if "row" in data else None,
            advice=Message.from_json(data["advice"]) if "advice" in data else None,
            despite=tuple(data.get("despite", ())),
            scout=entry.by,
            visited=entry.visited,
            supersedes=entry.supersedes,
            id=entry.id,
            entered_s=entry.entered_s,
            **{name: data[name] for name in _PLAIN_FIELDS if name in data},
        )


_PLAIN_FIELDS = ("trees", "counted", "note", "cause", "photo", "is_outdated", "is_migrated", "survey")
