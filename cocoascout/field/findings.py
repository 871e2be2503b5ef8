"""Everything that maps, exports and orders say, worked out once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import shapely

from cocoascout.core.evidence import Evidence
from cocoascout.core.i18n import Message
from cocoascout.field.crown_cover import crowns_ha
from cocoascout.field.log.events import Action, Origin
from cocoascout.field.log.record import FieldRecord
from cocoascout.field.log.sharing import orders_answered_for
from cocoascout.field.plots import Plot
from cocoascout.field.register import Register
from cocoascout.field.rules import Rules
from cocoascout.field.shade import PlotShade, Shade
from cocoascout.field.shapes import METRE_DEG, Shape, area_m2, hectares, merged
from cocoascout.field.sites import extent
from cocoascout.field.suspects import Status, Suspect, list_places
from cocoascout.field.work.ledger import IssuedOrder, Step
from cocoascout.field.work.pairing import Pairing, pair_orders
from cocoascout.field.work.shares import due_orders
from cocoascout.field.zones import WORK_KINDS, Kind, Zone, draw_zones, survey_ground

NEAR_FLIGHT_M = 200.0
"""A plot this near was likely meant to be flown. Those further off are the rest of a cooperative's register."""
ONE_FARM_M = 1000.0
ROUNDING_HA = 1e-4


@dataclass(frozen=True)
class PlotAreas:
    plot: Plot
    area_ha: float
    hectares: Mapping[Kind, float]
    confirmed_ha: Mapping[Kind, float]
    """The part of `hectares` that is not provisional."""
    crowns_ha: float | None = None
    shade: PlotShade | None = None

    @property
    def judged_ha(self) -> float:
        return max(0.0, round(self.area_ha - self.hectares[Kind.UNSEEN], 4))

    @property
    def flown(self) -> bool:
        return self.judged_ha > ROUNDING_HA or self.hectares[Kind.REMOVAL] > 0


@dataclass(frozen=True)
class Findings:
    suspects: Sequence[Suspect]
    """Confirmed, then suspected, then rejected; by falling score within each."""
    spots: Sequence[Suspect]
    """Random spot checks, oldest first. A confirmed one is a suspect too."""
    zones: Sequence[Zone]
    judged: Shape
    """All the ground that the model judged, in the plots or not."""
    crowns_ha: float | None
    """Of that ground. None if the model cannot tell crowns from the rest."""
    plots: Sequence[PlotAreas]
    """Those near the flight or an outbreak."""
    far_plots: Sequence[Plot]
    """The rest of the plot file. Nothing that is drawn or exported gives more than their number."""
    rules: Rules
    threshold: float
    disputes: Sequence[Message]
    """Plots or rules that two copies gave differently."""
    model_outlines: Mapping[str, Shape]
    """What the model flags now, by id."""
    orders: Sequence[IssuedOrder] = ()
    """Those that this survey answers for, oldest first."""
    others_orders: Sequence[IssuedOrder] = ()
    """Those of neighbouring or later surveys. Their ground is not ordered again."""
    is_flown: bool = True
    plot_notes: Sequence[Message] = ()
    """The columns of the plot file that were taken for label and farmer, and the plots that were left out."""
    shade: Shade = field(default_factory=Shade)
    notices: Sequence[Message] = ()
    """From the command that wrote the folder, such as that a file is open in another program."""

    def count(self, status: Status) -> int:
        return sum(suspect.status == status for suspect in self.suspects)

    @property
    def dismissed(self) -> int:
        """How many of the rejected no scout has seen."""
        return sum(suspect.decision == Action.DISMISSED for suspect in self.suspects)

    @property
    def places(self) -> dict[str, Suspect]:
        """Suspects and spot checks, by id."""
        return {place.id: place for place in (*self.suspects, *self.spots)}

    @property
    def in_doubt(self) -> list[Suspect]:
        """Those that a person must look at, for a reason of their own."""
        return [place for place in self.places.values() if place.doubt and place.doubt not in self.disputes]

    @property
    def to_settle(self) -> list[Message]:
        """Everything that waits for a person, each with what follows from it."""
        said = [Message("{why} Until then there is no order.", why=dispute) for dispute in self.disputes]
        for place in self.in_doubt:
            if place.status != Status.CONFIRMED:
                remedy = Message("Nothing is felled there until it gets a new verdict.")
            elif place.lacks_edge:
                remedy = Message('Its order is held: confirm it as "whole plot", or give the outline walked.')
            elif place.is_held:
                remedy = Message("Its order is held: correct the verdict, or accept a larger outline.")
            else:
                remedy = Message("Its order is unchanged: correct the verdict, or accept a larger outline.")
            said.append(Message("{id}: {why} {remedy}", id=place.id, why=place.doubt, remedy=remedy))
        return said + self.order_notices

    @cached_property
    def order_pairings(self) -> list[Pairing]:
        closed = [order for order in self.orders if order.felling]
        due = due_orders(
            self.suspects,
            self.zones,
            plots=[areas.plot for areas in self.plots],
            unseen_ha={areas.plot.label: areas.hectares[Kind.UNSEEN] for areas in self.plots if self.is_flown},
            rules=self.rules,
            taken=[order.version.ground for order in (*closed, *self.others_orders) if not order.is_cancelled],
        )
        return pair_orders(due, self.orders, {place.id for place in self.suspects if place.is_held})

    @cached_property
    def order_notices(self) -> list[Message]:
        """Of papers that no longer hold, payments made twice, and outbreaks that felled ground should not have."""
        if not self.orders:
            return []
        said = [notice for pairing in self.order_pairings if (notice := pairing.notice)]
        live = [order for order in self.orders if not order.is_cancelled]
        for order in live:
            if len(numbers := {work.order.number or "" for work in order.done(Step.PAID)}) > 1:
                said.append(
                    Message("The same ground was paid for under {numbers}.", numbers=", ".join(sorted(numbers)))
                )
        versions = [*(order.version for order in live), *(pairing.due for pairing in self.order_pairings)]
        covered = {outbreak.id for version in versions if version for outbreak in version.outbreaks}
        for suspect in (suspect for suspect in self.suspects if suspect.is_ordered and suspect.id not in covered):
            for order in (
                order for order in live if order.felling and order.version.ground.intersects(suspect.outline)
            ):
                left = Message(
                    "{id} stands on ground that {number} should have cleared. Finish that work: it gets no new order.",
                    id=suspect.id,
                    number=order.number,
                )
                said.append(left)
        return said

    @property
    def widespread(self) -> list[Message]:
        """Of the suspects that decline throughout."""
        return [
            Message("{name} is declining throughout. The scouts' route crosses it.", name=suspect.plot or suspect.id)
            for suspect in self.suspects
            if suspect.is_throughout and suspect.status == Status.SUSPECTED
        ]

    @property
    def tally(self) -> Message:
        return Message(
            "To check: {suspected}. Confirmed: {confirmed}. Rejected: {rejected}. Not cocoa: {dismissed}.",
            suspected=self.count(Status.SUSPECTED),
            confirmed=self.count(Status.CONFIRMED),
            rejected=self.count(Status.REJECTED) - self.dismissed,
            dismissed=self.dismissed,
        )

    def shapes(self, kind: Kind, status: Status | None = None) -> list[Shape]:
        return [zone.shape for zone in self.zones if zone.kind == kind and status in (None, zone.status)]

    def ground(self, kind: Kind, status: Status | None = None) -> Shape:
        return merged(self.shapes(kind, status))

    def hectares(self, kind: Kind, status: Status | None = None) -> float:
        return hectares(self.shapes(kind, status))

    @property
    def judged_ha(self) -> float:
        return hectares(self.judged)


def assess(evidence: Evidence, record: FieldRecord) -> Findings:
    places, model_outlines = list_places(evidence, record)
    suspects = [place for place in places if place.is_suspect]
    earlier = tuple(record.earlier_margins_m)
    spots = {place.id: place for place in places if place.origin == Origin.SPOT and not place.id.startswith(earlier)}
    own_orders = orders_answered_for(record, evidence.survey_id)
    zones = draw_zones(suspects, record.rules)
    is_near = _are_near(record.plots, evidence, zones)
    plots = [plot for plot, near in zip(record.plots, is_near) if near]
    judged, unseen = survey_ground(evidence, plots)
    all_crowns_ha, plots_crowns_ha = crowns_ha(evidence, plots)
    by_plot = zip(plot_areas(plots, zones + unseen), plots_crowns_ha)
    shade = Shade.of(evidence)
    return Findings(
        suspects=suspects,
        spots=[spots[name] for name in record.places if name in spots],
        zones=zones + unseen,
        judged=judged,
        crowns_ha=all_crowns_ha,
        plots=[replace(areas, crowns_ha=area_ha, shade=shade.over(areas.plot)) for areas, area_ha in by_plot],
        far_plots=[plot for plot, near in zip(record.plots, is_near) if not near],
        rules=record.rules,
        threshold=record.rules.threshold_or(evidence.threshold),
        disputes=record.disputes,
        model_outlines=model_outlines,
        orders=list(own_orders.values()),
        others_orders=[order for number, order in record.orders.items() if number not in own_orders],
        is_flown=bool(evidence.sites),
        plot_notes=record.plots.notes,
        shade=shade,
    )


def plot_areas(plots: Sequence[Plot], zones: Sequence[Zone]) -> list[PlotAreas]:
    shapes = np.array([plot.shape for plot in plots], object)
    every, confirmed = {}, {}
    for kind in Kind:
        of_kind = [zone for zone in zones if zone.kind == kind]
        parts = np.array([zone.shape for zone in of_kind], object)
        is_confirmed = np.array([zone.status == Status.CONFIRMED for zone in of_kind], bool)
        in_plots, in_parts = shapely.STRtree(parts).query(shapes, "intersects")
        common_ha = area_m2(shapely.intersection(shapes[in_plots], parts[in_parts])) / 1e4
        every[kind] = np.bincount(in_plots, common_ha, len(plots)).round(4).tolist()
        confirmed[kind] = np.bincount(in_plots, common_ha * is_confirmed[in_parts], len(plots)).round(4).tolist()
    return [
        PlotAreas(
            plot=plot,
            area_ha=round(area / 1e4, 4),
            hectares={kind: float(every[kind][index]) for kind in Kind},
            confirmed_ha={kind: float(confirmed[kind][index]) for kind in WORK_KINDS},
        )
        for index, (plot, area) in enumerate(zip(plots, area_m2(shapes).tolist()))
    ]


def _are_near(plots: Register, evidence: Evidence, zones: Sequence[Zone]) -> list[bool]:
    if plots and not evidence.sites:  # with no position yet, only one farm's file can be told to be the flight's
        sides_deg = np.ptp(shapely.total_bounds(plots.tree.geometries).reshape(2, 2), axis=0)
        if sides_deg.max() < ONE_FARM_M * METRE_DEG:
            return [True] * len(plots)
    flown = [extent(site, NEAR_FLIGHT_M) for site in evidence.sites]
    to_fell = [zone.shape for zone in zones if zone.kind == Kind.REMOVAL]
    _, near = plots.tree.query(np.array(flown + to_fell, object), "intersects")
    return list(np.isin(np.arange(len(plots)), near))
