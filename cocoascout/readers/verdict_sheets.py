"""Scouts' verdicts and reports of work as a table: typed in a spreadsheet, or exported by Kobo or ODK."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message, in_each_language
from cocoascout.core.tables import Columns, Row, columns_in, fold, read_table
from cocoascout.field.causes import cause_of
from cocoascout.field.form import AFTER_ID, FINDINGS, QUESTIONS, STEPS, TASKS
from cocoascout.field.log.events import Action, SheetRow
from cocoascout.field.log.verdicts import Approval, Verdict
from cocoascout.field.work.ledger import Step
from cocoascout.field.work.reports import WorkReport
from cocoascout.readers.form_exports import table_in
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
        *("trees cut", "trees felled", "arbres coupés", "arbres abattus", "arbres arrachés"),
    ),
    "lat": ("latitude",),
    "lon": ("longitude", "long", "lng"),
    "position": ("gps", "geopoint", "location", "localisation"),
    "note": ("notes", "comment", "comments", "remarque", "remarques", "commentaire", "observation", "observations"),
    "scout": ("prospecteur", "agent", "enquêteur"),
    "date": ("visit date", "date of visit", "date de visite", "date de la visite", "date visite"),
    "cause": ("causes", "other cause", "autre cause"),
    "outline": ("contour", "perimeter", "périmètre", "geoshape", "geotrace", "wkt"),
    "order": ("order number", "number", "ordre", "numéro", "numéro d'ordre", "bon"),
    "work": ("step", "state", "travaux", "étape", "état"),
    "extent": ("étendue",),
    "task": (),
}
WORDS: dict[str, Action | Step] = {
    **dict.fromkeys(("confirmed", "confirm", "confirme", "confirmee", "yes", "oui"), Action.CONFIRMED),
    **dict.fromkeys(("rejected", "reject", "rejete", "rejetee", "infirme", "infirmee", "no", "non"), Action.REJECTED),
    **dict.fromkeys(("uncertain", "notsure", "incertaine", "passur", "douteux"), Action.UNSURE),
    **dict.fromkeys(("introuvable", "nontrouvee", "pastrouve"), Action.NOT_FOUND),
    **dict.fromkeys(("consent", "agreed", "consenti", "accord", "accepte"), Step.CONSENTED),
    **dict.fromkeys(("refusal", "refus", "refusee"), Step.REFUSED),
    **dict.fromkeys(("cut", "abattu", "abattue", "arrachee", "coupe"), Step.FELLED),
    "payee": Step.PAID,
    **dict.fromkeys(("reinspected", "inspecte", "inspectee"), Step.INSPECTED),
    "replantee": Step.REPLANTED,
}
"""Beside the form's own answers, in either language."""
PHOTO_NAME = re.compile(r"[^/\\:]{1,200}\.(jpe?g|png|webp)", re.IGNORECASE)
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
    assumptions: Sequence[Message] = ()
    work: Sequence[WorkReport] = ()

    def check_holds_a_verdict(self) -> None:
        if not (self.verdicts or self.work):
            raise UserError("{file} holds no verdict yet. Fill in its verdict column and save it.", file=self.name)


def read_verdict_sheet(path: Path) -> VerdictSheet:
    """Rows with no verdict and no note are places not visited yet. Anything unclear is refused, with its line."""
    with table_in(path) as table:
        rows = read_table(table, REQUIRED, _columns(), max_rows=MAX_ROWS, find_header=_header)
    if rows and {"area_m2", "origin"} <= dict(rows[0].written).keys():
        rows = [row for row in rows if row["verdict"]]  # `suspects.csv` with a column added has trees in every row
    rows = [row for row in rows if _needs_a_verdict(row) or row["note"] or row["cause"] or _reports_work(row)]
    days = [_day_text(row) for row in rows]
    month_first = is_month_first(days)
    assumed = [Message("{file}: dates were read with the day first.", file=path.name)] if is_ambiguous(days) else []
    said = [_reviewed(row, len(rows), month_first=month_first) for row in rows]
    verdicts = [item for item in said if isinstance(item, Verdict)]
    return VerdictSheet(path.name, verdicts, assumed, [item for item in said if isinstance(item, WorkReport)])


@cache
def _columns() -> Columns:
    """With the form's questions, which Kobo exports as headings."""
    asked = {name: tuple(in_each_language(question).values()) for name, question in QUESTIONS.items()}
    asked["trees"] += asked.pop("trees_cut")
    return {name: (*headings, *asked.get(name, ())) for name, headings in (REQUIRED | OPTIONAL).items()}


@cache
def _words() -> dict[str, Action | Step]:
    answers: list[tuple[Action | Step, Message]] = [*FINDINGS.items(), *STEPS.items()]
    spelt = {fold(text): code for code, name in answers for text in (code, *in_each_language(name).values())}
    return spelt | WORDS


def _header(opening: Sequence[list[str]]) -> int | None:
    for index, row in enumerate(opening):
        found = set(columns_in(row, _columns()))
        if found & {"id", "order", "task"} and found & {"verdict", "work"}:
            return index
    return None


def _reviewed(row: Row, sheet_size: int, *, month_first: bool) -> Verdict | WorkReport:
    source = SheetRow(row.file, row.line, sheet_size, _added(row, SUBMISSION_HEADINGS).removeprefix("uuid:"))
    review = fold(_added(row, REVIEW_HEADINGS)).removeprefix("validationstatus")
    approval = REVIEWS.get(review, Approval.GIVEN_OR_NOT_NEEDED)
    try:
        return replace(_said(row, source, month_first=month_first), approval=approval)
    except UserError:
        if approval == Approval.GIVEN_OR_NOT_NEEDED:
            raise
        return Verdict("", Action.NOTED, row=source, approval=approval)  # its fault may be why it was not approved


def _said(row: Row, source: SheetRow, *, month_first: bool) -> Verdict | WorkReport:
    where, answer = source.where, _answer(row, source.where)
    is_numbered = isinstance(answer, Step) and (not row["id"] or "-" in row["order"])  # else it may count the stops
    name = row["order" if is_numbered else "id"].partition(AFTER_ID)[0]
    is_new = fold(name) in NEW_PLACE or (not name and row["task"] in ("new", *in_each_language(TASKS["new"]).values()))
    if not (fold(name) or is_new):
        raise UserError('{where}: the id is missing. For a place that is not on the list, write "new".', where=where)
    scout, day = row["scout"] or _added(row, SUBMITTER_HEADINGS), _visited(row, where, month_first=month_first)
    if isinstance(answer, Step):
        return WorkReport(name, answer, trees=_trees(row, where), note=row["note"], by=scout, day=day, row=source)
    return Verdict(
        id="" if is_new else name,
        action=answer,
        outline=outline_of(row, where),
        is_whole_plot=is_whole_plot(row),
        trees=_trees(row, where),
        lonlat=position_of(row, where),
        note=row["note"],
        cause=cause_of(row["cause"]) if source.submission else row["cause"],
        scout=scout,
        visited=day,
        row=source,
        photos=tuple(text for _, text in row.written if text != row["note"] and PHOTO_NAME.fullmatch(text)),
    )


def _answer(row: Row, where: Message) -> Action | Step:
    if not (_needs_a_verdict(row) or _reports_work(row)):
        return Action.NOTED
    typed = row["verdict"] or row["work"]
    if fold(typed) in _words() and "?" not in typed:
        answer = _words()[fold(typed)]
        if row["verdict"] or isinstance(answer, Step):
            return answer
    raise UserError(
        '{where}: the verdict is "{value}". Write confirmed, rejected, unsure or not found; or for an order, '
        "consented, refused, felled, paid, inspected or replanted.",
        where=where,
        value=typed[:40],
    )


def _trees(row: Row, where: Message) -> int | None:
    trees = row.number("trees")
    if trees is not None and (trees % 1 or re.search(r"[.,]\d{3}$", row["trees"])):
        raise UserError('{where}: "{value}" trees is unclear. Write digits only.', where=where, value=row["trees"])
    return None if trees is None else int(trees)


def _reports_work(row: Row) -> bool:
    """Beside verdicts, a column such as `state` may hold anything."""
    if not row["work"] or isinstance(_words().get(fold(row["work"])), Step):
        return bool(row["work"])
    return "verdict" not in columns_in([heading for heading, _ in row.written], _columns())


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
