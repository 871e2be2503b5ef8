"""Divides one sheet among a district's surveys."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import shapely

from cocoascout.core.errors import UserError
from cocoascout.core.tables import fold
from cocoascout.field.log.events import Origin
from cocoascout.field.log.receipt import naming
from cocoascout.field.log.record import FAR_M
from cocoascout.field.log.sharing import orders_answered_for
from cocoascout.field.log.verdicts import Approval, Verdict
from cocoascout.field.shapes import METRE_DEG
from cocoascout.field.work.reports import WorkReport
from cocoascout.readers.verdict_sheets import VerdictSheet
from cocoascout.results.district.surveys import Member


class Router:
    """A row goes to the latest survey that knows its id, or that flew over its position."""

    def __init__(self, oldest_first: Sequence[Member]) -> None:
        self._members = oldest_first
        self._by_id: dict[str, Member] = {}
        self._by_submission: dict[str, list[Member]] = defaultdict(list)
        finds, flown = [], []
        for member in oldest_first:
            record = member.record
            numbers = orders_answered_for(record, member.totals.survey_id)
            self._by_id |= dict.fromkeys(map(fold, (*record.taken_ids, *record.places, *numbers)), member)
            events = [event for place in record.places.values() for event in place.events]
            work = [work for order in numbers.values() for work in order.history]
            for submission in ({event.submission for event in events} | {done.submission for done in work}) - {""}:
                self._by_submission[submission].append(member)
            finds += [(event.outline, member) for event in events if event.origin == Origin.SCOUT]
            flown.append((member.ground, member))
        self._grounds = [(shapely.STRtree([shape for shape, _ in pairs]), pairs) for pairs in (finds, flown)]

    def holder_of(self, typed_id: str) -> Member:
        if not fold(typed_id) or fold(typed_id) not in self._by_id:
            raise UserError(
                'No survey here has the id "{id}". Is it mistyped, or from another district?', id=typed_id[:40]
            )
        return self._by_id[fold(typed_id)]

    def divide(self, sheet: VerdictSheet) -> dict[Member | None, VerdictSheet]:
        """None gets the outbreaks that are reported on ground that no flight covers."""
        verdicts: dict[Member | None, list[Verdict]] = defaultdict(list)
        work: dict[Member | None, list[WorkReport]] = defaultdict(list)
        for verdict in sheet.verdicts:
            member = self._member_for(verdict)
            verdicts[member].append(verdict)
            for other in self._left_behind(verdict, member):
                verdicts[other].append(replace(verdict, approval=Approval.MOVED))
        for report in sheet.work:
            work[self._member_for(report)].append(report)
        return {member: VerdictSheet(sheet.name, verdicts[member], work=work[member]) for member in [*verdicts, *work]}

    def _member_for(self, said: Verdict | WorkReport) -> Member | None:
        holders = self._by_submission.get(said.submission, [])
        if said.approval != Approval.GIVEN_OR_NOT_NEEDED:  # it is only named, or withdrawn where it was recorded
            return holders[-1] if holders else self._by_id.get(fold(said.id) or " ", self._members[-1])
        if said.id or isinstance(said, WorkReport):
            with naming(said.row):
                return self.holder_of(said.id)
        if not said.spot:
            return self._members[-1]  # which says what the row lacks
        for tree, pairs in self._grounds:
            if len(found := tree.query(said.spot, "dwithin", FAR_M * METRE_DEG)):
                return pairs[int(found.max())][1]
        return None

    def _left_behind(self, verdict: Verdict, member: Member | None) -> list[Member]:
        """The survey that recorded this submission, if it has been edited to name a place of another."""
        holders = self._by_submission.get(verdict.submission, [])
        is_moved = verdict.approval == Approval.GIVEN_OR_NOT_NEEDED and member not in holders
        return holders[-1:] if is_moved else []
