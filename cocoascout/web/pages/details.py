"""A survey's files, the files that it skipped, and its settings."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from flask import Blueprint, Response, abort, render_template, request

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import _, language
from cocoascout.core.progress import silent
from cocoascout.mapping.exports.geotiff import geotiffs
from cocoascout.readers.plot_files import read_plots
from cocoascout.readers.rules_file import DEFAULT_RULES_FILE, read_rules
from cocoascout.results.outputs import LOG_TABLE_FILE, SHARED_MAP_FILE
from cocoascout.results.totals import Totals
from cocoascout.web import uploads
from cocoascout.web.access import is_at_this_computer
from cocoascout.web.card_plots import copied_from
from cocoascout.web.job_queue import Task
from cocoascout.web.library import SavedSurvey, tidy_name
from cocoascout.web.open_survey import OpenSurvey, folder_of
from cocoascout.web.pages.common import (
    attachment,
    done,
    download,
    finished,
    folder_at,
    idle_entry_at,
    keep,
    models,
    queue,
    sent,
    state_at,
    survey_at,
)
from cocoascout.web.saved_check import forget_check, make_check, save_check

pages = Blueprint("details", __name__)


@pages.get("/surveys/<entry_id>/details")
def details(entry_id: str) -> str:
    survey = survey_at(entry_id)
    return render_template(
        "details.html",
        survey=survey,
        files=_files(survey),
        state=state_at(entry_id),
        models=models().names(),
        copy_bytes=uploads.stored_bytes(survey.entry),
        copies=_other_copies(survey),
        is_local=is_at_this_computer(),
    )


@pages.get("/surveys/<entry_id>/files/<name>")
def file(entry_id: str, name: str) -> Response:
    survey = survey_at(entry_id)
    if name not in _files(survey):
        abort(404)
    # The shared map's own name must not tell whose farm it is.
    return attachment(survey.folder.content(name), name if name == SHARED_MAP_FILE else f"{survey.entry.name} {name}")


@pages.get("/rules.toml")
def usual_rules() -> Response:
    return download(DEFAULT_RULES_FILE)


@pages.post("/surveys/<entry_id>/name")
def rename(entry_id: str) -> Response:
    name = tidy_name(request.form["name"])
    folder = folder_of(idle_entry_at(entry_id).changed(lambda settings: replace(settings, name=name)))
    if folder.has_results:
        folder.redraw()
    return done(_("Saved."))


@pages.post("/surveys/<entry_id>/plots")
def plots(entry_id: str) -> Response:
    """With no file, the survey is left without plots. The map is redrawn without the flight."""
    entry = idle_entry_at(entry_id)
    with sent("plots") as path:
        return _use_plots(entry, path)


@pages.post("/surveys/<entry_id>/card-plots/<int:index>")
def card_plots(entry_id: str, index: int) -> Response:
    entry, offered = idle_entry_at(entry_id), state_at(entry_id).offered_plots
    flight = entry.path(entry.settings.flight) or abort(404)
    with copied_from(flight, offered[index] if index < len(offered) else abort(404)) as path:
        return _use_plots(entry, path)


@pages.post("/surveys/<entry_id>/rules")
def rules(entry_id: str) -> Response:
    idle_entry_at(entry_id)
    with sent("rules") as path:
        folder_at(entry_id).redraw(rules=read_rules(path or abort(400)))
    return done(_("Saved."))


@pages.post("/surveys/<entry_id>/discard-flight")
def discard_flight(entry_id: str) -> Response:
    idle_entry_at(entry_id)
    uploads.discard(survey_at(entry_id).entry)
    return done(_("Saved."))


def _use_plots(entry: SavedSurvey, path: Path | None) -> Response:
    folder, given = folder_of(entry), read_plots(path) if path else []
    if folder.has_results:
        folder.redraw(plots=given)
    changed = entry.changed(lambda settings: replace(settings, plots=keep(entry, path) if path else None))
    had_check, flight = forget_check(changed), changed.path(changed.settings.flight)
    if not folder.has_results:
        queue().add(entry.id, Task.CHECK, language())
    elif had_check and flight and flight.exists():  # it takes seconds, and the map needs no job
        with suppress(UserError):  # the plots are saved, and the page offers the check
            save_check(changed, make_check(changed, flight, models().find(changed.settings.model), silent))
    return done(_("Saved."))


def _other_copies(survey: OpenSurvey) -> list[tuple[SavedSurvey, Totals]]:
    """The library's other surveys that may be of the same flight."""
    others = [(entry, totals) for entry, totals in finished() if entry.id != survey.entry.id]
    return [(entry, totals) for entry, totals in others if totals.flown_s == survey.evidence.flown_s]


def _files(survey: OpenSurvey) -> dict[str, str]:
    """What may be downloaded, and what each is for."""
    files = {
        "map.html": _("The map in one file, for any browser"),
        SHARED_MAP_FILE: _("The map without farmers' names, to share"),
        "suspects.csv": _("Suspects, for a spreadsheet"),
        "suspects.gpx": _("Suspects, for a GPS unit"),
        "survey.kml": _("Suspects and zones, for a phone or Google Earth"),
        "survey.gpkg": _("Every layer, for QGIS"),
        "suspects.geojson": _("Suspects, for other programs"),
        "zones.geojson": _("Zones, for other programs"),
        "summary.json": _("Figures and assumptions, for other programs"),
        LOG_TABLE_FILE: _("Everything that was entered, for a spreadsheet"),
    }
    for name in geotiffs(survey.evidence):
        files[name] = _("Scores, for QGIS") if name.startswith("scores") else _("Imagery, for QGIS")
    return files
