"""Leaves out the flights that an unformatted card still holds. Blended with the latest, they would hide what is new."""

from collections.abc import Sequence

from cocoascout.core.days import day_of
from cocoascout.core.frames import Frame
from cocoascout.core.i18n import Message
from cocoascout.missions.file_outcomes import FileOutcomes
from cocoascout.missions.nearness import are_near

DAY_S = 86_400
NEW_OUTING_S = 8 * 3600
SAME_STOP_S = 2
REFLOWN_WITHIN_DAYS = 14
"""A gap flown again this soon is part of its flight. Crowns change little in that time."""
ROUND_OF_FARMS_DAYS = 45
"""Different farms flown within this time share a survey. Beyond it, one date would misstate some of them."""
SAME_FARM_M = 300.0
FEWEST_FRAMES_OF_A_FLIGHT = 10
SNAPSHOT_SHARE = 0.25
FIRST_CREDIBLE_S = 1_262_304_000
"""The start of 2010. A clock that reads earlier was reset, and says nothing of a flight's date."""


def leave_out_older_flights(ledger: FileOutcomes) -> None:
    outings = _outings(ledger.frames)
    if len(outings) < 2:
        return
    # A test shot months later must not take the place of a flight.
    fewest = min(FEWEST_FRAMES_OF_A_FLIGHT, SNAPSHOT_SHARE * max(map(len, outings)))
    outings.sort(key=lambda outing: (len(outing) < fewest, -_end_s(outing)))
    kept = [outings[0]]
    for outing in outings[1:]:
        files = _superseded(outing, kept)
        rest = [frame for frame in outing if frame.file not in files]
        if files:
            days = {"day": str(day_of(_end_s(outing))), "latest": str(day_of(_end_s(outings[0])))}
            reason = Message("It is from another flight, of {day}. The one of {latest} is surveyed.", **days)
            ledger.leave_out(dict.fromkeys(files if rest else files | _lost_during(outing, ledger), reason))
            ledger.assumptions.append(
                Message(
                    "The card also holds pictures of {day}, which are left out: {count}. To survey them, put them "
                    "in a folder of their own.",
                    day=days["day"],
                    count=len(files),
                )
            )
        if rest:
            kept.append(rest)


def _outings(frames: Sequence[Frame]) -> list[list[Frame]]:
    dated = [frame for frame in frames if (frame.taken_s or 0) > FIRST_CREDIBLE_S]
    outings: list[list[Frame]] = []
    for frame in sorted(dated, key=lambda frame: frame.taken_s or 0):
        if not outings or (frame.taken_s or 0) - _end_s(outings[-1]) > NEW_OUTING_S:
            outings.append([])
        outings[-1].append(frame)
    return outings


def _superseded(outing: Sequence[Frame], kept: Sequence[Sequence[Frame]]) -> set[str]:
    """The outing's files that cannot share a survey with those kept, the first of which is the latest flight."""
    days_apart = [abs(_end_s(other) - _end_s(outing)) / DAY_S for other in kept]
    if days_apart[0] > ROUND_OF_FARMS_DAYS:
        return {frame.file for frame in outing}
    later = [frame.fix for other, days in zip(kept, days_apart) if days > REFLOWN_WITHIN_DAYS for frame in other]
    is_reflown = are_near([frame.fix for frame in outing], later, SAME_FARM_M)
    return {frame.file for frame, reflown in zip(outing, is_reflown) if reflown}


def _lost_during(outing: Sequence[Frame], ledger: FileOutcomes) -> set[str]:
    """Its thermal twins and unplaced photos are no reason to fly again."""
    start_s, end_s = (outing[0].taken_s or 0) - SAME_STOP_S, _end_s(outing) + SAME_STOP_S
    return {r.file for r in ledger.reports.values() if r.is_lost and start_s <= (r.taken_s or 0) <= end_s}


def _end_s(outing: Sequence[Frame]) -> float:
    return outing[-1].taken_s or 0
