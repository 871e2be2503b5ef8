"""Two surveys in, what changed out. Everything is placed where the earlier survey and its work orders have it."""

from collections.abc import Sequence
from dataclasses import dataclass

import shapely

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Cover, Evidence
from cocoascout.core.geo import LocalFrame
from cocoascout.core.i18n import Message
from cocoascout.field.findings import Findings
from cocoascout.field.shapes import Shape, merged, polygons, to_metres, traced
from cocoascout.field.sites import extent
from cocoascout.field.suspects import Status
from cocoascout.field.zones import Kind
from cocoascout.mapping.compare.changes import Change, ComparedSurvey, Outline, find_changes
from cocoascout.mapping.compare.felling import Audit, plantable, sort_ground
from cocoascout.mapping.compare.open_ground import Ground
from cocoascout.mapping.compare.register import GPS_ERROR_M, Placed, register

LEAST_SHARED = 1 / 3
"""Of the smaller flight. Flights over neighbouring hectares that each run 10 m past the boundary share a quarter."""


@dataclass(frozen=True)
class SurveyComparison:
    """Shapes are in the metres of `frame`."""

    frame: LocalFrame
    before: ComparedSurvey
    after: ComparedSurvey
    changes: Sequence[Change]
    audits: Sequence[Audit]
    compared_m: Shape
    """Judged by both surveys."""
    not_seen_again_m: Shape
    """Judged by the earlier survey alone, within its plots if it has any."""
    notes: Sequence[Message]


def compare(before: Evidence, was: Findings, after: Evidence, now: Findings) -> SurveyComparison:
    if before.closeups or after.closeups:
        raise UserError("Close-ups cannot be compared. Choose two surveys flown above the canopy.")
    if not merged([extent(site) for site in before.sites]).intersects(merged([extent(site) for site in after.sites])):
        raise UserError(
            "{before} and {after} share no ground. Choose two surveys of the same farm.",
            before=before.name,
            after=after.name,
        )
    frame = before.sites[0].frame
    fixed = [Placed.by_gps(site, frame) for site in before.sites]
    _check_same_farm(before, was, after)
    moved = [register(Placed.by_gps(site, frame), fixed) for site in after.sites]
    earlier, later = _survey(before, was, fixed), _survey(after, now, moved)
    audits = [_audit(zone, was, frame, later) for zone in was.shapes(Kind.REMOVAL, Status.CONFIRMED)]
    felling_m = {kind: merged([audit.ground_m[kind] for audit in audits]) for kind in Ground}
    judged_before_m = to_metres(frame, was.judged)
    judged_after_m = merged([felling_m[Ground.CLEARED], *(_to_common(part, moved) for part in polygons(now.judged))])
    farm_m = to_metres(frame, merged([areas.plot.shape for areas in was.plots])) & judged_before_m
    missed_m = (farm_m if farm_m.area else judged_before_m) - judged_after_m
    return SurveyComparison(
        frame,
        earlier,
        later,
        find_changes(earlier, later, felling_m),
        audits,
        merged(judged_before_m & judged_after_m),
        merged(missed_m.buffer(-1).buffer(1, join_style="mitre")),
        _notes(before, after, moved),
    )


def _check_same_farm(before: Evidence, was: Findings, after: Evidence) -> None:
    frame = before.sites[0].frame
    earlier_m, later_m = _overflown_m(before, frame), _overflown_m(after, frame)
    is_shared = (earlier_m & later_m).area >= LEAST_SHARED * min(earlier_m.area, later_m.area)
    # A flight that checks a felling on the boundary lies mostly outside the farm.
    confirmed_m = to_metres(frame, merged([s.outline for s in was.suspects if s.status == Status.CONFIRMED]))
    if not is_shared and not any(later_m.contains(part_m) for part_m in polygons(confirmed_m)):
        raise UserError(
            "{before} and {after} share only the margins of their pictures, as neighbouring farms do. Choose two "
            "surveys of the same farm.",
            before=before.name,
            after=after.name,
        )


def _overflown_m(evidence: Evidence, frame: LocalFrame) -> Shape:
    """The ground that was meant: under the flight and not around it, or all that an orthomosaic shows."""
    parts_m = []
    for site in evidence.sites:
        if len(site.track_m):
            own_m = shapely.multipoints(site.track_m).convex_hull.buffer(GPS_ERROR_M)
        else:
            own_m = traced(site.grid, site.cover != Cover.NOT_PHOTOGRAPHED)
        parts_m.append(shapely.transform(own_m, Placed.by_gps(site, frame).to_common))
    return merged(parts_m)


def _survey(evidence: Evidence, findings: Findings, sites: Sequence[Placed]) -> ComparedSurvey:
    outlines = [Outline(suspect, _to_common(suspect.outline, sites)) for suspect in findings.suspects]
    return ComparedSurvey(evidence, sites, outlines, findings.threshold)


def _to_common(shape: Shape, sites: Sequence[Placed]) -> Shape:
    placed = min(sites, key=lambda placed: extent(placed.site).distance(shape.envelope))
    return shapely.make_valid(shapely.transform(to_metres(placed.site.frame, shape), placed.to_common))


def _audit(zone: Shape, was: Findings, frame: LocalFrame, later: ComparedSurvey) -> Audit:
    ids = [s.id for s in was.suspects if s.status == Status.CONFIRMED and s.outline.intersects(zone)]
    zone_m = to_metres(frame, zone)
    replant_m = merged(to_metres(frame, was.ground(Kind.REPLANT, Status.CONFIRMED)) & zone_m)
    ground_m = sort_ground(zone_m, later.sites, later.evidence.picture)
    return Audit(ids, zone_m, zone_m - replant_m, ground_m, plantable(replant_m, ground_m, was.rules.cordon_m))


def _notes(before: Evidence, after: Evidence, moved: Sequence[Placed]) -> list[Message]:
    notes = [
        Message(
            "The imagery of the two flights could not be matched, so changes within {metres:g} m of an outbreak are "
            "not shown and the felling is not checked. Fly again over more of the standing cocoa.",
            metres=GPS_ERROR_M,
        )
        if placed.offset_m is None
        else Message(
            "The later flight was moved {offset:.1f} m to lie on the earlier one. They now agree within {error:.1f} m.",
            offset=abs(placed.offset_m),
            error=placed.error_m,
        )
        for placed in sorted(moved, key=lambda placed: placed.offset_m is not None)
    ]
    if before.model != after.model:
        notes.append(Message("The surveys used different models, so some changes may come from the model."))
    return list(dict.fromkeys(notes))
