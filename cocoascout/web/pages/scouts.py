"""The field loop: the kit that scouts take, and the verdicts and photos that they bring back."""

from functools import cache
from pathlib import Path

from flask import Blueprint, Response, abort, render_template, request

from cocoascout.core.errors import UserError, explain
from cocoascout.core.i18n import Message, _
from cocoascout.field.causes import CAUSES, cause_name, cause_of
from cocoascout.field.counts import enlarged
from cocoascout.field.form import FINDINGS
from cocoascout.field.log.events import Action
from cocoascout.field.log.verdicts import Verdict
from cocoascout.field.shapes import area_m2
from cocoascout.mapping.suspect_pictures import best_pictures, data_url
from cocoascout.models.base import CloseupModel, OverheadModel
from cocoascout.readers.scout_photos import read_scout_photo
from cocoascout.results import kit_folder
from cocoascout.web.pages.common import (
    address,
    changing_at,
    done,
    entry_at,
    folder_at,
    sent,
    survey_at,
    typed_count,
    typed_day,
    typed_number,
)
from cocoascout.web.pages.field_forms import acknowledged, import_sent_sheet, kit_download, kit_facts, make_sent_kit

pages = Blueprint("scouts", __name__)
pages.add_app_template_global(cause_name)
pages.add_app_template_global(CAUSES.values, "cause_names")
pages.add_app_template_global(FINDINGS.items, "findings_offered")


@pages.get("/surveys/<entry_id>/scouts")
def scouts(entry_id: str) -> str:
    survey = survey_at(entry_id)
    return render_template(
        "scouts.html",
        survey=survey,
        **kit_facts(survey.folder.written, is_out_of_date=kit_folder.is_out_of_date(survey.folder)),
    )


@pages.post("/surveys/<entry_id>/kit")
def prepare_kit(entry_id: str) -> Response:
    with changing_at(entry_id) as folder:
        return make_sent_kit(folder)


@pages.get("/surveys/<entry_id>/kit/<name>")
def kit_file(entry_id: str, name: str) -> Response:
    survey = survey_at(entry_id)
    return kit_download(survey.folder.written, name, survey.entry.name)


@pages.post("/surveys/<entry_id>/sheet")
def sheet(entry_id: str) -> Response:
    with changing_at(entry_id) as folder:
        receipt = import_sent_sheet(folder)
    return acknowledged(receipt, folder, address(entry_at(entry_id), "scouts"))


@pages.get("/surveys/<entry_id>/places/<place_id>")
def place(entry_id: str, place_id: str) -> str:
    survey = survey_at(entry_id)
    found = survey.findings.places.get(place_id) or abort(404)
    picture = next(map(data_url, best_pictures(survey.evidence, found, count=1, size_px=160)), None)
    enlarged_m2 = area_m2(enlarged(found.verdict, survey.findings.rules)) if found.doubt and found.verdict else None
    return render_template("place.html", survey=survey, place=found, picture=picture, enlarged_m2=enlarged_m2)


@pages.post("/surveys/<entry_id>/verdict")
def verdict(entry_id: str) -> Response:
    """Without an id, it is an outbreak that a scout came upon."""
    form = request.form
    if form.get("action") not in (*FINDINGS, Action.REOPENED):
        raise UserError("Choose what the scout found.")
    lon, lat = typed_number("lon"), typed_number("lat")
    given = Verdict(
        form.get("id", ""),
        Action(form["action"]),
        is_whole_plot="whole_plot" in form,
        trees=typed_count("trees"),
        lonlat=None if lon is None or lat is None else (lon, lat),
        note=form.get("note", "").strip(),
        cause=cause_of(form.get("cause", "").strip()),
        scout=form.get("scout", "").strip(),
        visited=typed_day("date"),
        seen=form.get("seen"),
    )
    with changing_at(entry_id) as folder:
        receipt = folder.record_verdicts([given])
    return acknowledged(receipt, folder, address(entry_at(entry_id), "scouts"))


@pages.post("/surveys/<entry_id>/places/<place_id>/accept")
def accept_outline(entry_id: str, place_id: str) -> Response:
    folder_at(entry_id).accept_outline(place_id, request.form.get("seen"))
    return done(_("Saved."))


@pages.post("/surveys/<entry_id>/places/<place_id>/photos")
def take_photo(entry_id: str, place_id: str) -> Response:
    folder = folder_at(entry_id)
    with sent("photo") as path:
        path = path or abort(400)
        folder.add_photo(place_id, read_scout_photo(path.read_bytes()), _advice(path))
    return done()


@pages.post("/surveys/<entry_id>/places/<place_id>/photos/<key>/withdraw")
def withdraw_photo(entry_id: str, place_id: str, key: str) -> Response:
    folder_at(entry_id).withdraw_photo(place_id, key)
    return done()


@pages.get("/surveys/<entry_id>/places/<place_id>/photos/<key>.jpg")
def photo(entry_id: str, place_id: str, key: str) -> Response:
    folder = folder_at(entry_id)
    found = folder.record.places.get(place_id)
    is_shown = found is not None and any(photo.photo == key for photo in found.photos)
    return Response((is_shown and folder.log.photo(key)) or abort(404), mimetype="image/jpeg")


def _advice(path: Path) -> Message:
    """A photo is worth keeping even where the model cannot be loaded."""
    from cocoascout.models.opinions import opinion_of
    from cocoascout.models.pictures import read_picture

    rgb = read_picture(path)
    try:
        model = _closeup_model()
    except (UserError, OSError) as error:
        return Message("The model gives no opinion: {why}", why=explain(error))
    opinion = opinion_of(model, rgb)
    if opinion.score is None:
        return Message("The model gives no opinion: {why}", why=opinion.declined)
    if opinion.label == model.manifest.classes[0]:
        return Message(
            "The model sees no swollen shoot symptoms here (score {score}/100).", score=round(100 * opinion.score)
        )
    return Message("The model sees swollen shoot symptoms here (score {score}/100).", score=round(100 * opinion.score))


@cache
def _closeup_model() -> OverheadModel | CloseupModel:
    from cocoascout.models.loading import load_model

    return load_model("closeup")
