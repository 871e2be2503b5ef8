"""Work orders, to check on screen and to print."""

from flask import Blueprint, Response, abort, render_template

from cocoascout.field.orders import work_orders
from cocoascout.mapping.order_sheets import CORNERS_FILE, Papers, order_papers
from cocoascout.results.store import DamagedSurveyError
from cocoascout.web.open_survey import OpenSurvey
from cocoascout.web.pages.common import attachment, entry_at, folder_at, printable, survey_at

pages = Blueprint("orders", __name__)


@pages.get("/surveys/<entry_id>/orders")
def orders(entry_id: str) -> str:
    survey = _survey(entry_id)
    return render_template("orders.html", survey=survey, orders=work_orders(survey.findings))


@pages.get("/surveys/<entry_id>/orders/sheets")
def sheets(entry_id: str) -> Response:
    return printable(_papers(_survey(entry_id)).page.encode(errors="replace"))


@pages.get("/surveys/<entry_id>/orders/corners")
def corners(entry_id: str) -> Response:
    survey = _survey(entry_id)
    return attachment(_papers(survey).gpx.encode(errors="replace"), f"{survey.entry.name} {CORNERS_FILE}")


def _survey(entry_id: str) -> OpenSurvey:
    try:
        return survey_at(entry_id)
    except DamagedSurveyError as damage:
        folder = folder_at(entry_id)
        folder.do_without_the_survey()
        folder.notices.append(damage.message)
        return OpenSurvey(entry_at(entry_id), folder)


def _papers(survey: OpenSurvey) -> Papers:
    """Not written to the results, where every later verdict would have to draw them again."""
    return order_papers(survey.evidence, survey.findings, work_orders(survey.findings) or abort(404))
