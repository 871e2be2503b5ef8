"""Which outbreaks are new, grown or gone. Shapes are in the common frame's metres.

A place that was rejected in the earlier survey is left out while it looks as it did. It is new once a scout confirms
it, or a crown's worth of it or beside it scores clearly higher. `gained_ha` and `lost_ha` are the whole difference
between two outlines, on ground that both flights judged.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
import shapely

from cocoascout.core.arrays import Array
from cocoascout.core.evidence import Evidence
from cocoascout.core.geo import Grid
from cocoascout.field.outbreaks import CROWN_M2, SPECK_M2, deepest_point
from cocoascout.field.shapes import NOTHING, Shape, merged, polygons, traced
from cocoascout.field.suspects import Status, Suspect
from cocoascout.mapping.compare.open_ground import Ground
from cocoascout.mapping.compare.parallax import NEIGHBOURS_M, parallax_m
from cocoascout.mapping.compare.register import Placed
from cocoascout.mapping.compare.score_shift import ScoreShift

CELL_M = 0.5
EDGE_M = 1.5
"""How far two flights may disagree about the edge of an outbreak that has not changed, once they are laid together."""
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
    RULED_OUT = "ruled_out"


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


@dataclass(frozen=True)
class _Surveys:
    before: ComparedSurvey
    after: ComparedSurvey
    felling_m: Mapping[Ground, Shape]
    tolerance_m: float

    def around(self, shapes_m: Sequence[Shape]) -> ScoreShift:
        grid = Grid.around(shapely.get_coordinates(shapes_m), CELL_M, max(self.tolerance_m, NEIGHBOURS_M))
        earlier, later = (survey.above_threshold(grid.centres()) for survey in (self.before, self.after))
        return ScoreShift(grid, earlier, later, self.tolerance_m, parallax_m(self.before.sites, self.after.sites, grid))


def find_changes(before: ComparedSurvey, after: ComparedSurvey, felling_m: Mapping[Ground, Shape]) -> list[Change]:
    """In removal zones the audit overrules the model, which may take litter for dead canopy or miss a dead tree."""
    tolerance_m = EDGE_M + max(placed.error_m for placed in after.sites)
    surveys = _Surveys(before, after, felling_m, tolerance_m)
    old, rejected = _standing_and_rejected(before.outlines)
    flagged, rejected_since = _standing_and_rejected(after.outlines)
    # A rejection holds for the place as it looked then.
    settled_m = merged([o.shape_m.buffer(tolerance_m) for o in rejected if not _has_worsened(o, flagged, surveys)])
    bare_m = merged([felling_m[Ground.CLEARED], felling_m[Ground.LEAFLESS] - merged([o.shape_m for o in old])])
    ignored_m = merged([bare_m.buffer(-EDGE_M / 2).buffer(1.5 * EDGE_M), felling_m[Ground.OVERHANG], settled_m])
    new = [Outline(o.suspect, _beyond(o, ignored_m)) for o in flagged]
    new = [outline for outline in new if outline.shape_m.area]
    # An outline in several parts is one outbreak, so its hull ties them together.
    groups = polygons(merged([o.shape_m.convex_hull.buffer(tolerance_m / 2) for o in old + new]))
    sides = (old, new, rejected_since)
    trees = [shapely.STRtree([outline.shape_m for outline in side]) for side in sides]
    changes = []
    for group in groups:
        was, now, ruled_out = (
            [side[n] for n in sorted(tree.query(group, "intersects"))] for side, tree in zip(sides, trees)
        )
        # A confirmed outbreak that still shows is not undone by a later doubt.
        change = _judge(was, now or (ruled_out if _confirmed(was) else []), surveys)
        if ruled_out and not now and not _confirmed(was):
            change = replace(change, trend=Trend.RULED_OUT, after=[o.suspect for o in ruled_out], lost_m=NOTHING)
        is_rim_of_rejected = not was and change.trend == Trend.BORDERLINE and group.intersects(settled_m)
        if not is_rim_of_rejected:
            changes.append(change)
    return sorted(changes, key=lambda c: (list(Trend).index(c.trend), -c.gained_m.area, -c.after_m.area, c.lead.id))


def _standing_and_rejected(outlines: Sequence[Outline]) -> tuple[list[Outline], list[Outline]]:
    rejected = [outline for outline in outlines if outline.suspect.status == Status.REJECTED]
    return [outline for outline in outlines if outline.suspect.status != Status.REJECTED], rejected


def _has_worsened(rejected: Outline, flagged: Sequence[Outline], surveys: _Surveys) -> bool:
    now_m = merged([o.shape_m for o in flagged if o.shape_m.dwithin(rejected.shape_m, surveys.tolerance_m)])
    if not now_m.area:
        return False
    shift = surveys.around([now_m])
    return bool(traced(shift.grid, shift.risen(now_m, beyond_m=NOTHING)).area >= CROWN_M2)


def _beyond(outline: Outline, ignored_m: Shape) -> Shape:
    """What a scout has confirmed always counts."""
    if outline.suspect.status == Status.CONFIRMED or not outline.shape_m.intersects(ignored_m):
        return outline.shape_m
    return merged((outline.shape_m - ignored_m).buffer(-EDGE_M / 2).buffer(EDGE_M / 2))


def _judge(was: Sequence[Outline], now: Sequence[Outline], surveys: _Surveys) -> Change:
    felling_m, tolerance_m = surveys.felling_m, surveys.tolerance_m
    before_m, after_m = merged([o.shape_m for o in was]), merged([o.shape_m for o in now])
    standing_m, leafless_m = (merged(before_m & felling_m[kind]) for kind in (Ground.STANDING, Ground.LEAFLESS))
    if not now and standing_m.area + leafless_m.area >= SPECK_M2:
        after_m = standing_m | leafless_m

    shift = surveys.around([before_m, after_m])
    felled, in_before, in_after = map(shift.within, (felling_m[Ground.CLEARED], before_m, after_m))
    # A path through an outbreak is cleared ground too, but it is never so much of it.
    slack_m = 0 if felled[in_before].sum() > FELLED_SHARE * in_before.sum() else tolerance_m
    cleared = in_before & felled & ~shift.within(after_m.buffer(slack_m))
    # These say whether it has clearly changed. By how much is the whole difference between the outlines.
    risen_m2 = traced(shift.grid, shift.risen(after_m, beyond_m=before_m.buffer(tolerance_m))).area
    fallen_m2 = traced(shift.grid, shift.fallen(before_m, beyond_m=after_m.buffer(slack_m)) | cleared).area
    judged_before, judged_after = np.isfinite(shift.earlier), np.isfinite(shift.later) | felled
    seen_before = judged_before[in_after].sum() >= SEEN_SHARE * in_after.sum()
    seen_after = judged_after[in_before].sum() >= SEEN_SHARE * in_before.sum()

    if not was:
        is_new = risen_m2 >= CROWN_M2 or (_confirmed(now) and seen_before)
        trend = Trend.NEW if is_new else Trend.BORDERLINE if seen_before else Trend.FIRST_SEEN
    elif risen_m2 >= CROWN_M2:
        # An outbreak that has appeared on or beside a speck did not grow from it.
        apart = before_m.area < CROWN_M2 or deepest_point(after_m).distance(before_m) > tolerance_m
        trend = Trend.NEW if apart and risen_m2 > before_m.area and not _confirmed(was) else Trend.GROWN
    elif not seen_after:
        trend = Trend.NOT_SEEN
    elif leafless_m.area > LEAFLESS_SHARE * before_m.area:
        trend = Trend.LEAFLESS
    elif not after_m.area:
        is_gone = fallen_m2 >= CROWN_M2 or (_confirmed(was) and fallen_m2 >= before_m.area / 2)
        trend = Trend.GONE if is_gone else Trend.BORDERLINE
    elif fallen_m2 >= CROWN_M2:
        trend = Trend.SHRUNK
    else:
        trend = Trend.UNCHANGED if seen_before else Trend.FIRST_SEEN

    gained_m, lost_m = NOTHING, NOTHING
    if trend in (Trend.NEW, Trend.GROWN):
        gained_m = merged(after_m - before_m - traced(shift.grid, ~judged_before))
    elif trend in (Trend.GONE, Trend.SHRUNK):
        lost_m = merged(before_m - after_m - leafless_m - traced(shift.grid, ~judged_after))
    return Change(trend, [o.suspect for o in was], [o.suspect for o in now], before_m, after_m, gained_m, lost_m)


def _confirmed(outlines: Sequence[Outline]) -> bool:
    return any(outline.suspect.status == Status.CONFIRMED for outline in outlines)
