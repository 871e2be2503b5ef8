"""Tries Learn's settings on real places that the model never saw: taught on half of each, tested on the rest."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import shapely

from cocoascout.core.geo import Grid
from cocoascout.field.shapes import Shape, cells_inside
from cocoascout.models.canopy.model import CanopyModel
from cocoascout.models.canopy.refit import CELLS_PER_VIEW
from cocoascout.models.canopy.sights import Sights, read_examples
from cocoascout.models.canopy.teaching import Firmness, flagged, teach
from cocoascout.seeing.check import check_picture
from scripts.canopy.scenes import M_PER_PX, Scene
from scripts.canopy.scoreboard import fold_models
from scripts.canopy.tally import Outcome, disc

SETTINGS = [Firmness(margin, gamma) for margin, gamma in product((2, 3, 4, 5), (0.125, 0.25, 0.5, 1))]
FEWEST_FALSE, MOST_FOUND = 4, 40
"""Of one place."""
STEP_M = 0.4


def print_learning_trial(scenes: Sequence[Scene], outcomes: Sequence[Outcome], work: Path) -> None:
    counts = {setting: np.zeros(3, int) for setting in (None, *SETTINGS)}
    for model, places in fold_models(scenes, work):
        builtin = read_examples(model.folder)
        for place in places:
            here = [result for result in outcomes if result.scene.place == place and not result.scene.is_simulated]
            if sum(len(result.false) for result in here) < FEWEST_FALSE:
                continue
            for judged, tested in _halves(model, here):
                for setting in counts:
                    options = {"kept": [builtin], "any_confirmed": judged.is_declining.any(), "firmness": setting}
                    teaching = setting and teach(model, judged, **options)
                    false, found = np.bincount(tested.is_declining[flagged(model, tested, teaching)], minlength=2)
                    own_before, own_after = (flagged(model, builtin, t)[builtin.is_declining] for t in (None, teaching))
                    counts[setting] += false, found, own_after.sum() < own_before.sum()
    for setting, (false, found, refused) in counts.items():
        print(f"{false:4} false suspects, {found:4} declining crowns, {refused:2} refused: {setting or 'untaught'}")


def _halves(model: CanopyModel, outcomes: Sequence[Outcome]) -> Iterator[tuple[Sights, Sights]]:
    """Cut in the order of the pictures, since neighbouring frames may show the same tree."""
    false = [(result.scene, outline) for result in outcomes for outline in result.false]
    found = [(result.scene, disc(mark, mark.radius_m)) for result in outcomes for mark in result.found]
    found = found[:: len(found) // MOST_FOUND + 1]
    sound = [_sight(model, *each, is_declining=False) for each in false]
    declining = [_sight(model, *each, is_declining=True) for each in found]
    first = Sights.joined(sound[: len(sound) // 2] + declining[: len(declining) // 2])
    second = Sights.joined(sound[len(sound) // 2 :] + declining[len(declining) // 2 :])
    yield from ((first, second), (second, first))


def _sight(model: CanopyModel, scene: Scene, outline_m: Shape, *, is_declining: bool) -> Sights:
    rgb = check_picture(scene.at_model_scale()).rgb
    spots = Grid.around(shapely.get_coordinates(outline_m), STEP_M)
    xy_px = np.clip(spots.centres()[cells_inside(spots, outline_m)] / M_PER_PX, 0, np.array(rgb.shape[1::-1]) - 1)
    return Sights.of(*model.readings(rgb, xy_px), is_declining=is_declining, cells=CELLS_PER_VIEW)
