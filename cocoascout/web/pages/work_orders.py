"""Work orders: issuing them, printing them, and what follows each."""

from flask import Blueprint, Response, abort, render_template, request

from cocoascout.core.errors import UserError
from cocoascout.core.files import as_bytes
from cocoascout.core.i18n import _
from cocoascout.field.form import STATE_NAMES, STEPS
from cocoascout.field.orders import orders_to_print
from cocoascout.field.work.accounts import OrderAccount
from cocoascout.field.work.ledger import IssuedOrder, Step
from cocoascout.field.work.pairing import Change
from cocoascout.field.work.reports import WorkReport
from cocoascout.mapping.compare.words import OUTCOMES
from cocoascout.mapping.order_sheets import CORNERS_FILE, Papers
from cocoascout.mapping.paper import money
from cocoascout.readers.verdict_sheets import VerdictSheet
from cocoascout.results.store import DamagedSurveyError
from cocoascout.web.open_survey import OpenSurvey
from cocoascout.web.pages.common import (
    attachment,
    changing_at,
    done,
    entry_at,
    folder_at,
    printable,
    survey_at,
    typed_count,
    typed_day,
)
from cocoascout.web.pages.field_forms import acknowledged, orders_issued

pages = Blueprint("orders", __name__)
pages.add_app_template_filter(money)
pages.add_app_template_global(STATE_NAMES.get, "state_name")
pages.add_app_template_global(OUTCOMES.get, "audit_term")


@pages.get("/surveys/<entry_id>/orders")
def orders(entry_id: str) -> str:
    survey = _survey(entry_id)
    findings = survey.findings
    changes = [pairing for pairing in findings.order_pairings if pairing.change not in (Change.NONE, Change.HOLD)]
    return render_template(
        "orders.html",
        survey=survey,
        has_changes=bool(changes),
        due=[pairing.order for pairing in changes if pairing.order],
        accounts=[OrderAccount(order, findings.rules) for order in findings.orders],
        has_papers=bool(orders_to_print(findings)),
    )


@pages.post("/surveys/<entry_id>/orders")
def issue(entry_id: str) -> Response:
    with changing_at(entry_id) as folder:
        folder.issue_orders()
    return orders_issued(folder)


@pages.get("/surveys/<entry_id>/orders/sheets")
def sheets(entry_id: str) -> Response:
    return printable(as_bytes(_papers(_survey(entry_id)).page))


@pages.get("/surveys/<entry_id>/orders/corners")
def corners(entry_id: str) -> Response:
    survey = _survey(entry_id)
    return attachment(as_bytes(_papers(survey).gpx), f"{survey.entry.name} {CORNERS_FILE}")


@pages.get("/surveys/<entry_id>/order/<number>")
def order(entry_id: str, number: str) -> str:
    survey = survey_at(entry_id)
    issued = _issued(survey, number)
    account = OrderAccount(issued, survey.findings.rules)
    return render_template(
        "order.html", survey=survey, account=account, steps=STEPS, has_paper=_has_paper(survey, issued)
    )


@pages.get("/surveys/<entry_id>/order/<number>/sheet")
def sheet(entry_id: str, number: str) -> Response:
    survey = survey_at(entry_id)
    issued = _issued(survey, number)
    if not _has_paper(survey, issued):
        abort(404)
    papers = Papers(survey.evidence.name).add(survey.evidence, survey.findings, [issued.order])
    return printable(as_bytes(papers.page))


@pages.post("/surveys/<entry_id>/order/<number>")
def report_work(entry_id: str, number: str) -> Response:
    form = request.form
    if form.get("step") not in STEPS:
        raise UserError("Choose what has happened.")
    note, by = (form.get(name, "").strip() for name in ("note", "scout"))
    report = WorkReport(number, Step(form["step"]), trees=typed_count("trees"), note=note, by=by, day=typed_day("date"))
    with changing_at(entry_id) as folder:
        receipt = folder.record_sheet(VerdictSheet("", [], work=[report]))
    return acknowledged(receipt, folder)


@pages.post("/surveys/<entry_id>/order/<number>/<work_id>/withdraw")
def withdraw_work(entry_id: str, number: str, work_id: str) -> Response:
    with changing_at(entry_id) as folder:
        folder.withdraw_work(number, work_id)
    return done(_("Saved."))


def _issued(survey: OpenSurvey, number: str) -> IssuedOrder:
    return survey.folder.record.orders.get(number) or abort(404)


def _has_paper(survey: OpenSurvey, issued: IssuedOrder) -> bool:
    """One that was felled can be printed again for the accounts. One that no longer holds cannot."""
    is_current = any(order.number == issued.number for order in orders_to_print(survey.findings))
    return is_current or bool(issued.felling and not issued.is_cancelled)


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
    orders = orders_to_print(survey.findings) or abort(404)
    return Papers(survey.evidence.name).add(survey.evidence, survey.findings, orders)
