"""Which outbreaks are new, grown or gone. Shapes are in the common frame's metres."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np
import shapely

from cocoascout.core.arrays import Array
from cocoascout.core.evidence import Evidence
from cocoascout.core.geo import Grid
from cocoascout.field.outbreaks import CROWN_M2, SPECK_M2, deepest_point
from cocoascout.field.shapes import NOTHING, Shape, merged, polygons, traced
from cocoascout.field.suspects import Status, Suspect
from cocoascout.mapping.compare.open_ground import Ground
from cocoascout.mapping.compare.register import Placed

CELL_M = 0.5
EDGE_M = 1.5
"""How far two flights may disagree about the edge of an outbreak that has not changed, once they are laid together."""
CLEAR_STEP = 0.3
"""A score that moves less than this has only wandered across the threshold."""
SEEN_SHARE = 0.9
FELLED_SHARE, LEAFLESS_SHARE = 0.25, 0.75


class Trend(StrEnum):
    """The most pressing first."""

    NEW = "new"
    GROWN = "grown"
    FIRST_SEEN = "first_seen"
    NOT_SEEN = "not_seen"
    LEAFLESS = "leafless"
    UNCHANGED = "unchanged"
    SHRUNK = "shrunk"
    GONE = "gone"
    BORDERLINE = "borderline"


@dataclass(frozen=True)
class Outline:
    suspect: Suspect
    shape_m: Shape


@dataclass(frozen=True)
class ComparedSurvey:
    """One side of a comparison."""

    evidence: Evidence
    sites: Sequence[Placed]
    outlines: Sequence[Outline]
    threshold: float

    def above_threshold(self, common_m: Array) -> Array:
        """NaN where the ground was not judged."""
        scores = [placed.sample(placed.site.score, common_m, np.nan) for placed in self.sites]
        return np.asarray(np.fmax.reduce(scores) - self.threshold)


@dataclass(frozen=True)
class Change:
    """One outbreak. It has several suspects on a side if it has split or run together."""

    trend: Trend
    before: Sequence[Suspect]
    after: Sequence[Suspect]
    before_m: Shape
    after_m: Shape
    gained_m: Shape
    lost_m: Shape

    @property
    def lead(self) -> Suspect:
        """The suspect whose id names it: the one that people have known longest."""
        return (self.before if self.before and self.trend != Trend.NEW else self.after)[0]

    @property
    def shape_m(self) -> Shape:
        """Where it is now or, if that is not known, where it was."""
        return (
            self.after_m if self.after_m.area and self.trend not in (Trend.NOT_SEEN, Trend.LEAFLESS) else self.before_m
        )


def find_changes(before: ComparedSurvey, after: ComparedSurvey, felling_m: Mapping[Ground, Shape]) -> list[Change]:
    """In removal zones the audit overrules the model, which may take litter for dead canopy or miss a dead tree."""
    tolerance_m = EDGE_M + max(placed.error_m for placed in after.sites)
    old = [o for o in before.outlines if o.suspect.status != Status.REJECTED]
    rejected_m = [o.shape_m.buffer(tolerance_m) for o in before.outlines if o.suspect.status == Status.REJECTED]
    bare_m = merged([felling_m[Ground.CLEARED], felling_m[Ground.LEAFLESS] - merged([o.shape_m for o in old])])
    ignored_m = merged([bare_m.buffer(-EDGE_M / 2).buffer(1.5 * EDGE_M), felling_m[Ground.OVERHANG], *rejected_m])
    new = [Outline(o.suspect, _beyond(o, ignored_m)) for o in after.outlines if o.suspect.status != Status.REJECTED]
    new = [outline for outline in new if outline.shape_m.area]
    # An outline in several parts is one outbreak, so its hull ties them together.
    groups = polygons(merged([o.shape_m.convex_hull.buffer(tolerance_m / 2) for o in old + new]))
    trees = [shapely.STRtree([outline.shape_m for outline in side]) for side in (old, new)]
    changes = []
    for group in groups:
        was, now = ([side[n] for n in sorted(tree.query(group, "intersects"))] for side, tree in zip((old, new), trees))
        changes.append(_judge(was, now, before, after, felling_m, tolerance_m))
    return sorted(changes, key=lambda c: (list(Trend).index(c.trend), -c.gained_m.area, -c.after_m.area, c.lead.id))


def _beyond(outline: Outline, ignored_m: Shape) -> Shape:
    """What a scout has confirmed always counts."""
    if outline.suspect.status == Status.CONFIRMED or not outline.shape_m.intersects(ignored_m):
        return outline.shape_m
    return merged((outline.shape_m - ignored_m).buffer(-EDGE_M / 2).buffer(EDGE_M / 2))


def _judge(
    was: Sequence[Outline],
    now: Sequence[Outline],
    before: ComparedSurvey,
    after: ComparedSurvey,
    felling_m: Mapping[Ground, Shape],
    tolerance_m: float,
) -> Change:
    before_m, after_m = merged([o.shape_m for o in was]), merged([o.shape_m for o in now])
    standing_m, leafless_m = (merged(before_m & felling_m[kind]) for kind in (Ground.STANDING, Ground.LEAFLESS))
    if not now and standing_m.area + leafless_m.area >= SPECK_M2:
        after_m = standing_m | leafless_m
    grid = Grid.around(shapely.get_coordinates([before_m, after_m]), CELL_M, tolerance_m)
    centres_m = grid.centres()

    def within(shape_m: Shape) -> Array:
        return np.asarray(shapely.contains_xy(shape_m, centres_m[..., 0], centres_m[..., 1]))

    earlier, later = before.above_threshold(centres_m), after.above_threshold(centres_m)
    felled, in_before, in_after = within(felling_m[Ground.CLEARED]), within(before_m), within(after_m)
    rose = later - _worst_within(earlier, tolerance_m) > CLEAR_STEP
    fell = (earlier - _worst_within(later, tolerance_m) > CLEAR_STEP) | felled
    gained_m = traced(grid, in_after & rose & ~within(before_m.buffer(tolerance_m)))
    # A path through an outbreak is cleared ground too, but it is never so much of it.
    slack_m = 0 if felled[in_before].sum() > FELLED_SHARE * in_before.sum() else tolerance_m
    lost_m = traced(grid, in_before & fell & ~within(after_m.buffer(slack_m)))
    seen_before = np.isfinite(earlier)[in_after].sum() >= SEEN_SHARE * in_after.sum()
    seen_after = (np.isfinite(later) | felled)[in_before].sum() >= SEEN_SHARE * in_before.sum()
    if not was:
        is_new = gained_m.area >= CROWN_M2 or (_confirmed(now) and seen_before)
        trend = Trend.NEW if is_new else Trend.BORDERLINE if seen_before else Trend.FIRST_SEEN
    elif gained_m.area >= CROWN_M2:
        # An outbreak that has appeared on or beside a speck did not grow from it.
        apart = before_m.area < CROWN_M2 or deepest_point(after_m).distance(before_m) > tolerance_m
        trend = Trend.NEW if apart and gained_m.area > before_m.area and not _confirmed(was) else Trend.GROWN
    elif not seen_after:
        trend = Trend.NOT_SEEN
    elif leafless_m.area > LEAFLESS_SHARE * before_m.area:
        trend = Trend.LEAFLESS
    elif not after_m.area:
        trend = Trend.GONE if lost_m.area >= before_m.area / 2 else Trend.BORDERLINE
    else:
        trend = Trend.SHRUNK if lost_m.area >= CROWN_M2 else Trend.UNCHANGED
    gained_m = {Trend.NEW: after_m - before_m, Trend.GROWN: gained_m}.get(trend, NOTHING)
    lost_m = {Trend.GONE: before_m, Trend.SHRUNK: lost_m}.get(trend, NOTHING)
    return Change(trend, [o.suspect for o in was], [o.suspect for o in now], before_m, after_m, gained_m, lost_m)


def _confirmed(outlines: Sequence[Outline]) -> bool:
    return any(outline.suspect.status == Status.CONFIRMED for outline in outlines)


def _worst_within(score: Array, radius_m: float) -> Array:
    """The highest score that each cell could stand for, given how loosely the flights agree. NaN stays NaN."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius_m / CELL_M) + 1,) * 2)
    return np.asarray(np.maximum(score, cv2.dilate(np.nan_to_num(score, nan=-1), disc)))
