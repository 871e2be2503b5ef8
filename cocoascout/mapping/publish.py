"""Writes a results folder, whole or not at all."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Evidence
from cocoascout.mapping.exports import tables
from cocoascout.mapping.field import Field, Place, read_field, save_field
from cocoascout.mapping.findings import Findings, assess
from cocoascout.mapping.plots import Plot
from cocoascout.mapping.rules import Rules

SUMMARY_FILE = "summary.json"
LOCK_WAIT_S = 120


def publish(
    folder: Path, evidence: Evidence, plots: Sequence[Plot] | None = None, rules: Rules | None = None
) -> Findings:
    """Draw the map and every export. Plots and rules are remembered in the folder, and None means those."""

    def remember(field: Field) -> Field:
        return replace(field, plots=field.plots if plots is None else plots, rules=rules or field.rules)

    return amend(folder, evidence, remember)


def amend(folder: Path, evidence: Evidence, change: Callable[[Field], Field]) -> Findings:
    """Change what people gave, and publish the outcome. If the change or the drawing fails, the folder is as it was.

    The summary is absent while files are being swapped, so a folder that has one is whole and up to date.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder), _staging(folder) as staging:
        field = change(read_field(folder))
        findings = assess(evidence, field)
        files = _files(evidence, findings)
        for name, content in files.items():
            (staging / name).write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        (folder / SUMMARY_FILE).unlink(missing_ok=True)
        published = {suspect.id: Place(suspect.origin, suspect.outline) for suspect in findings.suspects}
        save_field(folder, replace(field, places={**field.places, **published}))
        for name in files:
            (staging / name).replace(folder / name)
    return findings


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for any other thread or process that is publishing here."""
    try:
        with FileLock(folder / ".publish.lock", timeout=LOCK_WAIT_S):
            yield
    except Timeout as error:
        raise UserError("Another program is still writing to {folder}. Try again later.", folder=folder) from error


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    staging = folder / ".publishing"
    staging.mkdir(exist_ok=True)  # a killed run may have left it
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _files(evidence: Evidence, findings: Findings) -> dict[str, str | bytes]:
    return {
        "suspects.geojson": tables.as_json(tables.suspects_geojson(findings)),
        "zones.geojson": tables.as_json(tables.zones_geojson(findings)),
        "suspects.csv": tables.suspects_csv(findings),
        SUMMARY_FILE: tables.as_json(tables.summary(evidence, findings), indent=1),
    }
