"""Turns examples into labelled cells, described as the model describes them."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache, partial
from pathlib import Path

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.parallel import ordered_map
from cocoascout.models.canopy.cells import CellDescriber, CellFrame, pixels
from cocoascout.models.canopy.colour import CELL_PX, Cells
from cocoascout.models.canopy.windows import WindowDescriber, window_around
from cocoascout.seeing.tone import Tone
from scripts.canopy.conditions import Rng, rephotographed
from scripts.canopy.examples import Example, Examples
from scripts.canopy.scenes import Label, Scene

WINDOWS = {
    "declining": 1800,
    "crown": 700,
    "ground": 900,
    "palm": 300,
    "mistaken": 700,
    "faded": 3200,
    "planted": 1000,
    "gaps": 900,
    "yellowed": 1800,
    "all-yellow": 400,
    "all-mottled": 400,
    "painted": 1500,
    "all-painted": 600,
}
"""How many are drawn by each of `Examples.recipes`."""
CELLS_PER_LABEL = 56
"""The most that one window gives of each label. More would be near copies."""
OFF_CENTRE_CELLS = 7


@dataclass(frozen=True, eq=False)
class Lessons:
    """Labelled cells, one to a row."""

    features: Array
    """Colour and the CNN's, then the ViT's."""
    labels: Array
    windows: Array
    """A number that the cells of one window share."""
    recipes: Array
    places: Array
    """Every place that gave the window pixels, with spaces between."""

    def touches(self, places: Sequence[str]) -> Array:
        texts, index = np.unique(self.places, return_inverse=True)
        return np.array([not set(text.decode().split()).isdisjoint(places) for text in texts])[index]


def joined(parts: Sequence[Lessons]) -> Lessons:
    return Lessons(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Lessons)))


def prepare_lessons(scenes: Sequence[Scene], crops: Path, work: Path) -> Lessons:
    """Those of each recipe are kept in the work folder, and made only if they are not there."""
    teacher = cache(lambda: Teacher(Examples(scenes, crops)))
    parts = []
    for recipe, count in WINDOWS.items():
        path = work / f"{recipe}-{count}.npz"
        if not path.exists():
            print(f"Describing {count} windows: {recipe}", flush=True)
            np.savez(path, **vars(joined(list(ordered_map(partial(teacher().lesson, recipe), range(count))))))
        parts.append(Lessons(**np.load(path)))
    return joined(parts)


def posed(example: Example, rng: Rng) -> tuple[CellFrame, Array, Cells]:
    """The example turned and in other light, its labels by pixel, and a window that holds its spot."""
    rgb, labels, (x_px, y_px) = example.tile.rgb, example.tile.labels, example.xy_px
    if rng.random() < 0.5:
        rgb, labels, x_px = rgb[:, ::-1], labels[:, ::-1], labels.shape[1] - x_px
    if rng.random() < 0.5:
        rgb, labels, y_px = rgb[::-1], labels[::-1], labels.shape[0] - y_px
    if rng.random() < 0.5:
        rgb, labels, x_px, y_px = rgb.swapaxes(0, 1), labels.T, y_px, x_px
    rgb = rephotographed(np.ascontiguousarray(rgb), rng)
    frame = CellFrame.of(Tone.of(rgb).corrected(rgb))
    labels = np.pad(labels, [(0, padded - side) for padded, side in zip(frame.rgb.shape, labels.shape)])
    row, column = np.array([y_px, x_px], int) // CELL_PX + rng.integers(-OFF_CENTRE_CELLS, OFF_CENTRE_CELLS + 1, 2)
    return frame, labels, window_around(frame, (slice(row, row), slice(column, column)))


class Teacher:
    def __init__(self, examples: Examples) -> None:
        self._recipes = examples.recipes
        self._describe_cells, self._describe_window = CellDescriber(), WindowDescriber(exact=True)

    def lesson(self, recipe: str, number: int) -> Lessons:
        """Some cells of one window, always the same for the same arguments."""
        seed = zlib.crc32(recipe.encode()) * 10**6 + number
        rng = np.random.default_rng(seed)
        example = self._recipes[recipe](rng)
        frame, labels, window = posed(example, rng)
        labels = pixels(labels, window)[CELL_PX // 2 :: CELL_PX, CELL_PX // 2 :: CELL_PX].ravel()
        features = np.dstack([self._describe_cells(frame, window), self._describe_window(frame, window)])
        known = (np.flatnonzero(labels == label) for label in Label if label != Label.UNKNOWN)
        chosen = np.concatenate([rng.permutation(cells)[:CELLS_PER_LABEL] for cells in known])
        about = (seed, recipe.encode(), " ".join(sorted(example.places)).encode())
        kept = features.reshape(len(labels), -1)[chosen].astype(np.float16)
        return Lessons(kept, labels[chosen], *(np.full(len(chosen), value) for value in about))
