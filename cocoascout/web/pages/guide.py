"""The field guide: two A4 pages on a team's work and on what a scout looks for."""

from flask import Blueprint, render_template

from cocoascout.field.zones import Kind
from cocoascout.mapping.styles import ZONE_STYLES

pages = Blueprint("guide", __name__)


@pages.get("/guide")
def guide() -> str:
    return render_template("guide.html", zones={kind.value: ZONE_STYLES[kind] for kind in Kind})
