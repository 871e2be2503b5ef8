"""GeoJSON, CSV and the summary."""

import csv
import io
import json
from datetime import UTC, datetime
from typing import Any

import shapely

from cocoascout.core.evidence import Evidence
from cocoascout.core.tables import as_cell
from cocoascout.field.findings import Findings
from cocoascout.field.shapes import collection, feature
from cocoascout.field.suspects import Status
from cocoascout.field.zones import Kind

SUMMARY_VERSION = 1
SUSPECT_COLUMNS = {
    **dict.fromkeys(("id", "status"), "TEXT"),
    "score": "REAL",
    "views": "INTEGER",
    "error_m": "REAL",
    "area_m2": "REAL",
    "plot": "TEXT",
    "trees": "INTEGER",
    **dict.fromkeys(("origin", "last_action", "note"), "TEXT"),
}


def suspects_geojson(findings: Findings) -> dict[str, Any]:
    return collection(feature(shapely.Point(suspect.lonlat), suspect.properties()) for suspect in findings.suspects)


def zones_geojson(findings: Findings) -> dict[str, Any]:
    return collection(feature(zone.shape, zone.properties()) for zone in findings.zones)


def suspects_csv(findings: Findings) -> str:
    text = io.StringIO()
    text.write("\N{BYTE ORDER MARK}")  # without it, Excel garbles accents
    table = csv.DictWriter(text, ["id", "lat", "lon", *list(SUSPECT_COLUMNS)[1:]])
    table.writeheader()
    for suspect in findings.suspects:
        cells = {name: as_cell(v) if isinstance(v, str) else v for name, v in suspect.properties().items()}
        table.writerow(cells | {"lon": f"{suspect.lonlat[0]:.7f}", "lat": f"{suspect.lonlat[1]:.7f}"})
    return text.getvalue()


def flown_on(evidence: Evidence) -> str | None:
    return None if evidence.flown_s is None else datetime.fromtimestamp(evidence.flown_s, UTC).date().isoformat()


def summary(evidence: Evidence, findings: Findings) -> dict[str, Any]:
    visited = [spot for spot in findings.spots if spot.status != Status.SUSPECTED]
    return {
        "version": SUMMARY_VERSION,
        "survey_id": evidence.survey_id,
        "name": evidence.name,
        "flown": flown_on(evidence),
        "simulated": evidence.simulated,
        "model": evidence.model,
        "rules": findings.rules.figures() | {"threshold": findings.threshold},
        "sites": len(evidence.sites),
        "views": sum(len(site.views) for site in evidence.sites),
        "suspects": {status.value: findings.count(status) for status in Status},
        "spot_checks": {"visited": len(visited), "diseased": sum(s.status == Status.CONFIRMED for s in visited)},
        "judged_ha": findings.judged_ha,
        "hectares": {kind.value: findings.hectares(kind) for kind in Kind},
        "confirmed_hectares": {k.value: findings.hectares(k, Status.CONFIRMED) for k in Kind if k != Kind.UNSEEN},
        "plots": [
            {"plot": areas.plot.label, "area_ha": areas.area_ha, "hectares": dict(areas.hectares)}
            for areas in findings.plots
        ],
        "assumptions": [str(assumption) for assumption in evidence.assumptions],
        "seconds": {stage: round(seconds, 3) for stage, seconds in evidence.seconds.items()},
        "skipped": [{"file": skip.file, "reason": str(skip.reason)} for skip in evidence.skipped],
    }


def as_json(data: object, indent: int | None = None) -> str:
    return json.dumps(data, indent=indent, ensure_ascii=False, allow_nan=False) + "\n"
