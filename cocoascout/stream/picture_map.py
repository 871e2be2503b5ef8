"""The map of a flight with no position: its pictures, judged as any others, in a frame that is nowhere on Earth."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np
import shapely

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.camera import Pose
from cocoascout.core.evidence import Cover, Site, View
from cocoascout.core.frames import Fix, Frame
from cocoascout.core.geo import LocalFrame
from cocoascout.core.surface import Surface
from cocoascout.field.outbreaks import deepest_point
from cocoascout.field.shapes import Shape
from cocoascout.mapping.suspect_pictures import BLANK, ground_picture
from cocoascout.results.stored_work import Layout, Picture
from cocoascout.stream.keyframes import LoosePicture
from cocoascout.stream.live_judge import LiveJudge
from cocoascout.stream.overlay import OUTLINE_RGB, draw_outlines
from cocoascout.stream.picture_track import Footprint, PictureTrack
from cocoascout.survey.align.links import Links
from cocoascout.survey.align.solve import Solution, solve
from cocoascout.survey.choose import outline_m

NOWHERE = LocalFrame(0, 0)
"""A site needs a frame. No site of a picture map is stored, exported or shown with coordinates."""
CRUISE_PERCENTILE = 85
"""The guessed height is that of the higher pictures: the lower ones are the climb and the descent."""
FLAT_ERROR_M = 10.0
"""Places on flat ground stand in for GPS, so loosely that they give the map its size and not its shape."""
ALIGNED_SHARE = 0.9
SHEET_PX, PIECES_SHOWN = 1200, 9
TRACK_RGB, UNJUDGED_RGB = (22, 104, 220), (150, 155, 165)
Marks = Mapping[int, Shape]
"""Outbreaks of one piece in its metres, by the number of their alert."""


class PictureMap:
    """Use it from the store's thread."""

    def __init__(self, judge: LiveJudge, track: PictureTrack) -> None:
        self.pictures: list[LoosePicture] = []
        self._judge, self._track = judge, track
        self._pieces: dict[tuple[int, ...], Site] = {}

    def add(self, kept: LoosePicture, picture: Picture) -> None:
        self._judge.keep(kept.key, kept, picture)
        self.pictures.append(kept)

    def pieces(self) -> list[Site]:
        """With their imagery. The one that was flown last comes last."""
        footprints, members = self._track.footprints, defaultdict(list)
        for index, footprint in enumerate(footprints[: len(self.pictures)]):
            members[footprint.piece].append(index)
        groups = sorted(map(tuple, members.values()), key=max)
        self._pieces = {group: self._pieces.get(group) or self._piece(group, footprints) for group in groups}
        return list(self._pieces.values())

    def _piece(self, group: Sequence[int], footprints: Sequence[Footprint]) -> Site:
        pictures, placed = [self.pictures[index] for index in group], [footprints[index] for index in group]
        guessed_side_m = pictures[-1].m_per_px * pictures[-1].camera.size_px.max()
        unit_m = float(guessed_side_m / np.percentile([abs(at.side) for at in placed], CRUISE_PERCENTILE))
        views = []
        for kept, at in zip(pictures, placed):
            centre_m, up_m = unit_m * at.centre, unit_m * abs(at.side) * kept.camera.focal
            pose = Pose(centre_m.real, -centre_m.imag, up_m, math.degrees(np.angle(at.side)))
            views.append(View(kept.key, "", None, kept.camera, pose, error_m=1.0, aligned=True))
        index_of = {picture: index for index, picture in enumerate(group)}
        links = {(index_of[i], index_of[j]): m for (i, j), m in self._track.links.items() if {i, j} <= index_of.keys()}
        solution = _aligned(views, links)
        layout = Layout(NOWHERE, solution.surface, list(solution.views.values()), [], [])
        mapped = self._judge.judged(layout, [pictures[index] for index in solution.views])
        return replace(mapped.site, mosaic=self._judge.imagery(mapped))


def _aligned(flat: Sequence[View], links: Links) -> Solution:
    """A hillside taken as flat comes out wider at its top. The survey's alignment mends that, once there is a strip."""
    poses = [view.pose for view in flat]
    fixes = [Fix(0, 0, pose.up_m, None, pose.yaw_deg, 0, 0, error_m=FLAT_ERROR_M) for pose in poses]
    frames = [Frame(view.key, view.file, 0, None, view.camera, fix) for view, fix in zip(flat, fixes)]
    solution = solve(frames, np.array([pose.position_m[:2] for pose in poses]), links) if links else None
    if solution is None or len(solution.views) < ALIGNED_SHARE * len(flat):
        return Solution(dict(enumerate(flat)), Surface.level(0))
    return replace(solution, views={index: replace(view, error_m=1.0) for index, view in solution.views.items()})


def drawn(pieces: Sequence[tuple[Site, Marks]]) -> Rgb:
    """Side by side at one scale, since nothing says how they lie to one another."""
    by_size = sorted(pieces, key=lambda piece: (piece is not pieces[-1], not piece[1], -len(piece[0].views)))
    shown = [piece for piece in pieces if any(piece is other for other in by_size[:PIECES_SHOWN])]
    columns = math.ceil(math.sqrt(len(shown)))
    cells = np.max([site.grid.shape for site, _ in shown], axis=0)
    px_per_cell = SHEET_PX / columns / cells.max()
    height_px, width_px = np.ceil(cells * px_per_cell).astype(int) + 1
    sheet = np.full((math.ceil(len(shown) / columns) * height_px, columns * width_px, 3), BLANK, np.uint8)
    for number, (site, marks) in enumerate(shown):
        top, left = np.multiply(divmod(number, columns), (height_px, width_px))
        rgb = _drawn_piece(site, marks, px_per_cell, is_latest=site is pieces[-1][0])
        sheet[top : top + rgb.shape[0], left : left + rgb.shape[1]] = rgb
    return sheet


def _drawn_piece(site: Site, marks: Marks, px_per_cell: float, *, is_latest: bool) -> Rgb:
    grid = site.grid
    size_px = max(round(grid.columns * px_per_cell), 1), max(round(grid.rows * px_per_cell), 1)

    def pixels(xy_m: Array) -> Array:
        return grid.to_cells(xy_m) * px_per_cell

    rgb = np.array(ground_picture(site, grid.to_xy(np.array([(0, 0), (grid.columns, grid.rows)])), size_px))
    cover = cv2.resize(site.cover, size_px, interpolation=cv2.INTER_NEAREST)
    rgb[(cover != Cover.JUDGED) & (cover != Cover.NOT_PHOTOGRAPHED)] = UNJUDGED_RGB
    cv2.polylines(rgb, [pixels(site.track_m).astype(np.int32)], False, (255, 255, 255), 1, cv2.LINE_AA)
    if is_latest:
        frame_px = pixels(outline_m(site.views[-1], site.surface)).astype(np.int32)
        cv2.polylines(rgb, [frame_px], True, TRACK_RGB, 3, cv2.LINE_AA)
    for number, outbreak_m in marks.items():
        outbreak_px = shapely.transform(outbreak_m, pixels)
        draw_outlines(rgb, [outbreak_px])
        _tag(rgb, str(number), round(deepest_point(outbreak_px).x), round(outbreak_px.bounds[1]))
    return rgb


def _tag(rgb: Rgb, text: str, x_px: int, above_px: int) -> None:
    font, radius_px = (cv2.FONT_HERSHEY_DUPLEX, 1.1), 28
    centre = x_px, max(above_px - radius_px, radius_px)
    cv2.circle(rgb, centre, radius_px, (255, 255, 255), -1, cv2.LINE_AA)
    cv2.circle(rgb, centre, radius_px - 3, OUTLINE_RGB, -1, cv2.LINE_AA)
    width_px, height_px = cv2.getTextSize(text, *font, 2)[0]
    cv2.putText(rgb, text, (centre[0] - width_px // 2, centre[1] + height_px // 2), *font, (0, 0, 0), 2, cv2.LINE_AA)
