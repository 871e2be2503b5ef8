"""The one check of a picture from above. `survey`, `inspect`, `classify` and `watch` all call it."""

from dataclasses import dataclass
from enum import IntFlag

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.evidence import Cover
from cocoascout.seeing.horizon import has_sky_on_top
from cocoascout.seeing.regions import Regions
from cocoascout.seeing.sharpness import is_blurred, sharpness_by_direction
from cocoascout.seeing.tone import Tone
from cocoascout.seeing.true_colour import is_false_colour

LEAST_SIDE_PX = 900
"""A flight's pictures are checked at the model's scale, or with this long side if that is finer."""
BRIGHTNESS_RANGE = (22, 235)
LEAST_CONTRAST = 20
"""In levels. Stretched from less, a picture shows its compression more than its twigs."""
NAMED_STRETCH, NAMED_WARMTH, NAMED_SATURATION, NAMED_SHADE = 1.5, 0.3, 0.75, 0.05
"""Slighter corrections, and less shade as a share of the picture, are usual in clear daylight and go unremarked."""


class Condition(IntFlag):
    """What a picture was judged in spite of. The numbers are stored."""

    CLEAR = 0
    VEIL = 1
    WARM_LIGHT = 2
    VIVID = 4
    CLOUD = 8


@dataclass(frozen=True, eq=False)
class Quality:
    sharpness: float
    """In its worst direction."""
    fault: Cover
    """Why none of it can be judged, if so."""
    regions: Regions | None = None
    """None for a picture that an earlier version stored."""
    conditions: Condition = Condition.CLEAR


@dataclass(frozen=True, eq=False)
class Checked:
    rgb: Rgb
    """With its tones corrected, unless it has a fault."""
    quality: Quality


def check_picture(
    rgb: Rgb, *, judged_at: float = 1.0, may_face_horizon: bool = False, is_shown: Array | None = None
) -> Checked:
    """`judged_at` is the share of its size at which the picture must be sharp.

    Given `is_shown`, it is a window of an orthomosaic: only those pixels count. Its colours are checked as a whole.
    """
    tone = Tone.of(rgb, is_shown)
    corrected = tone.corrected(rgb)
    judged = corrected
    if judged_at < 0.9:
        size_px = [max(round(side * judged_at), 1) for side in rgb.shape[1::-1]]
        judged = cv2.resize(corrected, size_px, interpolation=cv2.INTER_AREA)
    sharpness = sharpness_by_direction(cv2.cvtColor(judged, cv2.COLOR_RGB2GRAY), is_shown)
    faults = {
        Cover.HORIZON: may_face_horizon and has_sky_on_top(rgb),
        Cover.BADLY_EXPOSED: not BRIGHTNESS_RANGE[0] <= tone.brightness <= BRIGHTNESS_RANGE[1],
        Cover.NOT_TRUE_COLOUR: is_shown is None and is_false_colour(rgb),
        Cover.BLURRED: is_blurred(sharpness),
        Cover.VEILED: tone.contrast < LEAST_CONTRAST,
    }
    fault = next((fault for fault, holds in faults.items() if holds), Cover.JUDGED)
    if fault:
        return Checked(rgb, Quality(float(sharpness.min()), fault))
    regions = Regions.of(judged, is_shown)
    return Checked(corrected, Quality(float(sharpness.min()), fault, regions, _conditions(tone, regions)))


def _conditions(tone: Tone, regions: Regions) -> Condition:
    found = {
        Condition.VEIL: tone.stretch > NAMED_STRETCH,
        Condition.WARM_LIGHT: tone.warmth > NAMED_WARMTH,
        Condition.VIVID: tone.saturation < NAMED_SATURATION,
        Condition.CLOUD: np.mean(regions.clouded) > NAMED_SHADE,
    }
    return Condition(sum(condition for condition, holds in found.items() if holds))
