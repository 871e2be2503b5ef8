"""The desk review: suspects one by one or in a grid, with their pictures, their surroundings and their look-alikes."""

from typing import Any

import shapely
from flask import Blueprint, Response, abort, jsonify, render_template, request

from cocoascout.field.findings import Findings
from cocoascout.field.log.events import DESK_DECISIONS, DRAWINGS, Action
from cocoascout.field.log.verdicts import Verdict
from cocoascout.field.suspects import Suspect
from cocoascout.mapping.layers import corners_of, drawn, survey_layers
from cocoascout.mapping.suspect_pictures import best_pictures, data_url, surroundings
from cocoascout.web.pages.common import folder_at, survey_at

pages = Blueprint("review", __name__)
PICTURE_PX, TILE_PX = 560, 400


@pages.get("/surveys/<entry_id>/review")
def review(entry_id: str) -> str:
    return render_template("review.html", survey=survey_at(entry_id))


@pages.get("/surveys/<entry_id>/review.json")
def layers(entry_id: str) -> Response:
    survey = survey_at(entry_id)
    return jsonify(survey_layers(survey.evidence, survey.findings) | {"suspects": _suspects(survey.findings)})


@pages.get("/surveys/<entry_id>/places/<place_id>/pictures.json")
def pictures(entry_id: str, place_id: str) -> Response:
    survey = survey_at(entry_id)
    place = survey.findings.places.get(place_id) or abort(404)
    return jsonify([data_url(jpeg) for jpeg in best_pictures(survey.evidence, place, size_px=PICTURE_PX)])


@pages.get("/surveys/<entry_id>/places/<place_id>/picture.jpg")
def picture(entry_id: str, place_id: str) -> Response:
    """The best view, or else the mosaic."""
    survey = survey_at(entry_id)
    place = survey.findings.places.get(place_id) or abort(404)
    views = best_pictures(survey.evidence, place, count=1, size_px=TILE_PX)
    jpeg = views[0] if views else surroundings(survey.evidence, place, TILE_PX)
    return Response(jpeg or abort(404), mimetype="image/jpeg")


@pages.get("/surveys/<entry_id>/places/<place_id>/lookalikes.json")
def alike(entry_id: str, place_id: str) -> Response:
    """The ids of the suspects that look like it and that nobody has decided on, most alike first."""
    from cocoascout.jobs.lookalikes import lookalikes  # it loads the models' runtime

    survey = survey_at(entry_id)
    example = survey.findings.places.get(place_id) or abort(404)
    undecided = [suspect for suspect in survey.findings.suspects if standing(suspect) is None]
    return jsonify([suspect.id for suspect in lookalikes(survey.evidence, undecided, example)])


@pages.post("/surveys/<entry_id>/review.json")
def decide(entry_id: str) -> Response:
    """One decision, or a list that is kept or refused as a whole."""
    try:
        data = request.get_json()
        verdicts = [_verdict(item) for item in (data if isinstance(data, list) else [data])] or abort(400)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, shapely.errors.ShapelyError):
        abort(400)
    folder = folder_at(entry_id)
    recorded = folder.record_verdicts(verdicts).recorded
    return jsonify(id=recorded[0] if recorded else verdicts[0].id, suspects=_suspects(folder.findings))


def _verdict(data: Any) -> Verdict:
    # From the pictures nothing is confirmed, and no scout's verdict is withdrawn.
    action = Action.UNDONE if data["action"] == Action.REOPENED else Action(data["action"])
    if action not in (*DESK_DECISIONS, *DRAWINGS):
        raise ValueError(action)
    corners = data.get("corners")
    return Verdict(str(data["id"]), action, shapely.Polygon(corners) if corners else None, seen=data.get("seen"))


def _suspects(findings: Findings) -> list[dict[str, Any]]:
    return [_suspect(suspect) for suspect in findings.suspects]


def _suspect(suspect: Suspect) -> dict[str, Any]:
    return suspect.properties() | {
        "at": suspect.lonlat[::-1],
        "bounds": corners_of([suspect.outline]),
        "outline": shapely.geometry.mapping(drawn(suspect.outline)),
        "standing": standing(suspect),
        "state": suspect.record.state,
    }


@pages.app_template_global()
def standing(place: Suspect) -> str | None:
    """What was decided of it, as every page names it."""
    if place.is_held:
        return "held" if place.verdict else "contested"
    return place.decision
