"""A cooperative's register of plots, and choosing some of them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import shapely

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.core.tables import fold
from cocoascout.field.plots import Plot, plots_from, role_of
from cocoascout.field.shapes import METRE_DEG, Shape

NAMES_SHOWN = 10
NAMES_IN_A_FILE_NAME, MAX_FILE_STEM = 3, 60


class Register(list[Plot]):
    """In the order of its file. Do not change one once it is made."""

    def __init__(self, plots: Iterable[Plot] = (), notes: Iterable[Message] = ()) -> None:
        super().__init__(plots)
        self.notes = list(notes)
        """The columns that were taken for label and farmer, and whatever was left out."""

    @classmethod
    def of(cls, plots: Sequence[Plot]) -> Self:
        return plots if isinstance(plots, cls) else cls(plots)

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        return cls(plots_from(data["plots"]), map(Message.from_json, data.get("notes", ())))

    def to_data(self) -> dict[str, Any]:
        notes = {"notes": [note.to_json() for note in self.notes]} if self.notes else {}
        return {"plots": [plot.to_data() for plot in self], **notes}

    @cached_property
    def tree(self) -> shapely.STRtree:
        return shapely.STRtree([plot.shape for plot in self])

    def touching(self, shape: Shape, within_m: float = 0.0) -> list[Plot]:
        return [self[index] for index in sorted(self.tree.query(shape, "dwithin", within_m * METRE_DEG))]


@dataclass(frozen=True)
class Selection:
    """Plots by label, and by the register's columns. An empty one takes them all."""

    labels: Sequence[str] = ()
    where: Sequence[str] = ()
    """Each is `column=value`. A plot needs one of the values given for each column."""

    def __bool__(self) -> bool:
        return bool(self.labels or self.where)

    @property
    def name(self) -> str:
        """For files."""
        return file_stem([*(condition.partition("=")[2] for condition in self.where), *self.labels])

    def of(self, plots: Sequence[Plot]) -> list[Plot]:
        known, wanted = {fold(plot.label) for plot in plots}, set(map(fold, self.labels))
        for label in self.labels:
            if fold(label) not in known:
                names = listed(plot.label for plot in plots)
                raise UserError('No plot is named "{name}". The plots are: {names}.', name=label, names=names)
        chosen = [plot for plot in plots if not wanted or fold(plot.label) in wanted]
        for column, values in self._conditions(plots).items():
            chosen = [plot for plot in chosen if fold(_value(plot, column)) in values]
        if self and not chosen:
            raise UserError("No plot meets all of those conditions. Leave one out.")
        return chosen

    def _conditions(self, plots: Sequence[Plot]) -> dict[str, set[str]]:
        conditions: dict[str, set[str]] = {}
        for condition in self.where:
            column, equals, value = map(str.strip, condition.partition("="))
            values = sorted({_value(plot, column) for plot in plots} - {""})
            if not equals or not values:
                raise UserError(
                    'The register has no column "{column}". Write it like village=Kononfla, with one of: {names}.',
                    column=column[:40],
                    names=listed(["farmer", *detail_headings(plots)]),
                )
            if fold(value) not in map(fold, values):
                raise UserError(
                    'No plot has "{value}" under {column}. The values are: {names}.',
                    value=value[:40],
                    column=column,
                    names=listed(values),
                )
            conditions.setdefault(fold(column), set()).add(fold(value))
        return conditions


def detail_headings(plots: Iterable[Plot]) -> list[str]:
    return list(dict.fromkeys(heading for plot in plots for heading, _ in plot.details))


def detail_columns(plots: Iterable[Plot], taken: Iterable[str]) -> dict[str, str]:
    """A column's name for each heading, for a table that has columns of its own. A GeoPackage ignores case."""
    used, columns = {name.casefold() for name in taken}, {}
    for heading in detail_headings(plots):
        name = heading
        while name.casefold() in used:
            name = f"register_{name}"
        used.add(name.casefold())
        columns[heading] = name
    return columns


def detail_cells(plot: Plot | None, columns: Mapping[str, str]) -> dict[str, str]:
    details = dict(plot.details if plot else ())
    return {name: details.get(heading, "") for heading, name in columns.items()}


def listed(names: Iterable[str]) -> str:
    every = list(names)
    return ", ".join(every[:NAMES_SHOWN] + ["…"] * (len(every) > NAMES_SHOWN))


def file_stem(labels: Sequence[str]) -> str:
    """A name that any phone, controller and memory stick takes. Empty if the labels give none."""
    plain = [unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode() for label in labels]
    words = [word for label in plain if (word := re.sub(r"[^A-Za-z0-9]+", "-", label).strip("-"))]
    more = f"_and-{len(words) - NAMES_IN_A_FILE_NAME}" if len(words) > NAMES_IN_A_FILE_NAME else ""
    return "_".join(words[:NAMES_IN_A_FILE_NAME])[:MAX_FILE_STEM] + more


def _value(plot: Plot, column: str) -> str:
    """By its heading, or else by its meaning: `village` finds `Localité`."""
    for heading, value in plot.details:
        if fold(heading) == fold(column):
            return value
    if fold(column) in ("farmer", "producteur", "planteur"):
        return plot.farmer
    return plot.detail(role) if (role := role_of(column)) else ""
