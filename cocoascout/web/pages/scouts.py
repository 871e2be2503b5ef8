"""The field loop: the kit that scouts take, and the verdicts and photos that they bring back."""

from functools import cache
from pathlib import Path

from flask import Blueprint, Response, abort, render_template, request

from cocoascout.core.errors import UserError, explain
from cocoascout.core.i18n import Message, _
from cocoascout.field.record import Action, read_field
from cocoascout.field.suspects import Status
from cocoascout.mapping.pictures import best_pictures, data_url
from cocoascout.models.base import CloseupModel, OverheadModel
from cocoascout.results.kit import KIT_FOLDER, write_kit
from cocoascout.results.photos import add_photo, photos_of
from cocoascout.results.sheets import read_verdicts
from cocoascout.results.verdicts import FROM_THE_GROUND, Verdict, record
from cocoascout.web.pages.common import (
    address,
    changing,
    done,
    download,
    entry_at,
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
    files = sorted((survey.folder / KIT_FOLDER).glob("[!.~]*"), key=lambda path: path.stat().st_mtime)
    issued = read_field(survey.folder).issued
    left_out = sum(s.status == Status.SUSPECTED and s.id not in issued for s in survey.findings.suspects)
    return render_template("scouts.html", survey=survey, kit={path.suffix: path for path in files}, left_out=left_out)


@pages.post("/surveys/<entry_id>/kit")
def make_kit(entry_id: str) -> Response:
    with changing(entry_id) as survey:
        write_kit(survey.folder, survey.evidence, typed_count("spots") or 0, "only_sent" in request.form)
    return done(_("The kit is ready."))


@pages.get("/surveys/<entry_id>/kit/<name>")
def kit_file(entry_id: str, name: str) -> Response:
    survey = survey_at(entry_id)
    path = next((path for path in (survey.folder / KIT_FOLDER).glob("*") if path.name == name), None) or abort(404)
    return printable(path.read_bytes()) if path.suffix == ".html" else download(path, survey.entry.name)


@pages.post("/surveys/<entry_id>/sheet")
def sheet(entry_id: str) -> Response:
    with sent("sheet") as path:
        verdicts = read_verdicts(path or abort(400))
    if not verdicts:
        raise UserError("No row of that sheet has a verdict. Fill in the verdict column and save it.")
    return done(_record(entry_id, verdicts))


@pages.get("/surveys/<entry_id>/places/<place_id>")
def place(entry_id: str, place_id: str) -> str:
    survey = survey_at(entry_id)
    found = survey.places.get(place_id) or abort(404)
    picture = next(map(data_url, best_pictures(survey.evidence, found, count=1, size_px=160)), None)
    photos = photos_of(survey.folder, place_id)
    return render_template("place.html", survey=survey, place=found, picture=picture, photos=photos)


@pages.post("/surveys/<entry_id>/verdict")
def verdict(entry_id: str) -> Response:
    """Without an id, it is an outbreak that a scout came upon."""
    form = request.form
    if form.get("action") not in (*FROM_THE_GROUND, Action.REOPENED):
        raise UserError("Choose what the scout found.")
    lon, lat = typed_number("lon"), typed_number("lat")
    given = Verdict(
        form.get("id", ""),
        Action(form["action"]),
        trees=typed_count("trees"),
        lonlat=None if lon is None or lat is None else (lon, lat),
        note=form.get("note", "").strip(),
        scout=form.get("scout", "").strip(),
    )
    return done(_record(entry_id, [given]), address(entry_at(entry_id), "scouts"))


@pages.post("/surveys/<entry_id>/places/<place_id>/photos")
def take_photo(entry_id: str, place_id: str) -> Response:
    survey = survey_at(entry_id)
    with sent("photo") as path:
        path = path or abort(400)
        add_photo(survey.folder, place_id, path.read_bytes(), _advice(path))
    return done()


@pages.get("/surveys/<entry_id>/places/<place_id>/photos/<key>.jpg")
def photo(entry_id: str, place_id: str, key: str) -> Response:
    jpegs = {photo.key: photo.jpeg for photo in photos_of(survey_at(entry_id).folder, place_id)}
    return Response(jpegs.get(key) or abort(404), mimetype="image/jpeg")


def _record(entry_id: str, verdicts: list[Verdict]) -> str:
    with changing(entry_id) as survey:
        outcome = record(survey.folder, survey.evidence, verdicts)
    said = [_("Verdicts recorded: {count}.", count=len(outcome.recorded))]
    if outcome.repeated:
        said.append(_("Already known: {count}.", count=outcome.repeated))
    if outcome.overturned:
        said.append(_("Earlier verdicts reversed: {ids}.", ids=", ".join(outcome.overturned)))
    return " ".join(said)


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
