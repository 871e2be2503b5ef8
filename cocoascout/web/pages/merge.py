"""Working on two laptops: each takes the other's log."""

from flask import Blueprint, Response, request

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import _
from cocoascout.results.log_copies import LOG_FILE
from cocoascout.web.pages.common import address, changing_at, done, download, entry_at, sent, survey_at

pages = Blueprint("merge", __name__)


@pages.get("/surveys/<entry_id>/log")
def log(entry_id: str) -> Response:
    survey = survey_at(entry_id)
    with survey.folder.changing():  # so that no verdict is half written in what is sent
        return download(survey.folder.path / LOG_FILE, survey.entry.name)


@pages.post("/surveys/<entry_id>/merge")
def merge(entry_id: str) -> Response:
    with changing_at(entry_id) as folder, sent("log") as path:
        other = path or (entry_at(request.form["other"]).results if request.form.get("other") else None)
        if other is None:
            raise UserError("Choose the other laptop's log, or another copy of this survey.")
        said = [_("Entries added: {count}.", count=folder.merge(other))]
    if to_settle := folder.findings.to_settle:
        said.append(_("To settle: {count}.", count=len(to_settle)))
    said += map(str, folder.findings.order_notices)
    return done(" ".join(said), address(entry_at(entry_id), "scouts"), is_warning=bool(folder.findings.order_notices))
