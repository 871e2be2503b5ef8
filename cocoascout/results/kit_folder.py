"""`scouts/`: the kit as it was last made. It is never redrawn unasked, since scouts may be out with its papers."""

from dataclasses import asdict
from itertools import count
from pathlib import Path

from cocoascout.core.evidence import Evidence
from cocoascout.core.i18n import LANGUAGES, Message
from cocoascout.field.findings import Findings
from cocoascout.field.kit import KitOptions, fingerprint, stops_of
from cocoascout.mapping.kit_papers import SHEET_FILE, kit_files
from cocoascout.mapping.map_page import in_each_language
from cocoascout.results.written_files import WrittenFiles

KIT_FOLDER = "scouts"
WARNING_FILE = f"{KIT_FOLDER}/OUT-OF-DATE.txt"
OLD_FILES = ("list.html", "route.gpx", "route.kml", SHEET_FILE)
"""Those of a kit that version 0.1 made."""
OUT_OF_DATE = Message("The scouts' kit is out of date: places have changed since it was made. Make it again.")


def write_kit(written: WrittenFiles, evidence: Evidence, findings: Findings, options: KitOptions) -> list[Path]:
    stops, contents = stops_of(findings, options), {}
    for name, content in kit_files(evidence, findings, stops).items():
        contents[_free_sheet(written) if name == SHEET_FILE else f"{KIT_FOLDER}/{name}"] = content
    written.write_all(contents)
    written.notes["kit"] = {"options": asdict(options), "stops": fingerprint(stops), "files": list(contents)}
    return kit_paths(written)


def kit_paths(written: WrittenFiles) -> list[Path]:
    """Empty if no kit was made."""
    names = written.notes["kit"]["files"] if "kit" in written.notes else [f"{KIT_FOLDER}/{name}" for name in OLD_FILES]
    return [written.folder / name for name in names if (written.folder / name).is_file()]


def kit_options(written: WrittenFiles) -> KitOptions:
    return KitOptions(**written.notes.get("kit", {}).get("options", {}))


def is_out_of_date(written: WrittenFiles, findings: Findings) -> bool:
    """A kit of version 0.1 did not record what it listed, so it is taken to be."""
    listed = written.notes.get("kit", {}).get("stops")
    return bool(kit_paths(written)) and listed != fingerprint(stops_of(findings, kit_options(written)))


def warning_text() -> str:
    texts = in_each_language(OUT_OF_DATE)
    return "".join(f"{texts[code]}\n" for code in LANGUAGES)


def _free_sheet(written: WrittenFiles) -> str:
    """A sheet in which someone has typed anything is never written over."""
    sheet = Path(KIT_FOLDER, SHEET_FILE)
    names = (sheet.with_stem(f"{sheet.stem}-{number}") if number > 1 else sheet for number in count(1))
    return next(name.as_posix() for name in names if not written.is_foreign(name.as_posix()))
