"""The work that confirmed outbreaks call for, and issuing it."""

import secrets
from dataclasses import replace

from cocoascout.core.evidence import Evidence
from cocoascout.core.i18n import Message
from cocoascout.field.findings import Findings
from cocoascout.field.ids import PREFIX_LENGTH
from cocoascout.field.log.draft import Draft
from cocoascout.field.log.entries import LogEntry
from cocoascout.field.work.ledger import OrderKind
from cocoascout.field.work.order import Order
from cocoascout.field.work.pairing import Change, Pairing

FIRST_NUMBER, NUMBERS = 100_000, 900_000
"""Drawn at random, as laptops cannot agree on a next number. Longer than a place's, so never taken for one."""


def work_orders(findings: Findings) -> list[Order]:
    """All the work that is left to do, issued or not. Nothing is issued."""
    return [order for pairing in findings.order_pairings if (order := pairing.order)]


def orders_to_print(findings: Findings) -> list[Order]:
    """Those that were issued, are not felled yet, and still say what the verdicts do."""
    pairings = findings.order_pairings if findings.orders else []
    return [pairing.issued.order for pairing in pairings if pairing.issued and pairing.change == Change.NONE]


def issue_orders(draft: Draft, findings: Findings, evidence: Evidence) -> list[Message]:
    """Add every order, amendment and cancellation that is due. Returns what was done to earlier orders."""
    said, numbers = [], set(draft.record.orders)
    for pairing in findings.order_pairings:
        if pairing.change == Change.CANCEL:
            said.append(_cancel(draft, pairing))
        elif pairing.change in (Change.ISSUE, Change.AMEND) and (order := pairing.order):
            prefix = draft.prefix or order.outbreaks[0].id[:PREFIX_LENGTH]
            number = order.number or _new_number(prefix, numbers)
            order = replace(order, number=number, issued=draft.today)
            order = replace(order, flown_s=evidence.flown_s, simulated=evidence.simulated)
            kind = OrderKind.AMENDED if pairing.issued else OrderKind.ORDERED
            replaced = (pairing.issued.last_word.id,) if pairing.issued else ()
            draft.append(LogEntry(kind.value, data=order.to_data() | {"survey": prefix}, supersedes=replaced))
            if pairing.issued:
                said.append(Message("Order {number} is amended. Take its earlier paper back.", number=number))
    return said


def _cancel(draft: Draft, pairing: Pairing) -> Message:
    assert pairing.issued
    number, last_word = pairing.issued.number, pairing.issued.last_word
    data = {"number": number, "survey": draft.prefix or last_word.data["survey"], "replaced_by": pairing.replaced_by}
    draft.append(LogEntry(OrderKind.CANCELLED.value, data=data, supersedes=(last_word.id,)))
    if pairing.replaced_by:
        return Message(
            "Order {number} is cancelled, and {other} takes its place.", number=number, other=pairing.replaced_by
        )
    return Message("Order {number} is cancelled. Take its paper back.", number=number)


def _new_number(prefix: str, taken: set[str]) -> str:
    while (number := f"{prefix}-{FIRST_NUMBER + secrets.randbelow(NUMBERS)}") in taken:
        pass
    taken.add(number)
    return number
