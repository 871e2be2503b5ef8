"""Work orders, to check on screen and to print."""

from flask import Blueprint, Response, abort, render_template

from cocoascout.field.orders import work_orders
from cocoascout.mapping.order_sheets import CORNERS_FILE, Papers, order_papers
from cocoascout.web.pages.common import attachment, printable, survey_at
from cocoascout.web.results import Survey

pages = Blueprint("orders", __name__)


@pages.get("/surveys/<entry_id>/orders")
def orders(entry_id: str) -> str:
    survey = survey_at(entry_id)
    return render_template("orders.html", survey=survey, orders=work_orders(survey.findings))


@pages.get("/surveys/<entry_id>/orders/sheets")
def sheets(entry_id: str) -> Response:
    return printable(_papers(survey_at(entry_id)).page.encode(errors="replace"))


@pages.get("/surveys/<entry_id>/orders/corners")
def corners(entry_id: str) -> Response:
    survey = survey_at(entry_id)
    return attachment(_papers(survey).gpx.encode(errors="replace"), f"{survey.entry.name} {CORNERS_FILE}")


def _papers(survey: Survey) -> Papers:
    """Not written to the results, where every later verdict would have to draw them again."""
    return order_papers(survey.evidence, survey.findings, work_orders(survey.findings) or abort(404))
