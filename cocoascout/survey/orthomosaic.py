"""Stores the windows of an orthomosaic, and gives each cell to one of them. Nothing needs aligning."""

import hashlib
from collections.abc import Sequence

import numpy as np

from cocoascout.core.evidence import Cover, View
from cocoascout.core.geo import Grid
from cocoascout.core.heights import HEIGHTS_CELL_M, Heights
from cocoascout.core.i18n import Message
from cocoascout.core.jpeg import to_jpeg
from cocoascout.core.matching import Features
from cocoascout.core.parallel import ordered_map
from cocoascout.core.surface import Surface
from cocoascout.missions.card_files import Entry
from cocoascout.missions.orthomosaics.geotiffs import Orthomosaic
from cocoascout.missions.orthomosaics.surface_models import read_surface_m
from cocoascout.results.stored_work import Layout, Picture
from cocoascout.survey.choose import NO_VIEW, Choice, Scale, cells_on
from cocoascout.survey.depth.measure import heights_from
from cocoascout.survey.windows import ERROR_M, Tiling, read_window
from cocoascout.survey.work import Work, digest
from cocoascout.survey.working_pictures import JPEG_QUALITY

LEVEL = Surface.level(0)
NO_FEATURES = Features(np.zeros((0, 2), np.float32), np.zeros((0, 0, 0), np.uint8))


def content_of(mosaics: Sequence[Orthomosaic], surface_models: Sequence[Entry]) -> str:
    """A digest of every byte. Unlike a photo, an orthomosaic may be retouched in one corner and keep its size."""
    digests = []
    pictures = [entry for mosaic in mosaics for entry in (mosaic.entry, mosaic.mask_file) if entry]
    for entry in (*pictures, *surface_models):
        with entry.path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digest(digests)


def cut_site(tiling: Tiling, content: str, scale: Scale, work: Work) -> tuple[Layout, Choice]:
    grid = tiling.grid
    owners = np.full((1, *grid.shape), NO_VIEW, np.int32)
    cover = np.full(owners.shape, Cover.NOT_PHOTOGRAPHED, np.uint8)
    views: list[View] = []
    own_cells = []
    pictures = ordered_map(lambda window: read_window(window, tiling.frame, scale), tiling.windows)
    for done, (window, picture) in enumerate(zip(tiling.windows, pictures), 1):
        if picture:
            view = window.view(digest(content, tiling.frame, window.pixels), picture.quality.fault)
            jpeg = to_jpeg(picture.rgb, JPEG_QUALITY)
            work.store.add_picture(view.key, Picture(jpeg, max(window.pixels.shape), picture.quality, NO_FEATURES))
            owners[0][window.own_cells][picture.shown] = len(views)
            cover[0][window.own_cells] = picture.cover
            views.append(view)
            own_cells.append(window.own_cells)
        work.progress(Message("Reading pictures"), done, len(tiling.windows))
    work.store.commit()
    work.watch.lap("decode")
    choice = Choice(grid, views, own_cells, cells_on(LEVEL, grid), owners, cover)
    return Layout(tiling.frame, LEVEL, views, [], []), choice


def surface_heights(tiling: Tiling, surface_models: Sequence[Entry]) -> Heights | None:
    if not surface_models:
        return None
    grid = Grid.around(np.reshape(tiling.grid.bounds_m, (2, 2)), HEIGHTS_CELL_M)
    top_m = read_surface_m(surface_models, tiling.frame, grid)
    known_m = top_m[np.isfinite(top_m)]
    return heights_from(grid, top_m, np.full_like(top_m, np.median(known_m))) if len(known_m) else None


def assumptions(mosaics: Sequence[Orthomosaic], surface_models: Sequence[Entry]) -> list[Message]:
    notes = [
        Message(
            "The orthomosaic is taken to lie within {error} m of its true place. It shows each tree once, so no other "
            "view checks a suspect.",
            error=round(ERROR_M),
        )
    ]
    if surface_models:
        files = ", ".join(entry.name for entry in surface_models)
        notes.append(Message("Heights are from {files}, taken to be of the same flight.", files=files))
    if len(mosaics) > 1:
        notes.append(Message("The GeoTIFFs are taken to be of one date. Where they overlap, the finest is used."))
    if any(mosaic.made_s for mosaic in mosaics):
        notes.append(Message("The date is the one in the GeoTIFF, which may be later than the flight."))
    return notes
