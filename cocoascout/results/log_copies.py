"""The log on disk: `field.sqlite` and its second copy. Each is restored from the other."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

import shapely

from cocoascout.core.errors import UserError, explain
from cocoascout.core.files import replacing, unused_path
from cocoascout.core.i18n import Message
from cocoascout.field.log.entries import LogEntry
from cocoascout.field.log.record import FieldRecord, replay
from cocoascout.field.shapes import Shape
from cocoascout.results.log_file import Condition, LogFile, as_wkb

LOG_FILE, COPY_FILE = "field.sqlite", "field-copy.sqlite"
PhotoSource = Callable[[str], bytes | None]


def no_photo(_key: str) -> None:
    return None


class LogCopies:
    """Holds every entry that either file has. Making one writes nothing."""

    def __init__(self, *paths: Path, thoroughly: bool = False) -> None:
        self.files = [LogFile.read(path, thoroughly=thoroughly) for path in paths]
        self._texts = {name: text for file in self.files for name, text in file.texts.items()}
        self._outlines = {name: wkb for file in reversed(self.files) for name, wkb in file.model_outlines.items()}
        self._parsed: dict[str, LogEntry] = {}
        self._check_nothing_is_lost()

    @property
    def exists(self) -> bool:
        return any(file.condition != Condition.MISSING for file in self.files)

    @property
    def is_whole(self) -> bool:
        """Whether both files are as saving would leave them."""
        return all(file.condition == Condition.SOUND and len(file.texts) == len(self._texts) for file in self.files)

    @cached_property
    def record(self) -> FieldRecord:
        outlines = dict(zip(self._outlines, shapely.from_wkb(list(self._outlines.values()))))
        self._parsed |= {name: LogEntry.parse(text) for name, text in self._texts.items() if name not in self._parsed}
        return replay(self._parsed.values(), outlines)

    def lacking(self, entries: Iterable[LogEntry]) -> list[LogEntry]:
        return [entry for entry in entries if entry.id not in self._texts]

    def photo(self, key: str) -> bytes | None:
        for file in self.files:
            if jpeg := file.photo(key):
                return jpeg
        return None

    def save(
        self, entries: Iterable[LogEntry], model_outlines: Mapping[str, Shape], new_photo: PhotoSource = no_photo
    ) -> list[Message]:
        """Add to both files, and mend either. Returns what the user should know. Call it under the folder's lock."""
        notices, new = self._repairs(), self.lacking(entries)
        texts = self._texts | {entry.id: entry.text for entry in new}
        outlines = self._outlines | as_wkb(model_outlines)
        keys = {key for file in self.files for key in file.photo_keys}
        keys |= {entry.data["photo"] for entry in new if "photo" in entry.data}

        def photos(held: set[str]) -> Iterator[tuple[str, bytes]]:
            for key in sorted(keys - held):
                if jpeg := self.photo(key) or new_photo(key):
                    yield key, jpeg

        def write(index: int) -> None:
            file = self.files[index]
            if file.condition in (Condition.SOUND, Condition.MISSING):
                file.add(texts, outlines, photos(file.photo_keys))
            else:
                self.files[index] = _rebuilt(file, texts, outlines, photos(set()))

        write(0)
        self._texts, self._outlines = texts, outlines
        if new:
            vars(self).pop("record", None)
        elif "record" in vars(self):
            self.record = self.record.with_model_outlines(model_outlines)
        try:
            write(1)
        except Exception as error:  # what was entered is saved, so the command must not seem to have failed
            if (why := explain(error)) is None:
                raise
            notices.append(Message("The second copy, {file}, could not be written. {why}", file=COPY_FILE, why=why))
        return notices

    def _check_nothing_is_lost(self) -> None:
        conditions = {file.condition for file in self.files}
        if any(file.is_sound for file in self.files) or not self.exists:
            return
        torn = {name for file in self.files for name in file.torn}
        if Condition.TORN not in conditions or torn - self._texts.keys():
            damaged = next(file for file in self.files if file.condition != Condition.MISSING)
            raise UserError(
                "{file} is damaged, and there is no sound second copy. Put it back from a backup or another laptop.",
                file=damaged.path,
            )

    def _repairs(self) -> list[Message]:
        main = self.files[0]
        if main.condition == Condition.OLD:
            return [Message("{file} has been brought up to date, which changes no order.", file=LOG_FILE)]
        if self.exists and (main.condition != Condition.SOUND or len(main.texts) < len(self._texts)):
            return [Message("{file} was missing, damaged or old, and is restored from its second copy.", file=LOG_FILE)]
        return []


def _rebuilt(
    file: LogFile, texts: Mapping[str, str], outlines: Mapping[str, bytes], photos: Iterable[tuple[str, bytes]]
) -> LogFile:
    """A new file in place of an old or damaged one, which is kept beside it."""
    label = "format-2" if file.condition == Condition.OLD else "damaged"
    with replacing(file.path) as scratch:
        rebuilt = LogFile(scratch)
        rebuilt.add(texts, outlines, photos)
        shutil.copyfile(file.path, unused_path(file.path.with_stem(f"{file.path.stem}-{label}")))
    rebuilt.path = file.path
    return rebuilt
