"""The orders that were issued and what became of them, worked out from the log alone."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

import shapely

from cocoascout.core.days import day_of
from cocoascout.field.log.entries import LogEntry
from cocoascout.field.work.order import Order


class OrderKind(StrEnum):
    """With `Step`, the kinds of entry that are about an order. Each has its `number`."""

    ORDERED = "ordered"
    AMENDED = "amended"
    CANCELLED = "cancelled"
    AUDITED = "audited"
    """What a later flight shows of its ground."""
    WORK_WITHDRAWN = "work_withdrawn"


class Step(StrEnum):
    CONSENTED = "consented"
    REFUSED = "refused"
    FELLED = "felled"
    PAID = "paid"
    INSPECTED = "inspected"
    REPLANTED = "replanted"


VERSIONS = (OrderKind.ORDERED, OrderKind.AMENDED)
ORDER_KINDS = frozenset((*OrderKind, *Step))


@dataclass(frozen=True)
class WorkDone:
    entry: LogEntry
    order: Order
    """As it stood on that day."""
    stands: bool = True

    @property
    def step(self) -> Step:
        return Step(self.entry.kind)

    @property
    def day(self) -> str:
        return self.entry.visited or day_of(self.entry.entered_s).isoformat()

    @property
    def trees(self) -> int | None:
        return self.entry.data.get("trees")

    @property
    def note(self) -> str:
        return str(self.entry.data.get("note", ""))

    @property
    def submission(self) -> str:
        return str(self.entry.data.get("row", {}).get("submission", ""))


@dataclass(frozen=True)
class IssuedOrder:
    number: str
    entries: Sequence[LogEntry]
    """All that are about it, oldest first."""
    versions: Mapping[str, Order]
    """By entry, oldest first."""
    history: Sequence[WorkDone] = ()
    duplicate_of: str | None = None
    """Another laptop issued that order for the same ground."""

    def done(self, *steps: Step) -> list[WorkDone]:
        """By date."""
        return sorted((work for work in self.history if work.stands and work.step in steps), key=lambda work: work.day)

    def was_inspected_since(self, day: str) -> bool:
        return any(work.day >= day for work in self.done(Step.INSPECTED))

    @cached_property
    def felling(self) -> WorkDone | None:
        """Ground that was replanted has been felled, whether or not anyone said so."""
        return next(iter(self.done(Step.FELLED) or self.done(Step.REPLANTED)), None)

    @cached_property
    def version(self) -> Order:
        """Felled trees do not stand again, so no later amendment changes the order that they were felled under."""
        if self.felling and self.felling.order.number == self.number:
            return self.felling.order
        return list(self.versions.values())[-1]

    @cached_property
    def last_word(self) -> LogEntry:
        return [entry for entry in self.entries if entry.kind in (*VERSIONS, OrderKind.CANCELLED)][-1]

    @property
    def is_cancelled(self) -> bool:
        return bool(self.duplicate_of) or (self.last_word.kind == OrderKind.CANCELLED and not self.felling)

    @property
    def replaced_by(self) -> str | None:
        return self.duplicate_of or (self.last_word.data.get("replaced_by") if self.is_cancelled else None)

    @property
    def is_forked(self) -> bool:
        """Two laptops each made its latest amendment, and differently."""
        *earlier, last = self.versions.values()
        return any(other.amendment == last.amendment and not other.says_the_same_as(last) for other in earlier)

    @property
    def audits(self) -> list[LogEntry]:
        return [entry for entry in self.entries if entry.kind == OrderKind.AUDITED]

    @property
    def state(self) -> str:
        if self.is_cancelled:
            return OrderKind.CANCELLED.value
        for step in (Step.REPLANTED, Step.PAID, Step.FELLED):
            if self.done(step):
                return step.value
        answers = self.done(Step.CONSENTED, Step.REFUSED)
        # Consent to less ground is no consent to an amendment that takes more.
        if answers and (answers[-1].step == Step.REFUSED or answers[-1].order.covers(self.version)):
            return answers[-1].step.value
        return "issued"

    @cached_property
    def order(self) -> Order:
        audits: list[Mapping[str, Any]] = [entry.data["audit"] for entry in self.audits]
        latest = max(reversed(audits), key=lambda audit: audit["flown"] or "", default=None)
        return replace(self.version, state=self.state, audit=latest)


def replay_orders(log: Iterable[LogEntry], struck: frozenset[str]) -> dict[str, IssuedOrder]:
    """By number, in the order of issue. `log` is oldest first, and `struck` names the submissions not approved."""
    by_number = defaultdict(list)
    for entry in log:
        if entry.kind in ORDER_KINDS:
            by_number[entry.data["number"]].append(entry)
    issued = [replay_order(entries, struck) for entries in by_number.values()]
    issued.sort(key=lambda order: (order.entries[0].entered_s, order.number))
    ledger = {order.number: order for order in issued}
    for number, first in _duplicates(issued).items():
        ledger[number] = replace(ledger[number], duplicate_of=first)
    for order in list(ledger.values()):  # what the farmer said or was paid under one number holds under the other
        heir = ledger.get(order.replaced_by or "")
        if heir and order.history and heir.version.label == order.version.label:
            ledger[heir.number] = replace(heir, history=[*heir.history, *order.history])
    return ledger


def replay_order(entries: Sequence[LogEntry], struck: frozenset[str]) -> IssuedOrder:
    versions = {entry.id: Order.from_data(entry.data) for entry in entries if entry.kind in VERSIONS}
    steps = [WorkDone(entry, versions[entry.data["version"]]) for entry in entries if entry.kind in set(Step)]
    refused = {work.entry.id for work in steps if work.submission in struck}
    fallen = refused | {earlier for entry in entries if entry.id not in refused for earlier in entry.supersedes}
    history = [replace(work, stands=work.entry.id not in fallen) for work in steps]
    return IssuedOrder(entries[0].data["number"], entries, versions, history)


def _duplicates(issued: Sequence[IssuedOrder]) -> dict[str, str]:
    """Each later order, with the earlier one for its ground. One that was felled comes before any that was not."""
    live = sorted((order for order in issued if not order.is_cancelled), key=lambda order: order.felling is None)
    tree = shapely.STRtree([order.version.ground for order in live])
    duplicates: dict[str, str] = {}
    for later, earlier in sorted(tree.query(tree.geometries, "intersects").T.tolist()):
        is_open = earlier < later and not {live[later].number, live[earlier].number} & duplicates.keys()
        if is_open and live[later].version.shares_ground_with(live[earlier].version):
            duplicates[live[later].number] = live[earlier].number
    return duplicates
