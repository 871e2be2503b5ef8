"""The state of what people entered: a pure function of the log."""

import hashlib
import string
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

import shapely

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.field.log.carried import Carried
from cocoascout.field.log.entries import LogEntry, in_order, standing
from cocoascout.field.log.events import Action, Event, Origin
from cocoascout.field.log.places import PlaceRecord
from cocoascout.field.register import Register
from cocoascout.field.rules import Rules
from cocoascout.field.shapes import METRE_DEG, Shape, overlap
from cocoascout.field.work.ledger import ORDER_KINDS, IssuedOrder, replay_orders

FAR_M = 30.0
"""A phone under trees is out by 10 m or so. Much beyond that, the scout stood somewhere else."""
SAME_GROUND = 0.3
"""Two of the model's outlines that share this much show one outbreak, whatever their ids."""


class EntryKind(StrEnum):
    """The kinds of entry that are about no one place."""

    NAME = "name"
    PLOTS = "plots"
    RULES = "rules"
    CARRIED = "carried"
    NOT_APPROVED = "not_approved"
    """Its `strikes` are the ids of a submission, and of any entries made from it that do not carry that id."""


@dataclass(frozen=True)
class FieldRecord:
    plots: Register = field(default_factory=Register)
    rules: Rules = field(default_factory=Rules)
    name: str | None = None
    places: Mapping[str, PlaceRecord] = field(default_factory=dict)
    """Those that have any event, by id."""
    disputes: Sequence[Message] = ()
    """Plots or rules that two copies gave differently. The later are drawn, and no order is given."""
    struck: frozenset[str] = frozenset()
    log: Sequence[LogEntry] = ()
    """Oldest first."""
    model_outlines: Mapping[str, Shape] = field(default_factory=dict)
    """Every id that a model's suspect has had, with its last outline. An id is never given to other ground."""
    orders: Mapping[str, IssuedOrder] = field(default_factory=dict)
    """By number, oldest first. Some may be a neighbouring survey's."""
    carried: Sequence[Carried] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "plots", Register.of(self.plots))

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(" ".join(entry.id for entry in self.log).encode()).hexdigest()[:16]

    @property
    def taken_ids(self) -> set[str]:
        return {*self.model_outlines, *(entry.subject for entry in self.log)}

    @cached_property
    def earlier_margins_m(self) -> dict[str, float]:
        """By the letters of each earlier survey, how far it may disagree with this one."""
        return {prefix: carried.margin_m for carried in self.carried for prefix in carried.prefixes}

    def is_earlier(self, event: Event) -> bool:
        """Whether it is about what an earlier flight showed."""
        return event.made_in in self.earlier_margins_m

    def with_model_outlines(self, outlines: Mapping[str, Shape]) -> "FieldRecord":
        return replace(self, model_outlines={**self.model_outlines, **outlines})


def replay(entries: Iterable[LogEntry], model_outlines: Mapping[str, Shape]) -> FieldRecord:
    log = in_order(entries)
    actions = set(Action)
    if unknown := {entry.kind for entry in log} - actions - set(EntryKind) - ORDER_KINDS:
        raise UserError("The log has entries of a newer cocoascout ({kind}). Update this one.", kind=min(unknown))
    refusals = [entry for entry in log if entry.kind == EntryKind.NOT_APPROVED]
    struck = frozenset(name for refusal in refusals for name in refusal.data["strikes"])
    by_id = defaultdict(list)
    for entry in log:
        if entry.kind in actions:
            by_id[entry.subject].append(Event.of(entry))
    places = [
        PlaceRecord(place_id, events, struck_among(events, struck))
        for shared_id, all_events in by_id.items()
        for place_id, events in _tell_apart(shared_id, all_events)
    ]
    names, plots, rules = (standing(log, kind) for kind in (EntryKind.NAME, EntryKind.PLOTS, EntryKind.RULES))
    disputes = []
    if any(entry.data["plots"] != plots[0].data["plots"] for entry in plots):
        disputes.append(Message("Two copies were given different plots. Give the right plot file again."))
    if any(entry.data != rules[0].data for entry in rules):
        disputes.append(Message("Two copies were given different rules. Give the right rules again."))
    return FieldRecord(
        plots=_register(plots[-1]) if plots else Register(),
        rules=Rules.from_data(rules[-1].data) if rules else Rules(),
        name=names[-1].data["name"] if names else None,
        places=_with_rivals(places),
        disputes=disputes,
        struck=struck,
        log=log,
        model_outlines=model_outlines,
        orders=replay_orders(log, struck),
        carried=[Carried.from_data(entry.data) for entry in log if entry.kind == EntryKind.CARRIED],
    )


def struck_among(events: Sequence[Event], struck: frozenset[str]) -> frozenset[str]:
    return frozenset(e.id for e in events if e.id in struck or e.submission in struck)


def _register(entry: LogEntry) -> Register:
    """A log is replayed before and after each change, and its register may be most of it."""
    if (register := _last_register.get(entry.id)) is None:
        register = Register.from_data(entry.data)
        _last_register.clear()
        _last_register[entry.id] = register
    return register


_last_register: dict[str, Register] = {}


def _tell_apart(shared_id: str, events: Sequence[Event]) -> list[tuple[str, list[Event]]]:
    """Ids are short, so two laptops can give one id to different ground. Each of those places gets a letter."""
    groups: list[list[Event]] = []
    for event in events:
        joined = [group for group in groups if any(_is_same_place(event, other) for other in reversed(group))]
        groups = [group for group in groups if group not in joined]
        groups.append([*(other for group in joined for other in group), event])
    if len(groups) == 1:
        return [(shared_id, list(events))]
    groups = [sorted(group, key=events.index) for group in groups]
    groups.sort(key=lambda group: events.index(group[0]))
    return [(shared_id + letter, group) for letter, group in zip(string.ascii_uppercase, groups)]


def _is_same_place(event: Event, earlier: Event) -> bool:
    return earlier.id in event.supersedes or bool(shapely.dwithin(event.shown, earlier.outline, FAR_M * METRE_DEG))


def _with_rivals(places: Sequence[PlaceRecord]) -> dict[str, PlaceRecord]:
    judged = [(place.id, place.verdict) for place in places if place.verdict and place.origin == Origin.MODEL]
    tree = shapely.STRtree([verdict.shown for _, verdict in judged])
    rivals = defaultdict(list)
    for first, second in tree.query(tree.geometries, "intersects").T.tolist():
        (place_id, verdict), (_, other) = judged[first], judged[second]
        was_weighed = other.id in verdict.despite or verdict.id in other.despite
        is_settled = was_weighed or (verdict.is_migrated and other.is_migrated)
        if verdict.action != other.action and not is_settled and overlap(verdict.shown, other.shown) >= SAME_GROUND:
            rivals[place_id].append(other)
    return {place.id: replace(place, rivals=rivals[place.id]) if place.id in rivals else place for place in places}
