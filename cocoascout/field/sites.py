"""The ground that a survey's sites cover."""

import math

import shapely

from cocoascout.core.evidence import Cover, Evidence, Site
from cocoascout.core.geo import M_PER_DEGREE
from cocoascout.field.shapes import Shape, to_degrees

SAME_REGION_DEG = 1.0
"""Further from its origin, a site's frame is no longer true to scale."""


def extent(site: Site, margin_m: float = 0.0) -> Shape:
    """The site's grid, in longitude and latitude."""
    return to_degrees(site.frame, shapely.box(*site.grid.bounds_m).buffer(margin_m, quad_segs=4))


def site_of(evidence: Evidence, shape: Shape) -> Site | None:
    """The site that holds a shape, or else the one whose edge is nearest."""
    if len(evidence.sites) < 2:
        return next(iter(evidence.sites), None)
    lon, lat = shape.point_on_surface().coords[0]
    return min(evidence.sites, key=lambda site: _remoteness(site, lon, lat))


def is_in_region(site: Site, lon: float, lat: float) -> bool:
    return max(abs(site.frame.lon - lon), abs(site.frame.lat - lat)) < SAME_REGION_DEG


def _remoteness(site: Site, lon: float, lat: float) -> tuple[float, bool]:
    """Metres outside the grid; then, as grids can overlap, whether the site has no picture of the spot."""
    if not is_in_region(site, lon, lat):
        return math.hypot(site.frame.lon - lon, site.frame.lat - lat) * M_PER_DEGREE, True
    xy_m = site.frame.to_xy((lon, lat))
    cell, _ = site.grid.window(xy_m)
    gap_m = shapely.box(*site.grid.bounds_m).distance(shapely.Point(xy_m))
    return gap_m, not (site.cover[cell] != Cover.NOT_PHOTOGRAPHED).any()
