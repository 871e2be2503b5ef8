"""The preview of a flight plan."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from cocoascout.core.arrays import Array
from cocoascout.core.i18n import Message, in_each_language
from cocoascout.field.plots import Plot
from cocoascout.field.register import listed
from cocoascout.field.shapes import Shape, collection, feature, hectares, merged
from cocoascout.mapping.layers import corners_of, drawn
from cocoascout.mapping.map_page import STATIC, build_page


@dataclass(frozen=True, eq=False)
class Route:
    """One mission file."""

    path: Path
    takeoff_lonlat: Array
    photos_lonlat: Array
    heights_m: Array
    """Of each photo, above take-off."""
    duration_s: float
    plots: Sequence[str] = ()
    """The labels of those that it flies over."""
    notes: Sequence[Message] = ()
    """Its heights, and where to take off for them to hold."""
    takeoff_area: Shape | None = None
    """Where the land is known and no take-off point was given."""
    lowest_lonlat: Array | None = None
    """In that area."""

    @property
    def minutes(self) -> int:
        return math.ceil(self.duration_s / 60)

    @property
    def summary(self) -> Message:
        return Message("about {minutes} min, {photos} photos", minutes=self.minutes, photos=len(self.photos_lonlat))


def plan_page(
    name: str, routes: Sequence[Route], plots: Sequence[Plot], ground: Sequence[Shape], notes: Sequence[Message]
) -> str:
    tracks = [np.vstack([route.takeoff_lonlat, route.photos_lonlat]) for route in routes]
    areas = [route.takeoff_area for route in routes if route.takeoff_area]
    data = {
        "name": name,
        "routes": [
            {
                "file": r.path.name,
                "minutes": r.minutes,
                "plots": listed(r.plots),
                "summary": in_each_language(r.summary),
                "notes": [in_each_language(note) for note in r.notes],
                "takeoff_area": r.takeoff_area and feature(drawn(r.takeoff_area), {}),
                "lowest": None if r.lowest_lonlat is None else r.lowest_lonlat[::-1].round(7).tolist(),
                "track": track[:, ::-1].round(7).tolist(),
            }
            for r, track in zip(routes, tracks)
        ],
        "plots": collection(feature(drawn(plot.shape), {"label": plot.label}) for plot in plots),
        "ground": feature(drawn(merged(ground)), {}),
        "ground_ha": hectares(merged(ground)),
        "bounds": corners_of([*ground, *areas, *map(shapely.multipoints, tracks)]),
        "notes": [in_each_language(note) for note in notes],
    }
    return build_page(name, data, [STATIC / "plan.js"])
