"""What the stages hand one another and the store."""

from dataclasses import dataclass, field

from cocoascout.core.evidence import View
from cocoascout.core.frames import Skipped
from cocoascout.core.geo import LocalFrame
from cocoascout.core.i18n import Message
from cocoascout.core.matching import Features
from cocoascout.core.surface import Surface
from cocoascout.missions.orthomosaics.georeference import Georeference
from cocoascout.seeing.check import Quality

LIVE_RUN = "live"
"""`Source.run` of a survey made in flight."""


@dataclass(frozen=True, eq=False)
class Picture:
    jpeg: bytes
    long_side_px: int
    quality: Quality
    features: Features


@dataclass(frozen=True, eq=False)
class Layout:
    """A site's geometry. Heights are above take-off where the tags give that."""

    frame: LocalFrame
    surface: Surface
    views: list[View]
    assumptions: list[Message]
    skipped: list[Skipped]


@dataclass(frozen=True)
class Source:
    """What a finished survey was made from."""

    flight: str
    """Its absolute path when surveyed."""
    run: str
    """A digest of the frames and the model. Scores are reused only under the same one."""
    stand_ins: dict[str, str]
    """For each photo left out as a repeat, the key of the view used in its place."""
    orthomosaics: dict[str, Georeference] = field(default_factory=dict)
    """By file, if the survey was made from them."""
