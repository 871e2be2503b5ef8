"""`scouts/`: the kit as it was last made. It is never redrawn unasked, since scouts may be out with its papers."""

from collections.abc import Collection, Iterator
from dataclasses import asdict
from itertools import count
from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import LANGUAGES, Message, in_each_language
from cocoascout.field.kit import KitOptions, Stop, fingerprint, orders_to_follow, stops_of
from cocoascout.mapping.kit_papers import SHEET_FILE, Kit
from cocoascout.results.folder_state import FolderState
from cocoascout.results.written_files import WrittenFiles

KIT_FOLDER = "scouts"
WARNING_FILE = f"{KIT_FOLDER}/OUT-OF-DATE.txt"
OLD_FILES = ("list.html", "route.gpx", "route.kml", SHEET_FILE)
"""Those of a kit that version 0.1 made."""
OUT_OF_DATE = Message("The scouts' kit is out of date: places have changed since it was made. Make it again.")


class KitWriter:
    """Writes one kit, of one survey or of many."""

    def __init__(self, written: WrittenFiles, name: str, form_key: str, options: KitOptions) -> None:
        """A phone takes a form with the same `form_key` and selection as an update of the one that it has."""
        self._written, self._options = written, options
        title = " · ".join(filter(None, (name, options.name)))
        self._kit = Kit(title, form_id="-".join(filter(None, ("cocoascout", form_key, options.name))))
        self._imagery: list[str] = []

    @property
    def stops(self) -> list[Stop]:
        return self._kit.stops

    def add(self, survey: FolderState, options: KitOptions, leave_out: Collection[str] = ()) -> None:
        evidence, findings = survey.evidence, survey.findings
        self._kit.orders += orders_to_follow(findings, options, leave_out)
        for name, content in self._kit.add(evidence, findings, stops_of(evidence, findings, options, leave_out)):
            taken = set(map(str.casefold, self._imagery))
            self._imagery.append(next(free for free in _numbered(name) if free.casefold() not in taken))
            self._written.write_all({self._imagery[-1]: content})

    def finish(self, listed: str) -> list[Path]:
        """`listed` is the fingerprint by which to tell later that it is out of date."""
        if not (self._kit.stops or self._kit.orders):
            raise UserError("There is nothing for scouts to visit: no suspect or spot check is waiting for a verdict.")
        contents = {}
        for plain_name, content in self._kit.files().items():
            names = _numbered("-".join(filter(None, (self._options.name, plain_name))))
            # A sheet in which someone has typed anything is never written over.
            contents[next(n for n in names if plain_name != SHEET_FILE or not self._written.is_foreign(n))] = content
        self._written.notes["kit"] = {
            "options": asdict(self._options),
            "stops": listed,
            "files": [*self._imagery, *contents],
        }
        self._written.write_all(contents)
        return kit_paths(self._written)


def kit_paths(written: WrittenFiles) -> list[Path]:
    """Empty if no kit was made."""
    names = written.notes["kit"]["files"] if "kit" in written.notes else [f"{KIT_FOLDER}/{name}" for name in OLD_FILES]
    return [written.folder / name for name in names if (written.folder / name).is_file()]


def kit_options(written: WrittenFiles) -> KitOptions:
    return KitOptions(**written.notes.get("kit", {}).get("options", {}))


def is_out_of_date(survey: FolderState) -> bool:
    """A kit of version 0.1 did not record what it listed, so it is taken to be."""
    written = survey.written
    if not kit_paths(written):
        return False
    return listed_in(written) != fingerprint(stops_of(survey.evidence, survey.findings, kit_options(written)))


def listed_in(written: WrittenFiles) -> str | None:
    return written.notes["kit"]["stops"] if "kit" in written.notes else None


def warning_text() -> str:
    texts = in_each_language(OUT_OF_DATE)
    return "".join(f"{texts[code]}\n" for code in LANGUAGES)


def _numbered(name: str) -> Iterator[str]:
    path = Path(KIT_FOLDER, name)
    return ((path.with_stem(f"{path.stem}-{number}") if number > 1 else path).as_posix() for number in count(1))
