"""Everything that maps, exports and orders say, worked out once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Evidence
from cocoascout.core.i18n import Message
from cocoascout.field.ids import prefix_of
from cocoascout.field.plots import Plot
from cocoascout.field.record import FIELD_FILE, Field, Origin, read_field
from cocoascout.field.rules import Rules
from cocoascout.field.shapes import Shape, area_m2, hectares, merged, polygons
from cocoascout.field.suspects import Status, Suspect, extent, list_places
from cocoascout.field.zones import Kind, Zone, draw_zones, survey_ground


@dataclass(frozen=True)
class PlotAreas:
    plot: Plot
    area_ha: float
    hectares: Mapping[Kind, float]

    @property
    def flown(self) -> bool:
        return self.hectares[Kind.UNSEEN] < self.area_ha - 1e-4 or self.hectares[Kind.REMOVAL] > 0


@dataclass(frozen=True)
class Findings:
    suspects: Sequence[Suspect]
    """Confirmed, then suspected, then rejected; by falling score within each."""
    spots: Sequence[Suspect]
    """Random spot checks. A confirmed one is a suspect too."""
    zones: Sequence[Zone]
    judged: Shape
    """All the ground that the model judged, in the plots or not."""
    plots: Sequence[PlotAreas]
    rules: Rules
    threshold: float

    def count(self, status: Status) -> int:
        return sum(suspect.status == status for suspect in self.suspects)

    @property
    def tally(self) -> Message:
        counts = {status.value: self.count(status) for status in Status}
        return Message("To check: {suspected}. Confirmed: {confirmed}. Rejected: {rejected}.", **counts)

    def shapes(self, kind: Kind, status: Status | None = None) -> list[Shape]:
        return [zone.shape for zone in self.zones if zone.kind == kind and status in (None, zone.status)]

    def ground(self, kind: Kind, status: Status | None = None) -> Shape:
        return merged(self.shapes(kind, status))

    def hectares(self, kind: Kind, status: Status | None = None) -> float:
        return hectares(self.shapes(kind, status))

    @property
    def judged_ha(self) -> float:
        return hectares(self.judged)


def read_findings(folder: Path, evidence: Evidence) -> Findings:
    """What `publish` would give for this folder, with nothing written."""
    return assess(evidence, read_field(folder))


def assess(evidence: Evidence, field: Field) -> Findings:
    _check_same_farm(evidence, field)
    places, threshold = list_places(evidence, field), field.rules.threshold_or(evidence.threshold)
    suspects = [place for place in places if place.origin != Origin.SPOT or place.status == Status.CONFIRMED]
    judged, unseen = survey_ground(evidence, field.plots)
    zones = draw_zones(suspects, field.rules) + unseen
    spots = [place for place in places if place.origin == Origin.SPOT]
    return Findings(suspects, spots, zones, judged, plot_areas(field.plots, zones), field.rules, threshold)


def plot_areas(plots: Sequence[Plot], zones: Sequence[Zone]) -> list[PlotAreas]:
    shapes = np.array([plot.shape for plot in plots], object)
    by_kind = {}
    for kind in Kind:
        parts = polygons([zone.shape for zone in zones if zone.kind == kind])
        in_plots, in_parts = shapely.STRtree(parts).query(shapes, "intersects")
        common_m2 = area_m2(shapely.intersection(shapes[in_plots], parts[in_parts]))
        by_kind[kind] = (np.bincount(in_plots, common_m2, len(plots)) / 1e4).round(4).tolist()
    return [
        PlotAreas(plot, round(area / 1e4, 4), {kind: by_kind[kind][index] for kind in Kind})
        for index, (plot, area) in enumerate(zip(plots, area_m2(shapes).tolist()))
    ]


def _check_same_farm(evidence: Evidence, field: Field) -> None:
    """The two databases can be deleted or copied apart, and one farm's outbreaks must not enter another's orders."""
    prefix, outlines = prefix_of(evidence.survey_id), [event.outline for event in field.history]
    if not outlines or not evidence.sites or any(name.startswith(prefix) for name in field.places):
        return
    if not any(shapely.intersects(extent(site), outlines).any() for site in evidence.sites):
        raise UserError("{file} holds verdicts on another farm. Move it out of this results folder.", file=FIELD_FILE)
