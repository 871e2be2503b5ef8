"""The few figures of a survey that a list of many can show without opening it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import shapely

from cocoascout.core.evidence import Evidence
from cocoascout.field.findings import Findings
from cocoascout.field.shapes import Shape, merged
from cocoascout.field.sites import extent
from cocoascout.field.suspects import Status
from cocoascout.field.zones import Kind


def made_with(evidence: Evidence) -> str:
    return f"{evidence.model} {len(evidence.views)}"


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
    survey_id: str = ""
    made_with: str = ""
    """The model and the number of pictures."""
    site_boxes: Sequence[Sequence[float]] = ()
    """West, south, east and north of each site."""
    bounds: Sequence[float] = ()
    """Likewise, of the sites and the suspects together. These four are empty in a folder drawn by an older version."""

    @property
    def rejected(self) -> int:
        """Suspects and spot checks that a scout has rejected."""
        return self.counts[Status.REJECTED] - self.dismissed + self.healthy_spots

    @property
    def flown_ground(self) -> Shape:
        return merged([shapely.box(*box) for box in self.site_boxes])

    @classmethod
    def of(cls, evidence: Evidence, findings: Findings) -> Self:
        sites = [extent(site) for site in evidence.sites]
        everything = [*sites, *(suspect.outline for suspect in findings.suspects)]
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
            survey_id=evidence.survey_id,
            made_with=made_with(evidence),
            site_boxes=[list(site.bounds) for site in sites],
            bounds=shapely.total_bounds(everything).tolist() if everything else [],
        )
