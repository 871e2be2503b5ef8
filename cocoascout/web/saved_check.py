"""`check.json`: a survey's flight check, which holds only for the files, plots and options that it was made with."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from cocoascout.core.errors import UserError
from cocoascout.core.files import delete, read_bytes, write_text
from cocoascout.core.i18n import Message
from cocoascout.core.progress import Progress
from cocoascout.field.plots import check_plots
from cocoascout.readers.plot_files import read_plots
from cocoascout.web.card_plots import plot_files_among
from cocoascout.web.library import SavedSurvey

FILE = "check.json"
VERSION = 2
"""Version 1 has no number, and only the advice and the findings."""


@dataclass(frozen=True)
class SavedCheck:
    advice: Sequence[Message]
    findings: Sequence[Message]
    has_pictures: bool = True
    lost: Sequence[str] = ()
    """The photos and videos that cannot be used."""
    plot_files: Sequence[str] = ()
    """Those on the card that hold plots near the flight."""
    misses_plots: bool = False
    refuses_plots: bool = False
    """They are so far off that a survey would stop."""
    settings_digest: str | None = None
    files_digest: str | None = None


def make_check(entry: SavedSurvey, flight: Path, model: Path, progress: Progress) -> SavedCheck:
    from cocoascout.jobs.inspect import check_flight

    plot_file, files_digest = entry.path(entry.settings.plots), _files_digest(entry)
    found = check_flight(flight, plot_file, entry.settings.options, model, progress)
    lonlat = np.reshape([(report.fix.lon, report.fix.lat) for report in found.files if report.fix], (-1, 2))
    plots = read_plots(plot_file) if plot_file and found.sites else []
    refuses_plots = True
    with suppress(UserError):
        check_plots(plots, lonlat)
        refuses_plots = False
    return SavedCheck(
        advice=found.advice,
        findings=[*found.findings, *found.assumptions],
        has_pictures=bool(found.views or not found.advice),
        lost=[report.file for report in found.files if report.is_lost],
        plot_files=[] if plot_file else plot_files_among(flight, found.files, lonlat),
        misses_plots=refuses_plots or (not found.plots and any(plot.shape.area for plot in plots)),
        refuses_plots=refuses_plots,
        settings_digest=_settings_digest(entry),
        files_digest=files_digest,
    )


def save_check(entry: SavedSurvey, check: SavedCheck) -> None:
    write_text(entry.folder / FILE, json.dumps({"version": VERSION, **vars(check)}, default=Message.to_json))


def forget_check(entry: SavedSurvey) -> bool:
    """Returns whether there was one."""
    had_one = (entry.folder / FILE).exists()
    delete(entry.folder / FILE)
    return had_one


def read_check(entry: SavedSurvey) -> SavedCheck | None:
    """None if there is none for the survey as it now stands. While the flight is away, its files are taken as alike."""
    if not (entry.folder / FILE).exists():
        return None
    data = json.loads(read_bytes(entry.folder / FILE))
    if data.pop("version", 1) > VERSION:
        return None
    said = {part: [Message.from_json(message) for message in data[part]] for part in ("advice", "findings")}
    check = SavedCheck(**data | said)
    if check.settings_digest is None:
        return check
    is_current = check.settings_digest == _settings_digest(entry) and _files_digest(entry) in (None, check.files_digest)
    return check if is_current else None


def _settings_digest(entry: SavedSurvey) -> str:
    given = entry.settings
    return _digest([given.plots, given.model, asdict(given.options)])


def _files_digest(entry: SavedSurvey) -> str | None:
    flight = entry.path(entry.settings.flight)
    if flight is None or not flight.exists():
        return None
    paths = [Path(folder, name) for folder, _, names in os.walk(flight) for name in names] or [flight]
    shown = (path for path in paths if path.is_file() and not path.name.startswith("."))
    return _digest(sorted((path.name, path.stat().st_size) for path in shown))


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()[:16]
