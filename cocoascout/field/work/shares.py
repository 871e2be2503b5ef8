"""Divides the ground that confirmed outbreaks call for among the plots."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import shapely

from cocoascout.core.arrays import Array
from cocoascout.field.plots import Plot
from cocoascout.field.rules import Rules
from cocoascout.field.shapes import (
    METRE_DEG,
    NOTHING,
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
from cocoascout.field.work.order import LEAST_M2, Order, OrderedOutbreak
from cocoascout.field.zones import WORK_KINDS, Kind, Zone

ONE_SHEET_M = 150
"""Work outside the plots shares a sheet when it is this close together."""
MAX_CORNERS = 72
"""As many as fit on the sheet."""
CORNER_TOLERANCES_M = (0.5, 1.0, 1.5, 2.0)
SEAM_M = 0.05
"""A zone that is drawn again differs by millimetres, which must not leave a rim to be ordered."""


@dataclass(frozen=True)
class Share:
    plot: Plot | None
    own: list[Shape] = field(default_factory=list)
    beyond: list[Shape] = field(default_factory=list)


def due_orders(
    suspects: Sequence[Suspect],
    zones: Sequence[Zone],
    *,
    plots: Sequence[Plot],
    unseen_ha: Mapping[str, float],
    rules: Rules,
    taken: Sequence[Shape],
) -> list[Order]:
    """One for each plot with work to do, then one for each group of outbreaks that stand in no plot.

    `taken` is ground that other orders hold.
    """
    confirmed = [suspect for suspect in suspects if suspect.is_ordered]
    unchecked = Counter(suspect.plot for suspect in suspects if suspect.status == Status.SUSPECTED)
    on_hold = Counter(suspect.plot for suspect in suspects if suspect.status == Status.CONFIRMED and suspect.is_held)
    reaches = shapely.STRtree([_reach(suspect, rules) for suspect in confirmed])
    firm = [zone for zone in zones if zone.status == Status.CONFIRMED]
    kinds = {kind: shapely.STRtree([zone.shape for zone in firm if zone.kind == kind]) for kind in WORK_KINDS}
    shares = _divide(_without(kinds[Kind.REMOVAL].geometries, taken), plots, confirmed)
    removals = [merged(share.own) for share in shares]
    removals_ha, index = [hectares(removal) for removal in removals], shapely.STRtree(removals)
    orders = []
    for share, removal in zip(shares, removals):
        causes = sorted(reaches.query(removal, "intersects").tolist())
        others = sorted(set(index.query(reaches.geometries[causes], "intersects")[1].tolist()))
        neighbours = {plot.label: removals_ha[i] for i in others if (plot := shares[i].plot) and plot is not share.plot}
        around = {kind: merged(tree.geometries[tree.query(removal)]) for kind, tree in kinds.items()}
        ground = {kind: merged(shape & removal) for kind, shape in around.items()}
        order = Order(
            plot=share.plot,
            outbreaks=[_as_ordered(confirmed[cause], rules) for cause in causes],
            removal=removal,
            beyond=merged(share.beyond),
            replant=ground[Kind.REPLANT],
            around=around[Kind.REMOVAL],
            hectares={kind.value: hectares(shape) for kind, shape in ground.items()},
            trees=rules.trees_in(float(area_m2(ground[Kind.REMOVAL] - rules.not_cocoa))),
            seedlings=rules.trees_in(float(area_m2(ground[Kind.REPLANT] - rules.not_cocoa))),
            neighbours=neighbours,
            corners=_corners(merged([removal, *share.beyond])),
            rules=replace(rules, not_cocoa=NOTHING),
        )
        if label := order.label:
            order = replace(
                order, unchecked=unchecked[label], on_hold=on_hold[label], unseen_ha=unseen_ha.get(label, 0)
            )
        orders.append(order)
    return orders


def _as_ordered(suspect: Suspect, rules: Rules) -> OrderedOutbreak:
    verdict = suspect.verdict
    assert verdict
    return OrderedOutbreak(
        id=suspect.id,
        outline=suspect.outline,
        visited=verdict.day,
        scout=verdict.scout,
        area_m2=suspect.area_m2,
        counted=verdict.counted,
        removal_m=rules.removal_for(suspect.trees),
        grown_from_m2=suspect.grown_from_m2,
    )


def _without(zones: Array, taken: Sequence[Shape]) -> list[Shape]:
    tree = shapely.STRtree(shapely.buffer(np.array(taken, object), SEAM_M * METRE_DEG, quad_segs=2))
    left = []
    for zone in zones:
        held = tree.geometries[tree.query(zone, "intersects")]
        left += list(polygons(zone - merged(held))) if len(held) else [zone]
    return left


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
