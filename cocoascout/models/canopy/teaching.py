"""Turns judged places into corrections of the screen and the study, and says what the corrected model would flag."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import logit

from cocoascout.core.arrays import Array
from cocoascout.models.canopy.correction import Correction, Wishes, fit_correction
from cocoascout.models.canopy.model import SCREEN, STUDY, SURE_LOG_ODDS, CanopyModel, correction_path
from cocoascout.models.canopy.sights import Sights, worst_crown

CENTRES_PER_SIGHT, MOST_CENTRES = 8, 400
UNOPPOSED_SHIFT = -3.0
"""The most that rejections alone take off. With nothing confirmed, nothing shows what a real outbreak looks like on
these farms, so what the model is sure of stays a suspect, and teaches nothing."""


@dataclass(frozen=True)
class Firmness:
    """On real places left out, the defaults removed most false suspects with no model refused (`learning_trial.py`)."""

    margin: float = 4.0
    """How far past the line, in log odds, a verdict wishes its cells to be."""
    gamma: float = 1.0
    """Of the corrections' kernel."""


USUAL_FIRMNESS = Firmness()


@dataclass(frozen=True, eq=False)
class Teaching:
    screen: Correction
    study: Correction

    def write(self, folder: Path) -> None:
        self.screen.write(correction_path(folder, SCREEN))
        self.study.write(correction_path(folder, STUDY))


def teach(
    model: CanopyModel, judged: Sights, *, kept: list[Sights], any_confirmed: bool, firmness: Firmness = USUAL_FIRMNESS
) -> Teaching:
    """Move the judged places to their verdicts' side, and none of the `kept` ones towards the wrong side."""
    pass_line, line = _lines(model)
    # An outbreak's outline also holds sound trees, so only the worse half of it is taken for declining.
    cells = judged.study_log_odds.shape[1]
    is_raised = judged.is_declining[:, None] & (np.arange(cells) < cells // 2)
    to_pass = np.where(is_raised, pass_line + firmness.margin - judged.screen_log_odds, 0)
    to_rise = np.where(is_raised, line + firmness.margin - judged.study_log_odds, 0)
    lowest = -2 * SURE_LOG_ODDS if any_confirmed else UNOPPOSED_SHIFT
    is_lowered = ~judged.is_declining & (worst_crown(judged.study_log_odds) + lowest < line)
    to_verdict = np.where(is_lowered[:, None], judged.study_log_odds - (line - firmness.margin), to_rise)

    everything, centres = [judged, *kept], min(CENTRES_PER_SIGHT * len(to_pass), MOST_CENTRES)
    screen = _wishes(everything, [sights.screen_looks for sights in everything], to_pass)
    study = _wishes(everything, [sights.study_looks for sights in everything], to_verdict)
    return Teaching(
        screen=fit_correction(screen, most_centres=centres, gamma=firmness.gamma, lowest=0),
        study=fit_correction(study, most_centres=centres, gamma=firmness.gamma, lowest=lowest),
    )


def flagged(model: CanopyModel, sights: Sights, teaching: Teaching | None = None) -> Array:
    screened, studied = sights.screen_log_odds, sights.study_log_odds
    if teaching is not None:
        screened = screened + teaching.screen(sights.screen_looks)
        studied = studied + teaching.study(sights.study_looks)
    pass_line, line = _lines(model)
    return np.asarray((worst_crown(screened) >= pass_line) & (worst_crown(studied) >= line))


def _lines(model: CanopyModel) -> tuple[float, float]:
    """The log odds from which a cell is studied, and from which a faded crown is a suspect."""
    settings = model.settings
    least_chance = (model.manifest.threshold - settings.fading_share) / (1 - settings.fading_share)
    return logit(settings.pass_mark), logit(least_chance)


def _wishes(groups: list[Sights], looks: list[Array], first_distances: Array) -> Wishes:
    """Only the cells of the first group wish to move."""
    rows = np.concatenate([part.reshape(-1, part.shape[-1]) for part in looks])
    is_declining = np.concatenate([np.repeat(group.is_declining, part.shape[1]) for group, part in zip(groups, looks)])
    distance = np.zeros(len(rows))
    distance[: first_distances.size] = first_distances.ravel().clip(min=0)
    return Wishes(rows, np.where(is_declining, 1, -1).astype(np.float32), distance)
