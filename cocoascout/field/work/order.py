"""One work order. It holds all that its sheet prints, so that it can be frozen in the log."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import shapely

from cocoascout.core.arrays import Array
from cocoascout.field.plots import Plot, plots_from
from cocoascout.field.rules import Rules
from cocoascout.field.shapes import Shape, area_m2, hectares, merged

LEAST_M2 = 1.0
"""Less ground than this is a rounding error, and makes no order."""


@dataclass(frozen=True)
class OrderedOutbreak:
    id: str
    outline: Shape
    visited: str
    scout: str
    area_m2: float
    counted: int | None
    removal_m: float
    grown_from_m2: float | None


@dataclass(frozen=True, eq=False)
class Order:
    plot: Plot | None
    """None for an outbreak outside every plot, or where no plots were given."""
    outbreaks: Sequence[OrderedOutbreak]
    """Those that cause the work. They may stand in a neighbour's plot."""
    removal: Shape
    """This order's share. No ground is in two orders."""
    beyond: Shape
    """Where the zones run on into land that is in no plot. It is on no other order, and within this one's corners."""
    replant: Shape
    around: Shape
    """The whole of the removal zones that it has a share of."""
    hectares: Mapping[str, float]
    """By kind of zone."""
    trees: int
    seedlings: int
    neighbours: Mapping[str, float]
    """The other plots that the same outbreaks reach, with all the hectares that each must fell."""
    corners: Sequence[Array]
    """Rings of longitude and latitude. Straight lines between them leave none of the removal outside.

    A ring that turns clockwise surrounds trees that this order leaves standing.
    """
    rules: Rules
    unchecked: int = 0
    on_hold: int = 0
    unseen_ha: float = 0.0
    """With the two counts before it, what its plot holds that it does not cover."""
    flown_s: float | None = None
    simulated: bool = False
    number: str | None = None
    """None until it is first issued."""
    amendment: int = 0
    issued: str | None = None
    """The day. None while it, or its amendment, is only due."""
    state: str = "due"
    audit: Mapping[str, Any] | None = None
    """What the latest flight shows of its felling."""

    @cached_property
    def ground(self) -> Shape:
        return merged([self.removal, self.beyond])

    @property
    def beyond_plots_ha(self) -> float:
        return hectares(self.beyond)

    @property
    def label(self) -> str | None:
        return self.plot.label if self.plot else None

    @property
    def lonlat(self) -> tuple[float, float]:
        lon, lat = self.removal.point_on_surface().coords[0]
        return round(lon, 7), round(lat, 7)

    @property
    def printed_ha(self) -> dict[str, float]:
        """To three decimals, and so that the two parts add up to the whole."""
        removal, replant = (round(self.hectares[kind], 3) for kind in ("removal", "replant"))
        return {"removal": removal, "cordon": round(removal - replant, 3), "replant": replant}

    def amount(self, otherwise: Rules | None = None) -> float | None:
        """For the hectares as printed, at its own rate if it has one."""
        rate = self.rules.rate_per_ha or (otherwise and otherwise.rate_per_ha)
        return round(rate * self.printed_ha["removal"], 2) if rate else None

    def shares_ground_with(self, other: Self) -> bool:
        return bool(area_m2(merged(self.ground & other.ground)) >= LEAST_M2)

    def covers(self, other: Self) -> bool:
        return bool(area_m2(merged(other.ground - self.ground)) < LEAST_M2)

    def says_the_same_as(self, other: Self) -> bool:
        """Whether the same farmer is to do the same work, for the same outbreaks and on the same terms."""
        is_same_work = all(abs(self.hectares[kind] - other.hectares[kind]) < 2e-4 for kind in ("removal", "replant"))
        return self._parties() == other._parties() and is_same_work and self.covers(other) and other.covers(self)

    def _parties(self) -> object:
        ids = sorted(outbreak.id for outbreak in self.outbreaks)
        return self.label, self.plot and self.plot.farmer, ids, self.rules.terms()

    def to_json(self) -> dict[str, Any]:
        return {
            "number": self.number,
            "amendment": self.amendment,
            "issued": self.issued,
            "state": self.state,
            "plot": self.label,
            "farmer": self.plot.farmer if self.plot else "",
            "register": dict(self.plot.details if self.plot else ()),
            "outbreaks": [outbreak.id for outbreak in self.outbreaks],
            **{f"{kind}_ha": area for kind, area in self.hectares.items()},
            "trees": self.trees,
            "seedlings": self.seedlings,
            "amount": self.amount(),
            "neighbours": [{"plot": label, "removal_ha": area} for label, area in self.neighbours.items()],
            "beyond_plots_ha": self.beyond_plots_ha,
            "corners": [ring.round(7).tolist() for ring in self.corners],
            "audit": self.audit and dict(self.audit),
        }

    def to_data(self) -> dict[str, Any]:
        """For the log, which sorts the keys of a mapping."""
        return {
            **{name: getattr(self, name) for name in _PLAIN_FIELDS},
            **{name: getattr(self, name).wkb_hex for name in _SHAPES},
            "plot": self.plot and self.plot.to_data(),
            "outbreaks": [asdict(outbreak) | {"outline": outbreak.outline.wkb_hex} for outbreak in self.outbreaks],
            "hectares": list(self.hectares.items()),
            "neighbours": list(self.neighbours.items()),
            "corners": [ring.tolist() for ring in self.corners],
            "rules": self.rules.to_data(),
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        outbreaks = [item | {"outline": shapely.from_wkb(item["outline"])} for item in data["outbreaks"]]
        return cls(
            **{name: data[name] for name in _PLAIN_FIELDS},
            **{name: shapely.from_wkb(data[name]) for name in _SHAPES},
            plot=data["plot"] and plots_from([data["plot"]])[0],
            outbreaks=[OrderedOutbreak(**outbreak) for outbreak in outbreaks],
            hectares=dict(data["hectares"]),
            neighbours=dict(data["neighbours"]),
            corners=[np.array(ring) for ring in data["corners"]],
            rules=Rules.from_data(data["rules"]),
        )


_SHAPES = ("removal", "beyond", "replant", "around")
_PLAIN_FIELDS = (
    *("number", "amendment", "issued", "trees", "seedlings", "unchecked", "on_hold", "unseen_ha"),
    *("flown_s", "simulated"),
)
