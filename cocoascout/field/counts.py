"""Whether a confirmation's count and position fit its outline, and the larger outline if they do not."""

from dataclasses import dataclass

import shapely

from cocoascout.core.i18n import Message
from cocoascout.field.log.events import Event, Outlined
from cocoascout.field.rules import Rules
from cocoascout.field.shapes import Shape, area_m2, distance_m, frame_at, to_degrees, to_metres

MAX_EXCESS_TREES = 20
"""Trees that a scout finds sick may look well from above, so a count this far over is likely. More may be a slip."""
HALVINGS = 20
"""Of the search for how far an outline must grow: enough for a millimetre in a kilometre."""


@dataclass(frozen=True)
class Fit:
    outline: Shape
    doubt: Message | None = None


def fit(verdict: Event, rules: Rules) -> Fit:
    """An outline grows to hold a few more trees. One that was walked, or ordered under format 2, stays as it is."""
    if verdict.outlined in (Outlined.CIRCLE, Outlined.ENLARGED):
        return Fit(verdict.outline)
    if verdict.outlined == Outlined.EDGELESS:
        return Fit(
            verdict.outline, Message("It declines throughout, and the verdict does not say how far it is diseased.")
        )
    outline, room = verdict.outline, _room(verdict.outline, rules)
    excess = (verdict.counted or 0) - room
    if excess > (0 if verdict.is_migrated else MAX_EXCESS_TREES):
        doubt = Message(
            "{trees} sick trees were counted, but the outline holds about {room}.", trees=excess + room, room=room
        )
        return Fit(outline, doubt)
    if verdict.outlined == Outlined.SHOWN:
        outline = _grown_to_hold(outline, verdict.counted, rules)
    if (gap_m := _gap_beyond_removal_m(verdict, outline, rules)) is not None:
        doubt = Message("The scout stood {metres} m from the outline, outside the ground to fell.", metres=round(gap_m))
        return Fit(verdict.outline, doubt)
    return Fit(outline)


def enlarged(verdict: Event, rules: Rules) -> Shape:
    """The outline with a row of trees out to where the scout stood, grown until it holds the count."""
    outline = verdict.outline
    if _gap_beyond_removal_m(verdict, outline, rules) is not None:
        frame = frame_at(outline)
        outline_m, scout_m = to_metres(frame, [outline, shapely.Point(verdict.lonlat)])
        row_m = shapely.shortest_line(outline_m, scout_m).buffer(rules.tree_spacing_m / 2, quad_segs=4)
        outline = to_degrees(frame, outline_m | row_m)
    return _grown_to_hold(outline, verdict.counted, rules)


def _room(outline: Shape, rules: Rules) -> int:
    return max(1, rules.trees_in(float(area_m2(outline))))


def _gap_beyond_removal_m(verdict: Event, outline: Shape, rules: Rules) -> float | None:
    """From the outline to the scout, who may not be within its removal."""
    if verdict.lonlat is None:
        return None
    gap_m = distance_m(outline, shapely.Point(verdict.lonlat))
    return gap_m if gap_m > rules.removal_for(verdict.counted or _room(outline, rules)) else None


def _grown_to_hold(outline: Shape, trees: int | None, rules: Rules) -> Shape:
    if trees is None or trees <= _room(outline, rules):
        return outline
    frame, wanted_m2 = frame_at(outline), trees * rules.tree_spacing_m**2
    outline_m, too_little_m, enough_m = to_metres(frame, outline), 0.0, wanted_m2**0.5
    for _ in range(HALVINGS):
        middle_m = (too_little_m + enough_m) / 2
        if outline_m.buffer(middle_m, quad_segs=4).area < wanted_m2:
            too_little_m = middle_m
        else:
            enough_m = middle_m
    return to_degrees(frame, outline_m.buffer(enough_m, quad_segs=4))
