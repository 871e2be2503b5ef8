"""Planning a flight, and comparing two. Both take seconds, so they need no job."""

from typing import Any

from flask import Blueprint, Response, abort, render_template, request

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.field.register import Selection, listed
from cocoascout.missions.plans.aircraft import AIRCRAFT
from cocoascout.missions.plans.formats import FORMATS
from cocoascout.missions.plans.pattern import PlanOptions, parse_takeoff
from cocoascout.web.outputs import Output, Outputs
from cocoascout.web.pages.common import (
    done,
    download,
    entry_at,
    finished,
    folder_at,
    framed_map,
    library,
    models,
    sent,
    typed_list,
    typed_number,
)

pages = Blueprint("plan_and_compare", __name__)
TYPED_OPTIONS = ("height_above_takeoff_m", "front_overlap_pct", "side_overlap_pct", "battery_min")


@pages.get("/plan")
def plan_form() -> str:
    register = library().register_file
    return render_template(
        "plan.html",
        surveys=finished(),
        aircraft=AIRCRAFT,
        usual=PlanOptions(),
        register=register,
        made=_outputs().of_kind("plan"),
    )


@pages.post("/plan")
def plan() -> Response:
    from cocoascout.jobs.plan import make_plan

    form = request.form
    numbers: dict[str, Any] = {name: value for name in TYPED_OPTIONS if (value := typed_number(name)) is not None}
    camera = f"{form.get('camera', '')} {form.get('other_camera', '')}".strip() or None
    takeoff_lonlat = parse_takeoff(form["takeoff"]) if form.get("takeoff", "").strip() else None
    options = PlanOptions(camera, allow_unsafe_height="unsafe" in form, takeoff_lonlat=takeoff_lonlat, **numbers)
    selection = Selection(typed_list("only"), typed_list("where"))
    with sent("plots") as plots, sent("elevation") as elevation, _outputs().new() as output:
        source = folder_at(form["survey"]).path if form.get("survey") else plots or library().register_file
        if source is None or form.get("format") not in FORMATS:
            raise UserError("Choose a plot file, or a survey to fly again.")
        model = models().find(models().adopted())
        out, felling = output.folder / f"mission{form['format']}", "felling" in form
        made = make_plan(
            source,
            out,
            options,
            model=model,
            elevation=elevation,
            selection=selection,
            felling=felling,
            name_after_plots=True,
        )
        if form.get("survey"):
            output.describe(Message("Revisit of {survey}", survey=entry_at(form["survey"]).name))
        else:
            labels = dict.fromkeys(label for route in made.routes for label in route.plots)
            output.describe(Message("Flight over {plots}", plots=listed(labels) or source.name))
    return done(go=f"/plan/{output.folder.name}")


@pages.get("/compare")
def compare_form() -> str:
    return render_template("compare.html", surveys=finished(), made=_outputs().of_kind("compare"))


@pages.post("/compare")
def compare() -> Response:
    from cocoascout.jobs.compare import run_compare

    before, after = (folder_at(request.form[field]).path for field in ("before", "after"))
    if before == after:
        raise UserError("Choose two different surveys.")
    with _outputs().new() as output:
        run_compare(before, after, output.folder, ignore_dates="ignore_dates" in request.form)
        names = {field: entry_at(request.form[field]).name for field in ("before", "after")}
        output.describe(Message("{after}, compared with {before}", **names))
    return done(go=f"/compare/{output.folder.name}")


@pages.get("/<any(plan, compare):kind>/<output_id>")
def output(kind: str, output_id: str) -> str:
    return render_template("output.html", kind=kind, output=_output(output_id))


@pages.get("/outputs/<output_id>/map")
def output_map(output_id: str) -> Response:
    return framed_map(next(path for path in _output(output_id).files.values() if path.suffix == ".html").read_bytes())


@pages.get("/outputs/<output_id>/files/<name>")
def output_file(output_id: str, name: str) -> Response:
    return download(_output(output_id).files.get(name) or abort(404))


def _outputs() -> Outputs:
    return Outputs(library().home / "outputs")


def _output(output_id: str) -> Output:
    return _outputs().find(output_id) or abort(404)
