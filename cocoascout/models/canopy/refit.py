"""Makes a team's own canopy model from its verdicts, and refuses one that tests worse than the built-in model."""

import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.core.parallel import ordered_map
from cocoascout.core.progress import Progress, silent
from cocoascout.models.canopy.model import SCREEN, STUDY, CanopyModel
from cocoascout.models.canopy.old_and_new import Flagged, OldAndNew
from cocoascout.models.canopy.sights import EXAMPLES, Sights, read_examples
from cocoascout.models.canopy.teaching import Teaching, flagged, teach
from cocoascout.models.manifest import DataSource, Manifest, write_manifest
from cocoascout.models.training.model_card import write_card

FEWEST_PLACES = 4
FOLDS = 4
CELLS_PER_VIEW = 40
UNNOTICED_OUTBREAKS = 1
"""So many places where the surveys found nothing may turn into suspects: to find those is what learning is for."""


@dataclass(frozen=True, eq=False)
class Example:
    """One view of a place."""

    place: str
    confirmed: bool | None
    """None for ground where nobody has been and the survey found nothing. It must not turn into suspects."""
    rgb: Rgb
    """The whole frame, at the model's ground resolution."""
    xy_px: Array
    """Pixels of the frame that lie in the place."""


@dataclass(frozen=True, eq=False)
class _Places:
    sights: Sights
    numbers: Array
    """Each sight's place. They are numbered by verdict, so that folds taken in turn share each kind evenly."""
    is_judged: Array
    """For each sight."""

    def count(self, is_chosen: Array, is_flagged: Array) -> int:
        """The places, among the chosen sights, that most of their views flag."""
        votes = np.bincount(self.numbers[is_chosen], np.where(is_flagged[is_chosen], 1, -1), 1)
        seen = np.bincount(self.numbers[is_chosen], minlength=1) > 0
        return int(np.count_nonzero(seen & (votes >= 0)))


def refit(
    model: CanopyModel, examples: Iterable[Example], out: Path, about: str, progress: Progress = silent
) -> Manifest:
    """Write a new model to `out`, which appears only once it is whole. `about` names the verdicts' source."""
    places, builtin = _read_places(model, examples), read_examples(model.folder)
    folds, is_confirmed = places.numbers % FOLDS, places.sights.is_declining

    def taught_by(is_used: Array) -> Teaching:
        judged, quiet = (places.sights[is_used & (places.is_judged == kind)] for kind in (True, False))
        return teach(model, judged, kept=[quiet, builtin], any_confirmed=bool(is_confirmed.any()))

    after = np.zeros(len(folds), bool)
    for fold in range(FOLDS):
        after[folds == fold] = flagged(model, places.sights[folds == fold], taught_by(folds != fold))
        progress(Message("Learning from the verdicts"), fold + 1, FOLDS)
    teaching = taught_by(np.ones(len(folds), bool))
    before = flagged(model, places.sights)

    is_rejected = places.is_judged & ~is_confirmed
    every, old, new = (
        Flagged(found=places.count(is_confirmed, flags), false=places.count(is_rejected, flags))
        for flags in (np.ones_like(before), before, after)
    )
    _require_no_worse(Message("your places, each left out in turn"), old, new)
    old_quiet, new_quiet = (Flagged(0, places.count(~places.is_judged, flags)) for flags in (before, after))
    if new_quiet.false > old_quiet.false + UNNOTICED_OUTBREAKS:
        _require_no_worse(Message("ground where your surveys found nothing"), old_quiet, new_quiet)
    old_own, new_own = (_tally(builtin, flagged(model, builtin, taught)) for taught in (None, teaching))
    _require_no_worse(Message("the built-in model's own examples"), old_own, new_own)

    source = DataSource("verdicts", f"{every.found + every.false} places {about}.")
    manifest = replace(
        model.manifest,
        name=out.name,
        training_data=(*model.manifest.training_data, source),
        figures=OldAndNew(every.found, every.false, old, new).figures(),
        limits=(*model.manifest.limits, "Its figures count only places that have a verdict."),
    )
    # A correction that helped no left-out place could only do harm.
    return _written(model, teaching if new != old else None, manifest, out)


def _read_places(model: CanopyModel, examples: Iterable[Example]) -> _Places:
    def read(example: Example) -> tuple[tuple[bool, bool, str], Sights]:
        screened, studied = model.readings(example.rgb, example.xy_px)
        sights = Sights.of(screened, studied, is_declining=bool(example.confirmed), cells=CELLS_PER_VIEW)
        return (example.confirmed is not None, bool(example.confirmed), example.place), sights

    views = list(ordered_map(read, examples))
    numbers = {key: number for number, key in enumerate(sorted({key for key, _ in views}))}
    judged_count = sum(is_judged for is_judged, _, _ in numbers)
    if judged_count < FEWEST_PLACES:
        raise UserError(
            "Learning needs verdicts on at least {needed} photographed places, and there are {count}. "
            "Confirm or reject more suspects first.",
            needed=FEWEST_PLACES,
            count=judged_count,
        )
    keys, sights = zip(*views)
    return _Places(Sights.joined(sights), np.array([numbers[key] for key in keys]), np.array([key[0] for key in keys]))


def _tally(sights: Sights, is_flagged: Array) -> Flagged:
    return Flagged(found=int(is_flagged[sights.is_declining].sum()), false=int(is_flagged[~sights.is_declining].sum()))


def _require_no_worse(tested_on: Message, old: Flagged, new: Flagged) -> None:
    if new.found < old.found:
        raise UserError(
            "No model was made: it would miss sick crowns. On {tested_on}, it finds {new} where the built-in model "
            "finds {old}. Check that no real outbreak was rejected, and gather more verdicts.",
            tested_on=tested_on,
            new=new.found,
            old=old.found,
        )
    if new.false > old.false:
        raise UserError(
            "No model was made: it would raise more false suspects. On {tested_on}, it raises {new} where the built-in "
            "model raises {old}. Check the confirmed places, and gather more verdicts.",
            tested_on=tested_on,
            new=new.false,
            old=old.false,
        )


def _written(model: CanopyModel, teaching: Teaching | None, manifest: Manifest, out: Path) -> Manifest:
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".part-", dir=out.parent) as scratch:
        folder = Path(scratch) / "model"
        folder.mkdir()
        for name in (f"{SCREEN}.onnx", f"{STUDY}.onnx", EXAMPLES):  # and no earlier correction
            shutil.copyfile(model.folder / name, folder / name)
        if teaching:
            teaching.write(folder)
        manifest = write_manifest(folder, manifest)
        write_card(folder, manifest)
        if out.exists():
            out.rmdir()
        folder.rename(out)
    return manifest
