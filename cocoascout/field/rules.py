"""The distances and the threshold by which zones are drawn."""

import math
from dataclasses import dataclass
from typing import Any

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

    def threshold_or(self, models_own: float) -> float:
        return models_own if self.threshold is None else self.threshold

    def trees_in(self, area_m2: float) -> int:
        return math.ceil(area_m2 / self.tree_spacing_m**2 - 0.5)

    def removal_for(self, trees: int) -> float:
        return max([self.removal_m, *(removal_m for from_trees, removal_m in self.larger if trees >= from_trees)])

    def figures(self) -> dict[str, Any]:
        """Everything but the ground that is not cocoa, under the names of the rules file."""
        return {
            "removal_m": self.removal_m,
            "cordon_m": self.cordon_m,
            "tree_spacing_m": self.tree_spacing_m,
            "threshold": self.threshold,
            "larger": [{"from_trees": trees, "removal_m": removal_m} for trees, removal_m in self.larger],
        }
