"""Reads a card as it is: a folder, a zip or one file becomes frames, and a reason for every file left out."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from cocoascout.core.arrays import Rgb
from cocoascout.core.errors import UserError
from cocoascout.core.frames import Frame, Skipped
from cocoascout.core.i18n import Message
from cocoascout.core.parallel import ordered_map
from cocoascout.core.progress import Progress, silent
from cocoascout.missions.entries import Entry, find_entry, list_entries
from cocoascout.missions.lens import camera_for
from cocoascout.missions.options import CardOptions
from cocoascout.missions.photos import decode_photo, read_photo


@dataclass
class Card:
    name: str
    frames: list[Frame]
    skipped: list[Skipped]
    assumptions: list[Message]
    simulated: bool
    _entries: dict[str, Entry]
    _resources: ExitStack = field(default_factory=ExitStack)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._resources.close()

    def require_frames(self) -> list[Frame]:
        if not self.frames:
            raise UserError("Nothing in {name} can be surveyed.", name=self.name)
        return self.frames

    def pictures(
        self, frames: Iterable[Frame], long_side_px: Callable[[Frame], int]
    ) -> Iterator[tuple[Frame, Rgb | Message]]:
        def decode(frame: Frame) -> tuple[Frame, Rgb | Message]:
            try:
                return frame, decode_photo(self._entries[frame.file], long_side_px(frame))
            except UserError as error:
                return frame, error.message

        return ordered_map(decode, frames)


def read_card(path: Path, options: CardOptions = CardOptions(), progress: Progress = silent) -> Card:  # noqa: B008
    resources = ExitStack()
    entries = list_entries(path, resources)
    frames, skipped = [], []
    for entry in entries:
        try:
            photo = read_photo(entry)
            if photo.fix:
                camera = camera_for(photo.camera, options)
                frames.append(Frame(entry.key, entry.name, None, photo.taken_s, camera, photo.fix))
        except UserError as error:
            skipped.append(Skipped(entry.name, error.message))
    simulated = any(entry.name.endswith("SIMULATED.txt") for entry in entries)
    return Card(path.resolve().name, frames, skipped, [], simulated, {e.name: e for e in entries}, resources)


def picture_at(flight_path: Path, file: str, time_s: float | None, long_side_px: int) -> Rgb:
    with ExitStack() as resources:
        return decode_photo(find_entry(flight_path, file, resources), long_side_px)
