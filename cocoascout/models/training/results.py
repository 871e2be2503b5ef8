"""What an evaluation finds. These records are `report.json`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cocoascout.core.scoring import Box
from cocoascout.models.training.metrics import Measured

FORMAT = 1


@dataclass(frozen=True)
class CurvePoint:
    labels: int
    value: float


@dataclass(frozen=True)
class Cost:
    size_mb: float
    """Backbones included."""
    ms_per_picture: float
    """On one core."""


@dataclass(frozen=True)
class Mistake:
    file: str
    truth: str
    said: str
    score: float
    box_px: Box | None = None


@dataclass(frozen=True)
class Result:
    """One recipe or one saved model. What was skipped, or does not apply, is empty."""

    name: str
    description: str
    left_out: Measured
    folds: int
    """0 for a saved model, which is scored as it is."""
    random: Measured | None = None
    int8: Measured | None = None
    tests: Mapping[str, Measured] = field(default_factory=dict)
    costs: tuple[Cost, ...] = ()
    """Before quantisation, then after."""
    curve: tuple[CurvePoint, ...] = ()
    labels_needed: int | None = None
    """The fewest that came within `evaluate.NEAR` of all of them; None if the curve is still rising."""
    mistakes: tuple[Mistake, ...] = ()
    map_xy: tuple[tuple[float, float, int], ...] = ()
    """The t-SNE place and the class of a sample of examples."""
    choices: Mapping[str, int] = field(default_factory=dict)
    """The settings that training chose for itself, with the number of folds that chose each."""
    declined: int = 0
