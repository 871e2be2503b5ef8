"""A survey's first page: its progress until there are results, and then its map."""

import math
import sqlite3
import time
from dataclasses import replace

import numpy as np
from flask import Blueprint, Response, abort, current_app, jsonify, render_template, request

from cocoascout.core.errors import UserError, explain
from cocoascout.core.files import replacing
from cocoascout.core.i18n import _, language
from cocoascout.mapping.suspect_pictures import as_jpeg, ground_picture
from cocoascout.missions.options import CardOptions
from cocoascout.results.outputs import MAP_FILE
from cocoascout.results.store import DamagedSurveyError
from cocoascout.results.watch_files import UNFINISHED_FILE, AlertFolder
from cocoascout.web import uploads
from cocoascout.web.job_queue import Job, State, Task
from cocoascout.web.job_tasks import trial
from cocoascout.web.library import is_id
from cocoascout.web.open_survey import open_survey
from cocoascout.web.pages.common import (
    address,
    done,
    entry_at,
    framed_map,
    idle_entry_at,
    library,
    models,
    queue,
    state_at,
    survey_at,
    typed_number,
)
from cocoascout.web.saved_check import forget_check, read_check
from cocoascout.web.time_left import SURVEY_STEPS

pages = Blueprint("survey", __name__)
THUMBNAIL_FILE, THUMBNAIL_PX = "thumbnail.jpg", 192
TYPED_OPTIONS = ("focal_35mm", "clock_offset_s", "video_start_s")


@pages.get("/surveys/<entry_id>/")
def first(entry_id: str) -> str:
    state, fault = state_at(entry_id), None
    try:
        if not state.is_busy and (survey := open_survey(state.entry)):
            return (
                alerts(entry_id)
                if state.has_only_a_picture_map
                else render_template("map.html", survey=survey, state=state)
            )
    except (UserError, OSError, sqlite3.Error) as error:  # a survey that cannot be opened can still be deleted
        fault = error
    return render_template(
        "progress.html",
        state=state,
        fault=fault and (explain(fault) or fault),
        has_orders=isinstance(fault, DamagedSurveyError),
        models=models().names(),
    )


@pages.get("/surveys/<entry_id>/map")
def map_page(entry_id: str) -> Response:
    return framed_map(survey_at(entry_id).folder.content(MAP_FILE))


@pages.get("/surveys/<entry_id>/alerts")
def alerts(entry_id: str) -> str:
    survey = survey_at(entry_id)
    files = AlertFolder(survey.entry.results)
    return render_template(
        "alerts.html", survey=survey, state=state_at(entry_id), alerts=files.alerts(), maps=files.maps
    )


@pages.get("/surveys/<entry_id>/alerts/<name>.jpg")
def alert_picture(entry_id: str, name: str) -> Response:
    path = AlertFolder(entry_at(entry_id).results).picture(name)
    return Response(path.read_bytes() if is_id(name) and path.is_file() else abort(404), mimetype="image/jpeg")


@pages.get("/surveys/<entry_id>/thumbnail.jpg")
def thumbnail(entry_id: str) -> Response:
    path = entry_at(entry_id).folder / THUMBNAIL_FILE
    if not path.exists():
        site = next((site for site in survey_at(entry_id).evidence.sites if site.mosaic), None)
        if site is None:
            return current_app.send_static_file("logo.svg")
        bounds_m = np.reshape(site.grid.bounds_m, (2, 2))
        box_m = bounds_m.mean(0) + 0.3 * np.ptp(bounds_m, axis=0).min() * np.array([[-1, 1], [1, -1]])
        with replacing(path) as scratch:
            scratch.write_bytes(as_jpeg(ground_picture(site, box_m, (THUMBNAIL_PX, THUMBNAIL_PX))))
    return Response(path.read_bytes(), mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=86400"})


@pages.post("/surveys/<entry_id>/start")
def start(entry_id: str) -> Response:
    """Carry on: past the check's advice, or after a cancellation or a failure."""
    state = state_at(entry_id)
    if state.next_task is None:
        raise UserError("These plots are not those of this flight. Change them, or remove them.")
    is_retry = state.job and state.job.state != State.DONE
    queue().add(entry_id, state.next_task, language(), state.job.arguments if state.job and is_retry else ())
    return done(go=address(state.entry))


@pages.post("/surveys/<entry_id>/check")
def check_again(entry_id: str) -> Response:
    entry = idle_entry_at(entry_id)
    queue().add(entry_id, Task.CHECK, language())
    return done(go=address(entry))


@pages.post("/surveys/<entry_id>/leave")
def leave(entry_id: str) -> Response:
    """Give up work that failed or was stopped, and files that were being added."""
    entry = idle_entry_at(entry_id)
    uploads.give_up_adding(entry)
    (entry.results / UNFINISHED_FILE).unlink(missing_ok=True)
    queue().forget(entry_id)
    return done()


@pages.post("/surveys/<entry_id>/options")
def options(entry_id: str) -> Response:
    """Process it again with another model, or with what the files do not say."""
    entry, model = idle_entry_at(entry_id), request.form["model"]
    models().find(model)
    typed = CardOptions(**{name: typed_number(name) for name in TYPED_OPTIONS})
    if state_at(entry_id).has_results:
        queue().add(entry_id, Task.SURVEY, language(), trial(model, typed))
    else:
        forget_check(entry.changed(lambda settings: replace(settings, model=model, options=typed)))
        queue().add(entry_id, Task.CHECK, language())
    return done(go=address(entry))


@pages.get("/jobs/<subject>")
def progress(subject: str) -> Response:
    job, entry = queue().of(subject) or abort(404), library().surveys.find(subject)
    checked = bool(entry and read_check(entry))
    return jsonify(active=job.is_active, step=_step(job), share=job.share, left=_time_left(job), checked=checked)


@pages.post("/jobs/<subject>/cancel")
def cancel(subject: str) -> Response:
    queue().cancel((queue().of(subject) or abort(404)).id)
    return done()


def _step(job: Job) -> str:
    if job.state == State.QUEUED and (ahead := queue().next()) and ahead.id != job.id:
        return _("Waiting for other work to end")
    return _("Stopping") if job.state == State.STOPPING else str(job.message or _("Starting"))


def _time_left(job: Job) -> str:
    if job.ends_s is None or job.state != State.RUNNING:
        return ""
    left_s = max(1.0, job.ends_s - time.time())
    left = f"{5 * math.ceil(left_s / 5)} s" if left_s < 90 else f"{round(left_s / 60)} min"
    if job.message in SURVEY_STEPS:
        return _("About {time} left", time=left)
    return _("About {time} left in this step", time=left)
