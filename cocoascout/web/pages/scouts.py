"""The field loop: the kit that scouts take, and the verdicts and photos that they bring back."""

from functools import cache
from pathlib import Path

from flask import Blueprint, Response, abort, render_template, request

from cocoascout.core.errors import UserError, explain
from cocoascout.core.i18n import Message, _
from cocoascout.field.counts import enlarged
from cocoascout.field.kit import KitOptions
from cocoascout.field.log.batch import Receipt
from cocoascout.field.log.events import RULINGS, Action
from cocoascout.field.log.verdicts import Verdict
from cocoascout.field.shapes import area_m2
from cocoascout.mapping.suspect_pictures import best_pictures, data_url
from cocoascout.models.base import CloseupModel, OverheadModel
from cocoascout.readers.scout_photos import read_scout_photo
from cocoascout.readers.sheet_dates import parse_day
from cocoascout.readers.verdict_sheets import read_verdict_sheet
from cocoascout.results import kit_folder
from cocoascout.web.pages.common import (
    address,
    done,
    download,
    entry_at,
    folder_at,
    printable,
    sent,
    survey_at,
    typed_count,
    typed_number,
)

pages = Blueprint("scouts", __name__)


@pages.get("/surveys/<entry_id>/scouts")
def scouts(entry_id: str) -> str:
    survey = survey_at(entry_id)
    written = survey.folder.written
    return render_template(
        "scouts.html",
        survey=survey,
        kit={path.suffix: path for path in kit_folder.kit_paths(written)},
        options=kit_folder.kit_options(written),
        kit_warning=kit_folder.is_out_of_date(written, survey.findings) and kit_folder.OUT_OF_DATE,
    )


@pages.post("/surveys/<entry_id>/kit")
def make_kit(entry_id: str) -> Response:
    folder_at(entry_id).make_kit(KitOptions(typed_count("spots") or 0, "only_sent" in request.form))
    return done(_("The kit is ready."))


@pages.get("/surveys/<entry_id>/kit/<name>")
def kit_file(entry_id: str, name: str) -> Response:
    survey = survey_at(entry_id)
    path = next((path for path in kit_folder.kit_paths(survey.folder.written) if path.name == name), None) or abort(404)
    return printable(path.read_bytes()) if path.suffix == ".html" else download(path, survey.entry.name)


@pages.post("/surveys/<entry_id>/sheet")
def sheet(entry_id: str) -> Response:
    with sent("sheet") as path:
        given = read_verdict_sheet(path or abort(400))
    given.check_holds_a_verdict()
    receipt = folder_at(entry_id).record_verdicts(given.verdicts)
    receipt.warnings += given.assumptions
    return _acknowledged(entry_id, receipt)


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
    if form.get("action") not in RULINGS:
        raise UserError("Choose what the scout found.")
    lon, lat = typed_number("lon"), typed_number("lat")
    given = Verdict(
        form.get("id", ""),
        Action(form["action"]),
        is_whole_plot="whole_plot" in form,
        trees=typed_count("trees"),
        lonlat=None if lon is None or lat is None else (lon, lat),
        note=form.get("note", "").strip(),
        cause=form.get("cause", "").strip(),
        scout=form.get("scout", "").strip(),
        visited=_typed_day("date"),
        seen=form.get("seen"),
    )
    return _acknowledged(entry_id, folder_at(entry_id).record_verdicts([given]))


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


def _acknowledged(entry_id: str, receipt: Receipt) -> Response:
    said = "\n".join(map(str, receipt.messages()))
    return done(said, address(entry_at(entry_id), "scouts"), is_warning=bool(receipt.warnings or receipt.new_ids))


def _typed_day(field: str) -> str | None:
    try:
        return parse_day(text).isoformat() if (text := request.form.get(field, "").strip()) else None
    except ValueError:
        abort(400)  # the browser's own field gives a date or nothing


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
