"""GeoJSON, CSV and the summary."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
import shapely

from cocoascout.core.evidence import Evidence
from cocoascout.core.tables import as_cell
from cocoascout.field.findings import Findings, PlotAreas
from cocoascout.field.register import Register
from cocoascout.field.shapes import collection, feature
from cocoascout.field.suspects import Status
from cocoascout.field.zones import WORK_KINDS, Kind, Zone

SUMMARY_VERSION = 1
SUSPECT_COLUMNS = {
    **dict.fromkeys(("id", "status"), str),
    "score": float,
    "views": int,
    "error_m": float,
    "area_m2": float,
    "plot": str,
    "trees": int,
    **dict.fromkeys(("origin", "last_action", "note", "decision", "held", "cause", "earlier", "extent"), str),
    "height_m": float,
    "shade": str,
}
SHADE_COLUMNS = ("shade_trees", "shade_share", "heights_share")


def suspects_geojson(findings: Findings) -> dict[str, Any]:
    return collection(feature(shapely.Point(suspect.lonlat), suspect.properties()) for suspect in findings.suspects)


def shade_geojson(findings: Findings) -> dict[str, Any]:
    plots = Register(areas.plot for areas in findings.plots)
    features = []
    for crown in findings.shade.crowns:
        middle = shapely.Point(crown.lonlat)
        plot = next((plot.label for plot in plots.touching(middle)), None)
        features.append(feature(middle, {"height_m": crown.height_m, "area_m2": crown.area_m2, "plot": plot}))
    return collection(features)


def zones_geojson(zones: Sequence[Zone]) -> str:
    """GEOS's text is used as it is. Parsing and writing every corner again would take most of a large import."""
    geometries = shapely.to_geojson(np.array([zone.shape for zone in zones], object))
    properties = (json.dumps(zone.properties(), ensure_ascii=False, allow_nan=False) for zone in zones)
    features = (f'{{"type": "Feature", "properties": {p}, "geometry": {g}}}' for p, g in zip(properties, geometries))
    return f'{{"type": "FeatureCollection", "features": [{", ".join(features)}]}}\n'


def suspects_csv(findings: Findings) -> str:
    rows = (
        suspect.properties() | {"lon": f"{suspect.lonlat[0]:.7f}", "lat": f"{suspect.lonlat[1]:.7f}"}
        for suspect in findings.suspects
    )
    return as_csv(["id", "lat", "lon", *list(SUSPECT_COLUMNS)[1:]], rows)


def summary(evidence: Evidence, findings: Findings) -> dict[str, Any]:
    visited = [spot for spot in findings.spots if spot.status != Status.SUSPECTED]
    return {
        "version": SUMMARY_VERSION,
        "survey_id": evidence.survey_id,
        "name": evidence.name,
        "flown": evidence.flown_on,
        "simulated": evidence.simulated,
        "model": evidence.model,
        "rules": findings.rules.figures() | {"threshold": findings.threshold},
        "sites": len(evidence.sites),
        "views": len(evidence.views),
        "suspects": {status.value: findings.count(status) for status in Status},
        "dismissed": findings.dismissed,
        "to_settle": [
            *({"id": None, "reason": str(dispute), "held": True} for dispute in findings.disputes),
            *({"id": place.id, "reason": str(place.doubt), "held": place.is_held} for place in findings.in_doubt),
            *({"id": None, "reason": str(notice), "held": True} for notice in findings.order_notices),
        ],
        "spot_checks": {"visited": len(visited), "diseased": sum(s.status == Status.CONFIRMED for s in visited)},
        "judged_ha": findings.judged_ha,
        **_crowns(findings.crowns_ha),
        "hectares": {kind.value: findings.hectares(kind) for kind in Kind},
        "confirmed_hectares": {k.value: findings.hectares(k, Status.CONFIRMED) for k in WORK_KINDS},
        "plots": [_plot_summary(areas) for areas in findings.plots],
        "plots_not_flown": len(findings.far_plots),
        "plot_notes": [str(note) for note in findings.plot_notes],
        "assumptions": [str(assumption) for assumption in evidence.assumptions],
        "seconds": {stage: round(seconds, 3) for stage, seconds in evidence.seconds.items()},
        "skipped": [{"file": skip.file, "reason": str(skip.reason)} for skip in evidence.skipped],
    }


def _plot_summary(areas: PlotAreas) -> dict[str, Any]:
    return {
        "plot": areas.plot.label,
        "area_ha": areas.area_ha,
        "judged_ha": areas.judged_ha,
        **_crowns(areas.crowns_ha),
        **(plot_shade(areas) if areas.shade else {}),
        "hectares": dict(areas.hectares),
        "confirmed_hectares": dict(areas.confirmed_ha),
    }


def plot_hectares(areas: PlotAreas) -> dict[str, float]:
    """As columns of a table."""
    every = {f"{kind}_ha": area_ha for kind, area_ha in areas.hectares.items()}
    confirmed = {f"confirmed_{kind}_ha": area_ha for kind, area_ha in areas.confirmed_ha.items()}
    return {"area_ha": areas.area_ha, **every, **confirmed}


def plot_shade(areas: PlotAreas) -> dict[str, float | None]:
    """As columns of a table."""
    return dict(zip(SHADE_COLUMNS, astuple(areas.shade))) if areas.shade else dict.fromkeys(SHADE_COLUMNS)


def _crowns(area_ha: float | None) -> dict[str, float]:
    return {} if area_ha is None else {"crowns_ha": area_ha}


def as_csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    text = io.StringIO()
    text.write("\N{BYTE ORDER MARK}")  # without it, Excel garbles accents
    table = csv.DictWriter(text, columns)
    table.writerow({name: as_cell(name) for name in columns})
    for row in rows:
        table.writerow({name: as_cell(cell) if isinstance(cell, str) else cell for name, cell in row.items()})
    return text.getvalue()


def as_json(data: object, indent: int | None = None) -> str:
    return json.dumps(data, indent=indent, ensure_ascii=False, allow_nan=False) + "\n"
