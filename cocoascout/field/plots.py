"""Farm plots, and whether they can be those of a flight."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Any

import numpy as np
import shapely

from cocoascout.core.arrays import Array
from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Evidence
from cocoascout.core.i18n import Message
from cocoascout.core.tables import fold
from cocoascout.field.shapes import Shape, distance_m

NEAR_M = 1000
DETAILS_PRINTED = 5


class Role(StrEnum):
    """The columns of a register that are known by their meaning. They are listed first."""

    CODE = "code"
    """The producer's."""
    VILLAGE = "village"
    LANDOWNER = "landowner"
    PHONE = "phone"


PRODUCER = "(producer|producteur|farmer|planteur|exploitant|grower|member|membre)"
ROLE_HEADINGS = {
    Role.PHONE: "phone|^tel|tel$|mobile|contact|portable|whatsapp",
    Role.VILLAGE: "village|localite|community|campement",
    Role.LANDOWNER: "owner|propriet",
    Role.CODE: f"(code|id|numero|num|no|n)(du)?{PRODUCER}$|{PRODUCER}(code|id|number|no)$|matricule|^codeprod",
}
"""To search a folded heading with."""


@dataclass(frozen=True)
class Plot:
    label: str
    """Unique within a file."""
    shape: Shape
    """In longitude and latitude. A point, with no area, where the file gives no boundary."""
    farmer: str = ""
    details: tuple[tuple[str, str], ...] = ()
    """The register's other columns, each heading with its value. None of them goes on a map."""

    def detail(self, role: Role) -> str:
        return next((value for heading, value in self.details if role_of(heading) == role), "")

    @property
    def contact(self) -> str:
        """As many of its details as fit on a paper."""
        return " · ".join(f"{heading}: {value}" for heading, value in self.details[:DETAILS_PRINTED])

    def to_data(self) -> dict[str, Any]:
        details = {"details": [list(detail) for detail in self.details]} if self.details else {}
        return {"label": self.label, "farmer": self.farmer, "shape": self.shape.wkb_hex, **details}


def plots_from(data: Sequence[Mapping[str, Any]]) -> list[Plot]:
    shapes = shapely.from_wkb([bytes.fromhex(plot["shape"]) for plot in data])
    return [
        Plot(plot["label"], shape, plot["farmer"], tuple(map(tuple, plot.get("details", ()))))
        for plot, shape in zip(data, shapes)
    ]


@lru_cache(maxsize=1024)
def role_of(heading: str) -> Role | None:
    return next((role for role, pattern in ROLE_HEADINGS.items() if re.search(pattern, fold(heading))), None)


def check_plots(plots: Sequence[Plot], flight_lonlat: Array) -> None:
    """Raise the likely cause if no plot is anywhere near the flight."""
    if not plots or not len(flight_lonlat):
        return
    flight, shapes = shapely.multipoints(flight_lonlat), shapely.geometrycollections([plot.shape for plot in plots])
    if (gap_m := distance_m(shapes, flight)) <= NEAR_M:
        _check_flown_plot(plots, np.median(flight_lonlat, 0))
        return
    swapped = Message("Latitude and longitude seem to be swapped: longitude must come first.")
    unsigned = Message("A minus sign seems to be missing or extra: west and south are negative.")
    zone = Message("The file seems to name the wrong UTM zone.")
    other = Message("It may be another farm's file, or name the wrong coordinate system.")
    mistakes = [
        (swapped, lambda lonlat: lonlat[:, ::-1]),
        (unsigned, lambda lonlat: lonlat * (-1, 1)),
        (unsigned, lambda lonlat: lonlat * (1, -1)),
        (zone, lambda lonlat: np.add(lonlat, (6, 0))),
        (zone, lambda lonlat: np.add(lonlat, (-6, 0))),
    ]
    causes = (cause for cause, mend in mistakes if distance_m(shapely.transform(shapes, mend), flight) <= NEAR_M)
    raise UserError(
        "The nearest plot is {km} km from the flight. {cause} Correct the plot file, or leave it out.",
        km=round(gap_m / 1000, 1),
        cause=next(causes, other),
    )


def check_plots_near(plots: Sequence[Plot], evidence: Evidence) -> None:
    """`check_plots` for a finished survey."""
    track = [site.frame.to_lonlat(view.pose.position_m[:2]) for site in evidence.sites for view in site.views]
    check_plots(plots, np.array(track))


def _check_flown_plot(plots: Sequence[Plot], middle_lonlat: Array) -> None:
    """A cooperative's file is gathered from many phones, so one plot can be swapped among good neighbours."""
    shapes = [plot.shape for plot in plots]
    swapped = shapely.contains_xy(shapes, *middle_lonlat[::-1])
    if swapped.any() and not shapely.contains_xy(shapes, *middle_lonlat).any():
        raise UserError(
            'The flight is over the plot "{label}", but its latitude and longitude are swapped. Put longitude first.',
            label=plots[swapped.argmax()].label,
        )
