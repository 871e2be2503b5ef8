"""What is to be felled, left bare and replanted, and what was not seen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
import shapely

from cocoascout.core.evidence import Cover, Evidence, Site
from cocoascout.field.plots import Plot
from cocoascout.field.rules import Rules
from cocoascout.field.shapes import (
    NOTHING,
    Shape,
    area_m2,
    frame_at,
    grown,
    merged,
    polygons,
    tidy,
    to_degrees,
    to_metres,
    traced,
)
from cocoascout.field.sites import extent
from cocoascout.field.suspects import Status, Suspect

SLIVER_M2 = 0.01
SEAM_M = 0.002
NEIGHBOURHOOD_DEG = 0.01
"""Outbreaks further apart than twice this cannot share a zone under any rules, so each group gets its own frame."""


class Kind(StrEnum):
    OUTBREAK = "outbreak"
    REMOVAL = "removal"
    CORDON = "cordon"
    REPLANT = "replant"
    UNSEEN = "unseen"


WORK_KINDS = (Kind.OUTBREAK, Kind.REMOVAL, Kind.CORDON, Kind.REPLANT)
"""Those that an outbreak causes, and so are confirmed or provisional."""


@dataclass(frozen=True)
class Zone:
    kind: Kind
    status: Status | None
    """Suspected zones are provisional, as are those of a confirmed outbreak that is held. None for unseen ground."""
    shape: Shape
    """One polygon, in longitude and latitude. Zones of one kind do not overlap."""
    cause: Cover | None = None
    """Why it is unseen."""
    outbreaks: Sequence[Suspect] = ()
    """Those that cause it. Zones merge, so there may be several."""

    @cached_property
    def area_m2(self) -> float:
        return round(float(area_m2(self.shape)), 2)

    def properties(self) -> dict[str, str | float | None]:
        return {
            "kind": self.kind.value,
            "status": self.status.value if self.status else "unseen",
            "area_m2": self.area_m2,
            "reason": None if self.cause is None else str(self.cause.reason),
            "outbreak": ", ".join(outbreak.id for outbreak in self.outbreaks) or None,
            "plot": " | ".join(dict.fromkeys(outbreak.plot for outbreak in self.outbreaks if outbreak.plot)) or None,
        }


def draw_zones(suspects: Sequence[Suspect], rules: Rules) -> list[Zone]:
    """Confirmed zones depend on confirmed outbreaks alone. Provisional ones are what the suspects would add."""
    live = [suspect for suspect in suspects if suspect.status != Status.REJECTED]
    outlines = np.array([suspect.outline for suspect in live], object)
    reach = shapely.box(*(shapely.bounds(outlines).reshape(-1, 4) + NEIGHBOURHOOD_DEG * np.array([-1, -1, 1, 1])).T)
    tree = shapely.STRtree(outlines)
    return [
        zone
        for group in polygons(shapely.union_all(reach))
        for zone in _zones_of([live[index] for index in sorted(tree.query(group, "intersects"))], group, rules)
    ]


def survey_ground(evidence: Evidence, plots: Sequence[Plot]) -> tuple[Shape, list[Zone]]:
    """The ground that was judged; and the rest of the plots, or of a flight that has none, with the reasons."""
    farmland = polygons(merged([plot.shape for plot in plots]))
    wanted, photographed, judged, zones = list(farmland), [], [], []
    for site in evidence.sites:
        covers = {
            Cover(code): to_degrees(site.frame, traced(site.grid, site.cover == code))
            for code in np.flatnonzero(np.bincount(site.cover.ravel())).tolist()
            if code != Cover.NOT_PHOTOGRAPHED
        }
        seen = merged(list(covers.values()))
        here = merged(farmland[shapely.intersects(extent(site), farmland)])
        if here.is_empty:
            here = _flown(site, seen)
            wanted.append(here)
        photographed.append(seen)
        judged.append(covers.pop(Cover.JUDGED, NOTHING))
        for cause, shape in covers.items():
            zones += [Zone(Kind.UNSEEN, None, part, cause) for part in _parts(tidy(shape & here))]
    missed, pictured = polygons(wanted), merged(photographed)
    shapely.prepare(pictured)
    missed = missed[~shapely.covers(pictured, missed)]
    touched = shapely.intersects(pictured, missed)
    missed[touched] = shapely.difference(missed[touched], pictured)
    zones += [Zone(Kind.UNSEEN, None, part, Cover.NOT_PHOTOGRAPHED) for part in _parts(tidy(missed))]
    return merged(judged), zones


def _zones_of(suspects: Sequence[Suspect], around: Shape, rules: Rules) -> Iterator[Zone]:
    frame = frame_at(around)
    outlines_m = to_metres(frame, [suspect.outline for suspect in suspects])
    removals_m = grown(outlines_m, np.array([rules.removal_for(suspect.trees) for suspect in suspects]))
    not_cocoa_m = to_metres(frame, rules.not_cocoa & around)
    confirmed = np.array([suspect.is_ordered for suspect in suspects])
    firm_outbreak = firm_removal = NOTHING
    for status in (Status.CONFIRMED, Status.SUSPECTED):
        own = confirmed if status == Status.CONFIRMED else ~confirmed
        if not own.any():
            continue
        outbreak = merged(outlines_m[own]) - firm_outbreak
        cleared = merged(removals_m[own | confirmed])
        removal = cleared if firm_removal.is_empty else _beyond(cleared, firm_removal)
        cocoa_free = polygons(merged([cleared, not_cocoa_m]))
        replant = merged(merged(grown(cocoa_free, -rules.cordon_m)) & removal)
        shapes_m = {
            Kind.OUTBREAK: outbreak,
            Kind.REMOVAL: removal,
            Kind.CORDON: removal - replant,
            Kind.REPLANT: replant,
        }
        for kind, shape_m in shapes_m.items():
            parts_m = polygons(shape_m)
            reaches_m = shapely.STRtree(np.where(own, outlines_m if kind == Kind.OUTBREAK else removals_m, None))
            causes: list[list[Suspect]] = [[] for _part in parts_m]
            for part, cause in sorted(reaches_m.query(parts_m, "intersects").T.tolist()):
                causes[part].append(suspects[cause])
            pieces, part_of = shapely.get_parts(to_degrees(frame, parts_m), return_index=True)
            is_kept = area_m2(pieces) >= SLIVER_M2
            yield from (
                Zone(kind, status, piece, outbreaks=causes[n]) for piece, n in zip(pieces[is_kept], part_of[is_kept])
            )
        firm_outbreak, firm_removal = outbreak, removal


def _beyond(cleared_m: Shape, firm_m: Shape) -> Shape:
    """The two overlap by a hair. Rounding would otherwise open a crack between them, which reads as standing cocoa."""
    parts_m = polygons(cleared_m - firm_m)
    wider_m = shapely.buffer(parts_m[shapely.area(parts_m) > SEAM_M**2], SEAM_M, join_style="mitre")
    return merged(merged(wider_m) & cleared_m)


def _flown(site: Site, photographed: Shape) -> Shape:
    """Everything within the outer edge of the pictures, or between the places where they were taken."""
    track = shapely.multipoints(site.track_m)
    filled = shapely.polygons(shapely.get_exterior_ring(polygons(photographed)))
    return merged([*filled, to_degrees(site.frame, track.convex_hull)])


def _parts(shapes: object) -> list[Shape]:
    parts = polygons(shapes)
    return list(parts[area_m2(parts) >= SLIVER_M2])
