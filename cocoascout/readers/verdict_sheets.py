"""Scouts' verdicts as a table: typed in a spreadsheet, or exported by Kobo or ODK."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.core.tables import Row, fold, read_table
from cocoascout.field.log.events import Action, SheetRow
from cocoascout.field.log.verdicts import Approval, Verdict
from cocoascout.readers.sheet_dates import has_the_form_of_a_day, is_ambiguous, is_month_first, parse_day
from cocoascout.readers.sheet_positions import is_whole_plot, outline_of, outline_text, position_of

MAX_ROWS = 5000
REQUIRED = {
    "id": ("identifiant", "suspect", "suspect id", "id suspect"),
    "verdict": ("résultat", "result", "constat", "décision"),
}
OPTIONAL = {
    "trees": (
        "sick trees",
        "tree count",
        "number of trees",
        "arbres",
        "arbres malades",
        "nombre d'arbres",
        "nb arbres",
        "number of sick trees",
        "nombre d'arbres malades",
        "nb arbres malades",
    ),
    "lat": ("latitude",),
    "lon": ("longitude", "long", "lng"),
    "position": ("gps", "geopoint", "location", "localisation"),
    "note": ("notes", "comment", "comments", "remarque", "remarques", "commentaire", "observation", "observations"),
    "scout": ("prospecteur", "agent", "enquêteur"),
    "date": ("visit date", "date of visit", "date de visite", "date de la visite", "date visite"),
    "cause": ("causes", "other cause", "autre cause"),
    "outline": ("contour", "perimeter", "périmètre", "geoshape", "geotrace", "wkt"),
}
WORDS = {
    **dict.fromkeys(("confirmed", "confirm", "confirme", "confirmee", "yes", "oui"), Action.CONFIRMED),
    **dict.fromkeys(("rejected", "reject", "rejete", "rejetee", "infirme", "infirmee", "no", "non"), Action.REJECTED),
}
NEW_PLACE = ("new", "nouveau", "nouvelle")
# What Kobo and ODK Central add to a form's own answers, folded, and the best first. An id that outlasts edits is best.
SUBMISSION_HEADINGS = ("metarootuuid", "key", "uuid", "metainstanceid", "instanceid")
SUBMITTER_HEADINGS = ("submittername", "submittedby", "username")
DAY_HEADINGS = ("today", "start", "end", "submissiondate", "submissiontime")
REVIEW_HEADINGS = ("reviewstate", "validationstatus")
REVIEWS = {
    **dict.fromkeys(("rejected", "notapproved", "nonapprouve", "rejete"), Approval.REFUSED),
    **dict.fromkeys(("hasissues", "onhold", "enattente"), Approval.ON_HOLD),
}


@dataclass(frozen=True)
class VerdictSheet:
    name: str
    verdicts: Sequence[Verdict]
    assumptions: Sequence[Message]

    def check_holds_a_verdict(self) -> None:
        if not self.verdicts:
            raise UserError("{file} holds no verdict yet. Fill in its verdict column and save it.", file=self.name)


def read_verdict_sheet(path: Path) -> VerdictSheet:
    """Rows with no verdict and no note are places not visited yet. Anything unclear is refused, with its line."""
    rows = read_table(path, REQUIRED, OPTIONAL, max_rows=MAX_ROWS)
    if rows and {"area_m2", "origin"} <= dict(rows[0].written).keys():
        rows = [row for row in rows if row["verdict"]]  # `suspects.csv` with a column added has trees in every row
    rows = [row for row in rows if _needs_a_verdict(row) or row["note"] or row["cause"]]
    days = [_day_text(row) for row in rows]
    month_first = is_month_first(days)
    assumed = [Message("{file}: dates were read with the day first.", file=path.name)] if is_ambiguous(days) else []
    return VerdictSheet(path.name, [_reviewed(row, len(rows), month_first=month_first) for row in rows], assumed)


def _reviewed(row: Row, sheet_size: int, *, month_first: bool) -> Verdict:
    source = SheetRow(row.file, row.line, sheet_size, _added(row, SUBMISSION_HEADINGS).removeprefix("uuid:"))
    review = fold(_added(row, REVIEW_HEADINGS)).removeprefix("validationstatus")
    approval = REVIEWS.get(review, Approval.GIVEN_OR_NOT_NEEDED)
    try:
        return replace(_verdict(row, source, month_first=month_first), approval=approval)
    except UserError:
        if approval == Approval.GIVEN_OR_NOT_NEEDED:
            raise
        return Verdict("", Action.NOTED, row=source, approval=approval)  # its fault may be why it was not approved


def _verdict(row: Row, source: SheetRow, *, month_first: bool) -> Verdict:
    where, is_note = source.where, not _needs_a_verdict(row)
    is_clear = fold(row["verdict"]) in WORDS and "?" not in row["verdict"]
    if not (is_note or is_clear):
        raise UserError(
            '{where}: the verdict is "{value}". Write confirmed or rejected.', where=where, value=row["verdict"][:40]
        )
    if not fold(row["id"]):
        raise UserError('{where}: the id is missing. For a place that is not on the list, write "new".', where=where)
    trees = row.number("trees")
    if trees is not None and (trees % 1 or re.search(r"[.,]\d{3}$", row["trees"])):
        raise UserError('{where}: "{value}" trees is unclear. Write digits only.', where=where, value=row["trees"])
    return Verdict(
        id="" if fold(row["id"]) in NEW_PLACE else row["id"],
        action=Action.NOTED if is_note else WORDS[fold(row["verdict"])],
        outline=outline_of(row, where),
        is_whole_plot=is_whole_plot(row),
        trees=None if trees is None else int(trees),
        lonlat=position_of(row, where),
        note=row["note"],
        cause=row["cause"],
        scout=row["scout"] or _added(row, SUBMITTER_HEADINGS),
        visited=_visited(row, where, month_first=month_first),
        row=source,
    )


def _needs_a_verdict(row: Row) -> bool:
    """A note or a cause can stand alone."""
    return bool(row["verdict"] or row["trees"] or outline_text(row))


def _visited(row: Row, where: Message, *, month_first: bool) -> str | None:
    text = _day_text(row)
    try:
        return parse_day(text, month_first=month_first).isoformat() if text else None
    except ValueError as error:
        raise UserError(
            '{where}: the date "{value}" is unclear. Write it like 2026-11-20.', where=where, value=text[:40]
        ) from error


def _day_text(row: Row) -> str:
    """In a typed sheet, a column such as `start` may hold a time of day or anything else."""
    added = _added(row, DAY_HEADINGS)
    return row["date"] or (added if has_the_form_of_a_day(added) else "")


def _added(row: Row, headings: Sequence[str]) -> str:
    """The first of these columns that has a value."""
    cells = {fold(heading): text for heading, text in row.written if text}
    return next((cells[heading] for heading in headings if heading in cells), "")
