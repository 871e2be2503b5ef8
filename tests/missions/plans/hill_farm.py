"""A true farm with tall trees, a faulty survey of it, and an aircraft that flies mission files over it.

Nothing here uses the planner's code.
"""

import json
import zipfile
from dataclasses import dataclass, replace
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import rasterio
import shapely
from pymavlink import mavwp
from pyproj import Transformer

from cocoascout.core.geo import LocalFrame
from cocoascout.core.heights import Heights
from cocoascout.core.surface import Surface
from cocoascout.field.shapes import collection, feature
from tests.mapping.farms import FRAME, degrees, make_site

NAMESPACES = {"": "http://www.opengis.net/kml/2.2", "w": "http://www.dji.com/wpmz/1.0.2"}
DRIFT_M = 10
"""How far the aircraft may be beside where its file puts it."""
SEA_M = 212
"""The farm's middle, above the sea."""


@dataclass(frozen=True)
class Tree:
    east_m: float
    north_m: float
    height_m: float
    is_bare: bool = False
    """The survey sees the cocoa through it."""
    radius_m: float = 7


@dataclass(frozen=True)
class Farm:
    slope: tuple[float, float] = (0, 0)
    trees: tuple[Tree, ...] = ()
    hill: tuple[float, float, float] = (0, 0, 0)
    """East, north and height. It is about 150 m wide."""
    cocoa_m: float = 6

    def ground_m(self, xy_m):
        xy_m = np.asarray(xy_m, float)
        return xy_m @ self.slope + self.hill[2] * np.exp(-((xy_m - self.hill[:2]) ** 2).sum(-1) / 60**2)

    def top_m(self, xy_m, *, within_m=0, trees=None):
        top_m = self.ground_m(xy_m) + self.cocoa_m + within_m * np.hypot(*self.slope)
        for tree in self.trees if trees is None else trees:
            foot_m = (tree.east_m, tree.north_m)
            is_over = np.linalg.norm(xy_m - foot_m, axis=-1) <= tree.radius_m + within_m
            top_m = np.where(is_over, np.maximum(top_m, self.ground_m(foot_m) + tree.height_m), top_m)
        return top_m

    def site(self, suspects, *, half_m=120, middle_m=(0, 0), datum_m=0, low_by_m=4, gps_m=(2, -2), has_heights=True):
        """As a survey has it: shifted by its GPS, above some datum, with low tops and no bare trees."""
        frame = LocalFrame(*FRAME.to_lonlat(middle_m).tolist())
        patches = [(east - middle_m[0], north - middle_m[1], 4) for east, north in suspects]
        site = make_site(patches, half_m=half_m, frame=frame)
        xy_m = site.grid.centres() + middle_m + gps_m
        seen = [replace(tree, height_m=tree.height_m - low_by_m) for tree in self.trees if not tree.is_bare]
        top_m = (self.top_m(xy_m, trees=seen) - datum_m).astype(np.float32)
        cocoa_m = (self.ground_m(xy_m) + self.cocoa_m - datum_m).astype(np.float32)
        heights = Heights(site.grid, top_m, cocoa_m, (top_m > cocoa_m + 10).astype(np.uint16))
        surface = Surface(site.grid, top_m.copy())
        return replace(site, surface=surface, heights=heights if has_heights else None)

    def write_elevation(self, path, *, crs="EPSG:4326", pixel=1 / 3600, side_px=60, change=None, **profile):
        """By default as SRTM: whole metres, one arc second apart."""
        x, y = Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform(FRAME.lon, FRAME.lat)
        transform = rasterio.Affine(pixel, 0, x - pixel * side_px / 2, 0, -pixel, y + pixel * side_px / 2)
        steps = pixel * (np.arange(side_px) + 0.5)
        centres = np.meshgrid(transform.c + steps, transform.f - steps)
        xy_m = FRAME.to_xy(np.stack(Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform(*centres), -1))
        levels_m = SEA_M + self.ground_m(xy_m)
        profile = {"count": 1, "dtype": "int16", "crs": crs, "transform": transform} | profile
        values = change(levels_m, xy_m) if change else levels_m.round()
        with rasterio.open(path, "w", "GTiff", side_px, side_px, **profile) as raster:
            raster.write(np.array([values] * profile["count"]).astype(profile["dtype"]))
        return path


def write_plot(path, box_m):
    path.write_text(json.dumps(collection([feature(degrees(shapely.box(*box_m)), {"name": "Hill"})])))
    return path


def read_mission(path):
    """East, north and height of each waypoint; the height of the first climb; and the return height, if it has one."""
    if path.suffix == ".kmz":
        with zipfile.ZipFile(path) as archive:
            flown, shown = (
                ElementTree.fromstring(archive.read(f"wpmz/{n}")) for n in ("waylines.wpml", "template.kml")
            )

        def numbers(root, tag):
            return [float(element.text) for element in root.iterfind(f".//{tag}", NAMESPACES)]

        assert flown.findtext(".//w:executeHeightMode", "", NAMESPACES) == "relativeToStartPoint"
        lonlat = [element.text.split(",") for element in flown.iterfind(".//coordinates", NAMESPACES)]
        heights_m = numbers(flown, "w:executeHeight")
        # DJI Pilot 2 makes the route afresh from the template, when it is saved.
        for uses_global, own_m, flown_m in zip(
            numbers(shown, "w:useGlobalHeight"), numbers(shown, "w:height"), heights_m
        ):
            assert (numbers(shown, "w:globalHeight")[0] if uses_global else own_m) == flown_m
        (home_m,) = numbers(flown, "w:globalRTHHeight")
        return np.c_[FRAME.to_xy(lonlat), heights_m], heights_m[0], home_m
    if path.suffix == ".plan":
        items = [item for item in json.loads(path.read_bytes())["mission"]["items"] if item["command"] in (16, 22)]
        assert all(item["Altitude"] == item["params"][6] for item in items)
        rows = [(item["frame"], item["params"][5], item["params"][4], item["params"][6]) for item in items]
    else:
        loader = mavwp.MAVWPLoader()
        loader.load(str(path))
        rows = [(item.frame, item.y, item.x, item.z) for item in loader.wpoints[1:] if item.command in (16, 22)]
    climb, *waypoints = np.array(rows)
    assert {row[0] for row in rows} == {3}  # above take-off
    return np.array([[*FRAME.to_xy(row[1:3]), row[3]] for row in waypoints]), climb[3], None


@dataclass(frozen=True)
class Flown:
    clearance_m: float
    """The least, over anything within DRIFT_M, with the aircraft as low on each leg as its lower end."""
    over_ground_m: float
    over_takeoff_m: float
    waypoints_m: np.ndarray


def fly(path, farm, takeoff_m, *, home_m=0):
    """Up, out, along the route and home; and home from each waypoint, as if the link were lost there.

    `home_m` is the return height that the pilot set, for files that cannot.
    """
    waypoints_m, climb_m, filed_home_m = read_mission(path)
    legs = list(pairwise([np.array([*takeoff_m, climb_m]), *waypoints_m]))
    for number, waypoint_m in enumerate(waypoints_m, 1):
        # The last leg is flown even by a pilot who set nothing.
        height_m = max(waypoint_m[2], 0 if number == len(waypoints_m) else filed_home_m or home_m)
        legs.append((np.array([*waypoint_m[:2], height_m]), np.array([*takeoff_m, height_m])))
    xy_m = np.array([np.linspace(start[:2], end[:2], 100) for start, end in legs])
    ends_m = farm.ground_m(takeoff_m) + np.array([(start[2], end[2]) for start, end in legs])
    along_m = np.linspace(*ends_m.T, 100).T
    return Flown(
        clearance_m=(ends_m.min(1)[:, None] - farm.top_m(xy_m, within_m=DRIFT_M)).min(),
        over_ground_m=(along_m - farm.ground_m(xy_m)).max(),
        over_takeoff_m=max(climb_m, filed_home_m or 0, *waypoints_m[:, 2]),
        waypoints_m=waypoints_m,
    )
