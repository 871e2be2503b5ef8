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
from cocoascout.web import uploads
from cocoascout.web.job_queue import Job, State, Task
from cocoascout.web.job_tasks import read_check
from cocoascout.web.open_survey import folder_of, open_survey
from cocoascout.web.pages.common import (
    address,
    done,
    entry_at,
    framed_map,
    idle_entry_at,
    library,
    models,
    queue,
    survey_at,
    typed_number,
)
from cocoascout.web.time_left import SURVEY_STEPS

pages = Blueprint("survey", __name__)
THUMBNAIL_FILE, THUMBNAIL_PX = "thumbnail.jpg", 192
TYPED_OPTIONS = ("focal_35mm", "clock_offset_s", "video_start_s")


@pages.get("/surveys/<entry_id>/")
def first(entry_id: str) -> str:
    entry, job = entry_at(entry_id), queue().of(entry_id)
    try:
        if not (job and job.is_active) and (survey := open_survey(entry)):
            return render_template("map.html", survey=survey, job=job)
    except (UserError, OSError, sqlite3.Error) as error:  # a survey that cannot be opened can still be deleted
        return render_template(
            "progress.html",
            entry=entry,
            fault=explain(error) or error,
            has_orders=isinstance(error, DamagedSurveyError),
            models=models().names(),
        )
    share = uploads.share_received(entry) if uploads.is_uploading(entry) else None
    return render_template(
        "progress.html", entry=entry, job=job, check=read_check(entry), uploaded=share, models=models().names()
    )


@pages.get("/surveys/<entry_id>/map")
def map_page(entry_id: str) -> Response:
    return framed_map(survey_at(entry_id).folder.content(MAP_FILE))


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
    entry, job = entry_at(entry_id), queue().of(entry_id)
    task = Task.CHECK if job is None else Task.SURVEY if job.state == State.DONE else job.task
    queue().add(entry_id, task, language())
    return done(go=address(entry))


@pages.post("/surveys/<entry_id>/options")
def options(entry_id: str) -> Response:
    """Process it again with another model, or with what the files do not say."""
    entry, model = idle_entry_at(entry_id), request.form["model"]
    models().find(model)
    typed = CardOptions(**{name: typed_number(name) for name in TYPED_OPTIONS})
    entry.changed(lambda settings: replace(settings, model=model, options=typed))
    queue().add(entry_id, Task.SURVEY if folder_of(entry).has_results else Task.CHECK, language())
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
