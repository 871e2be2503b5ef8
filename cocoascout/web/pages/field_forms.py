"""The kit, the sheet and the orders, which a survey's page and the district's both offer."""

from typing import Any

from flask import Response, abort, request

from cocoascout.core.i18n import _
from cocoascout.field.kit import KitOptions
from cocoascout.field.log.receipt import Receipt
from cocoascout.field.register import Selection
from cocoascout.jobs.field_work import Folder, import_sheet, make_kit
from cocoascout.mapping.exports.xlsform import FORM_FILE
from cocoascout.results import kit_folder
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.written_files import WrittenFiles
from cocoascout.web.pages.common import done, download, printable, sent, typed_count, typed_list


def kit_facts(written: WrittenFiles, *, is_out_of_date: bool) -> dict[str, Any]:
    """What `kit_forms.html` shows."""
    purposes = {
        ".html": _("List to print"),
        FORM_FILE: _("Form for ODK or Kobo"),
        ".xlsx": _("Sheet to fill in"),
        ".gpx": _("GPX for a GPS"),
        ".kml": _("KML for a phone"),
    }
    names = [path.name for path in kit_folder.kit_paths(written)]
    return {
        "kit": {name: text for name in names for end, text in reversed(purposes.items()) if name.endswith(end)},
        "imagery": [name for name in names if name.endswith(".mbtiles")],
        "options": kit_folder.kit_options(written),
        "kit_warning": is_out_of_date and kit_folder.OUT_OF_DATE,
    }


def make_sent_kit(folder: Folder) -> Response:
    where = typed_list("where")
    make_kit(folder, KitOptions(typed_count("spots") or 0, "only_sent" in request.form), Selection(where=where))
    return done(_("The kit is ready."))


def kit_download(written: WrittenFiles, name: str, prefix: str = "") -> Response:
    path = next((path for path in kit_folder.kit_paths(written) if path.name == name), None) or abort(404)
    return printable(path.read_bytes()) if path.suffix == ".html" else download(path, prefix)


def import_sent_sheet(folder: Folder) -> Receipt:
    with sent("sheet") as path, sent("photos") as photos:
        return import_sheet(folder, path or abort(400), photos)


def acknowledged(receipt: Receipt, folder: Folder, go: str = "") -> Response:
    of_orders = folder.findings.order_notices if isinstance(folder, ResultsFolder) else []
    said = "\n".join(map(str, (*receipt.messages(), *of_orders)))
    return done(said, go, is_warning=bool(receipt.warnings or receipt.new_ids or of_orders))


def orders_issued(folder: Folder) -> Response:
    said = [str(notice) for notice in folder.notices if notice != kit_folder.OUT_OF_DATE]
    return done("\n".join([_("The orders are issued."), *said]), is_warning=bool(said))
