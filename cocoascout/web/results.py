"""A survey's results, kept in memory between requests for as long as its files stay the same."""

import json
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from cocoascout.core.evidence import Evidence
from cocoascout.field.findings import Findings, read_findings
from cocoascout.field.record import FIELD_FILE, fingerprint, locked
from cocoascout.field.suspects import Status, Suspect
from cocoascout.field.zones import Kind
from cocoascout.results import store
from cocoascout.results.publish import SUMMARY_FILE, publish
from cocoascout.web.library import Entry

Stamp = tuple[int, int, int]


@dataclass(frozen=True)
class Survey:
    entry: Entry
    evidence: Evidence
    findings: Findings

    @property
    def folder(self) -> Path:
        return self.entry.results

    @property
    def places(self) -> dict[str, Suspect]:
        """Suspects and spot checks, by id."""
        return {place.id: place for place in (*self.findings.suspects, *self.findings.spots)}


@dataclass(frozen=True)
class Digest:
    """What a list of surveys shows, read without opening any."""

    flown_s: float | None
    simulated: bool
    judged_ha: float
    unseen_ha: float
    counts: dict[Status, int]
    healthy_spots: int

    @property
    def rejected(self) -> int:
        """Suspects and spot checks."""
        return self.counts[Status.REJECTED] + self.healthy_spots


def open_survey(entry: Entry) -> Survey | None:
    """None until a survey has finished. Files that a power cut left half published are published again."""
    if not has_results(entry):
        return None
    summary = entry.results / SUMMARY_FILE
    if not summary.exists():
        with locked(entry.results):
            if not summary.exists():  # or else it was only being swapped
                publish_named(entry)
    stored, given = _stamp(entry.results / store.FILE), fingerprint(entry.results)
    return Survey(entry, _named(entry, _evidence(entry.results, stored)), _findings(entry.results, stored, given))


def publish_named(entry: Entry) -> None:
    """Write the results again, under the entry's name."""
    with locked(entry.results):
        publish(entry.results, _named(entry, store.load_evidence(entry.results)))


def has_results(entry: Entry) -> bool:
    """The summary is absent for a moment whenever a verdict is recorded, but `field.sqlite` stays."""
    return (entry.results / FIELD_FILE).exists() and (entry.results / store.FILE).exists()


def _named(entry: Entry, evidence: Evidence) -> Evidence:
    """Maps and orders carry the name that the user gave, not the card's."""
    return replace(evidence, name=entry.name)


def read_digest(entry: Entry) -> Digest | None:
    try:
        data = json.loads((entry.results / SUMMARY_FILE).read_bytes())
        flown_s = data["flown"] and datetime.fromisoformat(data["flown"]).replace(tzinfo=UTC).timestamp()
        counts = {status: data["suspects"][status] for status in Status}
        healthy = data["spot_checks"]["visited"] - data["spot_checks"]["diseased"]
        return Digest(flown_s, data["simulated"], data["judged_ha"], data["hectares"][Kind.UNSEEN], counts, healthy)
    except (OSError, ValueError, KeyError):  # the survey's own page says what is wrong
        return None


def _stamp(path: Path) -> Stamp:
    status = path.stat()
    return status.st_mtime_ns, status.st_ino, status.st_size


@lru_cache(maxsize=2)
def _evidence(folder: Path, _stored: Stamp) -> Evidence:
    return store.load_evidence(folder)


@lru_cache(maxsize=2)
def _findings(folder: Path, stored: Stamp, _given: int) -> Findings:
    return read_findings(folder, _evidence(folder, stored))
