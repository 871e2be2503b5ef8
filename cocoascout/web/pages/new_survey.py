"""The ways to start a survey (an upload, a folder on this computer, or the demo), and to add files to one."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace

from flask import Blueprint, Response, abort, jsonify, redirect, render_template, request

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import _, language
from cocoascout.models.manifest import parse
from cocoascout.readers.plot_files import read_plots
from cocoascout.results import store
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.watch_files import UNFINISHED_FILE
from cocoascout.web import folder_picker, uploads
from cocoascout.web.access import is_at_this_computer
from cocoascout.web.added_files import UploadedFile
from cocoascout.web.job_queue import Task
from cocoascout.web.library import SavedSurvey, SurveySettings, tidy_name
from cocoascout.web.pages.common import (
    address,
    done,
    entry_at,
    idle_entry_at,
    keep,
    library,
    models,
    queue,
    sent,
    state_at,
    states_of,
)
from cocoascout.web.saved_check import forget_check

pages = Blueprint("new_survey", __name__)


@pages.get("/new")
def new() -> str:
    waiting = [state for state in states_of(library().surveys.entries()[0]) if state.transfer]
    return render_template("new.html", waiting=waiting, is_local=is_at_this_computer())


@pages.get("/surveys/<entry_id>/add")
def add_form(entry_id: str) -> str:
    state = state_at(entry_id)
    if not state.takes_more_files:
        abort(redirect(address(state.entry)))
    return render_template("new.html", waiting=[state] if state.transfer else [], adding_to=state.entry)


@pages.post("/uploads")
def begin() -> Response:
    files = _listing()
    entry = _with_plots(lambda settings: uploads.begin(library(), settings, files))
    if "has_usual_name" not in request.form:  # or the card's name would replace the one typed before a pause
        entry.changed(lambda settings: replace(settings, name=_settings().name))
    return _begun(entry)


@pages.post("/surveys/<entry_id>/add")
def begin_adding(entry_id: str) -> Response:
    idle_entry_at(entry_id)
    state = state_at(entry_id)
    if not state.takes_more_files:
        abort(400)
    uploads.begin_adding(state.entry, _listing(), state.check.lost if state.check else ())
    return _begun(state.entry)


@pages.put("/uploads/<entry_id>/<int:index>/<int:offset>")
def piece(entry_id: str, index: int, offset: int) -> Response:
    return jsonify(received=uploads.receive(entry_at(entry_id), index, offset, request.get_data(cache=False)))


@pages.post("/uploads/<entry_id>")
def finish(entry_id: str) -> Response:
    """Asked again, as after a lost answer, it starts nothing more."""
    state = state_at(entry_id)
    if state.transfer:
        uploads.finish(idle_entry_at(entry_id), state.transfer)
        forget_check(state.entry)
        (state.entry.results / UNFINISHED_FILE).unlink(missing_ok=True)
        queue().forget(entry_id)
    return _started(state.entry, Task.CHECK)


@pages.post("/folders")
def list_folder() -> Response:
    _require_this_computer()
    return jsonify(asdict(folder_picker.list_folder(request.form.get("path", ""))))


@pages.post("/in-place")
def in_place() -> Response:
    """A flight is read where it lies. So is a results folder, from the command line or a colleague."""
    _require_this_computer()
    path = folder_picker.existing(request.form["path"])
    if path.is_relative_to(library().home) or library().home.is_relative_to(path):
        raise UserError("cocoascout keeps its own files there. Choose the folder of one card.")
    if not (path / store.FILE).is_file():
        entry = _with_plots(lambda settings: library().surveys.add(replace(settings, flight=str(path))))
        return _started(entry, Task.CHECK)
    ResultsFolder(path).findings  # noqa: B018 (one that cannot be opened is refused)
    known = next((entry for entry in library().surveys.entries()[0] if entry.results == path), None)
    return done(go=address(known or library().surveys.add(replace(_settings(), results=str(path)))))


@pages.post("/demo")
def demo() -> Response:
    return _started(library().surveys.add(SurveySettings(_("Demo farm"))), Task.DEMO)


def _listing() -> Sequence[UploadedFile]:
    try:
        return parse(uploads.Upload, json.load(request.files["listing"].stream)).files
    except (ValueError, RecursionError):
        abort(400)


def _begun(entry: SavedSurvey) -> Response:
    transfer = uploads.transfer_of(entry) or abort(400)
    return jsonify(id=entry.id, received=transfer.received, piece_bytes=uploads.PIECE_BYTES)


def _settings() -> SurveySettings:
    return SurveySettings(tidy_name(request.form["name"]), model=models().adopted())


def _with_plots(add: Callable[[SurveySettings], SavedSurvey]) -> SavedSurvey:
    """A bad plot file is refused before any entry is made, and before gigabytes are sent."""
    with sent("plots") as plots:
        if plots is None:
            return add(_settings())
        read_plots(plots)
        entry = add(_settings())
        return entry.changed(lambda settings: replace(settings, plots=keep(entry, plots)))


def _started(entry: SavedSurvey, task: Task) -> Response:
    if queue().of(entry.id) is None:
        queue().add(entry.id, task, language())
    return done(go=address(entry))


def _require_this_computer() -> None:
    if not is_at_this_computer():
        abort(403, _("Folders can be chosen only on the computer that runs cocoascout."))
