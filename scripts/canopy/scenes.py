"""The real, labelled pictures. `labels/README.md` describes the tables."""

from collections import defaultdict
from collections.abc import Iterator
from csv import DictReader
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.field.outbreaks import SPECK_M2
from cocoascout.models.canopy.colour import tones
from cocoascout.models.pictures import read_picture, scaled

M_PER_PX = 0.1
"""The model's scale."""
FINEST_M_PER_PX = 0.05
"""Pictures are kept this fine where they can be, so that an enlarged crown is still sharp."""
CLOSED_FOREST, LARCH = "closed forest", "larch"
PAINTED_YELLOW = "crowns painted yellow (simulated)"
TABLES = Path(__file__).with_name("labels")


class Label(IntEnum):
    UNKNOWN = 0
    SOUND = 1
    """Not a declining crown, though it may be a crown."""
    ANY_CROWN = 2
    """A crown whose health is in doubt."""
    CROWN = 3
    GROUND = 4
    """Also roofs, water, grass and fallen wood."""
    PALM = 5
    DECLINING = 6


MISTAKEN = "mistaken"
"""A sound spot that a model flagged."""
OVERLOOKED = "overlooked"
"""A declining crown that had no mark until a model flagged it."""
SNAG = "snag"
"""A boxed tree of the closed forest that shows less bare wood or brown leaf than the smallest suspect of a map."""
NOT_DECLINING = (Label.SOUND, Label.CROWN, Label.GROUND, Label.PALM)
LABELS = {
    "unknown": Label.UNKNOWN,
    "sound": Label.SOUND,
    MISTAKEN: Label.SOUND,
    "crown": Label.CROWN,
    "healthy": Label.CROWN,
    "ground": Label.GROUND,
    "palm": Label.PALM,
    "unsure": Label.UNKNOWN,
    OVERLOOKED: Label.UNKNOWN,
    "light_damage": Label.ANY_CROWN,
    "other_species": Label.ANY_CROWN,
    SNAG: Label.ANY_CROWN,
    **dict.fromkeys(("leafless", "brown", "yellow", "dead", "sick", "heavy_damage"), Label.DECLINING),
}
DEEP_SHADE = 55
CORE = 0.8
"""The share of a mark's radius that surely lies on what it marks."""


@dataclass(frozen=True)
class Mark:
    """A disc, in metres from the picture's top left."""

    name: str
    x_m: float
    y_m: float
    radius_m: float

    @property
    def label(self) -> Label:
        return LABELS[self.name]

    @property
    def reach_m(self) -> float:
        """How far from its centre a declining crown's twigs may show."""
        return 1.2 * self.radius_m + 1


@dataclass(frozen=True, eq=False)
class Scene:
    file: str
    place: str
    kind: str
    rgb: Rgb
    m_per_px: float
    marks: list[Mark]
    rest: Label
    """What the ground outside the marks is."""

    @property
    def size_m(self) -> Array:
        return np.array(self.rgb.shape[1::-1]) * self.m_per_px

    @property
    def is_simulated(self) -> bool:
        return self.kind == PAINTED_YELLOW

    @property
    def is_fully_labelled(self) -> bool:
        """Whether a suspect outside the marks is false. Most larches are damaged, and many small ones have no box."""
        return self.rest != Label.UNKNOWN and self.kind != LARCH

    def at_model_scale(self) -> Rgb:
        return scaled(self.rgb, self.m_per_px / M_PER_PX)

    def labels(self) -> Array:
        """A `Label` for each pixel."""
        labels = np.full(self.rgb.shape[:2], self.rest, np.uint8)

        def paint(mark: Mark, radius_m: float, label: Label) -> None:
            x, y, radius = (round(metres / self.m_per_px) for metres in (mark.x_m, mark.y_m, radius_m))
            cv2.circle(labels, (x, y), radius, int(label), -1)

        for mark in self.marks:
            if mark.label not in NOT_DECLINING:
                paint(mark, mark.reach_m, Label.UNKNOWN)
        for mark in sorted(self.marks, key=lambda mark: mark.label):
            if mark.label != Label.UNKNOWN:
                paint(mark, CORE * mark.radius_m, mark.label)
        if self.kind == CLOSED_FOREST:
            # Its boxes take in much green, and it has dead trees with no box.
            pale_share = cv2.blur(self.pale().astype(np.float32), (9, 9))
            labels[(labels == Label.DECLINING) & (pale_share < 0.25)] = Label.ANY_CROWN
            labels[(labels == Label.CROWN) & (pale_share > 0.6)] = Label.UNKNOWN
        return labels

    def pale(self) -> Array:
        """The pixels out of deep shade that are under half as green as is usual in the picture."""
        greenness = cv2.GaussianBlur(tones(self.rgb.astype(np.float32))[0], (0, 0), 1)
        return (greenness < np.median(greenness) / 2) & (self.rgb.mean(axis=2) > DEEP_SHADE)


def read_scenes(data: Path) -> list[Scene]:
    return [
        *_model_labelled(data),
        *map(_with_snags, _boxed(data / "canopy-broadleaf", kind=CLOSED_FOREST, m_per_px=0.15, rest=Label.CROWN)),
        *_boxed(data / "canopy-larch", kind=LARCH, m_per_px=0.06, rest=Label.SOUND),
    ]


@cache
def _rows_by_file(table: Path) -> dict[str, list[dict[str, str]]]:
    rows = defaultdict(list)
    with table.open(encoding="utf-8") as file:
        for row in DictReader(file):
            rows[row["file"]].append(row)
    return rows


def _picture(path: Path, m_per_px: float) -> tuple[Rgb, float]:
    kept_m_per_px = max(m_per_px, FINEST_M_PER_PX)
    return scaled(read_picture(path), m_per_px / kept_m_per_px), kept_m_per_px


def _mark_in_box(row: dict[str, str], m_per_px: float) -> Mark:
    left, top, right, bottom = (float(row[key]) * m_per_px for key in ("x0", "y0", "x1", "y1"))
    radius_m = (right - left + bottom - top) / 4
    return Mark(row["label"], (left + right) / 2, (top + bottom) / 2, radius_m)


def _discs(file: str, m_per_px: float) -> list[Mark]:
    rows = _rows_by_file(TABLES / "marks.csv")[file]
    return [Mark(row["label"], *(int(row[key]) * m_per_px for key in ("x_px", "y_px", "radius_px"))) for row in rows]


def _with_snags(scene: Scene) -> Scene:
    pale_m = np.argwhere(scene.pale()) * scene.m_per_px
    marks = []
    for mark in scene.marks:
        is_inside = np.hypot(*(pale_m - (mark.y_m, mark.x_m)).T) <= mark.radius_m
        is_snag = mark.label == Label.DECLINING and is_inside.sum() * scene.m_per_px**2 < SPECK_M2
        marks.append(replace(mark, name=SNAG) if is_snag else mark)
    return replace(scene, marks=marks)


def _model_labelled(data: Path) -> Iterator[Scene]:
    palms = _rows_by_file(data / "overhead/palms/boxes.csv")
    for file, (row,) in _rows_by_file(TABLES / "scenes.csv").items():
        m_per_px = float(row["m_per_px"])
        marks = [_mark_in_box(box, m_per_px) for box in palms[Path(file).name]] + _discs(file, m_per_px)
        yield Scene(file, row["place"], row["kind"], *_picture(data / file, m_per_px), marks, LABELS[row["rest"]])


def _boxed(folder: Path, *, kind: str, m_per_px: float, rest: Label) -> Iterator[Scene]:
    for name, rows in _rows_by_file(folder / "boxes.csv").items():
        file = f"{folder.name}/{name}"
        marks = [_mark_in_box(row, m_per_px) for row in rows] + _discs(file, m_per_px)
        yield Scene(file, rows[0]["group"], kind, *_picture(folder / name, m_per_px), marks, rest)
