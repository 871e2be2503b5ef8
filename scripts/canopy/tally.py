"""Holds the suspects that a survey would draw on a picture against the picture's labels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from sklearn.metrics import roc_auc_score

from cocoascout.core.arrays import Array
from cocoascout.core.geo import Grid
from cocoascout.field.outbreaks import find_outbreaks
from cocoascout.field.shapes import Shape, merged
from cocoascout.models.canopy.colour import CELL_PX
from cocoascout.survey.choose import CELL_M
from scripts.canopy.scenes import M_PER_PX, MISTAKEN, NOT_DECLINING, OVERLOOKED, SNAG, Label, Mark, Scene

MODEL_CELL_M = CELL_PX * M_PER_PX
SMALLEST_RADIUS_M = 1.0
"""A smaller crown is under the 3 m² that a map shows, and is counted neither as found nor as missed."""
YELLOW, SNAGS = "yellow crowns", "snags of the closed forest"
SPOTS = 100


@dataclass(frozen=True, eq=False)
class Outcome:
    """Shapes are in metres right of and below the picture's top left."""

    scene: Scene
    score: Array
    found: list[Mark]
    missed: list[Mark]
    false: Sequence[Shape] = ()
    first_false: int = 0
    """The false suspects if crowns that were marked only after a model flagged them count as sound."""
    sound_m2: float = 0
    """Ground on which a suspect would be false."""
    marked_m2: float = 0
    """The part of it within suspects."""


def disc(mark: Mark, radius_m: float) -> Shape:
    return shapely.Point(mark.x_m, mark.y_m).buffer(radius_m, quad_segs=4)


def outcome(scene: Scene, score: Array, crown: Array | None, threshold: float) -> Outcome:
    suspects = _suspects(score, crown, threshold)
    outlined = merged(suspects)
    crowns = [mark for mark in scene.marks if mark.label == Label.DECLINING or mark.name == SNAG]
    crowns = [mark for mark in crowns if mark.radius_m >= SMALLEST_RADIUS_M]
    found = [mark for mark in crowns if outlined.intersects(disc(mark, mark.radius_m))]
    missed = [mark for mark in crowns if mark not in found]
    if not scene.is_fully_labelled:
        return Outcome(scene, score, found, missed)

    excuses = [mark for mark in scene.marks if mark.label not in NOT_DECLINING]
    excused = _reach(excuses)
    first_excused = _reach([mark for mark in excuses if mark.name != OVERLOOKED])
    sound = shapely.box(0, 0, *scene.size_m).difference(excused)
    return Outcome(
        scene,
        score,
        found,
        missed,
        false=[suspect for suspect in suspects if not suspect.intersects(excused)],
        first_false=sum(not suspect.intersects(first_excused) for suspect in suspects),
        sound_m2=sound.area * np.mean(np.isfinite(score)),
        marked_m2=(outlined & sound).area,
    )


def _reach(marks: Sequence[Mark]) -> Shape:
    return merged([disc(mark, mark.reach_m) for mark in marks])


def _suspects(score: Array, crown: Array | None, threshold: float) -> list[Shape]:
    def on_map(cells: Array) -> Array:
        return cv2.resize(cells, None, fx=MODEL_CELL_M / CELL_M, fy=MODEL_CELL_M / CELL_M)

    mapped = on_map(score)
    grid = Grid(0, 0, CELL_M, *mapped.shape)
    outlines = find_outbreaks(grid, mapped, threshold, crown=None if crown is None else on_map(crown))
    return [shapely.transform(outline, lambda xy_m: xy_m * (1, -1)) for outline in outlines]


@dataclass
class Tally:
    """Of one kind of place."""

    sound_ha: float = 0
    marked_ha: float = 0
    false: int = 0
    first_false: int = 0
    crowns: int = 0
    found: int = 0


def tallies(outcomes: Sequence[Outcome]) -> dict[str, Tally]:
    kinds: dict[str, Tally] = defaultdict(Tally)
    for result in outcomes:
        tally = kinds[result.scene.kind]
        tally.sound_ha += result.sound_m2 / 1e4
        tally.marked_ha += result.marked_m2 / 1e4
        tally.false += len(result.false)
        tally.first_false += result.first_false
        for mark in (*result.found, *result.missed):
            tally = kinds[_kind_of(mark, result.scene)]
            tally.crowns += 1
            tally.found += mark in result.found
    return dict(kinds)


def _kind_of(mark: Mark, scene: Scene) -> str:
    if mark.name == "yellow" and not scene.is_simulated:
        return YELLOW
    return SNAGS if mark.name == SNAG else scene.kind


def auc(outcomes: Sequence[Outcome], kind: str) -> float:
    """Declining crowns' centres against sound crowns' or, where those are not marked, random spots outside boxes."""
    rng, scores = np.random.default_rng(0), defaultdict(list)
    for result in (result for result in outcomes if result.scene.kind == kind):
        scene = result.scene
        spots = [(Label.DECLINING if mark.name == SNAG else mark.label, mark.x_m, mark.y_m) for mark in scene.marks]
        if scene.rest == Label.CROWN:
            boxed = _reach([mark for mark in scene.marks if mark.name not in (OVERLOOKED, MISTAKEN)])
            anywhere_m = rng.random((SPOTS, 2)) * scene.size_m
            spots += [(Label.CROWN, *xy_m) for xy_m in anywhere_m[~shapely.contains_xy(boxed, *anywhere_m.T)]]
        for label, x_m, y_m in spots:
            row, column = np.minimum(np.array([y_m, x_m]) // MODEL_CELL_M, np.array(result.score.shape) - 1).astype(int)
            scores[label].append(np.nan_to_num(result.score[row, column]))
    declining, sound = scores[Label.DECLINING], scores[Label.CROWN]
    return float(roc_auc_score([1] * len(declining) + [0] * len(sound), declining + sound))
