"""Planning a flight, and comparing two. Both take seconds, so they need no job."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort, render_template, request

from cocoascout.core.errors import UserError
from cocoascout.field.register import Selection
from cocoascout.missions.plans.aircraft import AIRCRAFT
from cocoascout.missions.plans.formats import FORMATS
from cocoascout.missions.plans.pattern import PlanOptions
from cocoascout.web.library import is_id, new_folder
from cocoascout.web.pages.common import (
    done,
    download,
    finished,
    folder_at,
    framed_map,
    library,
    models,
    sent,
    typed_number,
)

pages = Blueprint("plan_and_compare", __name__)
TYPED_OPTIONS = ("height_above_takeoff_m", "front_overlap_pct", "side_overlap_pct", "battery_min")
OUTPUTS_KEPT = 50


@pages.get("/plan")
def plan_form() -> str:
    register = library().register_file
    return render_template("plan.html", surveys=finished(), aircraft=AIRCRAFT, usual=PlanOptions(), register=register)


@pages.post("/plan")
def plan() -> Response:
    from cocoascout.jobs.plan import make_plan

    form = request.form
    numbers: dict[str, Any] = {name: value for name in TYPED_OPTIONS if (value := typed_number(name)) is not None}
    camera = f"{form.get('camera', '')} {form.get('other_camera', '')}".strip() or None
    options = PlanOptions(camera, allow_unsafe_height="unsafe" in form, **numbers)
    only = [name.strip() for name in form.get("only", "").split(";") if name.strip()]
    selection = Selection(only, [condition for condition in form.get("where", "").split(";") if condition.strip()])
    with sent("plots") as plots, _output() as folder:
        source = folder_at(form["survey"]).path if form.get("survey") else plots or library().register_file
        if source is None or form.get("format") not in FORMATS:
            raise UserError("Choose a plot file, or a survey to fly again.")
        model = models().find(models().adopted())
        out, felling = folder / f"mission{form['format']}", "felling" in form
        make_plan(source, out, options, model=model, selection=selection, felling=felling, name_after_plots=True)
    return done(go=f"/plan/{folder.name}")


@pages.get("/compare")
def compare_form() -> str:
    return render_template("compare.html", surveys=finished())


@pages.post("/compare")
def compare() -> Response:
    from cocoascout.jobs.compare import run_compare

    before, after = (folder_at(request.form[field]).path for field in ("before", "after"))
    if before == after:
        raise UserError("Choose two different surveys.")
    with _output() as folder:
        run_compare(before, after, folder, ignore_dates="ignore_dates" in request.form)
    return done(go=f"/compare/{folder.name}")


@pages.get("/<any(plan, compare):kind>/<output_id>")
def output(kind: str, output_id: str) -> str:
    return render_template("output.html", kind=kind, output_id=output_id, files=_files(output_id))


@pages.get("/outputs/<output_id>/map")
def output_map(output_id: str) -> Response:
    return framed_map(next(path for path in _files(output_id).values() if path.suffix == ".html").read_bytes())


@pages.get("/outputs/<output_id>/files/<name>")
def output_file(output_id: str, name: str) -> Response:
    return download(_files(output_id).get(name) or abort(404))


def _files(output_id: str) -> dict[str, Path]:
    paths = (library().home / "outputs" / output_id).glob("[!.]*") if is_id(output_id) else ()
    ordered = sorted(paths, key=lambda path: (path.suffix == ".html", len(path.name), path.name))
    return {path.name: path for path in ordered} or abort(404)


@contextmanager
def _output() -> Iterator[Path]:
    """A new folder, removed if the work fails. Any of them can be made again, so only the latest are kept."""
    parent = library().home / "outputs"
    for old in sorted(parent.glob("*"), key=lambda path: -path.stat().st_mtime)[OUTPUTS_KEPT:]:
        shutil.rmtree(old, ignore_errors=True)
    folder = new_folder(parent)
    try:
        yield folder
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
