"""The little that a district needs of each results folder, so that a thousand fit in memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import shapely

from cocoascout.core.evidence import Cover, Evidence
from cocoascout.field.log.record import FieldRecord
from cocoascout.field.plots import Plot
from cocoascout.field.rules import Rules
from cocoascout.field.shapes import Shape, merged, polygons, traced
from cocoascout.field.suspects import Status, Suspect, list_places
from cocoascout.mapping.exports.data_files import flown_on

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


def flight_of(name: str, evidence: Evidence, record: FieldRecord) -> Flight:
    """Its zones are not drawn, as the district draws its own."""
    places, _ = list_places(evidence, record)
    photographed, judged = ground_of(evidence)
    return Flight(
        name=name,
        flown=flown_on(evidence),
        simulated=evidence.simulated,
        photographed=photographed,
        judged=judged,
        plots=plots_within(record.plots, photographed),
        suspects=[place for place in places if place.is_suspect and place.status != Status.REJECTED],
        rules=record.rules,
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
