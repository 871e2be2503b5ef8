"""Work orders as A4 sheets to sign, with their corners for a GPS unit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import shapely

from cocoascout.core.arrays import Array
from cocoascout.core.evidence import Evidence
from cocoascout.core.i18n import _
from cocoascout.field.findings import Findings
from cocoascout.field.work.order import Order
from cocoascout.field.work.shares import MAX_CORNERS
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


class Papers:
    """Gathers one survey's orders at a time, in the current language."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.orders: list[Order] = []
        self._pages: list[str] = []
        self._points: list[Waypoint] = []

    def add(self, evidence: Evidence, findings: Findings, orders: Sequence[Order]) -> Self:
        """Only the picture and the borders behind an order come from the survey."""
        plots = [areas.plot.shape for areas in findings.plots]
        for order in orders:
            outlines = [outbreak.outline for outbreak in order.outbreaks]
            shown = shapely.geometrycollections([shapely.multipoints(np.concatenate(order.corners)), *outlines])
            sketch = Sketch.around(evidence, shown, MAP_MM)
            corners = _corners(order, sketch)
            page = render(
                "order.html",
                evidence=evidence,
                order=order,
                sketch=sketch,
                corners=corners,
                islands=[_letter(i) for i, ring in enumerate(order.corners) if not shapely.LinearRing(ring).is_ccw],
                plots=plots,
                corners_per_sheet=MAX_CORNERS,
            )
            self.orders.append(order)
            self._pages.append(page)
            digits = (order.number or "").rpartition("-")[2]
            self._points += [Waypoint(f"{digits}-{c.name}", (c.lon, c.lat), order.label or "") for c in corners]
        return self

    @property
    def page(self) -> str:
        return render("orders.html", name=self.name, pages=self._pages)

    @property
    def gpx(self) -> str:
        return gpx(_("Corners of the removal zones"), self._points)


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
