"""Boxes by frame, and how well a detector finds them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.parallel import ordered_map
from cocoascout.core.scoring import Box
from cocoascout.models.detector import Detections, DetectorSettings, detect, overlap
from cocoascout.models.pictures import read_frame
from cocoascout.models.runtime import Session
from cocoascout.models.training.dataset import Dataset
from cocoascout.models.training.metrics import BoxPrecision, Measured, with_intervals
from cocoascout.models.training.results import Mistake

HIT_IOU = 0.5


@dataclass(frozen=True, eq=False)
class BoxedPicture:
    path: Path
    group: str
    box_px: Array
    label: Array


Found = tuple[BoxedPicture, Detections]
Hits = tuple[Array, Array, int]
"""In one frame: each detection's score, whether it is the first on a true box, and the number of true boxes."""


def frames_of(data: Dataset, rows: Array) -> list[BoxedPicture]:
    """Healthy crowns are background to a detector, so their boxes are dropped."""
    by_path: dict[Path, list[int]] = {}
    for row in rows:
        by_path.setdefault(data.examples[row].path, []).append(row)
    frames = []
    for path, members in by_path.items():
        sick = np.array(members)[data.labels[members] > 0]
        box_px = np.array([example.box_px for example in data.at(sick)]).reshape(-1, 4)
        frames.append(BoxedPicture(path, data.groups[members[0]], box_px, data.labels[sick]))
    return frames


def run_detector(graph: bytes, settings: DetectorSettings, frames: Sequence[BoxedPicture]) -> list[Found]:
    network = Session(graph)
    return list(ordered_map(lambda frame: (frame, detect(network, read_frame(frame.path), settings)), frames))


def _hits(frame: BoxedPicture, found: Detections, label: int, by_centre: bool = False) -> Hits:
    """Of one class, or with 0 of any.

    A box counts as a detection of each class, with that class's probability as its score.
    """
    truth = frame.box_px[(frame.label == label) | (label == 0)]
    score = found.probabilities[:, label] if label else found.score
    order = np.argsort(-score)
    iou, hit = overlap(found.box_px[order], truth), np.zeros(len(order), bool)
    if by_centre:
        centres = found.box_px[order].reshape(-1, 1, 2, 2).mean(2)
        iou = ((centres >= truth[:, :2]) & (centres <= truth[:, 2:])).all(2).astype(float)
    for index, row in enumerate(iou):
        if row.max(initial=0) >= HIT_IOU:
            hit[index] = True
            iou[:, row.argmax()] = 0
    return score[order], hit, len(truth)


def _true_boxes(hits: Sequence[Hits]) -> int:
    return sum(count for _score, _hit, count in hits)


def _curve(hits: Sequence[Hits]) -> tuple[Array, Array, Array]:
    """Scores from the highest down, with the precision and the recall of taking everything down to each."""
    score, hit = (np.concatenate([frame[column] for frame in hits]) for column in (0, 1))
    order, total = np.argsort(-score), _true_boxes(hits)
    right = hit[order].cumsum()
    return score[order], right / np.arange(1, len(right) + 1), right / max(total, 1)


def _average_precision(hits: Sequence[Hits]) -> float:
    if not _true_boxes(hits):
        return np.nan
    _score, precision, recall = _curve(hits)
    return float(np.diff(recall, prepend=0) @ np.maximum.accumulate(precision[::-1])[::-1])


def best_threshold(found: Sequence[Found]) -> float:
    """The score with the best F1 for finding crowns."""
    score, precision, recall = _curve([_hits(*pair, 0, by_centre=True) for pair in found])
    f1 = precision * recall / (precision + recall + 1e-9)
    return float(np.clip(score[f1.argmax()], 0.05, 0.95)) if f1.any() else 0.5


def measure_boxes(found: Sequence[Found], data: Dataset) -> Measured:
    hits = [[_hits(*pair, label) for pair in found] for label in range(len(data.classes))]
    # People draw boxes loosely or tightly, which IoU punishes. A survey only needs the right crown.
    centred = [_hits(*pair, 0, by_centre=True) for pair in found]

    def figures(rows: Array) -> dict[str, float]:
        precisions = [_average_precision([of_class[row] for row in rows]) for of_class in hits]
        present = [value for value in precisions[1:] if np.isfinite(value)]
        return {
            "map50": float(np.mean(present)) if present else np.nan,
            "ap50_any_class": precisions[0],
            "ap_centre": _average_precision([centred[row] for row in rows]),
        }

    groups = np.array([frame.group for frame, _found in found])
    by_group = []
    for group, label in product(np.unique(groups) if data.grouped else (), range(1, len(data.classes))):
        within = [hits[label][row] for row in np.flatnonzero(groups == group)]
        if total := _true_boxes(within):
            by_group.append(BoxPrecision(str(group), data.classes[label], _average_precision(within), total))
    overall = with_intervals(figures, groups, np.arange(len(found)))
    return Measured(_true_boxes(hits[0]), overall, boxes_by_group=tuple(by_group))


def box_mistakes(found: Sequence[Found], classes: Sequence[str], threshold: float, count: int) -> tuple[Mistake, ...]:
    """The surest false alarms, then the plainest misses."""
    alarms, misses = [], []
    for frame, seen in found:
        on_truth = overlap(seen.box_px, frame.box_px) >= HIT_IOU
        for box_px, label, score, near in zip(seen.box_px, seen.label, seen.score, on_truth):
            if score >= threshold and not near.any():
                alarms.append(Mistake(str(frame.path), classes[0], classes[label], float(score), _whole(box_px)))
        for box_px, label, near in zip(frame.box_px, frame.label, on_truth.T):
            if (score := seen.score[near].max(initial=0)) < threshold:
                misses.append(Mistake(str(frame.path), classes[label], classes[0], float(score), _whole(box_px)))
    alarms.sort(key=lambda mistake: -mistake.score)
    misses.sort(key=lambda mistake: mistake.score)
    return (*alarms[: count // 2], *misses[: count // 2])


def _whole(box_px: Array) -> Box:
    x0, y0, x1, y1 = box_px.round().astype(int).tolist()
    return x0, y0, x1, y1
