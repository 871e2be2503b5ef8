"""Carries an earlier survey's ids, verdicts, plots, rules and orders into a later one's log.

The entries are copied as they are. It is the later survey that moves, to lie where the earlier one and its orders do.
"""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from cocoascout.core.evidence import Evidence
from cocoascout.core.i18n import Message
from cocoascout.field.ids import prefix_of
from cocoascout.field.log.carried import Carried, Shift, shifted
from cocoascout.field.log.draft import Draft
from cocoascout.field.log.entries import LogEntry, standing
from cocoascout.field.log.record import EntryKind, FieldRecord, replay
from cocoascout.field.log.sharing import to_carry
from cocoascout.field.shapes import METRE_DEG, Shape, merged
from cocoascout.field.sites import extent
from cocoascout.field.work.ledger import OrderKind
from cocoascout.field.worsening import ScoredFlight, reopen_what_is_worse
from cocoascout.mapping.compare.changes import EDGE_M
from cocoascout.mapping.compare.register import GPS_ERROR_M, Placed, register
from cocoascout.mapping.order_audits import audit_orders
from cocoascout.results.folder_state import FolderState
from cocoascout.results.totals import made_with

EDGE_OF_FLIGHT_M = 15.0
"""A flight may see only part of a suspect this near its edge, and so does not take over its id."""


def has_news(own: FolderState, earlier: FolderState, ground: Shape | None) -> bool:
    """Of a whole campaign this is asked often, so it opens neither survey."""
    if ground is None or not (own.totals and earlier.totals):
        return True
    is_laid = (
        _link(own.record, earlier.totals.survey_id or earlier.evidence.survey_id, own.totals.made_with) is not None
    )
    return not is_laid or bool(own.log.lacking(to_carry(earlier.record, ground)))


def carry(
    own: FolderState, earlier: FolderState, ground: Shape | None
) -> tuple[list[LogEntry], dict[str, Shape], list[Message]]:
    """The entries and the model's outlines to add, and what the user should know."""
    before, now, source = earlier.evidence, own.evidence, earlier.record
    entries = own.log.lacking([*to_carry(source, ground), *_settings(own.record, source, with_plots=ground is None)])
    outlines = _outlines(earlier, ground, {entry.subject for entry in entries}) | dict(own.record.model_outlines)
    draft = Draft(replay([*own.record.log, *entries], outlines), now.survey_id)
    link, notices = _link(own.record, before.survey_id, made_with(now)), []
    if link is None:
        placed = _laid_over(now, before)
        may_move = not own.record.carried and not own.record.places
        link = _new_link(earlier, now, placed, may_move=may_move)
        draft.append(LogEntry(EntryKind.CARRIED.value, data=asdict(link)))
        notices = [link.assumption]
        _audit(draft, before, now, placed)
        now = shifted(now, link.shifts)
    flights = (ScoredFlight(e, r.rules.threshold_or(e.threshold)) for e, r in ((before, source), (now, draft.record)))
    reopen_what_is_worse(draft, set(source.places), *flights, margin_m=link.margin_m)
    return [*entries, *draft.entries], outlines, notices


def _link(record: FieldRecord, earlier_id: str, basis: str) -> Carried | None:
    return next((link for link in record.carried if (link.survey_id, link.basis) == (earlier_id, basis)), None)


def _settings(own: FieldRecord, source: FieldRecord, *, with_plots: bool) -> list[LogEntry]:
    """Those that the later survey was not given. A neighbouring flight's plots are not its own."""
    kinds = [EntryKind.RULES, *[EntryKind.PLOTS] * with_plots]
    return [entry for kind in kinds if not standing(own.log, kind) for entry in standing(source.log, kind)]


def _outlines(earlier: FolderState, ground: Shape | None, carried_ids: set[str]) -> dict[str, Shape]:
    inner = None if ground is None else ground.buffer(-EDGE_OF_FLIGHT_M * METRE_DEG)
    flagged = earlier.findings.model_outlines
    open_ids = {name for name, outline in flagged.items() if inner is None or inner.contains(outline)}
    known = {**earlier.record.model_outlines, **flagged}
    return {name: known[name] for name in sorted((open_ids | carried_ids) & known.keys())}


def _laid_over(now: Evidence, before: Evidence) -> list[Placed]:
    """Each of the later survey's sites, in the frame of the earlier one's first. Empty if that has none."""
    if not before.sites:
        return []
    frame = before.sites[0].frame
    fixed = [Placed.by_gps(site, frame) for site in before.sites]
    return [register(Placed.by_gps(site, frame), fixed) for site in now.sites]


def _new_link(earlier: FolderState, now: Evidence, placed: Sequence[Placed], *, may_move: bool) -> Carried:
    before, own_prefix = earlier.evidence, prefix_of(now.survey_id)
    shared = [site for site in placed if any(extent(site.site).intersects(extent(other)) for other in before.sites)]
    matched = [(site, site.offset_m) for site in shared if site.offset_m is not None]
    shifts = [Shift(site.site.frame.lon, site.site.frame.lat, offset.real, offset.imag) for site, offset in matched]
    errors_m = [_error_m(site, before) + (0 if may_move else abs(offset)) for site, offset in matched]
    is_matched = bool(shared) and len(matched) == len(shared)
    return Carried(
        survey_id=before.survey_id,
        name=before.name,
        flown=before.flown_on,
        prefixes=sorted({prefix_of(before.survey_id), *earlier.record.earlier_margins_m} - {own_prefix}),
        into=own_prefix,
        basis=made_with(now),
        margin_m=round(EDGE_M + max(errors_m if is_matched else [GPS_ERROR_M, *errors_m]), 2),
        is_matched=is_matched,
        shifts=shifts if may_move else [],
    )


def _error_m(placed: Placed, before: Evidence) -> float:
    """The site is only shifted, so any difference of heading or scale is left over, and grows towards its edge."""
    twist = abs(placed.turn / Placed.by_gps(placed.site, before.sites[0].frame).turn - 1)
    radius_m = np.ptp(np.reshape(placed.site.grid.bounds_m, (2, 2)), axis=0).max() / 2
    return min(placed.error_m + twist * float(radius_m), GPS_ERROR_M)


def _audit(draft: Draft, before: Evidence, now: Evidence, placed: Sequence[Placed]) -> None:
    """Of each order on ground that both flights photographed."""
    if not placed or now.closeups or before.closeups or now.survey_id == before.survey_id:
        return
    both = merged([extent(site) for site in now.sites]) & merged([extent(site) for site in before.sites])
    live = [order for order in draft.record.orders.values() if not order.is_cancelled]
    unaudited = [order for order in live if all(entry.data["survey"] != draft.prefix for entry in order.audits)]
    orders = [order.version for order in unaudited if both.intersects(order.version.removal)]
    for audit in audit_orders(orders, before.sites[0].frame, placed, now):
        found = {"audit": audit.to_json(), "cleared": audit.cleared.wkb_hex}
        draft.append(
            LogEntry(OrderKind.AUDITED.value, data={"number": audit.order.number, "survey": draft.prefix, **found})
        )
