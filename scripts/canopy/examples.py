"""Draws training examples at random: real tiles, real tiles with edits, and a few painted farms."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.missions.simulated.canvas import Canvas
from cocoascout.missions.simulated.farm import Outbreak, grow_farm
from cocoascout.models.enhance import gcc
from cocoascout.models.pictures import read_picture, resized, scaled, tile_at
from scripts.canopy import edits
from scripts.canopy.conditions import Rng, evening
from scripts.canopy.edits import Tile
from scripts.canopy.scenes import M_PER_PX, NOT_DECLINING, Label, Mark, Scene

TILE_PX = 512
"""About a frame's worth, since colours are judged against the greenest part of a frame."""
ZOOM = (0.65, 1.7)
KIND_SHARES = {
    "smallholdings": 5,
    "closed forest": 3,
    "dead-crown scenes": 4,
    "open woods": 3,
    "larch": 2,
    "oil palm": 2,
    "town and park": 2,
    "autumn wood": 1.5,
    "bare ground": 0.7,
}
"""How often each kind of place is drawn. Farms come first; the rest is by how much each has to show."""
SIMULATED = "simulated"
SMALLEST_CROP_PX = 40
WHOLE_FARM_M = 40
YELLOWISH_DEG = 76
"""A farm that is greener than this all over cannot be told from a sound one of another variety."""


@dataclass(frozen=True, eq=False)
class Example:
    tile: Tile
    xy_px: Array
    """The spot that it was drawn for."""
    places: set[str]
    """Every place that gave it pixels. Leaving out any of them leaves out the example."""


class Examples:
    def __init__(self, scenes: Sequence[Scene], crops: Path) -> None:
        self._labels = {scene: scene.labels() for scene in scenes}
        self._marks: dict[Label, dict[str, list[tuple[Scene, Mark]]]] = defaultdict(lambda: defaultdict(list))
        self._scenes = defaultdict(list)
        for scene in scenes:
            self._scenes[scene.kind].append(scene)
            for mark in scene.marks:
                self._marks[mark.label][scene.kind].append((scene, mark))
        self._crops = {
            label: _crops(crops / name) for label, name in ((Label.DECLINING, "dead"), (Label.CROWN, "alive"))
        }
        self.recipes: dict[str, Callable[[Rng], Example]] = {
            "declining": lambda rng: self.marked(rng, Label.DECLINING),
            "crown": lambda rng: self.marked(rng, Label.CROWN),
            "ground": lambda rng: self.marked(rng, Label.GROUND),
            "palm": lambda rng: self.marked(rng, Label.PALM),
            "mistaken": lambda rng: self.marked(rng, Label.SOUND),
            "faded": self.faded,
            "planted": self.planted,
            "gaps": self.gaps,
            "yellowed": self.yellowed,
            "all-yellow": self.all_yellow,
            "all-mottled": lambda rng: self.all_yellow(rng, is_mottled=True),
            "painted": painted,
            "all-painted": all_painted,
        }

    def marked(self, rng: Rng, label: Label) -> Example:
        scene, mark = self._any_mark(rng, label)
        xy_m = np.array([mark.x_m, mark.y_m]) + rng.uniform(-0.6, 0.6, 2) * mark.radius_m
        return self._cut(rng, scene, xy_m)

    def faded(self, rng: Rng) -> Example:
        """Sound ground, most often where it is rough and not green, and so could pass for a declining crown."""
        scene = self._any_scene(rng)
        rows, columns = (rng.integers(0, side, 150) for side in scene.rgb.shape[:2])
        odds = np.isin(self._labels[scene][rows, columns], NOT_DECLINING) + 1e-6
        for index in np.flatnonzero(odds > 1):
            patch = scene.rgb[rows[index] : rows[index] + 24, columns[index] : columns[index] + 24, :]
            roughness = np.abs(np.diff(patch[..., 1].astype(np.float32), prepend=patch[:, :1, 1])).mean()
            odds[index] = (0.15 + np.mean(gcc(patch) < 0.37)) * (roughness + 1) ** 1.5
        chosen = rng.choice(len(odds), p=odds / odds.sum())
        return self._cut(rng, scene, np.array([columns[chosen] + 12, rows[chosen] + 12]) * scene.m_per_px)

    def planted(self, rng: Rng) -> Example:
        """Declining and sound crowns from elsewhere, in a canopy or standing on the ground like an orchard."""
        example = self._canopy(rng) if rng.random() < 0.6 else self.marked(rng, Label.GROUND)
        labels = [Label.CROWN] * rng.integers(1, 7) + [Label.DECLINING] * rng.integers(0, 4)
        donors = {label: self._donor(rng, label) for label in (Label.CROWN, Label.DECLINING)}
        for label in labels:
            place, picture = donors[label]
            crown = _cutting(rng, picture, side_px=rng.integers(26, 110 if rng.random() < 0.2 else 64))
            edits.plant(example.tile, rng, example.xy_px + rng.normal(0, 38, 2), crown=crown, label=label)
            example.places.add(place)
        return example

    def gaps(self, rng: Rng) -> Example:
        """A closed canopy with holes, some of which hold a dead tree."""
        example = self._canopy(rng)
        floor_place, floor = self._marked_cutting(rng, Label.GROUND)
        twig_place, twigs = self._marked_cutting(rng, Label.DECLINING, names=("leafless", "dead"))
        example.places.update((floor_place, twig_place))
        for _ in range(rng.integers(2, 6)):
            side_px = rng.integers(26, 70)
            shown = _cutting(rng, floor, side_px)
            edits.open_gap(
                example.tile,
                rng,
                example.xy_px + rng.normal(0, 38, 2),
                floor=edits.littered(shown, rng) if rng.random() < 0.6 else shown,
                twigs=_cutting(rng, twigs, side_px) if rng.random() < 0.25 else None,
            )
        return example

    def yellowed(self, rng: Rng) -> Example:
        label = rng.choice([Label.CROWN, Label.PALM, Label.GROUND], p=[0.72, 0.14, 0.14])
        example = self._canopy(rng) if label == Label.CROWN else self.marked(rng, Label(label))
        for _ in range(rng.integers(0, 3)):
            edits.regreen(example.tile, rng, example.xy_px + rng.normal(0, 45, 2), rng.integers(30, 80))
        edit = edits.yellow if rng.random() < 0.65 else edits.regreen
        edit(example.tile, rng, example.xy_px, round(np.exp(rng.uniform(np.log(34), np.log(240)))))
        return example

    def all_yellow(self, rng: Rng, *, is_mottled: bool = False) -> Example:
        """A frame with no healthy tree to compare with, or as a control one that is all of another green."""
        example = self._forest(rng) if rng.random() < 0.7 else self.marked(rng, Label.CROWN)
        edits.repaint_all(example.tile, rng, is_yellow=rng.random() < 0.7, is_mottled=is_mottled)
        return example

    def _canopy(self, rng: Rng) -> Example:
        return self._forest(rng) if rng.random() < 0.35 else self.marked(rng, Label.CROWN)

    def _forest(self, rng: Rng) -> Example:
        scene = _any(rng, self._scenes["closed forest"])
        return self._cut(rng, scene, rng.uniform(0.15, 0.85, 2) * scene.rgb.shape[1::-1] * scene.m_per_px)

    def _any_scene(self, rng: Rng) -> Scene:
        scenes = self._scenes[_any_kind(rng, list(self._scenes))]
        odds = np.array([scene.rgb.size * scene.m_per_px**2 for scene in scenes]) ** 0.75
        return scenes[rng.choice(len(scenes), p=odds / odds.sum())]

    def _any_mark(self, rng: Rng, label: Label, names: Sequence[str] = ()) -> tuple[Scene, Mark]:
        by_kind = self._marks[label]
        while True:
            kind = _any_kind(rng, list(by_kind))
            scene, mark = _any(rng, by_kind[kind])
            is_overused = rng.random() > len(by_kind[kind]) / 60  # a kind with few marks must not repeat them for ever
            if not is_overused and (not names or mark.name in names):
                return scene, mark

    def _marked_cutting(self, rng: Rng, label: Label, names: Sequence[str] = ()) -> tuple[str, Rgb]:
        """The square around a mark, at the model's scale or a little finer."""
        while True:
            scene, mark = self._any_mark(rng, label, names)
            if mark.radius_m >= 1:
                x_px, y_px, radius_px = np.array([mark.x_m, mark.y_m, mark.radius_m]) / scene.m_per_px
                square = tile_at(scene.rgb, x_px, y_px, round(2.1 * radius_px))
                return scene.place, scaled(square, min(1.0, scene.m_per_px / M_PER_PX * 1.3))

    def _donor(self, rng: Rng, label: Label) -> tuple[str, Rgb]:
        return _any(rng, self._crops[label]) if rng.random() < 0.4 else self._marked_cutting(rng, label)

    def _cut(self, rng: Rng, scene: Scene, xy_m: Array) -> Example:
        """A tile that holds a spot, from a little higher or lower."""
        zoom = np.exp(rng.uniform(*np.log(ZOOM)))
        if scene.m_per_px > M_PER_PX:
            zoom = min(zoom, 1 / zoom)  # a coarse picture only blurs when enlarged
        factor = zoom * scene.m_per_px / M_PER_PX
        size_px = np.array(scene.rgb.shape[1::-1])
        xy_px = np.clip(xy_m / scene.m_per_px, 0, size_px - 1)
        sides_px = np.minimum(round(TILE_PX / factor), size_px)
        left, top = corner = np.clip(xy_px - sides_px / 2, 0, size_px - sides_px).astype(int)
        part = np.s_[top : top + sides_px[1], left : left + sides_px[0]]
        rgb = scaled(scene.rgb[part], factor).copy()
        labels = cv2.resize(self._labels[scene][part], rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return Example(Tile(rgb, labels), (xy_px - corner) * factor, {scene.place})


def _any(rng: Rng, items: Sequence):
    return items[rng.integers(len(items))]


def _any_kind(rng: Rng, kinds: Sequence[str]) -> str:
    odds = np.array([KIND_SHARES[kind] for kind in kinds], float)
    return kinds[rng.choice(len(kinds), p=odds / odds.sum())]


def _crops(folder: Path) -> list[tuple[str, Rgb]]:
    """The middle of each large crown, with its site. Dead crowns were cut out loosely, and some middles are green."""
    crops = []
    for path in sorted(folder.glob("*/*.jpg")):
        rgb = read_picture(path)
        if min(rgb.shape[:2]) < SMALLEST_CROP_PX:
            continue
        middle = tile_at(rgb, rgb.shape[1] / 2, rgb.shape[0] / 2, round(0.7 * min(rgb.shape[:2])))
        core = tile_at(middle, len(middle) / 2, len(middle) / 2, round(0.7 * len(middle)))
        is_green = gcc(core).mean() > 0.36
        if is_green == (folder.name == "alive"):
            crops.append((path.parent.name, middle))
    return crops


def _cutting(rng: Rng, picture: Rgb, side_px: int) -> Rgb:
    """A square of this side, turned at random: all of a small picture, or a piece of a large one."""
    taken_px = min(len(picture), round(side_px * rng.uniform(1, 1.7)))
    left, top = np.rint((len(picture) - taken_px) * rng.uniform(0.3, 0.7, 2)).astype(int)
    piece = np.rot90(picture[top : top + taken_px, left : left + taken_px], rng.integers(4))
    return resized(np.ascontiguousarray(piece), side_px, side_px)


def painted(rng: Rng) -> Example:
    """A simulated farm. It alone shows small crowns in close rows, as cocoa grows."""
    centre_m = rng.uniform(-8, 8, 2)
    radius_m = rng.choice([0, rng.uniform(1.8, 7), WHOLE_FARM_M], p=[0.35, 0.5, 0.15])
    symptom = _any(
        rng, ("mixed", "yellowing") if radius_m == WHOLE_FARM_M else ("mixed", "yellowing", "thinning", "thinning")
    )
    return _painted_farm(rng, [Outbreak(*centre_m, radius_m, symptom)] if radius_m else [], centre_m)


def all_painted(rng: Rng) -> Example:
    """A simulated farm whose every tree is mildly sick, on the rim of a vast outbreak; or a sound one in warm light."""
    centre_m = rng.uniform(-8, 8, 2)
    if rng.random() < 0.55:
        example = _painted_farm(rng, [], centre_m)
        example.tile.rgb[:] = evening(example.tile.rgb, rng, rng.uniform(0.3, 1.1))
        example.xy_px[:] = rng.uniform(0.3, 0.7, 2) * len(example.tile.rgb)
        return example
    while True:
        example = _painted_farm(rng, [Outbreak(950, 0, 1000, _any(rng, ("mixed", "yellowing")))], centre_m)
        if np.median(edits.hue_deg(example.tile.rgb)) < YELLOWISH_DEG:
            return example


def _painted_farm(rng: Rng, outbreaks: Sequence[Outbreak], centre_m: Array) -> Example:
    farm = grow_farm(int(rng.integers(10**6, 10**9)), side_m=22, margin_m=8, m_per_px=0.05, outbreaks=outbreaks)
    rgb = scaled(farm.image, farm.m_per_px / M_PER_PX)
    canvas = Canvas(np.full(rgb.shape[:2], Label.SOUND, np.uint8), M_PER_PX)

    def near(trees: Array, reach_m: float) -> Array:
        discs = np.zeros_like(canvas.image)
        for centre in canvas.pixels(farm.trees_xy_m[trees]).tolist():
            cv2.circle(discs, centre, round(reach_m / M_PER_PX), 1, -1)
        return discs > 0

    is_sick = farm.severity > 0
    canvas.image[near(~is_sick, 1.2)] = Label.CROWN
    canvas.image[near(is_sick, 2.3)] = Label.UNKNOWN
    # A sick tree shows only where no healthy neighbour overhangs it.
    canvas.image[near(is_sick, 1.6) & ~near(~is_sick, 1.9)] = Label.DECLINING
    example = Example(Tile(rgb, canvas.image), canvas.pixels(centre_m).astype(float), {SIMULATED})
    if not outbreaks:
        rows, columns = np.nonzero(gcc(cv2.blur(rgb, (15, 15))) <= np.quantile(gcc(cv2.blur(rgb, (15, 15))), 0.1))
        example.xy_px[:] = _any(rng, np.column_stack([columns, rows]))
    return example
