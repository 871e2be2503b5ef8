"""What the crew is told of: suspects that several views agree on, and outbreaks of the picture map."""

from dataclasses import dataclass, replace

from cocoascout.core.evidence import Evidence
from cocoascout.field.findings import Findings
from cocoascout.field.shapes import distance_m
from cocoascout.field.suspects import Status, Suspect
from cocoascout.mapping.suspect_pictures import pictures_of
from cocoascout.stream.clock import now_s
from cocoascout.stream.loose_alerts import AGREEING_VIEWS, SAME_OUTBREAK_M, LooseAlerts

REDRAWN = 6
PICTURE_PX = 160


@dataclass(frozen=True, eq=False)
class Alert:
    id: str
    at_s: float
    jpeg: bytes
    suspect: Suspect | None = None
    number: int | None = None
    """On the picture map."""


class Alerts:
    def __init__(self, loose: LooseAlerts) -> None:
        self.loose = loose
        self.raised = 0
        """How often the crew has been alerted. It only rises, even if more views later clear a suspect."""
        self._placed: dict[str, Alert] = {}
        self._standing: list[Alert] = []

    def standing(self) -> list[Alert]:
        """Newest first. An alert with no position gives way to its suspect, once there is one."""
        return sorted(self._standing, key=lambda alert: -alert.at_s)

    def picture(self, name: str) -> bytes | None:
        known = *self._standing, *self._placed.copy().values(), *self._loose_alerts()
        return next((alert.jpeg for alert in known if alert.id == name), None)

    def has_news(self, findings: Findings) -> bool:
        return any(suspect.id not in self._placed for suspect in _agreed(findings))

    def follow(self, evidence: Evidence, findings: Findings) -> None:
        agreed = _agreed(findings)
        self.loose.join(evidence.sites, agreed)
        heard_of = {alert.saved.suspect for alert in self.loose.standing if alert.is_told}
        for alert in self.loose.standing:
            self.raised += not (alert.is_told or alert.saved.suspect)
            alert.is_told = True
        # The first glimpse is at a picture's edge, so the latest alerts' pictures are cut again as better views come.
        recent = {alert.id for alert in self.standing()[:REDRAWN]}
        redrawn = [suspect for suspect in agreed if suspect.id in recent or suspect.id not in self._placed]
        jpegs = {s.id: views[0] for s, views in zip(redrawn, pictures_of(evidence, redrawn, 1, PICTURE_PX)) if views}
        for suspect in agreed:
            if suspect.id not in self._placed and suspect.id not in heard_of:
                earlier = (alert.suspect.outline for alert in self._placed.values() if alert.suspect)
                self.raised += all(distance_m(outline, suspect.outline) > SAME_OUTBREAK_M for outline in earlier)
            known = self._placed.get(suspect.id) or Alert(suspect.id, now_s(), b"")
            self._placed[suspect.id] = replace(known, jpeg=jpegs.get(suspect.id, known.jpeg), suspect=suspect)
        self._standing = [*(self._placed[suspect.id] for suspect in agreed), *self._loose_alerts()]

    def _loose_alerts(self) -> list[Alert]:
        unplaced = (alert for alert in self.loose.standing if alert.saved.suspect is None)
        return [Alert(one.saved.id, one.saved.at_s, one.jpeg, number=one.saved.number) for one in unplaced]


def _agreed(findings: Findings) -> list[Suspect]:
    return [s for s in findings.suspects if s.views >= AGREEING_VIEWS and s.status != Status.REJECTED]
