"""All the surveys together: one map, one kit, one sheet, the orders and the report."""

from flask import Blueprint, Response, abort, render_template

from cocoascout.core.errors import UserError
from cocoascout.core.files import as_bytes
from cocoascout.core.i18n import _
from cocoascout.field.work.accounts import farmer_accounts
from cocoascout.jobs.field_work import to_settle
from cocoascout.mapping.district.combine import without_names
from cocoascout.mapping.district.district_files import TABLE_FILE, district_map, plots_csv
from cocoascout.mapping.district.report import report_page
from cocoascout.mapping.exports.work_tables import WORK_TABLES, visits_due, work_table
from cocoascout.mapping.order_sheets import CORNERS_FILE, Papers
from cocoascout.readers.rules_file import read_rules
from cocoascout.results.district import papers
from cocoascout.results.outputs import SHARED_MAP_FILE
from cocoascout.web.district import LibraryDistrict
from cocoascout.web.pages.common import address, attachment, done, framed_map, library, printable, sent
from cocoascout.web.pages.field_forms import (
    acknowledged,
    import_sent_sheet,
    kit_download,
    kit_facts,
    make_sent_kit,
    orders_issued,
)

pages = Blueprint("district", __name__, url_prefix="/district")


@pages.get("/")
def first() -> str:
    folder = LibraryDistrict(library())
    return render_template("district_map.html", is_empty=not (folder.entries or folder.register))


@pages.get("/map")
def map_page() -> Response:
    return framed_map(as_bytes(district_map(LibraryDistrict(library()).district)))


@pages.get("/scouts")
def scouts() -> str:
    folder = LibraryDistrict(library())
    facts = kit_facts(folder.written, is_out_of_date=papers.is_kit_out_of_date(folder.written, folder.district))
    return render_template("district_scouts.html", to_settle=to_settle(folder), **facts)


@pages.post("/kit")
def prepare_kit() -> Response:
    return make_sent_kit(LibraryDistrict(library()))


@pages.get("/kit/<name>")
def kit_file(name: str) -> Response:
    return kit_download(LibraryDistrict(library()).written, name)


@pages.post("/sheet")
def sheet() -> Response:
    folder = LibraryDistrict(library())
    receipt = import_sent_sheet(folder)
    folder.list_not_flown(_("Farms not flown"))
    return acknowledged(receipt, folder)


@pages.get("/orders")
def orders() -> str:
    folder = LibraryDistrict(library())
    accounts = folder.district.accounts
    links = {
        account.issued.number: address(folder.entries[flight.name], f"order/{account.issued.number}")
        for flight in folder.district.flights
        for account in flight.accounts
        if flight.name in folder.entries
    }
    return render_template(
        "district_orders.html",
        to_settle=to_settle(folder),
        accounts=accounts,
        links=links,
        farmers=farmer_accounts(accounts),
        visits=visits_due(accounts),
        has_papers=any(not (account.issued.felling or account.issued.is_cancelled) for account in accounts),
    )


@pages.post("/orders")
def issue() -> Response:
    folder = LibraryDistrict(library())
    folder.issue_orders()
    return orders_issued(folder)


@pages.post("/rules")
def rules() -> Response:
    folder = LibraryDistrict(library())
    with sent("rules") as path:
        folder.keep_rules(read_rules(path or abort(400)))
    folder.hand_out_rules(folder.surveys.oldest_first, replacing=True)
    return done(_("Saved."))


@pages.get("/orders/sheets")
def sheets() -> Response:
    return printable(as_bytes(_papers().page))


@pages.get("/orders/corners")
def corners() -> Response:
    return attachment(as_bytes(_papers().gpx), CORNERS_FILE)


@pages.get("/report")
def report() -> str:
    return render_template("district_report.html")


@pages.get("/report/sheet")
def report_sheet() -> Response:
    return printable(as_bytes(report_page(LibraryDistrict(library()).district)))


@pages.get("/files/<name>")
def file(name: str) -> Response:
    if name not in (SHARED_MAP_FILE, TABLE_FILE, *WORK_TABLES):
        abort(404)
    district = LibraryDistrict(library()).district
    if name in WORK_TABLES:
        return attachment(as_bytes(work_table(name, district.accounts)), name)
    return attachment(
        as_bytes(plots_csv(district) if name == TABLE_FILE else district_map(without_names(district))), name
    )


def _papers() -> Papers:
    folder = LibraryDistrict(library())
    printed = papers.orders_of(folder.district, folder.surveys)
    if not printed.orders:
        raise UserError("No order is ready to print. Issue the orders first.")
    return printed
