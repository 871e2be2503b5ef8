"""Ids such as KTRM4821: four letters for the survey, then a number for the place."""

import hashlib
from collections.abc import Container, Mapping, Sequence

import numpy as np
import shapely

from cocoascout.field.shapes import METRE_DEG, Shape

LETTERS = "BCDFGHJKLMNPQRSTVWXZ"
"""Without vowels there is no word, no month for a spreadsheet to see, and no I or O to take for a digit."""
PREFIX_LENGTH = 4
SAME_PLACE_M = 3.0
CELL_DEG = 5 / 111_000
"""About 5 m. Ids on printed sheets rest on this exact figure, and so does merging folders of different versions."""


def prefix_of(survey_id: str) -> str:
    return "".join(LETTERS[byte % len(LETTERS)] for byte in _digest(survey_id)[:PREFIX_LENGTH])


def new_id(survey_id: str, outline: Shape, taken: Container[str]) -> str:
    """The number comes from the place, not its rank, so a sheet made for another run cannot confirm other ground."""
    prefix = prefix_of(survey_id)
    cell = np.floor(shapely.get_coordinates(outline.centroid)[0] / CELL_DEG).astype(int).tolist()
    number = 1000 + int.from_bytes(_digest(f"{survey_id} {cell}")[:4]) % 9000
    while f"{prefix}{number}" in taken:
        number += 1
    return f"{prefix}{number}"


def recognise(
    outlines: Sequence[Shape], known: Mapping[str, Shape], within_m: float = SAME_PLACE_M
) -> list[str | None]:
    """For each outline, the id of the known one that it overlaps best. No id is given twice."""
    unchanged = {shape.wkb: name for name, shape in known.items()}
    ids = [unchanged.get(outline.wkb) for outline in outlines]
    free = sorted(known.keys() - set(ids))
    moved = [index for index, name in enumerate(ids) if name is None]
    if not free or not moved:
        return ids
    old, new = (
        shapely.buffer(shapes, within_m / 2 * METRE_DEG, quad_segs=2)
        for shapes in ([known[name] for name in free], [outlines[index] for index in moved])
    )
    in_new, in_old = shapely.STRtree(old).query(new, "intersects")
    common = shapely.area(shapely.intersection(new[in_new], old[in_old]))
    likeness = common / (shapely.area(new[in_new]) + shapely.area(old[in_old]) - common)
    given: set[int] = set()
    for pair in np.argsort(-likeness, kind="stable"):
        if ids[moved[in_new[pair]]] is None and in_old[pair] not in given:
            ids[moved[in_new[pair]]] = free[in_old[pair]]
            given.add(in_old[pair])
    return ids


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
