"""The ViT's windows: where to put them, and what it sees there. It costs 10 times what the CNN does on that ground."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import product

import cv2
import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.progress import Progress, silent
from cocoascout.models.backbones import BACKBONES, open_backbone, open_quick_vit
from cocoascout.models.canopy.cells import CellFrame, offset, overlap, pixels, shape_of, within
from cocoascout.models.canopy.colour import Cells
from cocoascout.models.runtime import CUDA, offered_providers

VIT, VIT_OUTPUT = "dinov2_small", "map11"
VIT_FEATURES, MOST_CHANNELS = 384, 128
WINDOW_CELLS = 24
WINDOW_TOKENS = 14
"""Along a window's side. Left-out places gained from this much context, and nothing from finer tokens."""
RIM_CELLS = 2
"""A window is placed by its core. Its rim has less context, and counts only where no core lies."""
NO_WINDOW = -1
CORE_CELLS = WINDOW_CELLS - 2 * RIM_CELLS


def place_cores(wanted: Array, least_cells: int = 1) -> list[Cells]:
    """The cores of few windows that hold the wanted cells. None is spent on fewer than `least_cells` of them."""
    height, width = (min(CORE_CELLS, side) for side in wanted.shape)
    return min(_on_clusters(wanted, height, width, least_cells), _in_rows(wanted, height, width), key=len)


def _with_rim(core: Cells) -> Cells:
    rows, columns = (slice(max(span.start - RIM_CELLS, 0), span.stop + RIM_CELLS) for span in core)
    return rows, columns


def _in_rows(wanted: Array, height: int, width: int) -> list[Cells]:
    """It takes fewer where much is wanted. Neighbours share a rim."""
    tops, lefts = (
        [min(start, length - side) for start in range(0, length, side + RIM_CELLS)]
        for length, side in zip(wanted.shape, (height, width))
    )
    left_over, cores = wanted.copy(), []
    for top, left in product(tops, lefts):
        core = slice(top, top + height), slice(left, left + width)
        if left_over[top : top + height + RIM_CELLS, left : left + width + RIM_CELLS].any():
            cores.append(core)
            left_over[_with_rim(core)] = False
    return cores


def _on_clusters(wanted: Array, height: int, width: int, least_cells: int) -> list[Cells]:
    # The core that holds most wins. The small hump settles ties in favour of the most central.
    worth = 1 + 0.05 * np.outer(np.hanning(height), np.hanning(width)).astype(np.float32)
    left_over, cores = wanted.astype(np.float32), []
    while left_over.any():
        held = cv2.matchTemplate(left_over, worth, cv2.TM_CCORR).round(3)
        top, left = divmod(int(held.argmax()), held.shape[1])
        core = slice(top, top + height), slice(left, left + width)
        if left_over[core].sum() < least_cells:
            break
        cores.append(core)
        left_over[_with_rim(core)] = 0
    return cores


def window_around(frame: CellFrame, core: Cells) -> Cells:
    """Centred on the core, as far as the picture goes. Mirrored ground would show the ViT rosettes like crowns."""
    spans = []
    for span, limit in zip(core, shape_of(frame.shown)):
        side = min(WINDOW_CELLS, limit)
        start = int(np.clip((span.start + span.stop - side) // 2, 0, limit - side))
        spans.append(slice(start, start + side))
    return spans[0], spans[1]


class WindowDescriber:
    """On a CPU, and unless `exact`, the ViT runs in 8 bits on all but the smallest pictures.

    That moves the study's log odds by about 0.15, where turning the picture over moves them by 1.
    """

    def __init__(self, progress: Progress = silent, *, exact: bool = False) -> None:
        self._exact_vit = cache(partial(open_backbone, VIT, (VIT_OUTPUT,), progress=progress))
        is_exact = exact or CUDA in offered_providers()
        self._whole_window_vit = self._exact_vit() if is_exact else open_quick_vit(VIT, WINDOW_TOKENS, progress)

    def __call__(self, frame: CellFrame, window: Cells, *, upside_down: bool = False) -> Array:
        """The ViT's tokens, spread over the window's cells: of shape (rows, columns, features).

        It sees the pixels before CLAHE, which made it worse on left-out places.
        """
        rows, columns = shape_of(window)
        size_px = [round(cells * WINDOW_TOKENS / WINDOW_CELLS) * BACKBONES[VIT].patch_px for cells in (columns, rows)]
        rgb = cv2.resize(pixels(frame.rgb, window), size_px, interpolation=cv2.INTER_CUBIC)
        turn = np.s_[::-1, ::-1] if upside_down else np.s_[:, :]
        vit = self._whole_window_vit if rows == columns == WINDOW_CELLS else self._exact_vit()
        tokens = vit(np.array([rgb[turn]]))[0][0][turn]
        # OpenCV resizes only so many channels at once.
        parts = np.split(tokens, VIT_FEATURES // MOST_CHANNELS, axis=2)
        return np.dstack([cv2.resize(np.ascontiguousarray(part), (columns, rows)) for part in parts])

    def around(
        self, frame: CellFrame, cells: Cells, cores: Sequence[Cells], wanted: Array, *, upside_down: bool = False
    ) -> tuple[Array, Array]:
        """Which of the wanted cells the cores' windows hold, and a row of features for each."""
        windows = [window_around(frame, offset(core, cells)) for core in cores]
        parts = [within(overlap(window, cells), cells) for window in windows]
        owner = np.full(wanted.shape, NO_WINDOW)
        for claims in (parts, cores):  # so a core wins over a rim, and the first core over the next
            for number in reversed(range(len(cores))):
                owner[claims[number]] = number
        is_seen = wanted & (owner != NO_WINDOW)
        features = np.empty((np.count_nonzero(is_seen), VIT_FEATURES), np.float32)
        for number, (window, part) in enumerate(zip(windows, parts)):
            tokens = self(frame, window, upside_down=upside_down)[within(offset(part, cells), window)]
            features[owner[is_seen] == number] = tokens[is_seen[part] & (owner[part] == number)]
        return is_seen, features
