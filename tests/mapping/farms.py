"""Evidence built by hand, so that the right answers can be worked out on paper."""

import io
import json

import numpy as np
import shapely
from PIL import Image

from cocoascout.core.camera import Camera, Pose
from cocoascout.core.evidence import Cover, Evidence, Mosaic, Site, View
from cocoascout.core.geo import Grid, LocalFrame
from cocoascout.core.surface import Surface
from cocoascout.field.plots import Plot

FRAME = LocalFrame(-5.7443, 6.9812)
AWKWARD_NAME = "N'Guessan `Bouaflé` {{ 7*7 }} </script>"
THREE = ((-25, 20, 5), (20, -20, 3), (30, 30, 1.8))
"""East, north and radius of each sick patch."""


def make_site(patches=THREE, *, half_m=60, frame=FRAME, gaps=()):
    """`gaps` pairs a box in metres with the reason that it was not judged."""
    grid = Grid(-half_m, half_m, 0.5, 4 * half_m, 4 * half_m)
    east, north = np.moveaxis(grid.centres(), -1, 0)
    score, cover = np.full(grid.shape, 0.1, np.float32), np.zeros(grid.shape, np.uint8)
    for rank, (x, y, radius) in enumerate(patches):
        window, _ = grid.window(np.array([[x - radius, y - radius], [x + radius, y + radius]]))
        score[window][np.hypot(east[window] - x, north[window] - y) <= radius] = max(0.95 - 0.1 * rank, 0.6)
    for (west_m, south_m, east_m, north_m), cause in gaps:
        cover[(east > west_m) & (east < east_m) & (north > south_m) & (north < north_m)] = cause
    colours = np.where(score[..., None] > 0.5, (200, 190, 60), (50, 110, 50)).astype(np.uint8)
    score[cover != Cover.JUDGED] = np.nan
    jpeg = io.BytesIO()
    Image.fromarray(colours).save(jpeg, "JPEG")
    steps = range(-half_m + 20, half_m, 20)
    views = [
        View(f"{x} {y}", f"Kouadio/{x}_{y}.jpg", None, Camera(4000, 3000, 2800), Pose(x, y, 50, 0), 0.5, True)
        for column, x in enumerate(steps)
        for y in steps[:: (-1) ** column]
    ]
    votes, error_m = np.full(grid.shape, 3, np.uint8), np.full(grid.shape, 0.5, np.float32)
    return Site(frame, grid, score, votes, error_m, cover, Surface.level(0), views, Mosaic(grid, jpeg.getvalue()))


def make_evidence(*sites, **changes):
    fields = {
        "survey_id": "5eed",
        "name": "Kouadio's farm",
        "flown_s": 1_780_000_000.0,
        "model": "canopy",
        "threshold": 0.5,
        "closeups": False,
        "simulated": True,
        "sites": sites or [make_site()],
        "assumptions": [],
        "skipped": [],
        "seconds": {"score": 1.0},
        "picture": lambda view: np.full((300, 400, 3), (50, 110, 50), np.uint8),
    }
    return Evidence(**fields | changes)


def degrees(shape_m, frame=FRAME):
    return shapely.transform(shape_m, frame.to_lonlat)


def metres(shape, frame=FRAME):
    return shapely.transform(shape, frame.to_xy)


def make_plot(label="Plot A", box_m=(-50, -50, 50, 50), farmer=""):
    return Plot(label, degrees(shapely.box(*box_m)), farmer)


def features(path):
    return json.loads(path.read_text(encoding="utf-8"))["features"]


def at(findings, east_m, north_m):
    """The suspect nearest a place."""
    return min(findings.suspects, key=lambda s: np.hypot(*(FRAME.to_xy(s.lonlat) - (east_m, north_m))))
