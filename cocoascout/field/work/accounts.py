"""What each farmer is owed, and which ground is to be visited again."""

import calendar
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from cocoascout.field.plots import Plot, Role
from cocoascout.field.rules import Rules
from cocoascout.field.work.ledger import IssuedOrder, Step

STATES = ("refused", "issued", "consented", "felled", "paid", "replanted", "cancelled")
"""The least advanced first."""


@dataclass(frozen=True)
class OrderAccount:
    issued: IssuedOrder
    rules: Rules
    """Those in force now. They serve for an order that was issued with no rate, or no months."""

    @property
    def removal_ha(self) -> float:
        """As printed. Nothing is to be felled under a cancelled order."""
        return 0.0 if self.issued.is_cancelled else self.issued.version.printed_ha["removal"]

    @property
    def amount(self) -> float | None:
        """Nothing is owed for an order that was refused or cancelled."""
        amount = self.issued.version.amount(self.rules)
        return amount and (0.0 if self.issued.state in ("refused", "cancelled") else amount)

    @property
    def paid(self) -> float | None:
        """One payment for each number that it was paid under. A replaced order's counts with the one in its place."""
        if self.amount is None:
            return None
        payments = {} if self.issued.replaced_by else {w.order.number: w for w in self.issued.done(Step.PAID)}
        return round(sum(payment.order.amount(self.rules) or 0 for payment in payments.values()), 2)

    @property
    def currency(self) -> str:
        own = self.issued.version.rules
        return own.currency if own.rate_per_ha else self.rules.currency

    @property
    def visit_due(self) -> str | None:
        """The day, for felled ground that has not been inspected since then."""
        months = self.issued.version.rules.reinspect_months or self.rules.reinspect_months
        if not (months and self.issued.felling) or self.issued.is_cancelled:
            return None
        felled = date.fromisoformat(self.issued.felling.day)
        return (
            None if self.issued.was_inspected_since(felled.isoformat()) else _months_after(felled, months).isoformat()
        )


@dataclass(frozen=True)
class FarmerAccount:
    orders: Sequence[OrderAccount]

    @property
    def plot(self) -> Plot | None:
        return self.orders[-1].issued.version.plot

    @property
    def state(self) -> str:
        return min((account.issued.state for account in self.orders), key=STATES.index)

    @property
    def ordered_ha(self) -> float:
        return round(sum(account.removal_ha for account in self.orders), 3)

    @property
    def felled_ha(self) -> float:
        return round(sum(account.removal_ha for account in self.orders if account.issued.felling), 3)

    @property
    def amount(self) -> float | None:
        return _total(account.amount for account in self.orders)

    @property
    def paid(self) -> float | None:
        return _total(account.paid for account in self.orders)


def farmer_accounts(accounts: Iterable[OrderAccount]) -> list[FarmerAccount]:
    """Many farmers share a name, so only a producer's code joins two plots."""
    by_farmer = defaultdict(list)
    for account in accounts:
        plot = account.issued.version.plot
        if account.issued.is_cancelled and not account.paid:
            continue
        if plot is None:
            key = ("", "", account.issued.number)
        else:
            code = plot.detail(Role.CODE)
            key = (plot.farmer, code, "" if code else plot.label)
        by_farmer[*key, account.currency].append(account)
    return [FarmerAccount(by_farmer[key]) for key in sorted(by_farmer)]


def _months_after(day: date, months: int) -> date:
    year, month = divmod(12 * day.year + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _total(amounts: Iterable[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return round(sum(known), 2) if known else None
