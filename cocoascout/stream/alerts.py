"""What the crew is told of: suspects that several views agree on, and sightings that had no position."""

from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path

from cocoascout.core.evidence import Evidence
from cocoascout.core.files import replacing
from cocoascout.field.findings import Findings
from cocoascout.field.shapes import distance_m
from cocoascout.field.suspects import Status, Suspect
from cocoascout.mapping.suspect_pictures import pictures_of
from cocoascout.stream.clock import now_s
from cocoascout.stream.recording import utc_name
from cocoascout.stream.sightings import MAPPING_VIEWS, Sighting

FOLDER = "alerts"
SAME_OUTBREAK_M = 8.0
"""An outbreak comes into view piece by piece. A piece this near to an earlier alert is listed without a new one."""
UNPLACED_SHOWN = 100
REDRAWN = 6
PICTURE_PX = 160


@dataclass(frozen=True, eq=False)
class Alert:
    id: str
    at_s: float
    jpeg: bytes
    suspect: Suspect | None = None
    sighting: Sighting | None = None


class Alerts:
    def __init__(self, results: Path) -> None:
        self.folder = results / FOLDER
        self.raised = 0
        """How often the crew has been alerted. It only rises, even if more views later clear a suspect."""
        self._placed: dict[str, Alert] = {}
        self._standing: list[Alert] = []
        self._unplaced: deque[Alert] = deque(maxlen=UNPLACED_SHOWN)
        self._unsaved: deque[Alert] = deque()

    @property
    def is_saved(self) -> bool:
        return not self._unsaved

    def standing(self) -> list[Alert]:
        """Newest first. A sighting that has since been mapped gives way to its suspect."""
        unplaced = [alert for alert in self._unplaced.copy() if alert.sighting and not alert.sighting.is_mapped]
        return sorted([*self._standing, *unplaced], key=lambda alert: -alert.at_s)

    def picture(self, name: str) -> bytes | None:
        return next((a.jpeg for a in (*self._placed.copy().values(), *self._unplaced.copy()) if a.id == name), None)

    def raise_unplaced(self, sighting: Sighting, jpeg: bytes, taken_s: float) -> None:
        sighting.is_raised, self.raised = True, self.raised + 1
        alert = Alert(utc_name(taken_s), taken_s, jpeg, sighting=sighting)
        self._unplaced.append(alert)
        self._unsaved.append(alert)

    def save_unplaced(self) -> int:
        """Their pictures are named by the time, as the recording is. Returns how many the folder holds."""
        while self._unsaved:
            self.folder.mkdir(exist_ok=True)
            with replacing(self.folder / f"{self._unsaved[0].id}.jpg") as scratch:
                scratch.write_bytes(self._unsaved[0].jpeg)
            self._unsaved.popleft()
        return len(list(self.folder.glob("*Z.jpg")))

    def has_news(self, findings: Findings) -> bool:
        return any(suspect.id not in self._placed for suspect in _agreed(findings))

    def follow(self, evidence: Evidence, findings: Findings) -> None:
        agreed = _agreed(findings)
        # The crew has heard of these already, from a time when there was no position.
        told = [s for alert in self._unplaced.copy() if (s := alert.sighting) and s.is_raised and s.is_mapped]
        for sighting in told:
            sighting.is_raised = False
        # The first glimpse is at a picture's edge, so the latest alerts' pictures are cut again as better views come.
        recent = {alert.id for alert in self.standing()[:REDRAWN]}
        redrawn = [suspect for suspect in agreed if suspect.id in recent or suspect.id not in self._placed]
        jpegs = {s.id: views[0] for s, views in zip(redrawn, pictures_of(evidence, redrawn, 1, PICTURE_PX)) if views}
        for suspect in agreed:
            if suspect.id not in self._placed:
                earlier = (alert.suspect.outline for alert in self._placed.values() if alert.suspect)
                if all(distance_m(outline, suspect.outline) > SAME_OUTBREAK_M for outline in earlier):
                    self.raised, told = self.raised + (not told), told[1:]
            known = self._placed.get(suspect.id) or Alert(suspect.id, now_s(), b"")
            self._placed[suspect.id] = replace(known, jpeg=jpegs.get(suspect.id, known.jpeg), suspect=suspect)
        self._standing = [self._placed[suspect.id] for suspect in agreed]


def _agreed(findings: Findings) -> list[Suspect]:
    return [s for s in findings.suspects if s.views >= MAPPING_VIEWS and s.status != Status.REJECTED]
