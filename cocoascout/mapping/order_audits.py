"""The felling audit of `compare`, for each order's own ground."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cocoascout.core.evidence import Evidence
from cocoascout.core.geo import LocalFrame
from cocoascout.core.i18n import Message
from cocoascout.field.shapes import Shape, merged, polygons, to_degrees, to_metres
from cocoascout.field.work.order import Order
from cocoascout.mapping.compare.felling import Audit, plantable, sort_ground
from cocoascout.mapping.compare.open_ground import Ground
from cocoascout.mapping.compare.register import Placed
from cocoascout.mapping.compare.words import OUTCOMES
from cocoascout.mapping.exports.data_files import as_csv

AUDITS_FILE = "order-audits.csv"
SEAM_M = 0.1
"""Neighbours' orders are looked at as one clearing, so that their common border is not taken for its edge."""
LEAST_PART_M2 = 0.5


@dataclass(frozen=True)
class OrderAudit:
    order: Order
    audit: Audit
    flown: str | None
    cleared: Shape
    """In longitude and latitude."""

    @property
    def line(self) -> Message:
        return Message(
            "Felling of {ids}: {outcome}", ids=self.order.number, outcome=OUTCOMES[self.audit.outcome].meaning
        )

    def row(self) -> dict[str, Any]:
        return {"number": self.order.number, "plot": self.order.label, **self.to_json()}

    def to_json(self) -> dict[str, Any]:
        areas = {f"{kind.name.lower()}_ha": round(shape.area / 1e4, 4) for kind, shape in self.audit.ground_m.items()}
        return {"outcome": self.audit.outcome.value, "flown": self.flown, **areas}


def audit_orders(
    orders: Sequence[Order], frame: LocalFrame, sites: Sequence[Placed], later: Evidence
) -> list[OrderAudit]:
    """`sites` are the later survey's, laid over the orders in this frame."""
    grounds_m = [to_metres(frame, order.ground) for order in orders]
    clearings_m = polygons(merged([ground_m.buffer(SEAM_M) for ground_m in grounds_m]))
    sorted_m = [sort_ground(clearing_m, sites, later.picture) for clearing_m in clearings_m]
    kinds_m = {kind: merged([ground[kind] for ground in sorted_m]) for kind in Ground}
    audits = []
    for order, zone_m in zip(orders, grounds_m):
        ground_m, replant_m = _within(kinds_m, zone_m), to_metres(frame, order.replant)
        ids = [outbreak.id for outbreak in order.outbreaks]
        audit = Audit(ids, zone_m, zone_m - replant_m, ground_m, plantable(replant_m, kinds_m, order.rules.cordon_m))
        audits.append(OrderAudit(order, audit, later.flown_on, to_degrees(frame, ground_m[Ground.CLEARED])))
    return audits


def audits_csv(audits: Sequence[OrderAudit]) -> str:
    rows = [audit.row() for audit in audits]
    return as_csv(list(rows[0]), rows)


def _within(kinds_m: Mapping[Ground, Shape], zone_m: Shape) -> dict[Ground, Shape]:
    parts = {kind: polygons(shape_m & zone_m) for kind, shape_m in kinds_m.items()}
    return {kind: merged([part for part in found if part.area >= LEAST_PART_M2]) for kind, found in parts.items()}
