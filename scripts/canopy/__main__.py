"""Prints the canopy model's scoreboard: `python -m scripts.canopy DATA WORK`.

It needs the `torch` extra, and about 20 minutes and 7 GB on two cores. Features are kept in WORK: empty it after
changing a label, a recipe or a feature. DATA holds:

    canopy-broadleaf, canopy-larch, overhead/palms   pictures, and boxes.csv with file,group,label,x0,y0,x1,y1
    crown-crops/dead, crown-crops/alive              a folder of crowns for each site
    the other pictures                               those that labels/scenes.csv names

No turn learns from its own places, or from an example with a piece pasted from one. docs/figures.md defines the
headline figures. Sound ground marked is the share of the ground labelled sound that lies within suspects. Tile AUC sets
the centres of boxes against random spots clear of them (closed forest), or heavily damaged against healthy crowns
(larch). A box in the closed forest with under 3 m² of bare wood or brown leaf is a snag, and is not in the mean.
"""

import argparse
import shutil
from dataclasses import replace
from pathlib import Path

from cocoascout.models.loading import BUILTIN
from cocoascout.models.manifest import Figure, write_manifest
from cocoascout.models.training.model_card import write_card
from scripts.canopy.conditions import CONDITIONS
from scripts.canopy.contact_sheet import write_contact_sheet
from scripts.canopy.description import MANIFEST
from scripts.canopy.learning_trial import print_learning_trial
from scripts.canopy.lessons import Lessons, prepare_lessons
from scripts.canopy.own_examples import write_own_examples
from scripts.canopy.scenes import read_scenes
from scripts.canopy.scoreboard import figures, fit_folds, headlines_under, left_out_outcomes
from scripts.canopy.stages import write_stages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of public pictures")
    parser.add_argument("work", type=Path, help="a folder for features, trial models and mistakes.png")
    parser.add_argument("--ship", action="store_true", help="then fit on every place, and replace the built-in model")
    parser.add_argument("--under", nargs="+", default=(), choices=CONDITIONS, help="also score under these conditions")
    parser.add_argument("--learning", action="store_true", help="also try Learn's settings on the left-out places")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)

    scenes = read_scenes(arguments.data)
    lessons = prepare_lessons(scenes, arguments.data / "crown-crops", arguments.work)
    fit_folds(scenes, lessons, arguments.work)
    outcomes = left_out_outcomes(scenes, arguments.work)
    write_contact_sheet(outcomes, arguments.work / "mistakes.png")
    measured = figures(outcomes)
    for condition in arguments.under:
        measured += headlines_under(condition, left_out_outcomes(scenes, arguments.work, condition))
    if arguments.learning:
        print_learning_trial(scenes, outcomes, arguments.work)
    for figure in measured:
        print(f"{figure.value:8.4g}  {figure.name:45}{figure.measured_on}")
    if arguments.ship:
        ship(lessons, measured, arguments.work / "every-place")


def ship(lessons: Lessons, measured: tuple[Figure, ...], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    write_stages(folder, lessons)
    write_own_examples(folder, lessons)
    write_card(folder, write_manifest(folder, replace(MANIFEST, figures=measured)))
    shutil.copytree(folder, BUILTIN / MANIFEST.name, dirs_exist_ok=True)


if __name__ == "__main__":
    main()
