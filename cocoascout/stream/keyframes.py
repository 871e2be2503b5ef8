"""The frames that a watch keeps: one for each new stretch of ground, so that hovering and flying again add nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cocoascout.core.camera import Camera
from cocoascout.core.frames import Fix, Frame
from cocoascout.core.scoring import ScoreGrid
from cocoascout.seeing.check import Quality
from cocoascout.stream.recording import Segment
from cocoascout.survey.sample import distance_m, same_spot, tagged_m_per_px

DELAY_STEP_S = 0.1
DELAYS_S = np.arange(-20, 61) * DELAY_STEP_S
"""The delays that video may have against telemetry. Below zero, it is the telemetry that is slower."""
NEAR_M = 15.0
SAME_SCALE = 1.5
SECOND_LOOK_S = 2.5


@dataclass(frozen=True, eq=False)
class FrameScores:
    grid: ScoreGrid
    """In pixels of the original frame."""
    m_per_px: float
    """What that frame's ground resolution was taken to be."""


@dataclass(eq=False)
class KeptPicture:
    quality: Quality
    long_side_px: int
    scores: FrameScores | None


@dataclass(eq=False, kw_only=True)
class LoosePicture(KeptPicture):
    """One with no position."""

    key: str
    camera: Camera
    m_per_px: float
    """A guess."""


@dataclass(eq=False, kw_only=True)
class Keyframe(KeptPicture):
    frame: Frame
    """With a rough position. `placed` gives the best."""
    segment: Segment | None
    """None if it comes from an earlier watch, and so is placed already."""
    due_s: float
    fixes: Sequence[Fix | None]
    """Where it was captured under each of DELAYS_S, so that no telemetry need be kept to place it again."""
    is_settled: bool = False
    """No more telemetry can come for it."""

    @property
    def delay_index(self) -> int:
        return round(((self.segment.delay_s if self.segment else 0) - float(DELAYS_S[0])) / DELAY_STEP_S)

    @property
    def holds_its_spot(self) -> bool:
        return not self.is_settled or self.fixes[self.delay_index] is not None

    def placed(self) -> Frame | None:
        """None if there was no telemetry when it was captured."""
        if (fix := self.fixes[self.delay_index]) is None:
            return None
        if self.segment is None:
            return self.frame
        return replace(self.frame, fix=fix, file=self.segment.name, taken_s=self.due_s - self.segment.delay_s)


def is_wanted(frame: Frame, quality: Quality, shows_decline: bool, kept: Sequence[Keyframe]) -> bool:
    """A faulty frame is kept only to say why ground is unseen. Hovering over decline earns a spot a second view."""
    resolution_m = tagged_m_per_px(frame)
    here = [
        other
        for other in kept
        if distance_m(other.frame, frame) < NEAR_M
        and same_spot(other.frame, frame)
        and 1 / SAME_SCALE < tagged_m_per_px(other.frame) / resolution_m < SAME_SCALE
        and other.holds_its_spot
    ]
    if quality.fault:
        return not here
    sound = [other for other in here if not other.quality.fault]
    if len(sound) == 1 and shows_decline and sound[0] is kept[-1]:
        return (frame.taken_s or 0) - (sound[0].frame.taken_s or 0) > SECOND_LOOK_S
    return not sound
