"""The distances and the threshold by which zones are drawn, and the terms of the work."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import shapely

from cocoascout.field.shapes import NOTHING, Shape


@dataclass(frozen=True)
class Rules:
    removal_m: float = 10.0
    cordon_m: float = 10.0
    tree_spacing_m: float = 3.0
    threshold: float | None = None
    """None takes the model's own."""
    larger: tuple[tuple[int, float], ...] = ()
    """Numbers of trees, rising, each with the removal distance that applies from there on."""
    not_cocoa: Shape = NOTHING
    """In longitude and latitude."""
    rate_per_ha: float | None = None
    """What a farmer is owed for each hectare felled."""
    currency: str = ""
    reinspect_months: int | None = None
    barrier_crop: str = ""
    """What the cordon is planted with."""

    def threshold_or(self, models_own: float) -> float:
        return models_own if self.threshold is None else self.threshold

    def trees_in(self, area_m2: float) -> int:
        return math.ceil(area_m2 / self.tree_spacing_m**2 - 0.5)

    def removal_for(self, trees: int) -> float:
        return max([self.removal_m, *(removal_m for from_trees, removal_m in self.larger if trees >= from_trees)])

    def figures(self) -> dict[str, Any]:
        """Those by which zones are drawn, under the names of the rules file."""
        return {
            "removal_m": self.removal_m,
            "cordon_m": self.cordon_m,
            "tree_spacing_m": self.tree_spacing_m,
            "threshold": self.threshold,
            "larger": [{"from_trees": trees, "removal_m": removal_m} for trees, removal_m in self.larger],
        }

    def terms(self) -> dict[str, Any]:
        """Those of the optional rules for what follows an order that are given."""
        names = ("rate_per_ha", "currency", "reinspect_months", "barrier_crop")
        return {name: value for name in names if (value := getattr(self, name))}

    def to_data(self) -> dict[str, Any]:
        return self.figures() | self.terms() | {"not_cocoa": self.not_cocoa.wkb_hex}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        larger = tuple((step["from_trees"], step["removal_m"]) for step in data["larger"])
        return cls(**{**data, "larger": larger, "not_cocoa": shapely.from_wkb(data["not_cocoa"])})
