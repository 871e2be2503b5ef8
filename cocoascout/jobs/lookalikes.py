"""Finds the open suspects that look like one that a reviewer has dismissed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import cv2
import numpy as np
import shapely

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.evidence import Evidence
from cocoascout.core.geo import Grid, LocalFrame
from cocoascout.core.jpeg import from_jpeg
from cocoascout.field.shapes import cells_inside, to_metres
from cocoascout.field.suspects import Status, Suspect
from cocoascout.mapping.suspect_pictures import CONTEXT_M, pictures_of
from cocoascout.models.backbones import open_backbone
from cocoascout.models.pictures import resized
from cocoascout.models.runtime import Session

BACKBONE = "mobilenetv4"
"""A built-in model uses it too, so `models fetch` has brought its weights."""
SIDE_PX = 128
RIM_M = 0.5
"""Ground this near an outline counts too: a small one holds too few pixels to have a texture."""
LAB_WEIGHTS = (0.5, 1, 1)
"""Lightness counts half, since it changes with every cloud."""
USUAL_GAPS = (5.6, 0.21, 0.36)
"""In colour, texture and content: the medians between suspects of one kind. From 69 suspects on real orthomosaics and
a flight, sorted by a model into soil, ridges, walls, palms, grey scrub and yellow crowns."""
SURVEYS_REMEMBERED = 8


@dataclass(frozen=True, eq=False)
class Appearance:
    colour: Array
    """The three quartiles of each of CIELAB's axes."""
    texture: Array
    """The logarithm of how much each of the backbone's first features varies."""
    content: Array
    """Its last features, of unit length."""


def lookalikes(evidence: Evidence, suspects: Sequence[Suspect], example: Suspect) -> list[Suspect]:
    """The open ones among `suspects` that look like the example, most alike first. It may have any status itself.

    Each place is described once, so only the first call for a survey is slow. A place with no picture is like no other.
    """
    others = [suspect for suspect in suspects if suspect.status == Status.SUSPECTED and suspect.id != example.id]
    wanted, *appearances = _appearances(evidence, [example, *others])
    if wanted is None:
        return []
    gaps = {index: _gap(wanted, appearance) for index, appearance in enumerate(appearances) if appearance}
    return [others[index] for index in sorted(gaps, key=gaps.__getitem__) if gaps[index] <= 1]


def _gap(first: Appearance, second: Appearance) -> float:
    """0 for the same look, and 1 for two places that are as unlike as those of one kind usually are."""
    colour = np.linalg.norm((first.colour - second.colour) * LAB_WEIGHTS, axis=1).mean()
    texture = np.sqrt(np.mean((first.texture - second.texture) ** 2))
    content = 1 - first.content @ second.content
    return float(np.mean(np.divide((colour, texture, content), USUAL_GAPS)))


def _appearances(evidence: Evidence, suspects: Sequence[Suspect]) -> list[Appearance | None]:
    known = _described(evidence.survey_id)
    new = [suspect for suspect in suspects if suspect.outline not in known]
    # A bare point is pictured with no outline drawn, and at one scale however large the suspect is.
    middles = [replace(suspect, outline=shapely.Point(suspect.lonlat)) for suspect in new]
    for suspect, jpegs in zip(new, pictures_of(evidence, middles, 1, SIDE_PX)):
        if jpegs:
            is_inside = np.ones((SIDE_PX, SIDE_PX), bool) if evidence.closeups else _inside(suspect)
            known[suspect.outline] = _describe(resized(from_jpeg(jpegs[0]), SIDE_PX, SIDE_PX), is_inside)
    return [known.get(suspect.outline) for suspect in suspects]


@lru_cache(maxsize=SURVEYS_REMEMBERED)
def _described(survey_id: str) -> dict[shapely.Geometry, Appearance]:
    """By outline, so that a suspect that is redrawn is described again."""
    return {}


def _inside(suspect: Suspect) -> Array:
    """Which pixels of the picture around its deepest point belong to it."""
    pixels = Grid(-CONTEXT_M, CONTEXT_M, 2 * CONTEXT_M / SIDE_PX, SIDE_PX, SIDE_PX)
    outline_m = to_metres(LocalFrame(*suspect.lonlat), suspect.outline).buffer(RIM_M, quad_segs=2)
    return cells_inside(pixels, outline_m)


def _describe(rgb: Rgb, is_inside: Array) -> Appearance:
    def mean_inside(features: Array) -> Array:
        shares = cv2.resize(is_inside.astype(np.float32), features.shape[1::-1], interpolation=cv2.INTER_AREA)
        return np.tensordot(shares / shares.sum(), features, 2)

    lab = cv2.cvtColor(rgb.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    (first,), (last,) = _backbone()(rgb[None])
    variances = mean_inside((first - mean_inside(first)) ** 2)
    content = np.sqrt(mean_inside(last))  # or a few loud features would decide
    return Appearance(
        colour=np.percentile(lab[is_inside], (25, 50, 75), axis=0),
        texture=np.log(variances + 1e-3) / 2,
        content=content / np.linalg.norm(content),
    )


@cache
def _backbone() -> Session:
    return open_backbone(BACKBONE, ("map0", "map4"))
