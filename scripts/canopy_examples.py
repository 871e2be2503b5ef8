"""The labelled frames that the `canopy` model is trained on, all at its ground resolution."""

from collections import defaultdict
from collections.abc import Iterator
from csv import DictReader
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.missions.simulated.canvas import Canvas, as_bytes, clouds, colour
from cocoascout.missions.simulated.farm import Outbreak, grow_farm
from cocoascout.models.enhance import gcc

M_PER_PX = 0.1
FINE, SICK, UNKNOWN = 0, 1, 2
PARK_FROM = (0.83,) * 6 + (0.4,) * 6 + (0.0,) * 6
"""The part of each park photo's width at which the wood, which has some dead trees, ends. Model-labelled."""


@dataclass(frozen=True, eq=False)
class Labelled:
    source: str
    group: str
    rgb: Rgb
    labels: Array
    """FINE, SICK or UNKNOWN, for each pixel."""
    places_px: Array
    """Where it is tested: x, y, and FINE or SICK."""


def resized(rgb: Rgb, factor: float) -> Rgb:
    return cv2.resize(rgb, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC)


def _read(path: Path, m_per_px: float) -> Rgb:
    return resized(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB), m_per_px / M_PER_PX)


def _boxed(folder: Path, m_per_px: float) -> Iterator[tuple[str, Rgb, Array, Array]]:
    """Each frame's group, picture, box labels and boxes."""
    frames = defaultdict(list)
    with (folder / "boxes.csv").open(encoding="utf-8") as file:
        for row in DictReader(file):
            frames[row["file"], row["group"]].append(row)
    for (name, group), rows in frames.items():
        boxes = np.array([[float(row[key]) for key in ("x0", "y0", "x1", "y1")] for row in rows]) * m_per_px / M_PER_PX
        yield group, _read(folder / name, m_per_px), np.array([row["label"] for row in rows]), boxes


def _mark(labels: Array, boxes: Array, label: int, share: float, margin_px: int = 0) -> Array:
    """Label the middle `share` of each box, and return the boxes' centres as test places."""
    centres, halves = (boxes[:, :2] + boxes[:, 2:]) / 2, np.maximum(share * (boxes[:, 2:] - boxes[:, :2]) / 2, 5)
    for centre, half in zip(centres, halves + margin_px):
        cv2.rectangle(labels, (centre - half).astype(int), (centre + half).astype(int), label, -1)
    return np.column_stack([centres, np.full(len(boxes), label)])


def _anywhere(rng: np.random.Generator, labels: Array, label: int, count: int) -> Array:
    rows, columns = np.nonzero(labels == label)
    chosen = rng.choice(len(rows), min(count, len(rows)), replace=False)
    return np.column_stack([columns[chosen], rows[chosen], np.full(len(chosen), label)])


def broadleaf(data: Path, rng: np.random.Generator) -> Iterator[Labelled]:
    for group, rgb, _, boxes in _boxed(data / "canopy-broadleaf", 0.15):
        labels = np.full(rgb.shape[:2], FINE, np.uint8)
        _mark(labels, boxes, UNKNOWN, 1, 12)
        places = np.vstack([_mark(labels, boxes, SICK, 0.5), _anywhere(rng, labels, FINE, 40)])
        yield Labelled("broadleaf", group, rgb, labels, places)


def larch(data: Path) -> Iterator[Labelled]:
    """Light damage is left unknown. Ground well clear of every crown teaches tracks, rock and litter."""
    for group, rgb, kinds, boxes in _boxed(data / "canopy-larch", 0.06):
        labels = np.full(rgb.shape[:2], FINE, np.uint8)
        _mark(labels, boxes, UNKNOWN, 1, 15)
        grades = (("healthy", FINE), ("heavy_damage", SICK))
        places = np.vstack([_mark(labels, boxes[kinds == kind], label, 0.5) for kind, label in grades])
        yield Labelled("larch", group, rgb, labels, places)


def park(data: Path, rng: np.random.Generator) -> Iterator[Labelled]:
    for path, start in zip(sorted((data / "flight-brighton").glob("*.JPG")), PARK_FROM, strict=True):
        rgb = _read(path, 0.017)
        labels = np.full(rgb.shape[:2], FINE, np.uint8)
        labels[:, : int(start * rgb.shape[1])] = UNKNOWN
        yield Labelled("park", "park", rgb, labels, _anywhere(rng, labels, FINE, 200))


def painted(seed: int, group: str) -> Labelled:
    """A simulated farm. On some, most trees are sick; on others, a patch has been felled."""
    rng = np.random.default_rng(seed)
    symptoms = ("mixed", "yellowing", "thinning", "thinning", "thinning", "thinning")
    outbreaks = [Outbreak(*rng.uniform(-20, 20, 2), rng.uniform(2.2, 6.5), symptom) for symptom in symptoms]
    if rng.random() < 0.12:
        outbreaks = [Outbreak(*rng.uniform(-8, 8, 2), rng.uniform(22, 38), symptoms[rng.integers(3)])]
    return _labelled_farm(seed, rng, outbreaks, group, overhang_m=2.2)


def extreme(seed: int, group: str) -> Labelled:
    """A simulated farm with no healthy tree to compare with, or one whose sick trees stand alone and half hidden."""
    rng = np.random.default_rng(seed)
    symptom = ("yellowing", "mixed")[rng.integers(2)]
    if seed % 2:
        outbreaks = [Outbreak(*rng.uniform(-15, 15, 2), rng.uniform(35, 70), symptom)]
    else:
        outbreaks = [Outbreak(*rng.uniform(-23, 23, 2), 1.5, symptom) for _ in range(24)]
    return replace(_labelled_farm(seed, rng, outbreaks, group, overhang_m=1.9), source="extreme")


def _labelled_farm(
    seed: int, rng: np.random.Generator, outbreaks: list[Outbreak], group: str, overhang_m: float
) -> Labelled:
    cut_xy_m, cut_m = rng.uniform(-20, 20, 2), rng.uniform(-3, 9)
    farm = grow_farm(
        seed,
        side_m=36,
        margin_m=7,
        m_per_px=0.05,
        outbreaks=outbreaks,
        felled=lambda xy_m: np.linalg.norm(xy_m - cut_xy_m, axis=1) < cut_m,
    )
    rgb = resized(farm.image, farm.m_per_px / M_PER_PX)
    labels = Canvas(np.full(rgb.shape[:2], FINE, np.uint8), M_PER_PX)

    def near(trees: Array, radius_m: float) -> Array:
        discs = np.zeros_like(labels.image)
        for centre in labels.pixels(farm.trees_xy_m[trees]).tolist():
            cv2.circle(discs, centre, round(radius_m / M_PER_PX), 1, -1)
        return discs > 0

    # A sick tree shows only where no healthy neighbour overhangs it.
    labels.image[near(farm.severity > 0, 2.5)] = UNKNOWN
    labels.image[near(farm.severity > 0, 1.3) & ~near(farm.severity == 0, overhang_m)] = SICK
    places = np.vstack([_anywhere(rng, labels.image, SICK, 20), _anywhere(rng, labels.image, FINE, 80)])
    return Labelled("painted", group, rgb, labels.image, places)


def ground(seed: int) -> Labelled:
    """A healthy simulated plot so small that it is mostly paths, yards and their verges."""
    rgb = resized(grow_farm(seed, side_m=18, margin_m=9, m_per_px=0.06).image, 0.06 / M_PER_PX)
    return Labelled("ground", "farms", rgb, np.full(rgb.shape[:2], FINE, np.uint8), np.empty((0, 3)))


def soiled(frame: Labelled, rng: np.random.Generator) -> Labelled:
    """The park with its grey roads and rocks painted as red or ochre earth."""
    rgb = frame.rgb.astype(np.float32)
    bare = cv2.blur(np.clip((0.375 - gcc(rgb)) / 0.025, 0, 1), (3, 3))[..., None]
    earth = rgb.max(axis=2, keepdims=True) * colour(rng, (10, 45), (0.2, 0.65), (0.6, 1)) / 255
    return replace(frame, source="soiled", rgb=as_bytes(rgb + bare * (earth - rgb)))


def recoloured(frame: Labelled, rng: np.random.Generator) -> Labelled:
    """Real foliage with painted yellowing (sick) and red flush (fine), neither of which the real frames show."""
    rgb, labels, size = frame.rgb.astype(np.float32), frame.labels.copy(), len(frame.rgb)
    leaves, crowns = clouds(rng, size, 3), clouds(rng, size, 45)
    yellow = np.clip(4 * (crowns - 1.3), 0, 1) * np.clip(rng.uniform(0.65, 1) + 0.25 * leaves, 0, 1)
    flush = np.clip(2 * (-crowns - 1), 0, 1) * np.clip(3 * (leaves - rng.uniform(0, 1)), 0, 1)
    for share, hue_deg, gain in ((yellow, (44, 60), 1.2), (flush, (-12, 18), 1.1)):
        paint = colour(rng, hue_deg, (0.45, 0.75), (1, 1)) / 255 * gain
        rgb += share[..., None] * (rgb[..., 1:2] * paint - rgb)
    labels[crowns > 1] = UNKNOWN
    labels[(crowns > 1.6) & (cv2.blur(rgb[..., 1], (15, 15)) > 80)] = SICK
    return replace(frame, source="recoloured", rgb=as_bytes(rgb), labels=labels)


def augmented(frame: Labelled, rng: np.random.Generator) -> Labelled:
    """As another camera might have seen it, from another height and in other light."""
    turns, mirror = rng.integers(4), rng.choice([1, -1])
    rgb, labels = (np.ascontiguousarray(np.rot90(picture, turns)[::mirror]) for picture in (frame.rgb, frame.labels))
    rgb = resized(rgb, np.exp(rng.uniform(-0.3, 0.25)))
    size = rgb.shape[1::-1]
    if rng.random() < 0.3:
        rgb = cv2.resize(resized(rgb, rng.uniform(0.45, 0.9)), size, interpolation=cv2.INTER_CUBIC)
    grey = np.full((3, 3), 1 / 3)
    gains = np.exp(rng.uniform(-0.3, 0.25) + rng.normal(0, 0.05, 3))
    rgb = cv2.transform(rgb, gains[:, None] * (grey + rng.uniform(0.75, 1.2) * (np.eye(3) - grey)))
    haze = max(0, rng.uniform(-0.1, 0.1))
    rgb = cv2.LUT(rgb, as_bytes(255 * (haze + (1 - haze) * np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.2, 0.2)))))
    if rng.random() < 0.6:
        jpeg = cv2.imencode(".jpg", rgb[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 98))))[1]
        rgb = cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)
    return replace(frame, rgb=rgb, labels=cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST))
