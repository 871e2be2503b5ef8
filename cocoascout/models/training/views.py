"""The picture that each example stands for: the whole photo, or a tile cut around its box."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from cocoascout.core.arrays import Rgb
from cocoascout.core.errors import UserError
from cocoascout.core.scoring import Box
from cocoascout.models.features import Preprocessing, prepared
from cocoascout.models.pictures import read_frame, read_picture, tile_at
from cocoascout.models.training.dataset import Dataset, LabelledPicture

TILE_OVER_BOX = 1.5
TRIES_PER_TILE = 10


@lru_cache(maxsize=4)
def _frame(path: Path, sha256: str) -> Rgb:
    """A frame's boxes come one after another. The hash keeps a file that has changed from being read stale."""
    return read_frame(path)


def tile_box(example: LabelledPicture, tile_px: int) -> Box | None:
    if example.box_px is None:
        return None
    x0, y0, x1, y1 = example.box_px
    left, top = round((x0 + x1 - tile_px) / 2), round((y0 + y1 - tile_px) / 2)
    return left, top, left + tile_px, top + tile_px


def picture_of(example: LabelledPicture, tile_px: int = 0) -> Rgb:
    box_px = tile_box(example, tile_px)
    if box_px is None:
        return read_picture(example.path)
    assert example.picture
    return tile_at(
        _frame(example.path, example.picture.sha256), box_px[0] + tile_px / 2, box_px[1] + tile_px / 2, tile_px
    )


def input_of(example: LabelledPicture, settings: Preprocessing) -> Rgb:
    return prepared(picture_of(example, settings.tile_px), settings)


def typical_box_px(examples: Sequence[LabelledPicture]) -> float:
    boxes = np.array([example.box_px for example in examples])
    return float(np.median(np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(1))))


def tile_side_px(data: Dataset) -> int:
    """A typical box with some of its surroundings or, without boxes, a typical picture."""
    if data.has_boxes:
        return round(TILE_OVER_BOX * typical_box_px(data.examples))
    return int(np.median([min(e.picture.width_px, e.picture.height_px) for e in data.examples if e.picture]))


def with_background(data: Dataset, tile_px: int, seed: int) -> Dataset:
    """Where only sick crowns were boxed, add twice as many healthy tiles, taken clear of every box."""
    if not data.has_boxes or 0 in data.labels:
        return data
    frames: dict[object, list[LabelledPicture]] = {}
    for example in data.examples:
        frames.setdefault(example.picture, []).append(example)
    random, examples = np.random.default_rng(seed), []
    for boxed in frames.values():
        assert boxed[0].picture
        boxes = np.array([example.box_px for example in boxed])
        size_px = (boxed[0].picture.width_px, boxed[0].picture.height_px)
        centres = random.uniform(0, size_px, (TRIES_PER_TILE * 2 * len(boxed), 1, 2))
        touching = ((centres > boxes[:, :2] - tile_px / 2) & (centres < boxes[:, 2:] + tile_px / 2)).all(2).any(1)
        clear = centres[~touching, 0][: 2 * len(boxed)].tolist()
        examples += boxed + [replace(boxed[0], label=data.classes[0], box_px=(x, y, x, y), part="") for x, y in clear]
    if len({example.group for example in examples if example.label == data.classes[0]}) < min(2, len(set(data.groups))):
        raise UserError("The boxes leave no healthy ground to learn from. Add boxes labelled healthy.")
    return replace(data, examples=tuple(examples))
