"""Made-up flights whose imagery can be matched, and the sheets and exports that follow them."""

import csv
import io
from dataclasses import replace
from functools import cache, partial

import cv2
import numpy as np
from PIL import Image

from cocoascout.core.evidence import Mosaic
from cocoascout.core.geo import Grid, LocalFrame
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.store import read_picture
from cocoascout.results.stored_work import Source
from tests.mapping.farms import FRAME, make_evidence, make_site
from tests.results.folders import green_picture

FIRST_SEASON_S, YEAR_S = 1_740_000_000.0, 365 * 86_400
"""19 February 2025."""


@cache
def crowns_jpeg(half_m, seed):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 1, (8 * half_m, 8 * half_m)), (0, 0), 3)
    jpeg = io.BytesIO()
    Image.fromarray(np.clip(100 + 30 * noise / noise.std(), 0, 255).astype(np.uint8)).convert("RGB").save(jpeg, "JPEG")
    return jpeg.getvalue()


def flight(patches, *, season=0, centre_m=(0, 0), gps_error_m=(0, 0), half_m=50, bare=(), crowns=0, score=None):
    """Patches and `bare` discs are in metres from the centre. The whole flight is placed wrongly by its GPS error."""
    frame = LocalFrame(*FRAME.to_lonlat(np.add(centre_m, gps_error_m)).tolist())
    site = make_site(patches, half_m=half_m, frame=frame)
    crown = np.ones(site.grid.shape, np.float32)
    for east, north, radius in bare:
        crown[np.linalg.norm(site.grid.centres() - (east, north), axis=-1) <= radius] = 0
    scores = site.score if score is None else np.where(site.score > 0.5, np.float32(score), site.score)
    fine = Grid(-half_m, half_m, 0.25, 8 * half_m, 8 * half_m)
    site = replace(site, crown=crown, score=scores, mosaic=Mosaic(fine, crowns_jpeg(half_m, crowns)))
    return make_evidence(site, survey_id=f"{season} {centre_m}", flown_s=FIRST_SEASON_S + season * YEAR_S)


def flown(path, evidence, **given):
    folder = ResultsFolder(path)
    with folder.surveying() as store:
        for view in evidence.views:
            store.add_picture(view.key, green_picture())
        evidence = replace(evidence, name=path.name, picture=partial(read_picture, path))
        folder.save_survey(store, evidence, Source("", "", {}), **given)
    return folder


def write_sheet(path, rows, separator=","):
    columns = list(dict.fromkeys(column for row in rows for column in row))
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, columns, delimiter=separator)
        table.writeheader()
        table.writerows(rows)
    return path


def read_csv(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))
