"""What became of each file on a card."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from cocoascout.core.camera import Camera
from cocoascout.core.errors import UserError
from cocoascout.core.frames import Fix, Frame
from cocoascout.core.i18n import Message
from cocoascout.missions.card_files import Entry


class FileKind(StrEnum):
    PHOTO = "photo"
    VIDEO = "video"
    ORTHOMOSAIC = "orthomosaic"
    SURFACE_MODEL = "surface_model"
    SUBTITLES = "subtitles"
    LOG = "log"
    OTHER = "other"


PICTURES = (FileKind.PHOTO, FileKind.VIDEO, FileKind.ORTHOMOSAIC)


@dataclass(frozen=True)
class FileReport:
    file: str
    kind: FileKind
    reason: Message | None = None
    """Why it is not used; None if it is."""
    fix: Fix | None = None
    """A photo's position, an orthomosaic's centre, or the first valid one of anything longer."""
    camera: Camera | None = None
    focal_35mm: float | None = None
    """Of subtitles, at their start."""
    m_per_px: float | None = None
    """Of an orthomosaic, on the ground."""
    taken_s: float | None = None
    duration_s: float | None = None
    dropped: int = 0
    """Cues or packets that were damaged or had no position."""
    camera_events: int = 0
    is_spare: bool = False
    """Left out at no loss, as a copy, the raw twin of a JPEG or a view of the landscape."""

    @property
    def is_lost(self) -> bool:
        return self.kind in PICTURES and self.reason is not None and not self.is_spare


@dataclass
class FileOutcomes:
    """The readers fill one in as they go."""

    reports: dict[str, FileReport]
    frames: list[Frame] = field(default_factory=list)
    assumptions: list[Message] = field(default_factory=list)
    _originals: dict[str, str] = field(default_factory=dict)

    def note(self, entry: Entry, **facts: Any) -> None:
        self.reports[entry.name] = replace(self.reports[entry.name], **facts)

    def leave_out(self, reasons: Mapping[str, Message], *, is_spare: bool = True) -> None:
        self.frames = [frame for frame in self.frames if frame.file not in reasons]
        for file, reason in reasons.items():
            self.reports[file] = replace(self.reports[file], reason=reason, is_spare=is_spare)

    @contextmanager
    def reading(self, entry: Entry) -> Iterator[None]:
        """A failure in the block becomes the file's reason, and the rest of the card is still read."""
        try:
            yield
        except UserError as error:
            self.note(entry, reason=error.message)

    def is_first_copy(self, entry: Entry) -> bool:
        original = self._originals.setdefault(entry.key, entry.name)
        if original != entry.name:
            self.note_copy(entry, original)
        return original == entry.name

    def note_copy(self, entry: Entry, original: str) -> None:
        reason = Message("It is a copy of {file}.", file=original)
        self.note(entry, reason=reason, fix=self.reports[original].fix, is_spare=True)
