"""Writes a results folder, whole or not at all."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Evidence
from cocoascout.core.files import write_text
from cocoascout.core.i18n import LANGUAGES, speaking
from cocoascout.field.findings import Findings, assess, read_findings
from cocoascout.field.orders import work_orders
from cocoascout.field.plots import Plot
from cocoascout.field.record import Field, Place, locked, read_field, save_field
from cocoascout.field.rules import Rules
from cocoascout.field.suspects import Status
from cocoascout.mapping.exports import devices, tables
from cocoascout.mapping.exports.geopackage import geopackage
from cocoascout.mapping.exports.geotiff import GEOTIFF_NAMES, geotiffs
from cocoascout.mapping.order_sheets import CORNERS_FILE, order_files
from cocoascout.mapping.survey_map import survey_map, without_names

MAP_FILE = "map.html"
SHARED_MAP_FILE = "map-to-share.html"
SUMMARY_FILE = "summary.json"
SOMETIMES_WRITTEN = (*GEOTIFF_NAMES, CORNERS_FILE, *(f"orders-{code}.html" for code in LANGUAGES))
MAX_ORDERS_REDRAWN = 50
"""More would make every verdict slow. They are deleted instead, until they are asked for again."""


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
        names = []
        for name, content in _files(folder, evidence, findings):
            (staging / name).write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
            names.append(name)
        (folder / SUMMARY_FILE).unlink(missing_ok=True)
        published = {suspect.id: Place(suspect.origin, suspect.outline) for suspect in findings.suspects}
        save_field(folder, replace(field, places={**field.places, **published}))
        for stale in [path for pattern in SOMETIMES_WRITTEN for path in folder.glob(pattern) if path.name not in names]:
            stale.unlink()
        _swap_in(staging, folder, [name for name in dict.fromkeys(names) if name != SUMMARY_FILE])
        (staging / SUMMARY_FILE).replace(folder / SUMMARY_FILE)
    return findings


def write_shared_map(folder: Path, evidence: Evidence) -> Path:
    """A second map, with no names in it. Later publishing keeps it up to date."""
    with locked(folder):
        write_text(folder / SHARED_MAP_FILE, survey_map(*without_names(evidence, read_findings(folder, evidence))))
    return folder / SHARED_MAP_FILE


def _swap_in(staging: Path, folder: Path, names: Sequence[str]) -> None:
    """Windows cannot replace a file that Excel or QGIS has open. That must not hold back the others."""
    stuck = []
    for name in names:
        try:
            (staging / name).replace(folder / name)
        except PermissionError:
            stuck.append(name)
    if stuck:
        raise UserError(
            "Everything is saved, but another program has these open, so they are out of date: {files}. "
            "Close them, then reload the page or run the command again.",
            files=", ".join(stuck),
        )


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    staging = folder / ".publishing"
    staging.mkdir(exist_ok=True)  # a killed run may have left it
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _files(folder: Path, evidence: Evidence, findings: Findings) -> Iterator[tuple[str, str | bytes]]:
    # Orders come first: trees are felled on them, so they are the worst files to leave out of date.
    written = [code for code in LANGUAGES if (folder / f"orders-{code}.html").exists()]
    if written and len(orders := work_orders(findings)) <= MAX_ORDERS_REDRAWN:
        for code in written:
            with speaking(code):
                files = order_files(evidence, findings, orders)
            yield from files.items()
    yield MAP_FILE, survey_map(evidence, findings)
    if (folder / SHARED_MAP_FILE).exists():
        yield SHARED_MAP_FILE, survey_map(*without_names(evidence, findings))
    yield "suspects.geojson", tables.as_json(tables.suspects_geojson(findings))
    yield "zones.geojson", tables.as_json(tables.zones_geojson(findings))
    standing = [devices.waypoint(suspect) for suspect in findings.suspects if suspect.status != Status.REJECTED]
    yield "suspects.gpx", devices.gpx(evidence.name, standing)
    yield "survey.kml", devices.survey_kml(evidence.name, findings)
    yield "survey.gpkg", geopackage(findings, tables.flown_on(evidence))
    yield "suspects.csv", tables.suspects_csv(findings)
    yield from geotiffs(evidence)
    yield SUMMARY_FILE, tables.as_json(tables.summary(evidence, findings), indent=1)
