"""The little that a district needs of each results folder, so that a thousand fit in memory."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import shapely

from cocoascout.core.evidence import Cover, Evidence
from cocoascout.field.plots import Plot
from cocoascout.field.record import Origin, locked, read_field
from cocoascout.field.rules import Rules
from cocoascout.field.shapes import Shape, merged, polygons, traced
from cocoascout.field.suspects import Status, Suspect
from cocoascout.mapping.exports.tables import flown_on

ROUGH_M = 0.9
"""Takes the steps out of an outline traced along cells."""


@dataclass(frozen=True)
class Flight:
    name: str
    """Its folder's."""
    flown: str | None
    simulated: bool
    photographed: Shape
    """Everything within the outer edge of its pictures."""
    judged: Shape
    plots: Sequence[Plot]
    """Those that it photographed."""
    suspects: Sequence[Suspect]
    """Without the rejected."""
    rules: Rules


def read_flight(folder: Path, evidence: Evidence) -> Flight:
    """Suspects are read as they were published: finding them again would take most of the time."""
    with locked(folder):
        field, features = read_field(folder), json.loads((folder / "suspects.geojson").read_bytes())["features"]
    suspects = [
        Suspect(
            **{name: given[name] for name in ("id", "area_m2", "trees", "score", "views", "error_m", "plot")},
            status=Status(given["status"]),
            origin=Origin(given["origin"]),
            outline=field.places[given["id"]].outline,
            lonlat=tuple(feature["geometry"]["coordinates"]),
            history=[event for event in field.history if event.id == given["id"]],
        )
        for feature in features
        if (given := feature["properties"])["status"] != Status.REJECTED
    ]
    photographed, judged = ground_of(evidence)
    plots = plots_within(field.plots, photographed)
    return Flight(
        folder.name, flown_on(evidence), evidence.simulated, photographed, judged, plots, suspects, field.rules
    )


def ground_of(evidence: Evidence) -> tuple[Shape, Shape]:
    """What was photographed, with any holes filled, and what was judged."""
    photographed, judged = [], []
    for site in evidence.sites:
        judged_m = traced(site.grid, site.cover == Cover.JUDGED)
        unjudged_m = traced(site.grid, (site.cover != Cover.JUDGED) & (site.cover != Cover.NOT_PHOTOGRAPHED))
        filled_m = merged(shapely.polygons(shapely.get_exterior_ring(polygons(judged_m | unjudged_m))))
        outer, inner = shapely.transform(shapely.simplify([filled_m, judged_m], ROUGH_M), site.frame.to_lonlat)
        photographed.append(outer)
        judged.append(inner)
    return merged(photographed), merged(judged)


def plots_within(plots: Sequence[Plot], ground: Shape) -> list[Plot]:
    return [plots[n] for n in sorted(shapely.STRtree([plot.shape for plot in plots]).query(ground, "intersects"))]
