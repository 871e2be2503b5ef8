"""The desk review: suspects one by one, with their pictures and the ground around them."""

from typing import Any

import shapely
from flask import Blueprint, Response, abort, jsonify, render_template, request

from cocoascout.field.findings import Findings
from cocoascout.field.record import Action
from cocoascout.field.suspects import Suspect
from cocoascout.mapping.layers import corners_of, drawn, survey_layers
from cocoascout.mapping.pictures import best_pictures, data_url
from cocoascout.results.verdicts import FROM_THE_GROUND, Verdict, record
from cocoascout.web.pages.common import changing, survey_at

pages = Blueprint("review", __name__)
PICTURE_PX = 560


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
    place = survey.places.get(place_id) or abort(404)
    return jsonify([data_url(jpeg) for jpeg in best_pictures(survey.evidence, place, size_px=PICTURE_PX)])


@pages.post("/surveys/<entry_id>/review.json")
def decide(entry_id: str) -> Response:
    try:
        data = request.get_json()
        corners = data.get("corners")
        verdict = Verdict(str(data["id"]), Action(data["action"]), shapely.Polygon(corners) if corners else None)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, shapely.errors.ShapelyError):
        abort(400)
    if verdict.action in FROM_THE_GROUND:
        abort(400)  # nothing is confirmed from the pictures
    with changing(entry_id) as survey:
        outcome = record(survey.folder, survey.evidence, [verdict])
    changed = outcome.recorded[0].id if outcome.recorded else verdict.id
    return jsonify(id=changed, suspects=_suspects(outcome.findings))


def _suspects(findings: Findings) -> list[dict[str, Any]]:
    return [_suspect(suspect) for suspect in findings.suspects]


def _suspect(suspect: Suspect) -> dict[str, Any]:
    return suspect.properties() | {
        "at": suspect.lonlat[::-1],
        "bounds": corners_of([suspect.outline]),
        "outline": shapely.geometry.mapping(drawn(suspect.outline)),
        "standing": standing(suspect),
    }


@pages.app_template_global()
def standing(place: Suspect) -> Action | None:
    """The last thing decided. Redrawing an outline decides nothing."""
    decided = [event.action for event in place.history if event.action not in (Action.REDRAWN, Action.ADDED)]
    return decided[-1] if decided and decided[-1] != Action.REOPENED else None
