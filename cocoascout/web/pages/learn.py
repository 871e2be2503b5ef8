"""Refitting the canopy model from verdicts, and choosing the model that new surveys use."""

from pathlib import Path

from flask import Blueprint, Response, render_template, request

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import _, language
from cocoascout.field.suspects import Status
from cocoascout.models.canopy.old_and_new import OldAndNew, old_and_new
from cocoascout.models.loading import model_folder
from cocoascout.models.manifest import MANIFEST, read_manifest
from cocoascout.web.job_queue import Task
from cocoascout.web.learnt_models import USUAL
from cocoascout.web.pages.common import done, finished, models, queue

pages = Blueprint("learn", __name__)
SUBJECT = ".learn"
"""No survey can have this id."""


@pages.get("/learn")
def learn() -> str:
    judged = [(e, totals) for e, totals in finished() if totals.counts[Status.CONFIRMED] + totals.rejected]
    learnt = [_described(folder) for folder in models().learnt()]
    return render_template(
        "learn.html", surveys=judged, learnt=learnt, adopted=models().adopted(), usual=USUAL, job=queue().of(SUBJECT)
    )


@pages.post("/learn")
def start() -> Response:
    if not (chosen := request.form.getlist("survey")):
        raise UserError("Tick at least one survey.")
    queue().add(SUBJECT, Task.LEARN, language(), chosen)
    return done()


@pages.post("/models/<name>/adopt")
def adopt(name: str) -> Response:
    models().adopt(name)
    return done(_("New surveys will use {model}. Earlier ones can be processed again from their details.", model=name))


def _described(folder: Path) -> tuple[str, float, OldAndNew | None, bool]:
    """Its name, when it was made, its test, and whether it grew from a built-in model that has since been replaced."""
    manifest = read_manifest(folder)
    is_outdated = manifest.preprocessing != read_manifest(model_folder(USUAL)).preprocessing
    return folder.name, (folder / MANIFEST).stat().st_mtime, old_and_new(manifest), is_outdated
