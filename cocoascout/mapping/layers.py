"""A survey as the JSON that `static/layers.js` draws."""

import io
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from PIL import Image, ImageColor

from cocoascout.core.arrays import Array
from cocoascout.core.evidence import Cover, Evidence, Site
from cocoascout.core.geo import Grid, LocalFrame
from cocoascout.core.i18n import in_each_language
from cocoascout.field.findings import Findings
from cocoascout.field.shapes import METRE_DEG, Shape, collection, feature
from cocoascout.field.zones import Zone
from cocoascout.mapping.styles import HEAT_COLOURS, ZONE_STYLES, heat_stops
from cocoascout.mapping.suspect_pictures import as_jpeg, data_url

IMAGERY_BYTES = 6_000_000
"""For all sites together. Inlined in a page it grows by a third."""
IMAGERY_PIXELS = 25_000_000
"""Phones fail to show much larger pictures."""
DRAWN_WITHIN_M = 0.08
HEAT_STEPS = 32


def survey_layers(evidence: Evidence, findings: Findings) -> dict[str, Any]:
    shown = [
        findings.judged,
        *(s.outline for s in findings.suspects),
        *(p.plot.shape for p in findings.plots if p.flown),
    ]
    if not any(shapely.area(shown)):
        shown = [zone.shape for zone in findings.zones] or [areas.plot.shape for areas in findings.plots]
    return {
        "sites": [site_layers(site, findings.threshold, 1 / len(evidence.sites)) for site in evidence.sites],
        "zones": zones_layer(findings.zones),
        "plots": collection(feature(drawn(areas.plot.shape), {"label": areas.plot.label}) for areas in findings.plots),
        "shade": collection(feature(drawn(c.outline), {"height_m": c.height_m}) for c in findings.shade.crowns),
        "bounds": corners_of(shown),
    }


def site_layers(site: Site, threshold: float, share: float = 1.0) -> dict[str, Any]:
    """Imagery, scores and track. `share` is this site's part of the room that a page has for imagery."""
    return {
        "imagery": _imagery(site, share),
        "heat": {"url": _heat(site.score, threshold), "bounds": _corners(site.frame, site.grid)},
        "track": site.frame.to_lonlat(site.track_m)[:, ::-1].round(6).tolist(),
    }


def zones_layer(zones: Sequence[Zone]) -> dict[str, Any]:
    """One feature for each kind, status and cause, in drawing order: a browser draws few large shapes fastest."""
    groups = defaultdict(list)
    for zone in sorted(zones, key=lambda zone: list(ZONE_STYLES).index(zone.kind)):
        groups[zone.kind, zone.status, zone.cause].append(zone.shape)
    return collection(
        feature(
            shapely.multipolygons(drawn(shapes)),
            {"kind": kind, "status": status, "reason": None if cause is None else in_each_language(cause.reason)},
        )
        for (kind, status, cause), shapes in groups.items()
    )


def drawn(shapes: Any) -> Any:
    """With no more detail than a screen shows."""
    return shapely.transform(shapely.simplify(shapes, DRAWN_WITHIN_M * METRE_DEG), lambda lonlat: lonlat.round(7))


def corners_of(shapes: Sequence[Shape]) -> list[list[float]] | None:
    """South-west and north-east, latitude first, as Leaflet takes them. None if there is nothing."""
    lonlat = shapely.get_coordinates(shapes)
    return np.array([lonlat.min(0), lonlat.max(0)])[:, ::-1].round(7).tolist() if len(lonlat) else None


def _corners(frame: LocalFrame, grid: Grid) -> list[list[float]]:
    # From the middle of each side, since meridians converge slightly across the grid.
    west, south, east, north = grid.bounds_m
    x, y = (west + east) / 2, (south + north) / 2
    (lon0, _), (lon1, _), (_, lat0), (_, lat1) = frame.to_lonlat(
        [(west, y), (east, y), (x, south), (x, north)]
    ).tolist()
    return [[lat0, lon0], [lat1, lon1]]


def _imagery(site: Site, share: float) -> dict[str, Any] | None:
    if site.mosaic is None:
        return None
    jpeg, grid = site.mosaic.jpeg, site.mosaic.grid
    image = Image.open(io.BytesIO(jpeg))
    while (excess := max(len(jpeg) / IMAGERY_BYTES, image.width * image.height / IMAGERY_PIXELS) / share) > 1:
        image.thumbnail((max(image.size) * 0.9 / math.sqrt(excess),) * 2, Image.Resampling.BILINEAR, reducing_gap=1)
        jpeg = as_jpeg(image, quality=72)
    box = site.grid.to_cells(grid.to_xy(np.array([(0, 0), (grid.columns, grid.rows)])))
    seen = Image.fromarray((site.cover != Cover.NOT_PHOTOGRAPHED).astype(np.uint8))
    size = tuple(np.maximum(np.rint(box[1] - box[0]), 1).astype(int).tolist())
    mask = _png(seen.transform(size, Image.Transform.EXTENT, box.ravel().tolist()), np.array([[0] * 4, [255] * 4]))
    return {"url": data_url(jpeg), "mask": mask, "bounds": _corners(site.frame, grid)}


def _heat(score: Array, threshold: float) -> str:
    """Low scores are clear, so that the layer never paints ground as healthy."""
    steps = np.interp(np.nan_to_num(score), heat_stops(threshold), (0, HEAT_STEPS / 2, HEAT_STEPS)).astype(np.uint8)
    colours = np.array([(*ImageColor.getrgb(colour), alpha) for colour, alpha in zip(HEAT_COLOURS, (0, 90, 110))])
    palette = np.column_stack([np.interp(np.linspace(0, 2, HEAT_STEPS + 1), (0, 1, 2), band) for band in colours.T])
    return _png(Image.fromarray(steps), palette)


def _png(indices: Image.Image, rgba: Array) -> str:
    indices.putpalette(rgba.astype(np.uint8).tobytes(), "RGBA")
    buffer = io.BytesIO()
    indices.save(buffer, "PNG")
    return data_url(buffer.getvalue(), "png")
