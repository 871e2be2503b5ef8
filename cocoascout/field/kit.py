"""Which places the scouts' kit lists."""

import hashlib
from dataclasses import dataclass

from cocoascout.field.findings import Findings
from cocoascout.field.log.draft import Draft
from cocoascout.field.log.events import Action, Origin
from cocoascout.field.route import SPOT_RADIUS_M, random_spots
from cocoascout.field.shapes import disc
from cocoascout.field.suspects import Status, Suspect

MAX_SPOTS = 200


@dataclass(frozen=True)
class KitOptions:
    spots: int = 5
    """How many random unflagged places the survey is to have in all. They keep their ids from kit to kit."""
    only_sent: bool = False
    """Leaves out the suspects that were not sent from the desk."""


def stops_of(findings: Findings, options: KitOptions) -> list[Suspect]:
    """The places that wait for a verdict."""
    suspects = [s for s in findings.suspects if not options.only_sent or s.decision == Action.SENT or s.doubt]
    spots = findings.spots[: options.spots]
    return [place for place in (*suspects, *spots) if place.status == Status.SUSPECTED]


def fingerprint(stops: list[Suspect]) -> str:
    """A kit is out of date once this changes."""
    listed = sorted((stop.id, stop.outline.wkb_hex) for stop in stops)
    return hashlib.sha256(repr(listed).encode()).hexdigest()[:16]


def list_stops(draft: Draft, findings: Findings, survey_id: str, options: KitOptions) -> None:
    """Freeze the outlines that scouts will be shown, and add the spot checks that are still wanted."""
    for stop in stops_of(findings, options):
        place = draft.find(stop.id)
        if place.listed_outline != stop.outline:
            draft.add(draft.event_on(place, Action.LISTED, outline=stop.outline, shown=stop.outline), place)
    seeds = [f"{survey_id} {number}" for number in range(len(findings.spots), min(options.spots, MAX_SPOTS))]
    for lonlat in random_spots(findings, seeds):
        draft.add(draft.new_place(survey_id, Origin.SPOT, Action.LISTED, disc(lonlat, SPOT_RADIUS_M)))
