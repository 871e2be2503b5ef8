"""An outbreak that is known only by a picture of it, and is found again in other pictures by matching that."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely
from shapely.affinity import affine_transform

from cocoascout.core.camera import to_ground
from cocoascout.core.evidence import Site, View
from cocoascout.core.matching import Features, Matches, match
from cocoascout.field.shapes import Shape
from cocoascout.stream.picture_track import SURE_MATCHES

FeaturesOf = Callable[[str], Features]
SPREAD = 7
"""Any spot is in many pictures, so trying every seventh first finds one of them soonest."""


@dataclass(eq=False)
class Sighting:
    features: Features
    outline: Shape
    """In the units of `Features.xy`."""
    seen_in: dict[str, Shape | None] = field(default_factory=dict)
    """By view, the outline there; None where it was looked for in vain."""

    def ground_in(self, site: Site, features_of: FeaturesOf) -> Shape | None:
        """In the site's metres. None if none of its views shows it."""
        known = (view for view in site.views if self.seen_in.get(view.key))
        untried = spread_out(site.views)
        first = next(known, None) or next((view for view in untried if self._outline_in(view, features_of)), None)
        if first is None:
            return None
        # The view from straight above is the least misled by the height of the trees.
        middle_m = shapely.get_coordinates(self._on_ground(site, first).centroid)
        above = site.views[int(np.linalg.norm([v.pose.position_m[:2] for v in site.views] - middle_m, axis=1).argmin())]
        return self._on_ground(site, above if self._outline_in(above, features_of) else first)

    def _outline_in(self, view: View, features_of: FeaturesOf) -> Shape | None:
        if view.key not in self.seen_in:
            self.seen_in[view.key] = None
            if view.aligned and (moved := sure_match(features_of(view.key), self.features)):
                turn, shift = moved.turn, moved.shift
                outline = affine_transform(
                    self.outline, [turn.real, -turn.imag, turn.imag, turn.real, shift.real, shift.imag]
                )
                self.seen_in[view.key] = outline if frame_of(view).contains(outline.centroid) else None
        return self.seen_in[view.key]

    def _on_ground(self, site: Site, view: View) -> Shape:
        shown = shapely.convex_hull(self.seen_in[view.key]) & frame_of(view)
        corners_px = view.camera.from_shares(shapely.get_coordinates(shown))
        corners_m = to_ground(view.camera, view.pose, site.surface, corners_px)
        return shapely.multipoints(np.where(np.isnan(corners_m), view.pose.position_m[:2], corners_m)).convex_hull


def spread_out(views: Sequence[View]) -> Iterator[View]:
    return (view for start in range(SPREAD) for view in views[start::SPREAD])


def sure_match(first: Features, second: Features) -> Matches | None:
    matches = match(first, second)
    return matches if matches and len(matches.first_xy) >= SURE_MATCHES else None


def frame_of(view: View) -> Shape:
    """In the units of `Features.xy`."""
    half = view.camera.size_px / view.camera.size_px.max() / 2
    return shapely.box(*-half, *half)
