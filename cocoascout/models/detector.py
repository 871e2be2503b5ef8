"""A single-shot detector: boxes around sick crowns, which a survey takes as a grid of scores."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.progress import Progress
from cocoascout.core.scoring import Box, ScoreGrid
from cocoascout.models.base import OverheadModel
from cocoascout.models.features import disease_score
from cocoascout.models.manifest import Manifest, parse
from cocoascout.models.pictures import scaled
from cocoascout.models.runtime import Session

NETWORK = "detector.onnx"
STRIDES_PX = (8, 16)
SIZES = ((0.45, 0.7, 1.0), (1.4, 2.0, 2.8))
"""The default boxes on each map, in typical boxes."""
OFFSET_SCALE = np.array([0.1, 0.1, 0.2, 0.2], np.float32)
PADDED_TO_PX = 32
CONTEXT_PX = 64
"""In the network's pixels: two typical boxes."""
LOWEST_SCORE = 0.05
"""No threshold is set below it, and suppression takes time with the square of the boxes kept."""
SAME_CROWN_IOU = 0.35
MOST_ZOOM = 2.0
"""Enlarging adds no detail, and its cost grows with the square."""


@dataclass(frozen=True)
class DetectorSettings:
    typical_box_px: float
    """In the network's pixels."""
    zoom: float = 1.0
    """The network's pixels for each of the picture's."""

    def __post_init__(self) -> None:
        if self.typical_box_px <= 0 or not 0 < self.zoom <= MOST_ZOOM:
            raise ValueError("typical_box_px or zoom")


@dataclass(frozen=True, eq=False)
class Detections:
    box_px: Array
    probabilities: Array
    """Of shape (boxes, classes), with the healthy class first."""

    @property
    def score(self) -> Array:
        return disease_score(self.probabilities)

    @property
    def label(self) -> Array:
        return np.asarray(1 + self.probabilities[:, 1:].argmax(1))


def default_boxes(height_px: int, width_px: int, typical_px: float) -> Array:
    """Centre x, centre y and side, in the order of the network's outputs."""
    boxes = []
    for stride, sizes in zip(STRIDES_PX, SIZES):
        y, x, size = np.meshgrid(range(0, height_px, stride), range(0, width_px, stride), sizes, indexing="ij")
        boxes.append(np.column_stack([x.ravel() + stride / 2, y.ravel() + stride / 2, size.ravel() * typical_px]))
    return np.vstack(boxes)


def decode(offsets: Array, defaults: Array) -> Array:
    offsets = np.clip(offsets * OFFSET_SCALE, -10, 10)
    centre, size = defaults[:, :2] + offsets[:, :2] * defaults[:, 2:], np.exp(offsets[:, 2:]) * defaults[:, 2:]
    return np.hstack([centre - size / 2, centre + size / 2])


def overlap(a_px: Array, b_px: Array) -> Array:
    """Intersection over union, for every pair."""
    a, b = a_px[:, None], b_px[None]
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
    return np.asarray(shared / ((a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1) - shared))


def detect(network: Session, rgb: Rgb, settings: DetectorSettings) -> Detections:
    """One box for each crown, the surest first, in this picture's pixels and within its edges."""
    zoomed = scaled(rgb, settings.zoom)
    extra = [max(2 * PADDED_TO_PX - side, -side % PADDED_TO_PX) for side in zoomed.shape[:2]]
    padded = np.pad(zoomed, ((0, extra[0]), (0, extra[1]), (0, 0)))
    probabilities, offsets = (output[0] for output in network(padded[None]))
    score = disease_score(probabilities)
    likely = np.flatnonzero(score > LOWEST_SCORE)
    defaults = default_boxes(padded.shape[0], padded.shape[1], settings.typical_box_px)[likely]
    far_px, zoomed_far_px = np.tile(rgb.shape[1::-1], 2), np.tile(zoomed.shape[1::-1], 2)
    box_px = (decode(offsets[likely], defaults) * far_px / zoomed_far_px).clip(0, far_px)
    xywh = np.hstack([box_px[:, :2], box_px[:, 2:] - box_px[:, :2]])
    score_within = np.where((xywh[:, 2:] > 0).all(1), score[likely], 0)  # a box may lie wholly in the padding
    kept = np.array(cv2.dnn.NMSBoxes(xywh.tolist(), score_within.tolist(), LOWEST_SCORE, SAME_CROWN_IOU), int)
    return Detections(box_px[kept], probabilities[likely[kept]])


class Detector(OverheadModel):
    def __init__(self, folder: Path, manifest: Manifest, progress: Progress) -> None:
        super().__init__(folder, manifest)
        self._settings = parse(DetectorSettings, manifest.preprocessing)
        self._network = Session((folder / NETWORK).read_bytes())

    def score_grid(self, rgb: Rgb, box_px: Box | None = None) -> ScoreGrid:
        """Each cell takes the score of the surest box over its centre."""
        x0, y0, x1, y1 = box_px = box_px or (0, 0, rgb.shape[1], rgb.shape[0])
        context_px, cell_px = round(CONTEXT_PX / self._settings.zoom), STRIDES_PX[0] / self._settings.zoom
        left, top = max(0, x0 - context_px), max(0, y0 - context_px)
        found = detect(self._network, rgb[top : y1 + context_px, left : x1 + context_px], self._settings)
        cells = np.ceil(np.array([x1 - x0, y1 - y0]) / cell_px).astype(int)
        corners = (found.box_px.reshape(-1, 2, 2) + np.array([left - x0, top - y0])) * cells / (x1 - x0, y1 - y0)
        grid = np.zeros(cells[::-1])
        for ((c0, r0), (c1, r1)), score in zip(corners.round().clip(0).astype(int), found.score):
            grid[r0:r1, c0:c1] = np.maximum(grid[r0:r1, c0:c1], score)
        return ScoreGrid(box_px, grid)
