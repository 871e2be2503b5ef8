"""How far a job has got, and how long it has left."""

from dataclasses import dataclass

from cocoascout.core.i18n import Message

SURVEY_STEPS = {
    Message("Reading pictures"): (0.0, 0.3),
    Message("Matching pictures"): (0.3, 0.36),
    Message("Matching pictures further apart"): (0.36, 0.37),
    Message("Matching difficult pictures"): (0.37, 0.38),
    Message("Aligning pictures"): (0.38, 0.4),
    Message("Measuring heights"): (0.4, 0.5),
    Message("Scoring the canopy"): (0.5, 0.72),
    Message("Checking doubtful ground in other views"): (0.72, 0.9),
    Message("Drawing the imagery"): (0.9, 0.95),
    Message("Writing the map"): (0.95, 1.0),
}
"""The share of a survey's time that has passed at each step's start and end, on simulated stills and video."""
LEAST_S = 0.4


@dataclass
class _Stretch:
    """Work that goes from 0 to 1 at an even pace."""

    began_s: float
    first: float
    share: float = 0.0

    def left_s(self, now_s: float) -> float | None:
        gained = self.share - self.first
        return max(now_s - self.began_s, LEAST_S) * (1 - self.share) / gained if gained > 0 else None


class TimeLeft:
    """For a step of a survey, the figures are those of the whole survey. For any other, they are the step's own."""

    def __init__(self) -> None:
        self.step: Message | None = None
        self._step = _Stretch(0, 0)
        self._survey: _Stretch | None = None

    def update(self, step: Message, done: int, total: int, now_s: float) -> tuple[float | None, float | None]:
        """The share done and the seconds left, where they are known."""
        share = done / total if total else 0.0
        if step != self.step or share < self._step.share:
            self.step, self._step = step, _Stretch(now_s, share)
        self._step.share = share
        if step not in SURVEY_STEPS:
            return share if total > 1 else None, self._step.left_s(now_s)
        start, end = SURVEY_STEPS[step]
        overall = start + share * (end - start)
        self._survey = self._survey or _Stretch(now_s, overall)
        if overall < self._survey.share:  # a step has come round again, as for a card's second farm
            return self._survey.share, (self._survey.left_s(now_s) or 0) + (self._step.left_s(now_s) or 0)
        self._survey.share = overall
        return overall, self._survey.left_s(now_s)
