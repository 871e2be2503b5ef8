"""Sets the orders that are due beside those that were issued. No ground ever gets a second order."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import shapely

from cocoascout.core.i18n import Message
from cocoascout.field.work.ledger import IssuedOrder, OrderKind
from cocoascout.field.work.order import Order


class Change(Enum):
    NONE = auto()
    ISSUE = auto()
    AMEND = auto()
    CANCEL = auto()
    HOLD = auto()
    """Its outbreak waits for a person, so it is neither printed nor cancelled."""


@dataclass(frozen=True)
class Pairing:
    change: Change
    issued: IssuedOrder | None = None
    due: Order | None = None
    replaced_by: str | None = None

    @property
    def order(self) -> Order | None:
        """The work to do, as it would be printed."""
        if self.issued and self.change == Change.NONE:
            return self.issued.order
        if self.issued and self.due:
            return replace(self.due, number=self.issued.number, amendment=len(self.issued.versions))
        return self.due

    @property
    def notice(self) -> Message | None:
        """Why a paper that was handed out must not be acted on."""
        if self.issued is None or self.change == Change.NONE:
            return None
        number = self.issued.number
        if self.issued.duplicate_of:
            return Message(
                "Order {number} is cancelled: {first} was issued for the same ground. Take its paper back.",
                number=number,
                first=self.issued.duplicate_of,
            )
        if self.change == Change.HOLD:
            return Message("Order {number} is on hold until its outbreak is settled. Stop its work.", number=number)
        if self.change == Change.AMEND:
            return Message("Order {number} needs an amendment. Stop its work, and issue the orders.", number=number)
        return Message("Order {number} is no longer called for. Stop its work, and issue the orders.", number=number)


def pair_orders(due: Sequence[Order], issued: Sequence[IssuedOrder], held_ids: Collection[str]) -> list[Pairing]:
    """`issued` is oldest first. An order that a verdict cancelled comes back under its number if its ground does."""
    unfelled = [order for order in issued if not (order.felling or order.replaced_by)]
    unfelled.sort(key=lambda order: order.is_cancelled)
    tree = shapely.STRtree([order.version.ground for order in unfelled])
    overlapping = [
        [unfelled[n] for n in sorted(tree.query(order.ground)) if order.shares_ground_with(unfelled[n].version)]
        for order in due
    ]
    live_by_plot = {order.version.label: order for order in reversed(unfelled) if not order.is_cancelled}
    same_plot = [[live_by_plot[order.label]] if order.label and order.label in live_by_plot else [] for order in due]
    same_both = [[old for old in olds if old.version.label == order.label] for order, olds in zip(due, overlapping)]
    matched: dict[int, IssuedOrder] = {}
    used: set[str] = set()
    for candidates in (same_plot, same_both, overlapping):
        for index, olds in enumerate(candidates):
            if index not in matched and (old := next((old for old in olds if old.number not in used), None)):
                matched[index] = old
                used.add(old.number)
    heirs = {old.number: matched[index].number for index in matched for old in same_both[index]}
    pairings = [_paired(order, matched.get(index)) for index, order in enumerate(due)]
    for old in unfelled:
        if old.number not in used and not old.is_cancelled:
            is_held = old.number not in heirs and any(outbreak.id in held_ids for outbreak in old.version.outbreaks)
            pairings.append(Pairing(Change.HOLD if is_held else Change.CANCEL, old, replaced_by=heirs.get(old.number)))
    duplicates = [old for old in issued if old.duplicate_of and old.last_word.kind != OrderKind.CANCELLED]
    return pairings + [Pairing(Change.CANCEL, old, replaced_by=old.duplicate_of) for old in duplicates]


def _paired(due: Order, issued: IssuedOrder | None) -> Pairing:
    if issued is None:
        return Pairing(Change.ISSUE, due=due)
    stands = not (issued.is_cancelled or issued.is_forked) and due.says_the_same_as(issued.version)
    return Pairing(Change.NONE if stands else Change.AMEND, issued, due)
