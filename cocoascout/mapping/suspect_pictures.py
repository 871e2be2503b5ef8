"""What a suspect looks like: its best views, and its surroundings."""

import base64
import io
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import shapely
from PIL import Image, ImageDraw

from cocoascout.core.arrays import Array
from cocoascout.core.camera import to_pixels
from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Cover, Evidence, Site, View
from cocoascout.core.parallel import ordered_map
from cocoascout.core.surface import Surface
from cocoascout.field.shapes import Shape, polygons, to_metres
from cocoascout.field.sites import site_of
from cocoascout.field.suspects import Suspect

CONTEXT_M = 5.0
"""Healthy trees are shown on each side of the outline, to compare it with."""
WIDEST_VIEW_M = 30.0
"""Of a larger outbreak only the middle is shown, since one photo may not hold it and crowns would be specks."""
SURROUNDINGS_M = 60.0
CLOSEUP_WITHIN_M = 2.0
CANDIDATES = 24
"""Under a shade tree, the clear views are among the furthest that show the place."""
BLANK = (226, 223, 214)


@dataclass(frozen=True)
class Subject:
    outline_m: Shape
    box_m: Array
    level: Surface
    views: Sequence[View]
    """Those that show it, best first."""


def best_pictures(evidence: Evidence, suspect: Suspect, count: int = 3, size_px: int = 320) -> list[bytes]:
    """Square JPEGs from the views that look most squarely down on it, north up and outlined. Close-ups are whole."""
    return pictures_of(evidence, [suspect], count, size_px)[0]


def pictures_of(evidence: Evidence, suspects: Sequence[Suspect], count: int, size_px: int) -> list[list[bytes]]:
    """`best_pictures` for many suspects. Decoding is the cost, so each view is decoded once and shared."""
    positions_m = {site: np.reshape([v.pose.position_m[:2] for v in site.views], (-1, 2)) for site in evidence.sites}
    subjects = {
        index: _subject(site, positions_m[site], suspect, evidence.closeups)
        for index, suspect in enumerate(suspects)
        if (site := site_of(evidence, suspect.outline))
    }
    decoded = {view.key: view for subject in subjects.values() for view in subject.views[:1]}
    jobs: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for index, subject in subjects.items():
        shared_first = sorted(subject.views[: 2 * count], key=lambda view: view.key not in decoded)
        for rank, view in enumerate(shared_first[:count]):
            decoded[view.key] = view
            jobs[view.key].append((index, rank))

    def cut(key: str) -> list[tuple[int, int, bytes]]:
        try:
            whole = Image.fromarray(evidence.picture(decoded[key]))
        except UserError:  # a damaged picture is no reason to have no map
            return []
        if evidence.closeups:
            whole.thumbnail((2 * size_px, 2 * size_px))
            return [(index, rank, as_jpeg(whole)) for index, rank in jobs[key]]
        return [(i, rank, as_jpeg(_from_view(whole, decoded[key], subjects[i], size_px))) for i, rank in jobs[key]]

    pictures: list[list[bytes]] = [[] for _ in suspects]
    for index, _rank, jpeg in sorted(picture for batch in ordered_map(cut, jobs) for picture in batch):
        pictures[index].append(jpeg)
    return pictures


def surroundings(evidence: Evidence, suspect: Suspect, size_px: int = 600) -> bytes | None:
    """The mosaic around a suspect, as a square JPEG. None where the survey has no mosaic."""
    site = site_of(evidence, suspect.outline)
    if site is None or site.mosaic is None:
        return None
    outline_m = to_metres(site.frame, suspect.outline)
    box_m = _square(outline_m, SURROUNDINGS_M / 2)
    return as_jpeg(_outlined(ground_picture(site, box_m, (size_px, size_px)), outline_m, box_m))


def ground_picture(site: Site, box_m: Array, size_px: tuple[int, int]) -> Image.Image:
    """The mosaic between a north-west and a south-east corner, blank where nothing was photographed."""
    picture = Image.new("RGB", size_px, BLANK)
    if site.mosaic:
        grid = site.mosaic.grid
        cells_per_px = (box_m[1, 0] - box_m[0, 0]) / grid.cell_m / size_px[0]
        mosaic = _decoded(site.mosaic.jpeg, 2 ** int(math.log2(max(cells_per_px, 1))))
        in_mosaic = grid.to_cells(box_m) * mosaic.size / (grid.columns, grid.rows)
        seen = Image.fromarray(site.cover != Cover.NOT_PHOTOGRAPHED)
        picture.paste(
            mosaic.transform(size_px, Image.Transform.EXTENT, in_mosaic.ravel().tolist(), Image.Resampling.BILINEAR),
            mask=seen.transform(size_px, Image.Transform.EXTENT, site.grid.to_cells(box_m).ravel().tolist()),
        )
    return picture


def as_jpeg(image: Image.Image, quality: int = 80) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def data_url(content: bytes, kind: str = "jpeg") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


@lru_cache(maxsize=2)
def _decoded(jpeg: bytes, shrink: int) -> Image.Image:
    """Kept, since every order and every review of a survey cuts from the same mosaic."""
    image = Image.open(io.BytesIO(jpeg))
    image.draft("RGB", (math.ceil(image.width / shrink), math.ceil(image.height / shrink)))
    image.load()
    return image


def _subject(site: Site, positions_m: Array, suspect: Suspect, closeups: bool) -> Subject:
    outline_m = to_metres(site.frame, suspect.outline)
    box_m = _square(outline_m, CONTEXT_M)
    if box_m[1, 0] - box_m[0, 0] > WIDEST_VIEW_M:
        box_m = _square(shapely.Point(site.frame.to_xy(suspect.lonlat)), WIDEST_VIEW_M / 2)
    centre_m = box_m.mean(0)
    # Level with the suspect itself: a tall tree at a corner would otherwise skew the whole picture.
    level = Surface.level(float(site.surface.height(centre_m)))
    nearest = np.argsort(np.hypot(*(positions_m - centre_m).T), kind="stable")[:CANDIDATES]
    if closeups:
        nearest = nearest[shapely.dwithin(outline_m, shapely.points(positions_m[nearest]), CLOSEUP_WITHIN_M)]
    views = [site.views[index] for index in nearest]
    if not closeups:
        at_m = level.lift(centre_m)
        views = [v for v in views if v.camera.sees(v.camera.to_pixels((at_m - v.pose.position_m) @ v.pose.matrix))]
    if views and views[0].is_window:
        views = views[:1]  # the other windows hold the same pixels, and less of what lies around
    spots_m = np.r_[[site.frame.to_xy(suspect.lonlat)], shapely.get_coordinates(outline_m)]

    def poorness(view: View) -> tuple[bool, ...]:
        is_hidden = site.hides(view, spots_m)
        return view.fault != Cover.JUDGED, is_hidden[0], is_hidden.mean() > 0.25, not view.aligned

    return Subject(outline_m, box_m, level, sorted(views, key=poorness))


def _square(outline_m: Shape, margin_m: float) -> Array:
    """North-west and south-east corners."""
    bounds = np.reshape(outline_m.bounds, (2, 2))
    half_m = np.ptp(bounds, axis=0).max() / 2 + margin_m
    return np.asarray(bounds.mean(0) + half_m * np.array([[-1, 1], [1, -1]]))


def _from_view(whole: Image.Image, view: View, subject: Subject, size_px: int) -> Image.Image:
    (west, north), (east, south) = subject.box_m
    corners_m = np.array([(west, north), (west, south), (east, south), (east, north)])
    corners_px = to_pixels(view.camera.resized(*whole.size), view.pose, subject.level, corners_m)
    quad = np.nan_to_num(corners_px).ravel().tolist()
    crop = whole.transform((size_px, size_px), Image.Transform.QUAD, quad, Image.Resampling.BILINEAR, fillcolor=BLANK)
    return _outlined(crop, subject.outline_m, subject.box_m)


def _outlined(picture: Image.Image, outline_m: Shape, box_m: Array) -> Image.Image:
    pen = ImageDraw.Draw(picture)
    for ring in shapely.get_rings(polygons(outline_m)):
        points = (shapely.get_coordinates(ring) - box_m[0]) / (box_m[1] - box_m[0]) * picture.size
        pen.line(points.ravel().tolist(), fill="white", width=max(1, picture.width // 200))
    return picture
