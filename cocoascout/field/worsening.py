"""Whether ground that was rejected after one flight looks worse in the next."""

from dataclasses import dataclass

import numpy as np
import shapely

from cocoascout.core.evidence import Evidence
from cocoascout.field.log.draft import Draft
from cocoascout.field.log.events import REJECTIONS, Action, Origin
from cocoascout.field.outbreaks import CROWN_M2
from cocoascout.field.shapes import Shape, cells_inside, to_metres
from cocoascout.field.sites import is_in_region, site_of

RIM_M = 3.0
"""One more row of trees. Growth further out than this is a new suspect anyway."""
MORE_SHARE, MORE_M2 = 0.25, CROWN_M2 / 2
DEEPER = 0.1
"""These three are not measured. They are low, since a needless visit costs less than a hidden outbreak."""


@dataclass(frozen=True)
class ScoredFlight:
    evidence: Evidence
    threshold: float

    def flagged(self, outline: Shape, within_m: float) -> tuple[float, float] | None:
        """The square metres over the threshold around an outline, and how far over on average. None if not judged."""
        site = site_of(self.evidence, outline)
        if site is None or not is_in_region(site, *outline.bounds[:2]):
            return None
        around_m = to_metres(site.frame, outline).buffer(within_m)
        window, part = site.grid.window(shapely.get_coordinates(around_m))
        scores = site.score[window][cells_inside(part, around_m)]
        if not np.isfinite(scores).any():
            return None
        over = scores[scores >= self.threshold] - self.threshold
        return len(over) * site.grid.cell_m**2, float(over.mean()) if len(over) else 0.0


def reopen_what_is_worse(
    draft: Draft, ids: set[str], before: ScoredFlight, now: ScoredFlight, *, margin_m: float
) -> None:
    """Of these places, if they were rejected after another flight. Areas are compared, so no offset hides growth."""
    for place in (draft.places[name] for name in sorted(ids & draft.places.keys())):
        rejections = place.standing_of(REJECTIONS)
        is_rejected = place.origin == Origin.MODEL and place.decision in REJECTIONS
        if not is_rejected or any(event.made_in == draft.prefix for event in rejections):
            continue
        was, is_now = (flight.flagged(place.fixed_outline, margin_m + RIM_M) for flight in (before, now))
        if was is None or is_now is None:
            continue
        (was_m2, was_over), (now_m2, now_over) = was, is_now
        is_larger = now_m2 - was_m2 >= max(MORE_M2, MORE_SHARE * was_m2)
        is_deeper = now_m2 >= MORE_M2 and now_over - was_over >= DEEPER
        if is_larger or is_deeper:
            draft.add(draft.event_on(place, Action.WORSE), place)
