"""The work that confirmed outbreaks call for, plot by plot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely

from cocoascout.core.arrays import Array
from cocoascout.field.findings import Findings
from cocoascout.field.plots import Plot
from cocoascout.field.rules import Rules
from cocoascout.field.shapes import (
    METRE_DEG,
    Shape,
    area_m2,
    frame_at,
    grown,
    hectares,
    merged,
    polygons,
    to_degrees,
    to_metres,
)
from cocoascout.field.suspects import Status, Suspect
from cocoascout.field.zones import Kind

LEAST_M2 = 1.0
ONE_SHEET_M = 150
"""Work outside the plots shares a sheet when it is this close together."""
MAX_CORNERS = 72
"""As many as fit on the sheet."""
CORNER_TOLERANCES_M = (0.5, 1.0, 1.5, 2.0)


@dataclass(frozen=True, eq=False)
class Order:
    plot: Plot | None
    """None for an outbreak outside every plot, or where no plots were given."""
    outbreaks: Sequence[Suspect]
    """Those that cause the work. They may stand in a neighbour's plot."""
    removal: Shape
    """This order's share. No ground is in two orders."""
    hectares: Mapping[Kind, float]
    trees: int
    seedlings: int
    neighbours: Mapping[str, float]
    """The other plots that the same outbreaks reach, with all the hectares that each must fell."""
    beyond_plots_ha: float
    """Where the zones run on into land that is in no plot. It is on no other order, and within this one's corners."""
    corners: Sequence[Array]
    """Rings of longitude and latitude. Straight lines between them leave none of the removal outside.

    A ring that turns clockwise surrounds trees that this order leaves standing.
    """

    @property
    def printed_ha(self) -> dict[str, float]:
        """To three decimals, and so that the two parts add up to the whole."""
        removal, replant = (round(self.hectares[kind], 3) for kind in (Kind.REMOVAL, Kind.REPLANT))
        return {"removal": removal, "cordon": round(removal - replant, 3), "replant": replant}

    def to_json(self) -> dict[str, Any]:
        return {
            "plot": self.plot.label if self.plot else None,
            "outbreaks": [suspect.id for suspect in self.outbreaks],
            **{f"{kind}_ha": area for kind, area in self.hectares.items()},
            "trees": self.trees,
            "seedlings": self.seedlings,
            "neighbours": [{"plot": label, "removal_ha": area} for label, area in self.neighbours.items()],
            "beyond_plots_ha": self.beyond_plots_ha,
            "corners": [ring.round(7).tolist() for ring in self.corners],
        }


@dataclass(frozen=True)
class Share:
    plot: Plot | None
    own: list[Shape] = field(default_factory=list)
    beyond: list[Shape] = field(default_factory=list)


def work_orders(findings: Findings) -> list[Order]:
    """One for each plot with work to do, then one for each group of outbreaks that stand in no plot."""
    rules, confirmed = findings.rules, [suspect for suspect in findings.suspects if suspect.is_ordered]
    reaches = shapely.STRtree([_reach(suspect, rules) for suspect in confirmed])
    kinds = {kind: shapely.STRtree(findings.shapes(kind, Status.CONFIRMED)) for kind in Kind if kind != Kind.UNSEEN}
    shares = _divide(kinds[Kind.REMOVAL].geometries, [areas.plot for areas in findings.plots], confirmed)
    removals = [merged(share.own) for share in shares]
    removals_ha, index = [hectares(removal) for removal in removals], shapely.STRtree(removals)
    orders = []
    for share, removal in zip(shares, removals):
        causes = sorted(reaches.query(removal, "intersects").tolist())
        others = sorted(set(index.query(reaches.geometries[causes], "intersects")[1].tolist()))
        neighbours = {plot.label: removals_ha[i] for i in others if (plot := shares[i].plot) and plot is not share.plot}
        ground = {kind: merged(tree.geometries[tree.query(removal)]) & removal for kind, tree in kinds.items()}
        trees, seedlings = (
            rules.trees_in(float(area_m2(merged(ground[kind]) - rules.not_cocoa)))
            for kind in (Kind.REMOVAL, Kind.REPLANT)
        )
        orders.append(
            Order(
                plot=share.plot,
                outbreaks=[confirmed[cause] for cause in causes],
                removal=removal,
                hectares={kind: hectares(shape) for kind, shape in ground.items()},
                trees=trees,
                seedlings=seedlings,
                neighbours=neighbours,
                beyond_plots_ha=hectares(share.beyond),
                corners=_corners(merged([removal, *share.beyond])),
            )
        )
    return orders


def _reach(suspect: Suspect, rules: Rules) -> Shape:
    frame = frame_at(suspect.outline)
    return to_degrees(frame, grown(to_metres(frame, suspect.outline), rules.removal_for(suspect.trees)))


def _divide(zones: Sequence[Shape], plots: Sequence[Plot], confirmed: Sequence[Suspect]) -> list[Share]:
    """Give each piece of the removal zones to one order. Where plots overlap, the first in the file takes it."""
    index, shares, strays = shapely.STRtree([plot.shape for plot in plots]), [Share(plot) for plot in plots], []
    off_plots = shapely.multipoints(np.reshape([s.lonlat for s in confirmed if s.plot is None], (-1, 2)))
    for zone in zones:
        rest, pieces = zone, {}
        for holder in sorted(index.query(zone, "intersects").tolist()):
            if area_m2(piece := merged(rest & plots[holder].shape)) >= LEAST_M2:
                shares[holder].own.append(piece)
                rest, pieces[holder] = merged(rest - plots[holder].shape), piece
        parts = polygons(rest)
        for part in parts[area_m2(parts) >= LEAST_M2]:
            if pieces and not part.intersects(off_plots):
                border = part.buffer(METRE_DEG)
                _, nearest = max((border.intersection(piece).area, holder) for holder, piece in pieces.items())
                shares[nearest].beyond.append(part)
            else:
                strays.append(part)
    groups = polygons(merged(shapely.buffer(np.array(strays, object), ONE_SHEET_M / 2 * METRE_DEG)))
    shares += [Share(None, [stray for stray in strays if group.intersects(stray)]) for group in groups]
    return [share for share in shares if share.own]


def _corners(ground: Shape) -> list[Array]:
    """Few enough to peg out. Cutting a curve's corners would spare trees inside the distance, so the lines move out."""
    frame = frame_at(ground)
    # Closing hairline gaps first keeps the seam along a plot's edge from becoming corners.
    parts_m = polygons(to_metres(frame, ground).buffer(0.02, join_style="mitre"))
    for tolerance_m in CORNER_TOLERANCES_M:
        rough = shapely.simplify(parts_m, tolerance_m)
        cut_m = [
            shapely.distance(shapely.points(shapely.get_coordinates(a.segmentize(0.2))), b).max()
            for a, b in zip(parts_m, rough)
        ]
        # Never by nearly nothing, which GEOS can answer with an empty shape.
        pegged = merged(shapely.buffer(rough, np.maximum(cut_m, 0.01), join_style="mitre"))
        rings = shapely.get_rings(shapely.orient_polygons(polygons(pegged)))
        if (shapely.get_num_points(rings) - 1).sum() <= MAX_CORNERS:
            break
    return [frame.to_lonlat(shapely.get_coordinates(ring)[:-1]) for ring in rings]
