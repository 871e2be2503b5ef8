"""The map's base layer: each patch of ground from its best view, evened out and feathered."""

import math
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.evidence import Mosaic
from cocoascout.core.geo import Grid
from cocoascout.core.i18n import Message
from cocoascout.core.jpeg import from_jpeg, to_jpeg
from cocoascout.core.parallel import ordered_map
from cocoascout.core.progress import Progress
from cocoascout.models.pictures import scaled
from cocoascout.survey.choose import NO_VIEW, Choice, Window

PX_PER_CELL = 5
MAX_PIXELS = 25e6
"""As many as a phone shows: 10 cm pixels up to 25 ha, and 25 cm up to 156 ha."""
FEATHER_CELLS = 2
GAIN_STEP_CELLS = 6
CROWN_VIEWS = 4
"""Of the nearest, the one that holds most of a shade tree draws it."""


def make_mosaic(choice: Choice, jpeg: Callable[[str], bytes], progress: Progress) -> Mosaic:
    choice = _with_shade_trees(choice)
    grid = choice.grid
    zoom = max(min(PX_PER_CELL, math.isqrt(int(MAX_PIXELS / grid.rows / grid.columns))), 1)
    owners = [index for index in np.unique(choice.ranked[0]).tolist() if index != NO_VIEW]

    def work(job: tuple[int, bytes]) -> tuple[Window, Rgb, Array, tuple[Array, Array]]:
        index, data = job
        rgb = from_jpeg(data)
        return *_piece(choice, index, rgb, zoom), _brightness(choice, index, rgb)

    pieces = []
    for piece in ordered_map(work, ((index, jpeg(choice.views[index].key)) for index in owners)):
        pieces.append(piece)
        progress(Message("Drawing the imagery"), len(pieces), len(owners))
    canvas = np.full((grid.rows * zoom, grid.columns * zoom, 3), 90, np.uint8)
    laid = np.zeros(grid.shape, np.float32)
    for (window, rgb, weight, _), gain in zip(pieces, _gains([piece[3] for piece in pieces])):
        laid[window] += weight
        share = cv2.resize(weight / np.maximum(laid[window], 1e-6), None, fx=zoom, fy=zoom)
        part = canvas[tuple(slice(cells.start * zoom, cells.stop * zoom) for cells in window)]
        part[:] = cv2.blendLinear(cv2.convertScaleAbs(rgb, alpha=gain), part, share, 1 - share)
    fine = Grid(grid.west_m, grid.north_m, grid.cell_m / zoom, *canvas.shape[:2])
    return Mosaic(fine, to_jpeg(canvas, 75))


def _with_shade_trees(choice: Choice) -> Choice:
    """Each crown is drawn at its own height and from one view, over the cocoa that was judged beneath it."""
    heights = choice.heights
    if not heights or not heights.shade_trees:
        return choice
    ground_m, owners = choice.ground_m.copy(), choice.ranked[0].copy()
    shade, crowns_m = (heights.grid.resampled(raster, choice.grid) for raster in (heights.shade, heights.crowns_m))
    ground_m[shade > 0, 2] = crowns_m[shade > 0]
    lifted = replace(choice, ground_m=ground_m, ranked=owners[None])
    sound = np.array([index for index, view in enumerate(choice.views) if view.aligned and not view.fault])
    cameras_m = np.array([choice.views[index].pose.position_m[:2] for index in sound])
    for tree in heights.shade_trees:
        window, _ = choice.grid.window(heights.grid.to_xy(tree.column_row + np.array([[[0.01]], [[0.99]]])))
        is_crown = shade[window] == tree.number
        nearest = sound[np.argsort(np.hypot(*(cameras_m - tree.xy_m).T))[:CROWN_VIEWS]].tolist()
        shown = {index: is_crown & _inside(lifted.pixels(index, window)) for index in nearest}
        best_first = sorted(nearest, key=lambda index: -shown[index].sum())
        for index in best_first[::-1]:
            owners[window][shown[index]] = index
    return lifted


def _piece(choice: Choice, index: int, rgb: Rgb, zoom: int) -> tuple[Window, Rgb, Array]:
    """The view seen from above around the cells that it owns, and its weight in each."""
    rows, columns = choice.windows[index]
    x, y, width, height = cv2.boundingRect((choice.ranked[0, rows, columns] == index).astype(np.uint8))
    window = tuple(
        slice(max(span.start + start - FEATHER_CELLS, 0), min(span.start + start + size + FEATHER_CELLS, limit))
        for span, start, size, limit in ((rows, y, height, choice.grid.rows), (columns, x, width, choice.grid.columns))
    )
    window = window[0], window[1]
    shares = np.nan_to_num(choice.pixels(index, window), nan=-1)
    step_px = float(np.median(np.hypot(*(np.diff(shares[len(shares) // 2], axis=0) * rgb.shape[1::-1]).T))) / zoom
    if step_px > 2:
        rgb = scaled(rgb, 1.5 / step_px)
    xy_px = cv2.resize(shares * np.array(rgb.shape[1::-1], np.float32) - 0.5, None, fx=zoom, fy=zoom)
    above = cv2.remap(rgb, xy_px[..., 0], xy_px[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    owned = (choice.ranked[0][window] == index).astype(np.float32)
    return window, above, cv2.blur(owned, (2 * FEATHER_CELLS + 1,) * 2) * np.where(_inside(shares), 1, np.float32(0.01))


def _inside(shares: Array) -> Array:
    return np.asarray((np.abs(shares - 0.5) < 0.5).all(-1))


def _brightness(choice: Choice, index: int, rgb: Rgb) -> tuple[Array, Array]:
    """Numbers of sample cells that the view shows, and the logarithm of its brightness at each."""
    step = GAIN_STEP_CELLS
    rows, columns = (slice(math.ceil(span.start / step) * step, span.stop, step) for span in choice.windows[index])
    shares = choice.pixels(index, (rows, columns))
    inside = _inside(shares)
    small = cv2.blur(np.ascontiguousarray(rgb[::8, ::8, 1]), (5, 5))
    x, y = (shares[inside] * small.shape[::-1]).astype(int).T
    row, column = np.mgrid[rows, columns] // step
    return (row * (choice.grid.columns // step + 1) + column)[inside], np.log(small[y, x] + 8.0)


def _gains(samples: list[tuple[Array, Array]]) -> list[float]:
    """Factors that make overlapping views equally bright, so that passing cloud does not draw a chequerboard."""
    if not samples:
        return []
    cell, level = (np.concatenate(column) for column in zip(*samples))
    view = np.repeat(np.arange(len(samples)), [len(cells) for cells, _ in samples])
    lift = np.zeros(len(samples))
    for _ in range(20):
        ground = np.bincount(cell, level + lift[view]) / np.maximum(np.bincount(cell), 1)
        # Held back a little, or the glare on the sun's side of each picture would add up along the strip.
        lift = (
            0.85 * np.bincount(view, ground[cell] - level, len(samples)) / (np.bincount(view, None, len(samples)) + 1)
        )
    return [float(gain) for gain in np.exp(np.clip(lift, -0.4, 0.2))]
