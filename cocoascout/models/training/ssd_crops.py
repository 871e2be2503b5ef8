"""What the detector learns from: random squares of frames, with the true box that each default box should find."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.models import detector
from cocoascout.models.detector import DetectorSettings
from cocoascout.models.pictures import read_frame, scaled
from cocoascout.models.training.augment import turned
from cocoascout.models.training.boxes import BoxedPicture
from cocoascout.models.training.torch_loop import KEPT_BYTES, Batch

MOST_RESIZING = 1.4
"""Either way. Crowns, and the heights that they are seen from, differ between flights."""
AROUND_A_BOX = 0.7
"""The share of crops that are placed over a box. Sick crowns are too rare to meet by chance."""
LEAST_SEEN = 0.3
"""Of a box's area. With less in the crop, it is left out."""
MATCH_IOU = 0.45
"""A little under the usual 0.5, since the default boxes here are all square."""
LEAST_MATCHES = 3
"""Every box gets this many default boxes, however poor, or small and narrow crowns would hardly be learnt."""


def turned_boxes(box_px: Array, side_px: int, turn: int) -> Array:
    """Where `augment.turned` moves boxes on a square picture."""
    x0, y0, x1, y1 = box_px.T
    if turn >= 4:
        x0, x1 = side_px - x1, side_px - x0
    for _quarter in range(turn % 4):
        x0, y0, x1, y1 = y0, side_px - x1, y1, side_px - x0
    return np.column_stack([x0, y0, x1, y1])


def matched(defaults_px: Array, box_px: Array, label: Array) -> tuple[Array, Array]:
    """For each default box, the class that it should give (0 for none) and the true box that it should move to."""
    if not len(box_px):
        return np.zeros(len(defaults_px), np.int64), defaults_px.astype(np.float32)
    iou = detector.overlap(defaults_px, box_px)
    best = np.argpartition(-iou, LEAST_MATCHES, axis=0)[:LEAST_MATCHES]
    iou[best, np.arange(len(box_px))] += 1
    labels = np.where(iou.max(1) >= MATCH_IOU, label[iou.argmax(1)], 0)
    return labels.astype(np.int64), box_px[iou.argmax(1)].astype(np.float32)


def _area(box_px: Array) -> Array:
    return np.asarray((box_px[:, 2:] - box_px[:, :2]).prod(1))


class Crops:
    def __init__(self, frames: Sequence[BoxedPicture], settings: DetectorSettings, side_px: int, seed: int) -> None:
        self._frames, self._zoom, self._side_px = frames, settings.zoom, side_px
        self._random = np.random.default_rng(seed)
        self.defaults = detector.default_boxes(side_px, side_px, settings.typical_box_px)
        self._defaults_px = detector.decode(np.zeros((len(self.defaults), 4)), self.defaults)
        self._zoomed = lru_cache(max(1, KEPT_BYTES // self._read(0).nbytes))(self._read)
        self._boxes = [(index, box_px) for index, frame in enumerate(frames) for box_px in frame.box_px]
        labels = np.concatenate([frame.label for frame in frames])
        rarity = 1 / np.bincount(labels)[labels]
        self._chances = rarity / rarity.sum()

    def _read(self, index: int) -> Rgb:
        return scaled(read_frame(self._frames[index].path), self._zoom)

    def batch(self, count: int) -> Batch:
        """Pictures, then what `matched` gives for each."""
        return tuple(map(np.stack, zip(*(self._crop() for _each in range(count)))))

    def _place(self, span_px: float) -> tuple[int, Array]:
        """A frame, and the corner of a square in it. Each class is aimed at as often as any other."""
        random = self._random
        if random.random() < AROUND_A_BOX:
            index, box_px = self._boxes[random.choice(len(self._boxes), p=self._chances)]
            corner_px = self._zoom * box_px.reshape(2, 2).mean(0) - random.uniform(0.15, 0.85, 2) * span_px
        else:
            index = int(random.integers(len(self._frames)))
            corner_px = random.uniform(0, self._zoomed(index).shape[1::-1]) - span_px / 2
        return index, corner_px.clip(0, np.maximum(np.array(self._zoomed(index).shape[1::-1]) - span_px, 0))

    def _crop(self) -> Batch:
        random, side_px = self._random, self._side_px
        resizing, turn = MOST_RESIZING ** random.uniform(-1, 1), int(random.integers(8))
        index, corner_px = self._place(side_px / resizing)
        frame = self._frames[index]
        shift_px = (0.5 - corner_px) * resizing - 0.5  # OpenCV counts from a pixel's centre, and boxes from its corner
        crop = cv2.warpAffine(self._zoomed(index), np.column_stack([resizing * np.eye(2), shift_px]), (side_px,) * 2)
        crop = cv2.transform(crop, np.diag(random.uniform(0.8, 1.2) * random.uniform(0.95, 1.05, 3)))
        whole_px = (frame.box_px * self._zoom - np.tile(corner_px, 2)) * resizing
        cut_px = whole_px.clip(0, side_px)
        is_seen = _area(cut_px) > LEAST_SEEN * _area(whole_px)
        box_px = turned_boxes(cut_px[is_seen], side_px, turn)
        return turned(crop, turn), *matched(self._defaults_px, box_px, frame.label[is_seen])
