"""Counts once an outbreak that several flights saw, whole or in part.

Where one flight carries on from another, each place counts as the later one has it, and an unvisited suspect on ground
that it judged again is dropped.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from cocoascout.field.outbreaks import SPECK_M2
from cocoascout.field.shapes import METRE_DEG, Shape, area_m2, merged, tidy
from cocoascout.field.suspects import Status, Suspect
from cocoascout.mapping.compare.register import GPS_ERROR_M
from cocoascout.mapping.district.flights import Flight


@dataclass(frozen=True)
class FlightSuspect:
    flight: Flight
    suspect: Suspect


@dataclass(frozen=True)
class MergedOutbreak:
    suspect: Suspect
    """Under the id of its first sighting."""
    sightings: Sequence[FlightSuspect]
    """Confirmed first, then the largest."""


def merge_outbreaks(flights: Sequence[Flight]) -> list[MergedOutbreak]:
    from scipy.sparse import coo_array  # it takes long to import
    from scipy.sparse.csgraph import connected_components

    sightings = [FlightSuspect(flight, suspect) for flight in flights for suspect in flight.suspects]
    if not sightings:
        return []
    sightings.sort(key=lambda s: (s.suspect.status != Status.CONFIRMED, -s.suspect.area_m2, s.suspect.id))
    squeeze = math.cos(math.radians(np.median([sighting.suspect.lonlat[1] for sighting in sightings])))
    outlines = shapely.transform([s.suspect.outline for s in sightings], lambda lonlat: lonlat * (squeeze, 1))
    pairs = shapely.STRtree(outlines).query(outlines, "dwithin", GPS_ERROR_M * METRE_DEG)
    names = np.array([sighting.flight.name for sighting in sightings])
    pairs = pairs[:, names[pairs[0]] != names[pairs[1]]]
    _, labels = connected_components(coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (len(sightings),) * 2))
    groups: dict[int, list[FlightSuspect]] = {}
    for label, sighting in zip(labels.tolist(), sightings):
        groups.setdefault(label, []).append(sighting)
    return [outbreak for group in groups.values() for outbreak in _outbreaks(group)]


def _outbreaks(group: Sequence[FlightSuspect]) -> list[MergedOutbreak]:
    """A sighting adds only ground that GPS error cannot explain, or a shifted copy would inflate the outline.

    Ground that no scout has confirmed stays a suspect of its own, even beside a confirmed outbreak.
    """
    if len(group) == 1:
        return [MergedOutbreak(group[0].suspect, group)]
    parts: dict[Status, list[FlightSuspect]] = {}
    outlines: dict[Status, list[Shape]] = {}
    for index, sighting in enumerate(group):
        others = [other for other in group[:index] if other.flight is not sighting.flight]
        explained = [
            o.suspect.outline.buffer(GPS_ERROR_M * METRE_DEG) & o.flight.judged | o.suspect.outline for o in others
        ]
        extra = merged(sighting.suspect.outline - merged(explained))
        adds = not others or float(area_m2(extra)) >= SPECK_M2
        status = sighting.suspect.status if adds else group[0].suspect.status
        parts.setdefault(status, []).append(sighting)
        outlines.setdefault(status, []).extend([extra] * adds)
    return [
        MergedOutbreak(_redrawn(parts[status][0], tidy(merged(outlines[status]))), parts[status]) for status in parts
    ]


def _redrawn(sighting: FlightSuspect, outline: Shape) -> Suspect:
    suspect, area = sighting.suspect, float(area_m2(outline))
    lonlat = (
        suspect.lonlat if outline.intersects(shapely.Point(suspect.lonlat)) else outline.point_on_surface().coords[0]
    )
    trees = max(1, suspect.trees + sighting.flight.rules.trees_in(area - suspect.area_m2))
    return replace(suspect, outline=outline, lonlat=lonlat, area_m2=round(area, 1), trees=trees)
