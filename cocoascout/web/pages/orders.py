"""Work orders, to check on screen and to print."""

from flask import Blueprint, Response, abort, render_template

from cocoascout.mapping.order_sheets import write_orders
from cocoascout.mapping.orders import work_orders
from cocoascout.web.pages.common import download, printable, survey_at

pages = Blueprint("orders", __name__)


@pages.get("/surveys/<entry_id>/orders")
def orders(entry_id: str) -> str:
    survey = survey_at(entry_id)
    return render_template("orders.html", survey=survey, orders=work_orders(survey.findings))


@pages.get("/surveys/<entry_id>/orders/sheets")
def sheets(entry_id: str) -> Response:
    survey = survey_at(entry_id)
    return printable(write_orders(survey.folder, survey.evidence)[1] or abort(404))


@pages.get("/surveys/<entry_id>/orders/corners")
def corners(entry_id: str) -> Response:
    survey = survey_at(entry_id)
    written = write_orders(survey.folder, survey.evidence)[1] or abort(404)
    return download(written.with_name("orders.gpx"), survey.entry.name)
