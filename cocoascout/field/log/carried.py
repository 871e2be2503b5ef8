"""The log's entries that say which earlier surveys this one carries on from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

from cocoascout.core.evidence import Evidence, Site
from cocoascout.core.geo import LocalFrame
from cocoascout.core.i18n import Message

SAME_SITE_DEG = 0.01
"""About a kilometre: further than a site's origin moves when the flight is surveyed again with more pictures."""


@dataclass(frozen=True)
class Shift:
    """How far the site with this origin is moved, to lie on the earlier survey."""

    lon: float
    lat: float
    east_m: float
    north_m: float


@dataclass(frozen=True)
class Carried:
    survey_id: str
    """The earlier survey's, as are the name and the day."""
    name: str
    flown: str | None
    prefixes: Sequence[str]
    """The letters of that survey, and of those that it carried on from."""
    into: str
    """The letters of this one."""
    basis: str
    """What this survey was made from, when the two were laid together."""
    margin_m: float
    """How far the two may disagree about the edge of an outbreak that has not changed."""
    is_matched: bool
    """Whether their imagery could be matched."""
    shifts: Sequence[Shift] = ()

    @property
    def assumption(self) -> Message:
        if not self.is_matched:
            return Message(
                "It carries on from {name}. Their imagery could not be matched, so growth within {metres:g} m of a "
                "known outbreak is not shown.",
                name=self.name,
                metres=self.margin_m,
            )
        moved_m = max((math.hypot(shift.east_m, shift.north_m) for shift in self.shifts), default=0.0)
        return Message(
            "It carries on from {name}, and was moved {metres:.1f} m to lie on it.", name=self.name, metres=moved_m
        )

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        return cls(**{**data, "shifts": [Shift(**shift) for shift in data["shifts"]]})


def shifts_of(carried: Sequence[Carried]) -> Sequence[Shift]:
    """Only the first can move a survey, since verdicts are then frozen where it lies."""
    return carried[0].shifts if carried else ()


def as_carried(evidence: Evidence, carried: Sequence[Carried]) -> Evidence:
    """Laid over the earlier survey, and saying so."""
    first_of_each = {link.survey_id: link.assumption for link in reversed(carried)}
    said = [*evidence.assumptions, *reversed(first_of_each.values())]
    return replace(shifted(evidence, shifts_of(carried)), assumptions=said)


def shifted(evidence: Evidence, shifts: Sequence[Shift]) -> Evidence:
    return replace(evidence, sites=[_shifted(site, shifts) for site in evidence.sites]) if shifts else evidence


def _shifted(site: Site, shifts: Sequence[Shift]) -> Site:
    def gap_deg(shift: Shift) -> float:
        return max(abs(shift.lon - site.frame.lon), abs(shift.lat - site.frame.lat))

    shift = min(shifts, key=gap_deg)
    return replace(site, frame=_moved(site.frame, shift)) if gap_deg(shift) < SAME_SITE_DEG else site


@lru_cache(maxsize=16)
def _moved(frame: LocalFrame, shift: Shift) -> LocalFrame:
    return LocalFrame(*frame.to_lonlat((shift.east_m, shift.north_m)).round(9).tolist())
