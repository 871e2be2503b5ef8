"""Scores every place with a model that never saw it, and sums up the outcomes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from cocoascout.core.parallel import ordered_map
from cocoascout.models.base import OverheadModel
from cocoascout.models.loading import load_model
from cocoascout.models.manifest import Figure, write_manifest
from cocoascout.seeing.check import check_picture
from scripts.canopy.conditions import CONDITIONS
from scripts.canopy.description import MANIFEST
from scripts.canopy.edits import Tile, yellow
from scripts.canopy.lessons import Lessons
from scripts.canopy.own_examples import write_own_examples
from scripts.canopy.scenes import CLOSED_FOREST, LARCH, M_PER_PX, PAINTED_YELLOW, Label, Mark, Scene
from scripts.canopy.stages import write_stages
from scripts.canopy.tally import SNAGS, Outcome, auc, outcome, tallies

FOLDS = 6
FEWEST_CROWNS = 20
"""A kind of place with fewer has no figure of its own."""
ASIDE = (PAINTED_YELLOW, SNAGS)
"""Printed, and left out of the mean."""
LEFT_OUT = "each place left out"


def folds(scenes: Sequence[Scene]) -> list[list[str]]:
    """Places are dealt out in order, so that those of one kind are left out in different turns."""
    places = [place for _kind, place in sorted({(scene.kind, scene.place) for scene in scenes})]
    return [places[fold::FOLDS] for fold in range(FOLDS)]


def fit_folds(scenes: Sequence[Scene], lessons: Lessons, work: Path) -> None:
    for number, places in enumerate(folds(scenes), 1):
        print("Leaving out", ", ".join(places), flush=True)
        folder = work / f"fold-{number}"
        folder.mkdir(exist_ok=True)
        write_stages(folder, lessons, places)
        write_own_examples(folder, lessons, places)
        write_manifest(folder, MANIFEST)


def fold_models(scenes: Sequence[Scene], work: Path) -> Iterator[tuple[OverheadModel, list[str]]]:
    """Each with the places that it never saw."""
    for number, places in enumerate(folds(scenes), 1):
        yield load_model(work / f"fold-{number}"), places


def left_out_outcomes(scenes: Sequence[Scene], work: Path, condition: str | None = None) -> list[Outcome]:
    tested, outcomes = [*scenes, *painted_yellow(scenes)], []
    for model, places in fold_models(scenes, work):
        outcomes += ordered_map(partial(_outcome, model, condition), [s for s in tested if s.place in places])
    return sorted(outcomes, key=lambda result: (result.scene.kind, result.scene.file))


def _outcome(model: OverheadModel, condition: str | None, scene: Scene) -> Outcome:
    """A picture that fails the check is unseen, so all its declining crowns are missed."""
    rgb = scene.at_model_scale()
    if condition:
        rgb = CONDITIONS[condition](rgb, np.random.default_rng(0), 1.0)
    checked = check_picture(rgb)
    grid, regions = model.score_grid(checked.rgb), checked.quality.regions
    score = regions.unsmeared(grid, rgb.shape[1::-1]).score if regions else np.full_like(grid.score, np.nan)
    return outcome(scene, score, grid.crown, model.manifest.threshold)


def painted_yellow(scenes: Sequence[Scene], side_m: float = 38.4) -> Iterator[Scene]:
    """Sound tropical crowns with a patch painted yellow, since the only real yellow ones are of one autumn wood."""
    rng = np.random.default_rng(0)
    for scene in (scene for scene in scenes if scene.kind == "smallholdings"):
        rgb = scene.at_model_scale()
        for mark in [mark for mark in scene.marks if mark.label == Label.CROWN and mark.radius_m >= 2][:40]:
            corner_m = np.maximum(np.array([mark.x_m, mark.y_m]) - side_m / 2, 0)
            (left, top), (right, bottom) = np.rint(np.array([corner_m, corner_m + side_m]) / M_PER_PX).astype(int)
            picture = rgb[top:bottom, left:right].copy()
            tile = Tile(picture, np.full(picture.shape[:2], Label.CROWN, np.uint8))
            patch = Mark("yellow", mark.x_m - corner_m[0], mark.y_m - corner_m[1], min(mark.radius_m, 4))
            yellow(tile, rng, np.array([patch.x_m, patch.y_m]) / M_PER_PX, round(2.4 * patch.radius_m / M_PER_PX))
            if np.count_nonzero(tile.labels == Label.DECLINING) * M_PER_PX**2 > 5:
                yield Scene(scene.file, scene.place, PAINTED_YELLOW, picture, M_PER_PX, [patch], Label.UNKNOWN)


def figures(outcomes: Sequence[Outcome]) -> tuple[Figure, ...]:
    kinds = tallies(outcomes)
    sound = {kind: tally for kind, tally in kinds.items() if tally.sound_ha}
    declining = {kind: tally for kind, tally in kinds.items() if tally.crowns >= FEWEST_CROWNS}
    counted = [tally for kind, tally in declining.items() if kind not in ASIDE]

    def mean(name: str, values: list[float], digits: int) -> Figure:
        return Figure(name, round(float(np.mean(values)), digits), f"mean of {len(values)} kinds of place, {LEFT_OUT}")

    results = [
        mean("false suspects per ha", [t.false / t.sound_ha for t in sound.values()], 2),
        mean("share of declining crowns found", [t.found / t.crowns for t in counted], 3),
        mean("share of sound ground marked", [t.marked_ha / t.sound_ha for t in sound.values()], 4),
        mean("false suspects per ha, by the first labels", [t.first_false / t.sound_ha for t in sound.values()], 2),
    ]
    for kind, tally in sound.items():
        measured_on = f"{kind}: {tally.false} on {tally.sound_ha:.1f} ha"
        results.append(Figure("false suspects per ha", round(tally.false / tally.sound_ha, 2), measured_on))
    for kind, tally in declining.items():
        measured_on = f"{kind}: {tally.found} of {tally.crowns}" + (", not in the mean" if kind in ASIDE else "")
        results.append(Figure("share of declining crowns found", round(tally.found / tally.crowns, 3), measured_on))
    results += [Figure("tile AUC", round(auc(outcomes, kind), 3), kind) for kind in (CLOSED_FOREST, LARCH)]
    return tuple(results)


def headlines_under(condition: str, outcomes: Sequence[Outcome]) -> tuple[Figure, ...]:
    measured_on = f"the same means under simulated {condition}"
    return tuple(replace(figure, measured_on=measured_on) for figure in figures(outcomes)[:2])
