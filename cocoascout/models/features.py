"""From a picture to the numbers that a head judges. Training and use share this code, so they cannot drift apart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.models.enhance import clahe, gcc
from cocoascout.models.pictures import resized

GCC = "gcc"
"""Stands for a backbone in a `Part` that measures colour."""
BLACK = 6
SUBJECT_SPREAD = 0.28
"""People aim at what they mean to show, so patches count less away from the middle. In picture widths."""
Network = Callable[[Array], list[Array]]


@dataclass(frozen=True)
class Part:
    backbone: str
    outputs: tuple[str, ...] = ("pooled",)
    emphasis: float = 1.0
    """How much each of its features counts in the head."""


@dataclass(frozen=True)
class Preprocessing:
    size_px: int
    parts: tuple[Part, ...] = ()
    clahe_block_px: int = 0
    tile_px: int = 0
    """For an overhead model, the side of the tile that it judges, at the model's ground resolution."""
    min_sharpness: float = 0.0
    min_likeness: float = 0.0
    """With `min_sharpness`, the limits under which a close-up model declines. See `gate`."""


def prepared(rgb: Rgb, settings: Preprocessing) -> Rgb:
    enhanced = clahe(rgb, settings.clahe_block_px) if settings.clahe_block_px else rgb
    return resized(enhanced, settings.size_px, settings.size_px)


def gcc_network(pictures: Array) -> list[Array]:
    """The level and the spread of the green chromatic coordinate."""
    values = gcc(pictures[:, ::4, ::4]).reshape(len(pictures), -1)
    levels = np.percentile(values, (5, 25, 50, 75, 95), axis=1)
    return [np.column_stack([*levels, values.mean(1), values.std(1)])]


def subject_weights(picture: Rgb, rows: int, columns: int) -> Array:
    """How much each cell counts: more in the middle, and nothing in the black fill that rotating a photo leaves."""
    lit = (cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) > BLACK).astype(np.float32)
    y, x = ((np.arange(cells) + 0.5) / cells - 0.5 for cells in (rows, columns))
    weights = np.exp(-(y[:, None] ** 2 + x**2) / (2 * SUBJECT_SPREAD**2))
    weights *= cv2.resize(lit, (columns, rows), interpolation=cv2.INTER_AREA) ** 8 + 1e-6
    return np.asarray(weights / weights.sum(), np.float32)


def pooled(outputs: Sequence[Array], picture: Rgb) -> list[Array]:
    """One vector for each of a network's outputs for this picture. A map is averaged over the subject."""
    return [
        np.tensordot(subject_weights(picture, *output.shape[:2]), output, 2)
        if output.ndim == 3
        else output.astype(np.float32)
        for output in outputs
    ]


def outputs_for(networks: Sequence[Network], picture: Rgb) -> list[Array]:
    return [output[0] for network in networks for output in network(picture[None])]


def disease_score(probabilities: Array) -> Array:
    return np.asarray(np.clip(1 - probabilities[..., 0], 0, 1))


def decide(probabilities: Array, threshold: float = 0.5) -> Array:
    """The healthy class, 0, or else the likeliest of the others."""
    return np.where(disease_score(probabilities) < threshold, 0, 1 + probabilities[..., 1:].argmax(-1))
