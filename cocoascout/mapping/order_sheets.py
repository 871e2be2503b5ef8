"""Work orders as A4 sheets to sign, with their corners for a GPS unit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from cocoascout.core.arrays import Array
from cocoascout.core.evidence import Evidence
from cocoascout.core.i18n import _
from cocoascout.field.findings import Findings
from cocoascout.field.orders import MAX_CORNERS, Order
from cocoascout.field.suspects import Status
from cocoascout.field.zones import Kind
from cocoascout.mapping.exports.devices import Waypoint, gpx
from cocoascout.mapping.paper import Sketch, render

MAP_MM = (122, 104)
LABELS_APART_MM = 5
CORNERS_FILE = "orders.gpx"


@dataclass(frozen=True)
class Corner:
    name: str
    lon: float
    lat: float
    at_mm: Array
    label_at_mm: Array | None
    """None where the label would cover another."""


@dataclass(frozen=True)
class Papers:
    page: str
    gpx: str


def order_papers(evidence: Evidence, findings: Findings, orders: Sequence[Order]) -> Papers:
    sheets, points = [], []
    for number, order in enumerate(orders, 1):
        outlines = [suspect.outline for suspect in order.outbreaks]
        shown = shapely.geometrycollections([shapely.multipoints(np.concatenate(order.corners)), *outlines])
        sketch = Sketch.around(evidence, shown, MAP_MM)
        corners = _corners(order, sketch)
        islands = [_letter(i) for i, ring in enumerate(order.corners) if not shapely.LinearRing(ring).is_ccw]
        sheets.append((order, sketch, corners, islands))
        label = order.plot.label if order.plot else ""
        points += [Waypoint(f"{number}-{corner.name}", (corner.lon, corner.lat), label) for corner in corners]
    page = render(
        "orders.html",
        evidence,
        sheets=sheets,
        findings=findings,
        zones={kind: findings.shapes(kind, Status.CONFIRMED) for kind in Kind},
        plots=[areas.plot.shape for areas in findings.plots],
        unseen_ha={areas.plot.label: areas.hectares[Kind.UNSEEN] for areas in findings.plots if evidence.sites},
        waiting=Counter(suspect.plot for suspect in findings.suspects if suspect.status == Status.SUSPECTED),
        held=Counter(
            suspect.plot for suspect in findings.suspects if suspect.status == Status.CONFIRMED and suspect.is_held
        ),
        corners_per_sheet=MAX_CORNERS,
    )
    return Papers(page, gpx(_("Corners of the removal zones"), points))


def _corners(order: Order, sketch: Sketch) -> list[Corner]:
    corners, labels_mm = [], np.empty((0, 2))
    for index, ring in enumerate(order.corners):
        ring_mm = sketch.at(ring)
        for number, ((lon, lat), at_mm) in enumerate(zip(ring.tolist(), ring_mm), 1):
            outwards = at_mm - ring_mm.mean(0)
            label_mm = (at_mm + outwards / (np.hypot(*outwards) + 1e-9) * (3.6, 2.6)).round(2)
            clear = bool((np.hypot(*(labels_mm - label_mm).T) >= LABELS_APART_MM).all())
            labels_mm = np.vstack([labels_mm, label_mm]) if clear else labels_mm
            corners.append(Corner(f"{_letter(index)}{number}", lon, lat, at_mm, label_mm if clear else None))
    return corners


def _letter(index: int) -> str:
    return chr(ord("A") + index % 26) * (index // 26 + 1)
