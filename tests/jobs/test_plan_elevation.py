"""First flights over an elevation file are written to files, read back, and flown over the true farm."""

import re

import numpy as np
import pytest
import rasterio
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from cocoascout.api import PlanOptions, UserError, make_plan
from tests.jobs.test_plan_revisit_heights import FILES
from tests.missions.plans.hill_farm import Farm, fly, read_mission, write_plot
from tests.results.folders import lonlat, told

PLOT_M = (-150, -80, 150, 80)
# The whole farm is as tall as the tallest shade tree, so that any shortfall shows.
FOREST = Farm((0.06, 0), hill=(20, 30, 14), cocoa_m=50)
UTM = {"crs": "EPSG:32630", "pixel": 2, "side_px": 400, "dtype": "float32"}


@pytest.fixture
def plot(tmp_path):
    return write_plot(tmp_path / "plot.geojson", PLOT_M)


def flown_as_briefed(route, farm, takeoff_m):
    return fly(route.path, farm, takeoff_m, home_m=int(re.search(r"Return to home at (\d+) m", told(route.notes))[1]))


@pytest.mark.parametrize(("file", "camera"), FILES)
@pytest.mark.parametrize("raster", [{}, UTM], ids=["srtm", "utm"])
def test_a_first_flight_follows_the_land_and_clears_it(plot, file, camera, raster, tmp_path):
    options = PlanOptions(camera, 75, takeoff_lonlat=lonlat(-140, -70), battery_min=10)
    plan = make_plan(plot, tmp_path / file, options, elevation=FOREST.write_elevation(tmp_path / "dem.tif", **raster))
    flights = [flown_as_briefed(route, FOREST, (-140, -70)) for route in plan.routes]
    assert all(flown.clearance_m >= 10 and flown.over_ground_m <= 120 for flown in flights)
    waypoints_m = np.concatenate([flown.waypoints_m for flown in flights])
    land_m = FOREST.ground_m(waypoints_m[:, :2]) - FOREST.ground_m((-140, -70))
    over_ground_m = waypoints_m[:, 2] - land_m
    # The overlap was worked out for 75 m. A 30 m pixel is up to 3 m off on the flank of this hill.
    assert over_ground_m.min() >= (75 if raster == UTM else 72)
    assert np.corrcoef(land_m, waypoints_m[:, 2])[0, 1] > 0.5 and np.median(over_ground_m) < 86
    for flown in flights:
        legs_m = np.diff(flown.waypoints_m, axis=0)
        climbs_m_s = plan.pattern.speed_m_s * (abs(legs_m[:, 2]) - 0.1) / np.hypot(*legs_m[:, :2].T)
        assert climbs_m_s.max() <= 1.51


def test_every_format_has_the_same_heights(plot, tmp_path):
    elevation, options = FOREST.write_elevation(tmp_path / "dem.tif"), PlanOptions("mavic-3e", battery_min=30)
    plans = [
        make_plan(plot, tmp_path / name, options, elevation=elevation) for name in ("a.kmz", "a.plan", "a.waypoints")
    ]
    photos_m, *missions = (read_mission(plan.routes[0].path)[0] for plan in plans)

    def flown_m(waypoints_m):
        return np.r_[0, np.hypot(*np.diff(waypoints_m[:, :2], axis=0).T).cumsum()]

    assert np.ptp(photos_m[:, 2]) > 5
    for waypoints_m in missions:
        heights_m = np.interp(flown_m(photos_m), flown_m(waypoints_m), waypoints_m[:, 2])
        assert heights_m == pytest.approx(photos_m[:, 2], abs=0.05)


@pytest.mark.parametrize(("slope", "expected_m"), [(0, 100), (0.1, 80)])
def test_the_usual_height_is_lowered_to_keep_the_ceiling_from_any_take_off(plot, slope, expected_m, run, tmp_path):
    farm = Farm((0, slope), cocoa_m=50)
    elevation = farm.write_elevation(tmp_path / "dem.tif")
    said = " ".join(run("plan", plot, "--out", tmp_path / "a.kmz", "--elevation", elevation).stderr.split())
    height_m = int(re.search(r"from dem.tif, taken as bare ground. Photos are at least (\d+) m", said)[1])
    assert 70 <= height_m <= expected_m and (slope or height_m == 100) and "at most" not in said
    for path in tmp_path.glob("*.kmz"):
        for takeoff_m in ((-150, -80), (150, 80)):
            flown = fly(path, farm, takeoff_m)
            assert flown.clearance_m >= 10 and flown.over_ground_m <= 120


def test_a_flight_of_one_strip_outside_the_plot_allows_for_a_take_off_anywhere_on_it(plot, tmp_path):
    elevation = FOREST.write_elevation(tmp_path / "dem.tif")
    routes = make_plan(plot, tmp_path / "a.kmz", PlanOptions(battery_min=10), elevation=elevation).routes
    assert any(not route.plots for route in routes)
    for corner_m in ((-150, -80), (-150, 80), (150, -80), (150, 80)):
        assert all(route.takeoff_area.buffer(1e-6).contains(shapely.Point(lonlat(*corner_m))) for route in routes)
        assert all(flown_as_briefed(route, FOREST, corner_m).clearance_m >= 10 for route in routes)


@pytest.mark.parametrize(("file", "camera"), FILES)
def test_the_legs_out_and_home_clear_a_hill_between_the_take_off_and_the_plot(file, camera, tmp_path):
    farm, plot = Farm(hill=(-200, 0, 35), cocoa_m=50), write_plot(tmp_path / "plot.geojson", (0, -50, 200, 50))
    options = PlanOptions(camera, 70, takeoff_lonlat=lonlat(-400, 0))
    for route in make_plan(plot, tmp_path / file, options, elevation=farm.write_elevation(tmp_path / "a.tif")).routes:
        flown = flown_as_briefed(route, farm, (-400, 0))
        assert flown.clearance_m >= 10 and flown.waypoints_m[:, 2].min() == 70


def test_land_too_steep_for_the_ceiling_is_refused(plot, tmp_path):
    with pytest.raises(UserError, match="stay under 120 m"):
        make_plan(plot, tmp_path / "a.plan", elevation=Farm((0.2, 0)).write_elevation(tmp_path / "dem.tif"))
    assert not list(tmp_path.glob("a*"))


def void(value):
    return lambda levels_m, xy_m: np.where(np.linalg.norm(xy_m - (40, 0), axis=-1) < 25, value, levels_m)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize(
    ("raster", "cause"),
    [
        ({"change": void(-32768), "nodata": -32768}, r"no elevation at 6\.98\d+, -5\.74"),
        ({"change": void(-9999)}, "no elevation at"),
        ({"change": void(np.nan), **UTM}, "no elevation at"),
        ({"change": void(-3.4e38), **UTM}, "no elevation at"),
        ({"change": void(0)}, "stay under 120 m"),
        ({"side_px": 8}, "no elevation at"),
        ({"transform": rasterio.Affine(1 / 3600, 0, 3, 0, -1 / 3600, 9)}, "no elevation at"),
        ({"pixel": 3 / 3600}, "pixels of 92 m"),
        ({"count": 3}, "does not hold elevations"),
        ({"dtype": "uint8"}, "does not hold elevations"),
        ({"change": lambda levels_m, _: np.sin(levels_m), **UTM}, "does not hold elevations"),
        ({"transform": rasterio.Affine(30, 0, 5e5, 0, -30, 7e5)}, "no usable coordinate system"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_and_nothing_is_written(plot, raster, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        make_plan(plot, tmp_path / "a.plan", elevation=FOREST.write_elevation(tmp_path / "dem.tif", **raster))
    assert not list(tmp_path.glob("a*"))


def test_other_files_are_refused(plot, run, tmp_path):
    cut, feet = (FOREST.write_elevation(tmp_path / name, **UTM) for name in ("cut.tif", "feet.tif"))
    cut.write_bytes(cut.read_bytes()[:20_000])
    with rasterio.open(feet, "r+") as raster:
        raster.units = ["ft"]
    for path, cause in ((plot, "does not hold"), (feet, "in metres"), (cut, "cut off")):
        said = run("plan", plot, "--out", tmp_path / "a.plan", "--elevation", path, fails=True).stderr
        assert cause in " ".join(said.split())


def test_a_scaled_file_is_read_in_metres(plot, tmp_path):
    scaled = FOREST.write_elevation(tmp_path / "dm.tif", change=lambda levels_m, _: 10 * levels_m.round())
    with rasterio.open(scaled, "r+") as raster:
        raster.scales = [0.1]
    files = (scaled, FOREST.write_elevation(tmp_path / "m.tif"))
    first, second = (make_plan(plot, tmp_path / "a.plan", elevation=path).routes[0].heights_m for path in files)
    assert first == pytest.approx(second, abs=0.11)


def test_a_file_far_larger_than_memory_is_read_only_under_the_route(plot, tmp_path):
    """A million pixels a side, of which only those round the farm are stored."""
    with rasterio.open(FOREST.write_elevation(tmp_path / "small.tif", **UTM)) as small:
        values, profile = small.read(), small.profile
    profile |= {"width": 10**6, "height": 10**6, "tiled": True, "blockxsize": 2048, "blockysize": 2048}
    with rasterio.open(tmp_path / "huge.tif", "w", **profile, sparse_ok=True, bigtiff="yes", compress="lzw") as huge:
        huge.write(values, window=((0, 400), (0, 400)))
    files = (tmp_path / "huge.tif", tmp_path / "small.tif")
    first, second = (make_plan(plot, tmp_path / "a.plan", elevation=path).routes[0].heights_m for path in files)
    assert first == pytest.approx(second)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(
    slope=st.tuples(*[st.integers(-7, 7).map(lambda pct: pct / 100)] * 2),
    hill=st.tuples(st.integers(-120, 120), st.integers(-120, 120), st.integers(-15, 15)),
    takeoff_m=st.tuples(st.integers(-100, 100), st.integers(-60, 60)),
    is_told=st.booleans(),
    kind=st.sampled_from(FILES),
)
def test_any_first_flight_keeps_the_clearance_and_the_ceiling(tmp_path_factory, slope, hill, takeoff_m, is_told, kind):
    folder, farm = tmp_path_factory.mktemp("any"), Farm(slope, hill=hill, cocoa_m=50)
    plot, elevation = write_plot(folder / "plot.geojson", (-100, -60, 100, 60)), farm.write_elevation(folder / "a.tif")
    options = PlanOptions(kind[1], takeoff_lonlat=lonlat(*takeoff_m) if is_told else None)
    for route in make_plan(plot, folder / kind[0], options, elevation=elevation).routes:
        flown = flown_as_briefed(route, farm, takeoff_m)
        assert flown.clearance_m >= 10
        assert flown.waypoints_m[:, 2].min() >= 60 and flown.over_takeoff_m <= 120
        assert flown.over_ground_m <= 120 or "at most" in told(route.notes)
