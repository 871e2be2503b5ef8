"""Sets a close-up model's gate from its training photos, so widely that real photos almost always pass."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.errors import UserError
from cocoascout.core.parallel import ordered_map
from cocoascout.models import gate
from cocoascout.models.features import Preprocessing, outputs_for, pooled, prepared
from cocoascout.models.pictures import pictures_in, read_picture
from cocoascout.models.runtime import Session
from cocoascout.models.training.dataset import Dataset
from cocoascout.models.training.fitted import Fitted
from cocoascout.models.training.splits import sample
from cocoascout.models.training.views import input_of

MAX_REFERENCES = 1500
MAX_UNRELATED = 40
LIKENESS_MARGIN = 0.5
SHARPNESS_MARGIN = 0.7
"""Each limit is this share of what the worst 1% of the training photos reach."""


def unrelated_pictures(folder: Path) -> list[Path]:
    paths = pictures_in(folder)
    if not paths:
        raise UserError("There are no pictures in {folder}.", folder=folder)
    chosen = paths[:: -(-len(paths) // MAX_UNRELATED)]
    for path in chosen:
        read_picture(path)  # fail before training, not after
    return chosen


def write_gate(
    folder: Path, data: Dataset, fitted: Fitted, settings: Preprocessing, unrelated: list[Path]
) -> tuple[Preprocessing, float]:
    """Returns the settings with their limits, and the share of photos declined when their own group is left out."""
    network = Session(fitted.graph(0, False))

    def vector(path: Path) -> Array:
        picture = prepared(read_picture(path), settings)
        return pooled(outputs_for([network], picture), picture)[0]

    width = len(vector(data.examples[0].path))
    rows = sample(data.rows, data.labels, MAX_REFERENCES, np.random.default_rng(0))
    references = gate.References(
        gate.unit(fitted.features(data.at(rows), False)[:, :width]),
        gate.unit(np.array(list(ordered_map(vector, unrelated))).reshape(-1, width)),
    )
    references.save(folder)

    likeness = np.zeros(len(rows))
    for group in set(data.groups[rows]):
        own = data.groups[rows] == group
        likeness[own] = replace(references, cocoa=references.cocoa[~own]).likeness(references.cocoa[own])
    sharpness = np.array(list(ordered_map(lambda example: gate.sharpness(input_of(example, settings)), data.at(rows))))
    settings = replace(
        settings,
        min_likeness=round(max(0.01, LIKENESS_MARGIN * float(np.percentile(likeness, 1))), 3),
        min_sharpness=round(SHARPNESS_MARGIN * float(np.percentile(sharpness, 1)), 3),
    )
    return settings, float(np.mean((likeness < settings.min_likeness) | (sharpness < settings.min_sharpness)))
