"""The app's folder on disk: a subfolder for each survey, and a trash.

surveys/ID/entry.json             the name, the model, the card's options, and where the flight and results are
surveys/ID/results/               an ordinary results folder
surveys/ID/flight/, upload.json   the uploaded files, and the list of their `path`, `size` and `modified_ms`
surveys/ID/adding/, adding.json   added files until all have arrived, and their list with their `targets`
surveys/ID/given/, check.json     plot files as they were sent; the flight check, with digests of its inputs
district/                         `register.json`, the district's kit, and the results folder `not-flown/`
trash/ID/                         a deleted survey, unchanged
jobs.sqlite                       each survey's latest job
models/local-N/, adopted.txt      learnt models, and the name of the one in use
outputs/ID/, scratch/             plans and comparisons; the worker's temporary files
.access-code, .stream-key         what lets in phones, and a DJI app's stream
"""

import json
import re
import secrets
import shutil
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.core.files import move, read_bytes, write_text
from cocoascout.core.i18n import Message
from cocoascout.missions.options import CardOptions
from cocoascout.models.manifest import parse
from cocoascout.readers import kept_register

VERSION = 1
ENTRY_FILE = "entry.json"
MAX_NAME = 120
_editing = threading.Lock()


@dataclass(frozen=True)
class SurveySettings:
    """A path is relative to the entry's folder or, for something used in place, absolute."""

    name: str
    created_s: float = field(default_factory=time.time)
    flight: str | None = None
    """None where there are only results."""
    results: str = "results"
    plots: str | None = None
    model: str = "canopy"
    options: CardOptions = field(default_factory=CardOptions)


@dataclass(frozen=True)
class SavedSurvey:
    folder: Path
    settings: SurveySettings

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def results(self) -> Path:
        return self.folder / self.settings.results

    def path(self, setting: str | None) -> Path | None:
        return None if setting is None else self.folder / setting

    def changed(self, change: Callable[[SurveySettings], SurveySettings]) -> "SavedSurvey":
        """Apply a change to the settings as they now stand on disk."""
        with _editing:
            return _save(self.folder, change(read_entry(self.folder).settings))


@dataclass(frozen=True)
class SurveyList:
    """A folder of entries: the surveys, or the trash."""

    folder: Path

    def find(self, entry_id: str) -> SavedSurvey | None:
        folder = self.folder / entry_id
        return read_entry(folder) if is_id(entry_id) and (folder / ENTRY_FILE).is_file() else None

    def entries(self) -> tuple[list[SavedSurvey], list[Message]]:
        """Newest first, and why any cannot be read."""
        found, faults = [], []
        for path in self.folder.glob(f"*/{ENTRY_FILE}"):
            try:
                found.append(read_entry(path.parent))
            except UserError as error:
                faults.append(error.message)
            except FileNotFoundError:  # moved since it was listed
                continue
        return sorted(found, key=lambda entry: -entry.settings.created_s), faults

    def add(self, settings: SurveySettings) -> SavedSurvey:
        return _save(new_folder(self.folder), settings)

    def take(self, entry: SavedSurvey) -> None:
        """Only the entry's own folder moves, so whatever it uses in place is never touched."""
        self.folder.mkdir(exist_ok=True)
        move(entry.folder, self.folder / entry.id)


@dataclass(frozen=True)
class Library:
    home: Path

    @property
    def surveys(self) -> SurveyList:
        return SurveyList(self.home / "surveys")

    @property
    def trash(self) -> SurveyList:
        return SurveyList(self.home / "trash")

    @property
    def district(self) -> Path:
        """The register, and what is drawn of all the surveys together."""
        return self.home / "district"

    @property
    def register_file(self) -> Path | None:
        path = self.district / kept_register.FILE
        return path if path.is_file() else None

    def erase(self, entry_id: str) -> None:
        """For good, and only from the trash."""
        if entry := self.trash.find(entry_id):
            shutil.rmtree(entry.folder)


def new_folder(parent: Path) -> Path:
    folder = parent / f"{time.strftime('%Y%m%d')}-{secrets.token_hex(4)}"
    folder.mkdir(parents=True)
    return folder


def is_id(text: str) -> bool:
    """Whether it is a plain folder name, as `new_folder` makes them or as someone may copy them."""
    return re.fullmatch(r"\w[\w ()-]{0,79}", text) is not None


def tidy_name(typed: str) -> str:
    name = "".join(letter for letter in " ".join(typed.split()) if letter.isprintable())
    if not 0 < len(name) <= MAX_NAME:
        raise UserError("Give a name of 1 to {limit} characters.", limit=MAX_NAME)
    return name


def read_entry(folder: Path) -> SavedSurvey:
    try:
        data = json.loads(read_bytes(folder / ENTRY_FILE))
        if data["version"] > VERSION:
            raise UserError("{file} was written by a newer cocoascout. Update this one.", file=folder / ENTRY_FILE)
        return SavedSurvey(folder, parse(SurveySettings, data))
    except (ValueError, KeyError, TypeError) as error:
        raise UserError("{file} is damaged. Restore it from a copy.", file=folder / ENTRY_FILE) from error


def _save(folder: Path, settings: SurveySettings) -> SavedSurvey:
    write_text(folder / ENTRY_FILE, json.dumps({"version": VERSION, **asdict(settings)}, indent=1))
    return SavedSurvey(folder, settings)
