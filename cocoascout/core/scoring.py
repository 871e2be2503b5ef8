"""What a survey needs from a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from cocoascout.core.arrays import Array, Rgb

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""


@dataclass(frozen=True, eq=False)
class ScoreGrid:
    """Scores at evenly spaced tile centres that fill a box of a picture: tile (r, c) is the box cut into `score.shape`.

    A score runs from 0 to 1, and high means diseased. NaN means that the model would not judge the tile.
    """

    box_px: Box
    score: Array
    crown: Array | None = None
    """From 0 to 1: how surely each tile is a tree's crown, sound or not. None if the model cannot tell."""


class CanopyScorer(Protocol):
    """A model that judges canopy from above."""

    def score_grid(self, rgb: Rgb, box_px: Box | None = None) -> ScoreGrid:
        """Score a box of a whole frame (by default all of it) that is already at the model's ground resolution.

        The rest of the frame is context, and costs little. The box returned holds the one asked for. Calls come from
        several threads at once, so each uses one core.
        """
        ...

    def score_boxes(self, rgb: Rgb, boxes_px: Sequence[Box], wanted_px: Array) -> list[ScoreGrid]:
        """A grid for each box of one frame, to be read only at the pixels `wanted_px`, of shape (n, 2).

        Knowing them all at once, a model can share its work between boxes, and spare it on the rest of each.
        """
        ...
