"""Refitting the canopy model from verdicts, and choosing the model that new surveys use."""

from pathlib import Path
from typing import TYPE_CHECKING

from flask import Blueprint, Response, render_template, request

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import _, language
from cocoascout.field.suspects import Status
from cocoascout.models.manifest import MANIFEST, read_manifest
from cocoascout.web.job_queue import Task
from cocoascout.web.learnt_models import USUAL
from cocoascout.web.pages.common import done, finished, models, queue

if TYPE_CHECKING:
    from cocoascout.models.canopy.refit import Comparison

pages = Blueprint("learn", __name__)
SUBJECT = ".learn"
"""No survey can have this id."""


@pages.get("/learn")
def learn() -> str:
    judged = [(e, totals) for e, totals in finished() if totals.counts[Status.CONFIRMED] + totals.rejected]
    learnt = [(path.name, (path / MANIFEST).stat().st_mtime, _compared(path)) for path in models().learnt()]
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


def _compared(folder: Path) -> "Comparison | None":
    from cocoascout.models.canopy.refit import comparison  # slow to import, and most teams have no learnt model

    return comparison(read_manifest(folder))
