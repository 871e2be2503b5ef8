"""One pass over the pictures of a data set: which can be read, when they were taken, and which are near-duplicates."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cocoascout.core.arrays import Array
from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.core.parallel import ordered_map
from cocoascout.core.progress import Progress
from cocoascout.models.manifest import sha256
from cocoascout.models.pictures import read_picture, resized
from cocoascout.models.training.augment import turned

MAX_PICTURES = 50_000
THUMBNAIL_PX = 24
SAME_PICTURE = 0.9
"""The correlation of thumbnails' detail. A copy that was resized, recompressed or brightened stays well above it."""
ROWS_AT_ONCE = 1000


@dataclass(frozen=True, eq=False)
class Inspection:
    sha256: str
    width_px: int
    height_px: int
    date: str
    detail: Array

    def holds(self, box_px: Sequence[float]) -> bool:
        x0, y0, x1, y1 = box_px
        inside = 0 <= (x0 + x1) / 2 <= self.width_px and 0 <= (y0 + y1) / 2 <= self.height_px
        return inside and min(x1 - x0, y1 - y0) >= 2


def inspect_pictures(paths: Sequence[Path], progress: Progress) -> dict[Path, Inspection | Message]:
    if len(paths) > MAX_PICTURES:
        raise UserError("There are over {limit} pictures. Train on a sample of them.", limit=MAX_PICTURES)
    found = {}
    for done, (path, result) in enumerate(zip(paths, ordered_map(_inspect, paths)), 1):
        found[path] = result
        progress(Message("Checking the pictures"), done, len(paths))
    return found


def _inspect(path: Path) -> Inspection | Message:
    try:
        rgb = read_picture(path)
    except UserError as error:
        return error.message
    with Image.open(path) as image:
        taken = image.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal, "")
    small = resized(rgb, THUMBNAIL_PX, THUMBNAIL_PX).mean(2, dtype=np.float32)
    detail = small - cv2.GaussianBlur(small, (0, 0), 1)
    detail /= np.linalg.norm(detail) + 1e-3
    return Inspection(sha256(path), rgb.shape[1], rgb.shape[0], str(taken)[:10].replace(":", "-"), detail)


def near_duplicates(pictures: Sequence[Inspection], declared: Sequence[str]) -> Array:
    """A number for each, shared by those that look the same in any flip or turn, or that were declared the same."""
    if not pictures:
        return np.zeros(0, int)
    first = {picture.sha256: index for index, picture in reversed(list(enumerate(pictures)))}
    first_declared = {name: index for index, name in enumerate(declared) if name}
    pairs = [(index, first[picture.sha256]) for index, picture in enumerate(pictures)]
    pairs += [(index, first_declared[name]) for index, name in enumerate(declared) if name]
    distinct = np.array(list(first.values()))
    upright = np.stack([pictures[index].detail.ravel() for index in distinct])
    for turn in range(8):
        others = np.stack([turned(pictures[index].detail, turn).ravel() for index in distinct])
        for start in range(0, len(distinct), ROWS_AT_ONCE):
            rows, columns = np.nonzero(upright[start : start + ROWS_AT_ONCE] @ others[start:].T > SAME_PICTURE)
            pairs += zip(distinct[start + rows], distinct[start + columns])
    links = coo_array((np.ones(len(pairs)), np.array(pairs).T), shape=(len(pictures),) * 2)
    return np.asarray(connected_components(links, directed=False)[1])
