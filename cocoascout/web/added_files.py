"""Which of the files offered to a survey are new, and where each goes among those that it has.

A file with the name, size and date of one that is held is not sent. One with the name of a good picture, as on a second
card, goes with the rest of its batch into a folder such as `card-2/`.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import PurePosixPath

from cocoascout.missions.file_kinds import SUBTITLES


@dataclass(frozen=True)
class UploadedFile:
    path: str
    size: int
    modified_ms: int

    @property
    def identity(self) -> tuple[str, int, int]:
        """The same whichever of the card's folders was chosen."""
        return self.path.rpartition("/")[2], self.size, self.modified_ms


def targets_for(offered: Sequence[UploadedFile], held: Sequence[UploadedFile], lost: Sequence[str]) -> tuple[str, ...]:
    """A path for each, or "" if it is held already. Only a picture that could not be used is ever replaced."""
    known = {file.identity for file in held}
    new = [PurePosixPath(file.path) for file in offered if file.identity not in known]
    mending = _mending(new, [PurePosixPath(path) for path in lost], held)
    # Every card numbers its files from 1. They move together, so that a video stays beside its subtitles.
    taken = {file.path.casefold() for file in held}
    has_clash = any(str(path).casefold() in taken for path in new if path not in mending)
    tops = {path.partition("/")[0] for path in taken}
    spare = next(name for number in count(2) if (name := f"card-{number}") not in tops) if has_clash else ""
    targets = {str(path): str(mending.get(path) or spare / path) for path in new}
    return tuple(targets.get(file.path, "") for file in offered)


def _mending(
    new: Sequence[PurePosixPath], lost: Sequence[PurePosixPath], held: Sequence[UploadedFile]
) -> dict[PurePosixPath, PurePosixPath]:
    """A fresh copy takes a damaged picture's place, and subtitles go beside their video."""
    stems = Counter(path.stem.casefold() for path in lost)
    lost_by_stem = {path.stem.casefold(): path for path in lost if stems[path.stem.casefold()] == 1}
    usable = {path.name.casefold() for path in {PurePosixPath(file.path) for file in held}.difference(lost)}
    names = Counter(path.name.casefold() for path in new)
    # On another card, files have the names of good ones too, and a lost picture's namesake is no copy of it.
    is_same_card = usable.isdisjoint(names)
    found = {}
    for path in new:
        broken, name = lost_by_stem.get(path.stem.casefold()), path.name.casefold()
        if broken is None or names[name] > 1:
            continue
        if name == broken.name.casefold() and is_same_card:
            found[path] = broken
        elif path.suffix.lower() in SUBTITLES and name not in usable and broken.name.casefold() not in names:
            found[path] = broken.with_name(path.name)
    return found
