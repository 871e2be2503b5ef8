"""Audits the felling of a removal zone. Shapes are in the common frame's metres."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np
import shapely

from cocoascout.core.arrays import Rgb
from cocoascout.core.evidence import View
from cocoascout.core.geo import Grid
from cocoascout.field.shapes import NOTHING, Shape, grown, merged, polygons, traced
from cocoascout.mapping.compare.open_ground import CONTEXT_CELLS, M_PER_PX, PX_PER_CELL, Ground, look_at
from cocoascout.mapping.compare.register import Placed

OUTLINE_M = 0.5
OVERHANG_M = 3.0
"""How far the crown of a cocoa tree outside the zone may seem to reach into it."""
SMALLEST_M2 = {Ground.UNSEEN: 1.0, Ground.STANDING: 1.0, Ground.LEAFLESS: 0.5, Ground.OVERGROWN: 3.0}
"""Anything smaller is a stump, a stone or a tuft. Where two kinds meet, the earlier wins."""
BARE_BRANCHES_M = 1.0
"""A dead tree's twigs reach this far beyond the branches that show."""


class Outcome(StrEnum):
    COMPLETE = "complete"
    INCOMPLETE = "incomplete"
    DOUBTFUL = "doubtful"
    """No living crown stands, but some of the ground is not plainly clear."""
    NOT_SEEN = "not_seen"


@dataclass(frozen=True)
class Audit:
    ids: Sequence[str]
    """The confirmed outbreaks that share the zone."""
    zone_m: Shape
    cordon_m: Shape
    ground_m: Mapping[Ground, Shape]
    """Together they are the zone."""
    plantable_m: Shape
    """The part of the replanting zone that is still a cordon's width from any tree that may be standing."""

    @property
    def breaches_m(self) -> list[Shape]:
        """Crowns in the cordon, which can carry the mealybugs across it."""
        parts = polygons(self.ground_m[Ground.STANDING] & self.cordon_m)
        return list(parts[shapely.area(parts) >= SMALLEST_M2[Ground.STANDING]])

    @property
    def outcome(self) -> Outcome:
        if self.ground_m[Ground.STANDING].area:
            return Outcome.INCOMPLETE
        if self.ground_m[Ground.UNSEEN].area > 0.99 * self.zone_m.area:
            return Outcome.NOT_SEEN
        return Outcome.DOUBTFUL if any(self.ground_m[kind].area for kind in SMALLEST_M2) else Outcome.COMPLETE


def sort_ground(zone_m: Shape, sites: Sequence[Placed], picture: Callable[[View], Rgb]) -> dict[Ground, Shape]:
    """A site that could not be laid over the earlier survey shows nothing: its clearing may be somewhere else."""
    sites = [placed for placed in sites if placed.offset_m is not None and placed.extent.intersects(zone_m)]
    if not sites:
        return dict.fromkeys(Ground, NOTHING) | {Ground.UNSEEN: zone_m}
    cells = Grid.around(shapely.get_coordinates(zone_m), M_PER_PX * PX_PER_CELL, CONTEXT_CELLS)
    ground = np.maximum.reduce([look_at(placed, picture, cells) for placed in sites])
    zoom = round(cells.cell_m / OUTLINE_M)
    grid = Grid(cells.west_m, cells.north_m, OUTLINE_M, zoom * cells.rows, zoom * cells.columns)
    reach_m = OVERHANG_M + max(placed.error_m for placed in sites)
    inner_m = zone_m.buffer(-reach_m)
    found: dict[Ground, Shape] = {}
    edge_m: list[Shape] = []
    left_m = zone_m
    for kind, smallest_m2 in SMALLEST_M2.items():
        share = cv2.resize((ground == kind).astype(np.float32), grid.shape[::-1], interpolation=cv2.INTER_AREA)
        patches_m = _at_least(traced(grid, share > 0.3), smallest_m2).buffer(OUTLINE_M / 2).simplify(OUTLINE_M / 3)
        kept_m = patches_m = merged(patches_m & left_m)
        if kind != Ground.UNSEEN:
            deep_m = _at_least(patches_m & inner_m, 2 * smallest_m2)
            near_m = polygons(patches_m & deep_m.buffer(reach_m + OUTLINE_M))
            kept_m = merged(near_m[shapely.intersects(near_m, deep_m)])
        if kind == Ground.LEAFLESS:
            kept_m = merged(kept_m.buffer(BARE_BRANCHES_M, quad_segs=3) & left_m - (merged(edge_m) - inner_m))
        found[kind] = kept_m
        edge_m.append(patches_m - kept_m)
        left_m = merged(left_m - kept_m)
    overhang_m = merged(merged(edge_m) & left_m - inner_m)
    return found | {Ground.OVERHANG: overhang_m, Ground.CLEARED: merged(left_m - overhang_m)}


def plantable(replant_m: Shape, ground_m: Mapping[Ground, Shape], cordon_m: float) -> Shape:
    trees_m = merged([ground_m[kind] for kind in (Ground.STANDING, Ground.LEAFLESS, Ground.UNSEEN)])
    return merged(replant_m - grown(trees_m, cordon_m))


def _at_least(shape_m: Shape, area_m2: float) -> Shape:
    parts = polygons(shape_m)
    return merged(parts[shapely.area(parts) >= area_m2])
