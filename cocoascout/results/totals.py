"""The few figures of a survey that a list of many can show without opening it."""

from dataclasses import dataclass
from typing import Self

from cocoascout.core.evidence import Evidence
from cocoascout.field.findings import Findings
from cocoascout.field.suspects import Status
from cocoascout.field.zones import Kind


@dataclass(frozen=True)
class Totals:
    name: str
    flown_s: float | None
    simulated: bool
    judged_ha: float
    crowns_ha: float | None
    unseen_ha: float
    counts: dict[str, int]
    """Of suspects, by status."""
    dismissed: int
    healthy_spots: int
    to_settle: int

    @property
    def rejected(self) -> int:
        """Suspects and spot checks that a scout has rejected."""
        return self.counts[Status.REJECTED] - self.dismissed + self.healthy_spots

    @classmethod
    def of(cls, evidence: Evidence, findings: Findings) -> Self:
        return cls(
            name=evidence.name,
            flown_s=evidence.flown_s,
            simulated=evidence.simulated,
            judged_ha=findings.judged_ha,
            crowns_ha=findings.crowns_ha,
            unseen_ha=findings.hectares(Kind.UNSEEN),
            counts={status.value: findings.count(status) for status in Status},
            dismissed=findings.dismissed,
            healthy_spots=sum(spot.status == Status.REJECTED for spot in findings.spots),
            to_settle=len(findings.to_settle),
        )
