"""Colour features of each cell, in themselves and against the greenest canopy of the frame. Taken before CLAHE."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit

from cocoascout.core.arrays import Array, Rgb

CELL_PX = 8
DARK_LEVEL = 6.0
"""Added to each channel, so that noise in deep shadow reads as grey."""
REFERENCE_SHARE = 0.3
"""The greenest part of a frame stands for healthy canopy. Its average would not, where most trees are sick."""
WARMEST_HEALTHY, HEALTHY_REDNESS = 0.15, -0.1
"""`tones` of leaves with a hue of about 85°. A reference past both of them is on its way to yellow."""
COLOUR_FEATURES = 55
CROWN_REDNESS, CELL_TWIGS, CROWN_TWIGS = 9, 35, 44
"""Columns of `colour_features`."""

Cells = tuple[slice, slice]
"""Rows and columns of a frame's cells."""


@dataclass(frozen=True, eq=False)
class Surroundings:
    """A whole frame in brief."""

    means: Array
    """Each cell's red, green and blue."""
    reference: Array
    """The `tones` of healthy canopy."""

    def never_yellow(self) -> "Surroundings":
        """Where even the greenest part is yellow, the reference is the green that it would be with less red."""
        _, redness, warmth, _ = self.reference
        excess_red = max(min(warmth - WARMEST_HEALTHY, redness - HEALTHY_REDNESS), 0)
        return Surroundings(
            self.means, self.reference + np.float32(excess_red) * np.array([0.4, -1, -1, 0], np.float32)
        )

    def against_reference(self, values: list[Array]) -> list[Array]:
        """Tones as departures from the reference, in which losing all its greenness is about -1."""
        units = (1 / (max(self.reference[0], 0) + 0.03), 5, 5, 1)
        return [(value - usual) * np.float32(unit) for value, usual, unit in zip(values, self.reference, units)]


def tones(rgb: Array) -> list[Array]:
    """Greenness (the green chromatic coordinate less a third), red against green, red against blue, and brightness."""
    red, green, blue = (channel + np.float32(DARK_LEVEL) for channel in cv2.split(rgb))
    total = red + green + blue
    return [green / total - np.float32(1 / 3), (red - green) / total, (red - blue) / total, np.log(total)]


def per_cell(values: Array) -> Array:
    return cv2.resize(values, None, fx=1 / CELL_PX, fy=1 / CELL_PX, interpolation=cv2.INTER_AREA)


def around(values: Array, cells: int) -> Array:
    return cv2.blur(values, (cells, cells))


def survey_frame(rgb: Rgb) -> Surroundings:
    """The frame's sides are whole cells."""
    means = per_cell(rgb).astype(np.float32)
    crowns = np.stack([tone.ravel() for tone in tones(around(means, 3))])
    rank = int((1 - REFERENCE_SHARE) * crowns.shape[1])
    return Surroundings(means, crowns[:, np.argpartition(crowns[0], rank)[rank:]].mean(axis=1))


def colour_features(rgb: Rgb, frame: Surroundings, cells: Cells) -> Array:
    """Of shape (rows, columns, features), for the part `rgb` of a frame that holds these cells."""
    cell, crown, clump, stand = (
        frame.against_reference(tones(around(frame.means, size)[cells])) for size in (1, 3, 5, 11)
    )
    own, square = cv2.merge(cell), np.ones((3, 3), np.uint8)
    shares = _pixel_shares(rgb, frame)
    return np.dstack(
        [
            *tones(around(frame.means, 3)[cells]),
            own,
            *crown,
            *clump,
            cv2.merge(crown) - cv2.merge(stand),
            cv2.erode(own, square),
            cv2.dilate(own, square),
            *(np.sqrt(np.maximum(around(shares, size), 0)) for size in (1, 3, 5)),
        ]
    )


def _pixel_shares(rgb: Rgb, frame: Surroundings) -> Array:
    """How much of each cell is brown, grey, gap, yellow, twig or red leaf. A cell's mean hides thin branches."""
    own = tones(rgb)
    greenness, _, warmth, brightness = frame.against_reference(own)
    faded, lit, warm = _ramp(greenness, -0.325, -0.575), _ramp(brightness, -0.4, 0.1), _ramp(warmth, 0.13, 0.47)
    detail = brightness - cv2.blur(brightness, (5, 5))
    pale = faded * lit
    sunny = lit - pale
    shares = (
        pale * warm,
        pale * (1 - warm),
        faded - pale,
        sunny * warm,
        sunny,
        np.maximum(detail, 0) * faded,
        np.abs(detail),
        np.maximum(-0.3 - greenness, 0) * np.exp(brightness),
        _ramp(own[1], -0.02, 0.12) * lit,
    )
    return np.dstack([per_cell(share) for share in shares])


def _ramp(values: Array, zero_at: float, one_at: float) -> Array:
    ramp: Array = values - np.float32(zero_at)
    ramp *= np.float32(1 / (one_at - zero_at))
    return ramp.clip(0, 1, out=ramp)


def fading(features: Array) -> Array:
    """From 0 to 1: how much paler and redder than healthy canopy a crown is. It is not trained, so it travels well."""
    twigs = 12 * features[..., CROWN_TWIGS] + 6 * features[..., CELL_TWIGS]
    return np.asarray(expit(twigs + 1.5 * features[..., CROWN_REDNESS] - 3.5))
