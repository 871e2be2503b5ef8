"""A district's results folders, and keeping those over the same ground in step."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

import shapely

from cocoascout.core.days import day_of
from cocoascout.core.errors import UserError, explain
from cocoascout.core.i18n import Message
from cocoascout.field.log.record import FieldRecord
from cocoascout.field.shapes import METRE_DEG, Shape
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.outputs import MAP_FILE
from cocoascout.results.totals import Totals

NEIGHBOURS_M = 300.0
"""Further apart than the widest removal, so that no order of one survey can reach the ground of the other."""
SAME_GROUND = 0.3
"""Two flights that share this much of the smaller are of one farm. Neighbours share less."""
FAULTS = (UserError, OSError, sqlite3.Error, ValueError, KeyError)


@dataclass(frozen=True, eq=False)
class Member:
    name: str
    folder: ResultsFolder
    link: str | None = None
    """To its map, from the district's."""

    @property
    def record(self) -> FieldRecord:
        return self.folder.record

    @cached_property
    def totals(self) -> Totals:
        totals = self.folder.totals
        if totals is None or not totals.survey_id:
            totals = Totals.of(self.folder.evidence, self.folder.findings)
            self.folder.release()
        return totals

    @property
    def day(self) -> str:
        return day_of(self.totals.flown_s).isoformat() if self.totals.flown_s else ""

    @cached_property
    def ground(self) -> Shape:
        return self.totals.flown_ground

    def carries_on_from(self, other: "Member") -> bool:
        return any(link.survey_id == other.totals.survey_id for link in self.record.carried)


def members_in(folder: Path) -> list[Member]:
    """Its subfolders that hold results."""
    folders = (ResultsFolder(path) for path in sorted(folder.glob("[!.]*")) if path.is_dir())
    return [
        Member(found.path.name, found, f"{quote(found.path.name, errors='surrogateescape')}/{MAP_FILE}")
        for found in folders
        if found.has_results
    ]


class Surveys:
    """One that cannot be read or changed is set aside with its reason, and stops none of the others."""

    def __init__(self, members: Iterable[Member]) -> None:
        self.failures: dict[str, Message] = {}
        self.notices: list[Message] = []
        self._members: list[Member] = []
        for member in members:
            with self.working_on(member):
                member.totals  # noqa: B018 (one that cannot be placed is set aside now)
                self._members.append(member)

    @cached_property
    def _index(self) -> shapely.STRtree:
        boxes = [shapely.box(*m.totals.bounds) if m.totals.bounds else None for m in self._members]
        return shapely.STRtree(boxes)

    @property
    def oldest_first(self) -> list[Member]:
        return self._in_order(self._members)

    @contextmanager
    def working_on(self, member: Member) -> Iterator[ResultsFolder]:
        member.folder.notices = []
        with self._setting_aside(member):
            yield member.folder
        self.note(member)

    def note(self, member: Member) -> None:
        """After a change: keep what it has to say, and not its pictures."""
        self.notices += [Message("{where}: {what}", where=member.name, what=said) for said in member.folder.notices]
        member.folder.notices = []
        member.folder.release()

    def near(self, member: Member) -> list[Member]:
        """Oldest first."""
        if not member.totals.bounds:
            return []
        found = self._index.query(shapely.box(*member.totals.bounds), "dwithin", NEIGHBOURS_M * METRE_DEG)
        return self._in_order(self._members[index] for index in found if self._members[index] is not member)

    def at(self, path: Path) -> Member | None:
        return next((member for member in self._members if member.folder.path.resolve() == path.resolve()), None)

    def catch_up(self, around: Member | None = None, previous: "Surveys | None" = None) -> None:
        """Later flights carry on from earlier ones, and then all agree on what they share. `previous` is only read.

        Around one survey, its copies are left for the user to merge.
        """
        members = self._in_order([around, *self.near(around)]) if around else self.oldest_first
        for member in members:
            sources = [other for other in self.near(member) if _comes_before(other, member)]
            sources += [other for other in previous.near(member) if _shares_ground(other, member)] if previous else []
            sources.sort(key=lambda other: (round(_shared(other, member), 1), other.day), reverse=True)
            for source in sources:
                with self.working_on(member) as folder:
                    folder.carry_from(source.folder, member.ground)
                source.folder.release()
        for member in members:
            self.update(member, with_copies=around is None)

    def update(self, member: Member, *, with_copies: bool = True) -> None:
        """With what its neighbours hold."""
        for neighbour in self.near(member):
            if with_copies or neighbour.totals.survey_id != member.totals.survey_id:
                with self.working_on(member) as folder:
                    folder.take_from(neighbour.folder)

    def _in_order(self, members: Iterable[Member]) -> list[Member]:
        """Of two flights of one day, the one that carries on from the other is the later."""
        ranked = []
        for member in members:
            with self._setting_aside(member):
                ranked.append(((member.day, len(member.record.earlier_margins_m), member.name), member))
        return [member for _, member in sorted(ranked, key=lambda pair: pair[0])]

    @contextmanager
    def _setting_aside(self, member: Member) -> Iterator[None]:
        try:
            yield
        except FAULTS as error:
            damaged = Message("Its results are damaged. Run the campaign again.")
            self.failures.setdefault(member.name, explain(error) or damaged)


def _comes_before(earlier: Member, later: Member) -> bool:
    """Where the dates cannot tell, a flight on which nothing was entered carries on from one that has verdicts."""
    if later.carries_on_from(earlier):
        return earlier.totals.survey_id != later.totals.survey_id
    if earlier.carries_on_from(later) or not _shares_ground(earlier, later):
        return False
    if earlier.ground.is_empty or (earlier.day and later.day and earlier.day != later.day):
        return earlier.ground.is_empty or earlier.day < later.day
    return not later.record.places and _has_places_on(earlier, later.ground)


def _shares_ground(earlier: Member, later: Member) -> bool:
    if earlier.totals.survey_id == later.totals.survey_id:
        return False
    return _shared(earlier, later) >= SAME_GROUND or _has_places_on(earlier, later.ground)


def _shared(first: Member, second: Member) -> float:
    smaller = min(first.ground.area, second.ground.area)
    return float((first.ground & second.ground).area / smaller) if smaller else 0.0


def _has_places_on(member: Member, ground: Shape) -> bool:
    outlines = [place.last_outline for place in member.record.places.values() if place.is_touched]
    ordered = [order.version.ground for order in member.record.orders.values() if not order.is_cancelled]
    return bool(shapely.intersects(ground, [*outlines, *ordered]).any())
