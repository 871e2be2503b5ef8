"""A survey's files, the files that it skipped, and its settings."""

from dataclasses import replace

from flask import Blueprint, Response, abort, render_template, request

from cocoascout.core.i18n import _, language
from cocoascout.field.plots import check_plots_near
from cocoascout.mapping.survey_map import survey_map, without_names
from cocoascout.readers.plot_files import read_plots
from cocoascout.readers.rules_file import DEFAULT_RULES_FILE, read_rules
from cocoascout.results.publish import SHARED_MAP_FILE, publish
from cocoascout.web import uploads
from cocoascout.web.guard import is_at_this_computer
from cocoascout.web.jobs import Task
from cocoascout.web.library import tidy_name
from cocoascout.web.pages.common import (
    attachment,
    changing,
    done,
    download,
    idle_entry_at,
    keep,
    models,
    queue,
    sent,
    survey_at,
)
from cocoascout.web.results import Survey, has_results, publish_named
from cocoascout.web.tasks import read_check

pages = Blueprint("details", __name__)


@pages.get("/surveys/<entry_id>/details")
def details(entry_id: str) -> str:
    survey = survey_at(entry_id)
    return render_template(
        "details.html",
        survey=survey,
        files=_files(survey),
        check=read_check(survey.entry),
        models=models().names(),
        copy_bytes=uploads.stored_bytes(survey.entry),
        is_local=is_at_this_computer(),
    )


@pages.get("/surveys/<entry_id>/files/<name>")
def file(entry_id: str, name: str) -> Response:
    survey = survey_at(entry_id)
    if name == SHARED_MAP_FILE:  # its own name must not tell whose farm it is
        return attachment(survey_map(*without_names(survey.evidence, survey.findings)).encode(), name)
    return download(survey.folder / name, survey.entry.name) if name in _files(survey) else abort(404)


@pages.get("/rules.toml")
def usual_rules() -> Response:
    return download(DEFAULT_RULES_FILE)


@pages.post("/surveys/<entry_id>/name")
def rename(entry_id: str) -> Response:
    name = tidy_name(request.form["name"])
    if has_results(entry := idle_entry_at(entry_id).changed(lambda settings: replace(settings, name=name))):
        publish_named(entry)
    return done(_("Saved."))


@pages.post("/surveys/<entry_id>/plots")
def plots(entry_id: str) -> Response:
    """With no file, the survey is left without plots. The map is redrawn without the flight."""
    entry = idle_entry_at(entry_id)
    with sent("plots") as path:
        given = read_plots(path) if path else []
        if has_results(entry):
            with changing(entry_id) as survey:
                check_plots_near(given, survey.evidence)
                publish(survey.folder, survey.evidence, plots=given)
        entry.changed(lambda settings: replace(settings, plots=keep(entry, path) if path else None))
    if not has_results(entry):
        queue().add(entry_id, Task.CHECK, language())
    return done(_("Saved."))


@pages.post("/surveys/<entry_id>/rules")
def rules(entry_id: str) -> Response:
    idle_entry_at(entry_id)
    with sent("rules") as path, changing(entry_id) as survey:
        publish(survey.folder, survey.evidence, rules=read_rules(path or abort(400)))
    return done(_("Saved."))


@pages.post("/surveys/<entry_id>/discard-flight")
def discard_flight(entry_id: str) -> Response:
    idle_entry_at(entry_id)
    uploads.discard(survey_at(entry_id).entry)
    return done(_("Saved."))


def _files(survey: Survey) -> dict[str, str]:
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
    }
    return files | {path.name: _("Scores, for QGIS") for path in sorted(survey.folder.glob("scores*.tif"))}
