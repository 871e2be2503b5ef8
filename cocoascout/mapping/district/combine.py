"""The findings of a whole district, as if it were one survey."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from cocoascout.core.i18n import Message
from cocoascout.field.findings import PlotAreas, plot_areas
from cocoascout.field.plots import Plot
from cocoascout.field.rules import Rules
from cocoascout.field.shapes import area_m2, merged, polygons, tidy
from cocoascout.field.suspects import Status
from cocoascout.field.work.accounts import OrderAccount
from cocoascout.field.zones import Kind, Zone, draw_zones
from cocoascout.mapping.district.counting_once import MergedOutbreak, merge_outbreaks
from cocoascout.mapping.district.flights import Flight, without_what_is_superseded

SLIVER_M2 = 1.0


@dataclass(frozen=True)
class PlotRow:
    """A line of the table by plot. A flight that touches no plot stands for one."""

    areas: PlotAreas
    flights: Sequence[Flight]
    """Those that photographed it, the one that saw most first."""
    outbreaks: Sequence[MergedOutbreak]
    """Each is counted in one plot, which holds its deepest point. Its hectares go to the plots that they lie in."""
    reached_by: Sequence[str] = ()
    """The ids of confirmed outbreaks that stand elsewhere, and whose removal reaches into it."""
    accounts: Sequence[OrderAccount] = ()
    """Its orders that are not cancelled."""

    def count(self, status: Status) -> int:
        return sum(outbreak.suspect.status == status for outbreak in self.outbreaks)


@dataclass(frozen=True)
class District:
    name: str
    flights: Sequence[Flight]
    failures: Mapping[str, Message]
    outbreaks: Sequence[MergedOutbreak]
    zones: Sequence[Zone]
    rows: Sequence[PlotRow]
    """The worst first."""
    notices: Sequence[Message] = ()
    """From the command that drew it."""

    @property
    def accounts(self) -> list[OrderAccount]:
        every = (account for flight in self.flights for account in flight.accounts)
        return sorted(
            every, key=lambda account: (account.issued.version.label or "", account.issued.entries[0].entered_s)
        )


def combine(name: str, flights: Sequence[Flight], plots: Sequence[Plot], failures: Mapping[str, Message]) -> District:
    """`flights` are oldest first, and `plots` may include some that nobody has flown. The widest rules apply."""
    flights = without_what_is_superseded(flights)
    given = [*plots, *(plot for flight in flights for plot in flight.plots)]
    plots = list({(plot.label, plot.shape.bounds): plot for plot in [*given, *plots]}.values())
    photographed = np.array([flight.photographed for flight in flights], object)
    touching = set(shapely.STRtree([plot.shape for plot in plots]).query(photographed, "intersects")[0].tolist())
    plots += [Plot(f.name, tidy(f.photographed)) for n, f in enumerate(flights) if n not in touching and f.photographed]
    shapes = np.array([plot.shape for plot in plots], object)

    flown_by: list[list[Flight]] = [[] for _plot in plots]
    in_plots, in_flights = shapely.STRtree(photographed).query(shapes, "intersects")
    seen = shapely.area(shapely.intersection(shapes[in_plots], photographed[in_flights]))
    for pair in np.argsort(-seen, kind="stable"):
        flown_by[in_plots[pair]].append(flights[in_flights[pair]])
    unseen = polygons(
        tidy(polygons(merged([p.shape - merged([f.judged for f in by]) for p, by in zip(plots, flown_by)])))
    )

    outbreaks, held = _by_plot(merge_outbreaks(flights), plots)
    rules = max((flight.rules for flight in flights), key=lambda r: (r.removal_m, r.cordon_m), default=Rules())
    zones = draw_zones([outbreak.suspect for outbreak in outbreaks], rules)
    zones += [Zone(Kind.UNSEEN, None, part) for part in unseen[area_m2(unseen) >= SLIVER_M2]]
    ordered = defaultdict(list)
    for account in (account for flight in flights for account in flight.accounts if not account.issued.is_cancelled):
        ordered[account.issued.version.label].append(account)
    accounts = [ordered[plot.label] for plot in plots]
    areas = map(_with_shade, plot_areas(plots, zones), flown_by)
    rows = sorted(map(PlotRow, areas, flown_by, held, _reached_by(plots, zones), accounts), key=_rank)
    return District(name, flights, failures, outbreaks, zones, rows)


def without_names(district: District) -> District:
    """Flights and plots become numbers, and plots that nobody has flown are left out, as is all free text."""
    labels = sorted({plot.label for flight in district.flights for plot in flight.plots})
    numbers = {label: f"#{number}" for number, label in enumerate(labels, 1)}
    flights = [
        replace(
            flight,
            name=f"({number})",
            link=None,
            plots=[Plot(numbers[plot.label], plot.shape) for plot in flight.plots],
            suspects=[replace(s, plot=None, note="", cause="", earlier=None) for s in flight.suspects],
            accounts=(),
        )
        for number, flight in enumerate(district.flights, 1)
    ]
    return combine("", flights, (), {})


def _with_shade(areas: PlotAreas, flights: Sequence[Flight]) -> PlotAreas:
    """As the latest flight that measured most of the plot counted it."""
    latest_first = sorted(flights, key=lambda flight: flight.flown or "", reverse=True)
    shade = next(filter(None, (flight.shade.over(areas.plot) for flight in latest_first)), None)
    return replace(areas, shade=shade) if shade else areas


def _rank(row: PlotRow) -> tuple[object, ...]:
    confirmed_ha, every_ha = row.areas.confirmed_ha[Kind.REMOVAL], row.areas.hectares[Kind.REMOVAL]
    return -row.count(Status.CONFIRMED), -confirmed_ha, -every_ha, row.areas.plot.label


def _reached_by(plots: Sequence[Plot], zones: Sequence[Zone]) -> list[list[str]]:
    firm = [zone for zone in zones if (zone.kind, zone.status) == (Kind.REMOVAL, Status.CONFIRMED)]
    reached: list[list[str]] = [[] for _plot in plots]
    pairs = shapely.STRtree([plot.shape for plot in plots]).query(
        np.array([z.shape for z in firm], object), "intersects"
    )
    for zone, plot in pairs.T.tolist():
        reached[plot] += [outbreak.id for outbreak in firm[zone].outbreaks if outbreak.plot != plots[plot].label]
    return reached


def _by_plot(
    outbreaks: Sequence[MergedOutbreak], plots: Sequence[Plot]
) -> tuple[list[MergedOutbreak], list[list[MergedOutbreak]]]:
    """The outbreaks with their plots named, and each plot's own."""
    tree = shapely.STRtree([plot.shape for plot in plots])
    named: list[MergedOutbreak] = []
    held: list[list[MergedOutbreak]] = [[] for _plot in plots]
    for outbreak in outbreaks:
        holders = sorted(tree.query(shapely.Point(outbreak.suspect.lonlat), "intersects"))
        # Where plots overlap, as the ground of two flights may, its own flight's comes first.
        own = outbreak.suspect.plot or outbreak.sightings[0].flight.name
        holder = min(holders, key=lambda index: plots[index].label != own, default=None)
        label = None if holder is None else plots[holder].label
        named.append(replace(outbreak, suspect=replace(outbreak.suspect, plot=label)))
        if holder is not None:
            held[holder].append(named[-1])
    return named, held
