"""Picks the places that a model's folder keeps, on which every model learnt from it is tested."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cocoascout.models.canopy.cells import GLANCED_FEATURES
from cocoascout.models.canopy.model import SCREEN, STUDY, Stage
from cocoascout.models.canopy.sights import CROWN_CELLS, Sights, write_examples
from scripts.canopy.lessons import Lessons
from scripts.canopy.scenes import NOT_DECLINING, Label

PLACES_OF_EACH = 600


def write_own_examples(folder: Path, lessons: Lessons, left_out: Sequence[str] = ()) -> None:
    """The worst crown's worth of the declining cells of some windows, and of the sound cells of others."""
    screen, study = Stage(folder, SCREEN), Stage(folder, STUDY)
    rng, sights = np.random.default_rng(0), []
    for is_declining, labels in ((True, [Label.DECLINING]), (False, NOT_DECLINING)):
        is_of_kind = np.isin(lessons.labels, labels) & ~lessons.touches(left_out)
        windows, counts = np.unique(lessons.windows[is_of_kind], return_counts=True)
        for window in rng.choice(windows[counts >= CROWN_CELLS], PLACES_OF_EACH, replace=False):
            features = lessons.features[is_of_kind & (lessons.windows == window)].astype(np.float32)
            screened, studied = screen(np.ascontiguousarray(features[:, :GLANCED_FEATURES])), study(features)
            sights.append(Sights.of(screened, studied, is_declining=is_declining, cells=CROWN_CELLS))
    write_examples(folder, Sights.joined(sights))
