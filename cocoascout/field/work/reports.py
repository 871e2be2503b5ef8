"""Records what followed an order: the farmer's answer, the felling, the payment and the later visits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.core.tables import fold
from cocoascout.field.log.draft import Draft
from cocoascout.field.log.entries import LogEntry
from cocoascout.field.log.events import SheetRow
from cocoascout.field.log.receipt import Receipt, naming
from cocoascout.field.log.verdicts import MAX_TREES, Approval, check_note
from cocoascout.field.work.ledger import IssuedOrder, OrderKind, Step, WorkDone, replay_order

DONE_ONCE = (Step.FELLED, Step.PAID, Step.REPLANTED)
"""A second report of one of these corrects the first."""


@dataclass(frozen=True)
class WorkReport:
    id: str
    """The order's number, or the id of its outbreak."""
    step: Step
    trees: int | None = None
    """Cut or planted."""
    note: str = ""
    by: str = ""
    day: str | None = None
    row: SheetRow | None = None
    approval: Approval = Approval.GIVEN_OR_NOT_NEEDED

    @property
    def submission(self) -> str:
        return self.row.submission if self.row else ""


def record_work(draft: Draft, reports: Sequence[WorkReport], receipt: Receipt) -> None:
    book = _Book(draft, receipt)
    for report in sorted(reports, key=lambda report: (report.day or "9999", list(Step).index(report.step))):
        with naming(report.row):
            book.take(report)


def withdraw_work(draft: Draft, number: str, entry_id: str | None = None) -> WorkDone:
    """Without an entry's id, the last that was entered for the order."""
    order = _Book(draft, Receipt()).find(number)
    standing = [work for work in order.history if work.stands and entry_id in (None, work.entry.id)]
    if not standing:
        raise UserError("Order {number} has no such entry to withdraw.", number=order.number)
    _withdraw(draft, standing[-1])
    return standing[-1]


def _withdraw(draft: Draft, work: WorkDone) -> LogEntry:
    data = {"number": work.entry.data["number"]}
    return draft.append(LogEntry(OrderKind.WORK_WITHDRAWN.value, data=data, supersedes=(work.entry.id,)))


class _Book:
    def __init__(self, draft: Draft, receipt: Receipt) -> None:
        self.draft, self.receipt = draft, receipt
        self.orders = {fold(number): order for number, order in draft.record.orders.items()}
        self.by_outbreak: dict[str, list[str]] = defaultdict(list)
        self.by_submission: dict[str, list[WorkDone]] = defaultdict(list)
        for key, order in self.orders.items():
            for outbreak in order.version.outbreaks if not order.is_cancelled else ():
                self.by_outbreak[fold(outbreak.id)].append(key)
            for work in order.history:
                if work.submission and work.stands:
                    self.by_submission[work.submission].append(work)

    def find(self, typed: str) -> IssuedOrder:
        if fold(typed) in self.orders:
            return self.orders[fold(typed)]
        found = [self.orders[key] for key in self.by_outbreak.get(fold(typed), ())]
        if len(found) > 1:
            numbers = " / ".join(order.number for order in found)
            raise UserError("{id} is on several orders. Write {ids}.", id=typed[:40], ids=numbers)
        if not found:
            raise UserError('No order was issued for "{id}". Write the number that is on its sheet.', id=typed[:40])
        return found[0]

    def take(self, report: WorkReport) -> None:
        if report.approval != Approval.GIVEN_OR_NOT_NEEDED or report.submission in self.draft.struck:
            self.receipt.warn(report.row, report.approval.why_left_out)
            if report.approval == Approval.REFUSED and report.submission and report.submission not in self.draft.struck:
                self.draft.strike([report.submission], [])
            return
        _check_values(report)
        order = named = self.find(report.id)
        while order.replaced_by and fold(order.replaced_by) in self.orders and order.replaced_by != named.number:
            order = self.orders[fold(order.replaced_by)]
        if any(_repeats(report, work) for work in (*named.history, *order.history)):
            self.receipt.repeated += 1
            return
        for work in self.by_submission.pop(report.submission, ()):  # the submission was edited
            self._note(self.orders[fold(work.entry.data["number"])], _withdraw(self.draft, work))
        order = self.orders[fold(order.number)]
        corrected = order.done(report.step) if report.step in DONE_ONCE else []
        for warning in _warnings(report, named, order, corrected):
            self.receipt.warn(report.row, warning)
        self._note(order, self.draft.append(self._entry(report, order, corrected)))
        self.receipt.work.append(order.number)

    def _entry(self, report: WorkReport, order: IssuedOrder, corrected: Sequence[WorkDone]) -> LogEntry:
        given = {"trees": report.trees, "note": report.note, "row": report.row and asdict(report.row)}
        data = {"number": order.number, "version": _version_on(order, report.day), "survey": self.draft.prefix}
        return LogEntry(
            kind=report.step.value,
            data=data | {name: value for name, value in given.items() if value not in (None, "")},
            supersedes=tuple(work.entry.id for work in corrected),
            visited=report.day,
            by=report.by,
        )

    def _note(self, order: IssuedOrder, entry: LogEntry) -> None:
        self.orders[fold(order.number)] = replay_order([*order.entries, entry], self.draft.struck)


def _check_values(report: WorkReport) -> None:
    check_note(report.note, report.by)
    if report.trees is not None and not 0 <= report.trees <= MAX_TREES:
        raise UserError("The number of trees must be from 0 to {limit}.", limit=MAX_TREES)


def _repeats(report: WorkReport, work: WorkDone) -> bool:
    """An old row brings back nothing that was corrected since. Someone who presses a button means it."""
    is_same = (report.step, report.trees, report.note) == (work.step, work.trees, work.note)
    return is_same and report.day == work.entry.visited and (work.stands or report.row is not None)


def _version_on(order: IssuedOrder, day: str | None) -> str:
    """The paper that the crew had. An amendment may be issued before the news of a felling comes in."""
    in_force = [name for name, version in order.versions.items() if day and (version.issued or "") <= day]
    felled_under = [name for name, version in order.versions.items() if order.felling and version is order.version]
    return (felled_under or in_force or list(order.versions))[-1]


def _warnings(
    report: WorkReport, named: IssuedOrder, order: IssuedOrder, corrected: Sequence[WorkDone]
) -> list[Message]:
    said, number = [], order.number
    if named.number != number:
        said.append(Message("{old} was replaced, so this is recorded for {number}.", old=named.number, number=number))
    if corrected:
        said.append(Message("This replaces the entry of {day} for {number}.", day=corrected[-1].day, number=number))
    if report.step == Step.FELLED and order.is_cancelled:
        said.append(Message("{number} was felled although it had been cancelled.", number=number))
    if report.step == Step.FELLED and order.state == Step.REFUSED:
        said.append(Message("{number} was felled although the farmer had refused.", number=number))
    if report.step == Step.PAID and not order.felling:
        said.append(Message("{number} is paid, but no felling is on record.", number=number))
    return said
