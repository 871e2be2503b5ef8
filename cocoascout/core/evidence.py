"""What a survey found. Maps, exports and orders are drawn from this alone, so they never score again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.camera import Camera, Pose, to_ground
from cocoascout.core.days import day_of
from cocoascout.core.frames import Skipped
from cocoascout.core.geo import Grid, LocalFrame
from cocoascout.core.heights import Heights
from cocoascout.core.i18n import Message
from cocoascout.core.obstacles import Obstacles
from cocoascout.core.surface import Surface

CROWN_FRINGE_M = 2.0
"""A crown's silhouette is drawn about this much too wide, and the canopy shows through its fringe."""


class Cover(IntEnum):
    """Whether ground was judged and, if not, why. The numbers are stored."""

    JUDGED = 0
    NOT_PHOTOGRAPHED = 1
    BLURRED = 2
    BADLY_EXPOSED = 3
    OUT_OF_SCALE = 4
    TOO_OBLIQUE = 5
    DECLINED = 6
    NOT_TRUE_COLOUR = 7
    VEILED = 8
    SMEARED = 9
    HORIZON = 10
    HIDDEN = 11

    @property
    def reason(self) -> Message:
        return {
            Cover.JUDGED: Message("judged"),
            Cover.NOT_PHOTOGRAPHED: Message("not photographed"),
            Cover.BLURRED: Message("the pictures are blurred"),
            Cover.BADLY_EXPOSED: Message("the pictures are too dark or too bright"),
            Cover.OUT_OF_SCALE: Message("the pictures are outside the model's scale"),
            Cover.TOO_OBLIQUE: Message("seen only at a slant"),
            Cover.DECLINED: Message("the model could not judge it"),
            Cover.NOT_TRUE_COLOUR: Message("the pictures are not true colour"),
            Cover.VEILED: Message("haze or a flat colour profile leaves too little contrast"),
            Cover.SMEARED: Message("that part of the pictures is blurred, as by water on the lens"),
            Cover.HORIZON: Message("the camera faces the horizon"),
            Cover.HIDDEN: Message("hidden by a tall tree"),
        }[self]


@dataclass(frozen=True)
class View:
    """A frame with its corrected camera and pose. The camera has the size of the original file."""

    key: str
    file: str
    time_s: float | None
    camera: Camera
    pose: Pose
    error_m: float
    """The radius within which its pixels are expected to lie on the ground."""
    aligned: bool
    fault: Cover = Cover.JUDGED
    """Why the whole view cannot be scored, if so."""
    is_window: bool = False
    """It was cut from an orthomosaic. Its camera and pose place its pixels, but no aircraft had them."""


@dataclass(frozen=True)
class Mosaic:
    """The flight's own imagery from above. Pixels outside the pictures mean nothing: clip it by `Site.cover`."""

    grid: Grid
    jpeg: bytes


@dataclass(frozen=True, eq=False)
class Site:
    """One stretch of flown ground. The rasters share `grid`."""

    frame: LocalFrame
    grid: Grid
    score: Array
    """The vote of the views, from 0 to 1; NaN where `cover` is not JUDGED."""
    votes: Array
    """How many views were scored."""
    error_m: Array
    cover: Array
    """`Cover` numbers."""
    surface: Surface
    """The canopy that is judged. Where there are heights, it runs on under shade trees."""
    views: Sequence[View]
    """In the order flown."""
    mosaic: Mosaic | None
    crown: Array | None = None
    """From 0 to 1: how surely a cell is a tree's crown, sound or not; NaN as `score`. None if the model cannot tell."""
    heights: Heights | None = None
    """None if they could not be measured."""

    @property
    def track_m(self) -> Array:
        """East and north of each place from which a picture was taken. An orthomosaic has none."""
        return np.reshape([view.pose.position_m[:2] for view in self.views if not view.is_window], (-1, 2))

    @cached_property
    def obstacles(self) -> Obstacles | None:
        """None without exact heights, and for an orthomosaic, which looks straight down everywhere."""
        if self.heights is None or not self.heights.is_exact or not len(self.track_m):
            return None
        return Obstacles.of(self.heights, self.surface)

    def hides(self, view: View, xy_m: Array) -> Array:
        """Whether something tall stands between a view and the canopy at these places."""
        canopy_m = self.surface.lift(xy_m)
        silhouettes = self.obstacles and self.obstacles.seen_from(view.pose.position_m, canopy_m)
        return silhouettes.hide(canopy_m) if silhouettes else np.zeros(xy_m.shape[:-1], bool)

    def place(self, view: View, xy_px: Array) -> Array:
        """East and north of what a view shows at some pixels, be it the canopy or a tree before it; NaN if neither."""
        camera_m, xy_m = view.pose.position_m, to_ground(view.camera, view.pose, self.surface, xy_px)
        has_landed = np.isfinite(xy_m).all(-1)
        canopy_m = self.surface.lift(xy_m[has_landed])
        if silhouettes := self.obstacles and self.obstacles.seen_from(camera_m, canopy_m):
            up_m = np.maximum(silhouettes.first_m(canopy_m, -CROWN_FRINGE_M), canopy_m[:, 2])
            share = (camera_m[2] - up_m) / (camera_m[2] - canopy_m[:, 2])
            xy_m[has_landed] = camera_m[:2] + share[:, None] * (canopy_m - camera_m)[:, :2]
        return xy_m


@dataclass(frozen=True, eq=False)
class Evidence:
    survey_id: str
    """Hexadecimal, from the flight's content: the same on every run, and different for another flight."""
    name: str
    flown_s: float | None
    model: str
    threshold: float
    """The model's own; rules may set another."""
    closeups: bool
    """The views are close-ups: each judges one spot, and is shown whole."""
    simulated: bool
    sites: Sequence[Site]
    """Far enough apart that their zones cannot touch."""
    assumptions: Sequence[Message]
    skipped: Sequence[Skipped]
    seconds: Mapping[str, float]
    picture: Callable[[View], Rgb]
    """A view's whole picture, smaller than the original: use `Camera.resized`."""

    @property
    def flown_on(self) -> str | None:
        """The day, as in 2026-11-30."""
        return None if self.flown_s is None else day_of(self.flown_s).isoformat()

    @property
    def views(self) -> list[View]:
        """Of every site."""
        return [view for site in self.sites for view in site.views]

    @property
    def view_keys(self) -> set[str]:
        return {view.key for view in self.views}

    @property
    def judged_ha(self) -> float:
        return sum(int((site.cover == Cover.JUDGED).sum()) * site.grid.cell_m**2 for site in self.sites) / 1e4

    @classmethod
    def blank(
        cls, *, survey_id: str, name: str, flown_s: float | None, simulated: bool, picture: Callable[[View], Rgb]
    ) -> Self:
        """Of no ground, by no model."""
        return cls(
            survey_id=survey_id,
            name=name,
            flown_s=flown_s,
            model="",
            threshold=1.0,
            closeups=False,
            simulated=simulated,
            sites=[],
            assumptions=[],
            skipped=[],
            seconds={},
            picture=picture,
        )
