"""The work that confirmed outbreaks call for, plot by plot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from cocoascout.core.arrays import Array
from cocoascout.mapping.findings import Findings
from cocoascout.mapping.plots import Plot
from cocoascout.mapping.shapes import (
    METRE_DEG,
    NOTHING,
    Shape,
    area_m2,
    frame_at,
    hectares,
    merged,
    polygons,
    to_metres,
)
from cocoascout.mapping.suspects import Status, Suspect
from cocoascout.mapping.zones import Kind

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
    """Hectares of the same zones that other plots must fell."""
    beyond_plots_ha: float
    """Where the zones run on into land that is in no plot. It is on no other order, and within this one's corners."""
    corners: Sequence[Array]
    """Rings of longitude and latitude. Straight lines between them leave none of the removal outside."""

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


def work_orders(findings: Findings) -> list[Order]:
    """One for each plot with work to do, then one for each group of outbreaks that stand in no plot."""
    zones = polygons(findings.shapes(Kind.REMOVAL, Status.CONFIRMED))
    confirmed = [suspect for suspect in findings.suspects if suspect.status == Status.CONFIRMED]
    plots = [areas.plot for areas in findings.plots]
    plot_index, hearts = (
        shapely.STRtree([p.shape for p in plots]),
        shapely.points(np.reshape([s.lonlat for s in confirmed], (-1, 2))),
    )
    causes = [[confirmed[i] for i in np.flatnonzero(shapely.intersects(zone, hearts))] for zone in zones]
    shares: dict[int, dict[int, Shape]] = {}  # by plot, then by zone; plots past the end of the list are unmapped land
    beyond: dict[int, list[Shape]] = {}
    strays: dict[int, Shape] = {}
    for zone, rest in enumerate(zones):
        holders = []
        for plot in sorted(plot_index.query(rest, "intersects").tolist()):
            if area_m2(share := merged(rest & plots[plot].shape)) >= LEAST_M2:
                shares.setdefault(plot, {})[zone], rest = share, merged(rest - plots[plot].shape)
                holders.append(plot)
        if area_m2(rest) < LEAST_M2:
            continue
        if holders and all(suspect.plot is not None for suspect in causes[zone]):
            beyond.setdefault(max(holders, key=lambda plot: shares[plot][zone].area), []).append(rest)
        else:
            strays[zone] = rest
    for number, group in enumerate(polygons(merged([s.buffer(ONE_SHEET_M / 2 * METRE_DEG) for s in strays.values()]))):
        shares[len(plots) + number] = {zone: rest for zone, rest in strays.items() if group.intersects(rest)}

    kinds = {kind: shapely.STRtree(findings.shapes(kind, Status.CONFIRMED)) for kind in Kind if kind != Kind.UNSEEN}
    orders = []
    for plot, own in sorted(shares.items()):
        removal, spill = merged(list(own.values())), merged(beyond.get(plot, [NOTHING]))
        ground = {kind: merged(tree.geometries[tree.query(removal)]) & removal for kind, tree in kinds.items()}
        planted_m2 = {kind: float(area_m2(shape - findings.rules.not_cocoa)) for kind, shape in ground.items()}
        neighbours = {
            plots[other].label: hectares([theirs[zone] for zone in own.keys() & theirs.keys()])
            for other, theirs in sorted(shares.items())
            if other != plot and other < len(plots) and own.keys() & theirs.keys()
        }
        orders.append(
            Order(
                plot=plots[plot] if plot < len(plots) else None,
                outbreaks=[suspect for zone in own for suspect in causes[zone]],
                removal=removal,
                hectares={kind: hectares(shape) for kind, shape in ground.items()},
                trees=findings.rules.trees_in(planted_m2[Kind.REMOVAL]),
                seedlings=findings.rules.trees_in(planted_m2[Kind.REPLANT]),
                neighbours=neighbours,
                beyond_plots_ha=hectares(spill),
                corners=_corners(merged([removal, spill])),
            )
        )
    return orders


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
        rings = shapely.get_rings(polygons(merged(shapely.buffer(rough, cut_m, join_style="mitre"))))
        if (shapely.get_num_points(rings) - 1).sum() <= MAX_CORNERS:
            break
    return [frame.to_lonlat(shapely.get_coordinates(ring)[:-1]) for ring in rings]
