"""Revisits are written to files, read back, and flown over the true farm."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cocoascout.api import PlanOptions, UserError, make_plan
from cocoascout.core.evidence import Cover
from cocoascout.core.surface import Surface
from tests.mapping.farms import FRAME, make_evidence, make_plot
from tests.missions.plans.hill_farm import Farm, Tree, fly, read_mission
from tests.results.folders import lonlat, surveyed, told

PLOT_M = (-100, -60, 100, 60)
CORNERS_M = [(x, y) for x in PLOT_M[::2] for y in PLOT_M[1::2]]
SUSPECTS_M = [(-70, -30), (10, 40), (80, -20), (70, 30)]
TREES = (Tree(78, 5, 58), Tree(90, -25, 50, is_bare=True), Tree(-30, 0, 45), Tree(40, 35, 50, is_bare=True))
HILLSIDE = Farm((0.1, 0.02), TREES, cocoa_m=8)
LEVEL = Farm()
FILES = [("a.kmz", "mini-4-pro"), ("a.kmz", "mavic-3e"), ("a.plan", None), ("a.waypoints", None)]


def results(path, *sites, plots=(PLOT_M,), **changes):
    return surveyed(path, make_evidence(*sites, **changes), [make_plot(str(box), box) for box in plots]).path


def as_orthomosaic(site):
    return replace(site, views=[replace(view, is_window=True) for view in site.views])


def height_m(plan):
    (height,) = {height for route in plan.routes for height in read_mission(route.path)[0][:, 2]}
    return height


@pytest.fixture(scope="module")
def hillside(tmp_path_factory):
    """Its eastern half was not judged, so a revisit has whole strips."""
    site = HILLSIDE.site(SUSPECTS_M)
    site.cover[:, 240:], site.score[:, 240:] = Cover.BLURRED, np.nan
    return results(tmp_path_factory.mktemp("hillside"), site)


@pytest.mark.parametrize(("file", "camera"), FILES)
@pytest.mark.parametrize("takeoff_m", [(-95, -50), (0, 20), (95, 55), (-200, 0)], ids=str)
def test_a_revisit_over_a_slope_with_tall_trees_keeps_its_clearance(hillside, file, camera, takeoff_m, tmp_path):
    options = PlanOptions(camera, takeoff_lonlat=lonlat(*takeoff_m), battery_min=6)
    plan = make_plan(hillside, tmp_path / file, options)
    assert len(plan.routes) > 1
    for route in plan.routes:
        flown = fly(route.path, HILLSIDE, takeoff_m)
        assert flown.clearance_m >= 10
        assert 60 <= flown.over_takeoff_m <= 120 and flown.over_ground_m <= 120
        assert route.duration_s <= 6 * 60
        assert f"Level at {flown.over_takeoff_m:g} m above take-off" in told(route.notes)
        assert ("are guesses" in told(route.notes)) == (takeoff_m == (-200, 0))


def test_the_same_route_with_no_heights_would_hit_a_tree_and_says_that_it_knows_nothing(tmp_path):
    site = as_orthomosaic(replace(HILLSIDE.site(SUSPECTS_M), heights=None, surface=Surface.level(0)))
    plan = make_plan(results(tmp_path / "results", site), tmp_path / "a.plan")
    assert fly(plan.routes[0].path, HILLSIDE, (-95, -50)).clearance_m < 0
    assert height_m(plan) == 60
    assert "highest part" in told(plan.notes) and "not known" in told(plan.routes[0].notes)


def test_with_no_take_off_point_any_place_on_the_plot_is_safe_and_the_pilot_is_told_how_high_to_go(tmp_path):
    farm = replace(HILLSIDE, slope=(0.15, 0.03))
    (route,) = make_plan(results(tmp_path / "results", farm.site(SUSPECTS_M)), tmp_path / "a.waypoints").routes
    assert all(fly(route.path, farm, corner).clearance_m >= 10 for corner in CORNERS_M)
    rise, lat, lon = map(float, re.search(r"at most (\d+) m higher than (\S+), (\S+)\. ", told(route.notes)).groups())
    lowest_m = FRAME.to_xy((lon, lat))
    assert np.linalg.norm(lowest_m - (-100, -60)) < 10
    assert fly(route.path, farm, lowest_m).over_ground_m + rise <= 120


def test_the_overlap_is_kept_at_the_top_of_the_slope(tmp_path):
    farm = Farm((0.15, 0))
    options = PlanOptions("mini-4-pro", 75, takeoff_lonlat=lonlat(-90, 0))
    (route,) = make_plan(results(tmp_path / "results", farm.site(SUSPECTS_M)), tmp_path / "a.kmz", options).routes
    photos_m = read_mission(route.path)[0]
    over_cocoa_m = farm.ground_m((-90, 0)) + photos_m[:, 2] - farm.top_m(photos_m[:, :2])
    step_m = np.linalg.norm(np.diff(photos_m, axis=0), axis=1).min()
    assert 0.8 <= 1 - step_m / (1.082 * over_cocoa_m.min()) < 0.83  # a picture is 1.082 times as long as it is far


@pytest.mark.parametrize(
    ("farm", "takeoff_m", "expected_m"),
    [
        (LEVEL, (0, 0), 65),  # trees of 50, 10 of clearance, and 5 in case the cocoa misleads
        (Farm(trees=(Tree(-60, 0, 40),)), (0, 0), 65),
        (Farm(trees=(Tree(-60, 0, 60),)), (0, 0), 76),  # measured as 56, and 5 for what that missed
        (Farm(trees=(Tree(15, 0, 60),)), (100, 0), 76),  # on the way out
        (Farm(trees=(Tree(80, 0, 60),)), (0, 0), 65),  # nowhere near
        (Farm(hill=(20, 0, 30)), (20, 0), 66),  # from a hilltop, down which the route does not go
    ],
)
def test_heights_worked_out_on_paper(farm, takeoff_m, expected_m, tmp_path):
    folder = results(tmp_path / "results", farm.site([(-70, 0)]))
    plan = make_plan(folder, tmp_path / "a.plan", PlanOptions(takeoff_lonlat=lonlat(*takeoff_m)))
    assert height_m(plan) == pytest.approx(expected_m, abs=2 if farm.hill[2] else 0)


@pytest.mark.parametrize("fault", ["no heights", "no tops", "half the tops", "a surface model"])
def test_a_survey_that_knows_less_is_still_cleared(fault, tmp_path):
    farm = replace(HILLSIDE, trees=TREES[1:])
    site = farm.site(SUSPECTS_M, has_heights=fault != "no heights", datum_m=-300 * (fault == "a surface model"))
    if fault.endswith("tops"):
        site.heights.top_m[:, 240 * (fault == "half the tops") :] = np.nan
    site = as_orthomosaic(site) if fault == "a surface model" else site
    plan = make_plan(results(tmp_path / "results", site), tmp_path / "a.plan")
    assert 10 <= fly(plan.routes[0].path, farm, (-100, -60)).clearance_m < 25
    assert ("did not measure the trees" in told(plan.notes)) == (fault == "no heights")


def test_the_earlier_take_off_is_allowed_for_though_it_lay_below_the_farm(tmp_path):
    folder = results(tmp_path / "results", LEVEL.site(SUSPECTS_M, datum_m=-20))
    assert height_m(make_plan(folder, tmp_path / "a.plan")) == 85
    assert height_m(make_plan(folder, tmp_path / "a.plan", PlanOptions(takeoff_lonlat=lonlat(0, 0)))) == 65


def test_the_floor_of_a_clearing_sets_the_level_of_a_take_off_in_it(tmp_path):
    site = LEVEL.site(SUSPECTS_M)
    site.heights.top_m[220:260, 220:260] = -9
    options = PlanOptions(takeoff_lonlat=lonlat(0, 0))
    assert height_m(make_plan(results(tmp_path / "results", site), tmp_path / "a.plan", options)) == 74


@pytest.mark.parametrize("is_campaign", [False, True])
def test_sites_with_different_datums_are_flown_apart_and_each_is_cleared(is_campaign, tmp_path):
    farm = Farm((0.1, 0), (Tree(30, 10, 62), Tree(440, 0, 50, is_bare=True)))
    sites = [farm.site([(x + 30, 0)], half_m=60, middle_m=(x, 0), datum_m=x / 10) for x in (0, 400)]
    boxes = [(x - 50, -50, x + 50, 50) for x in (0, 400)]
    if is_campaign:
        for number, site in enumerate(sites):
            results(tmp_path / "results" / str(number), site, plots=[boxes[number]], survey_id=f"5eed{number}")
    else:
        results(tmp_path / "results", *sites, plots=boxes)
    routes = make_plan(tmp_path / "results", tmp_path / "a.waypoints").routes
    routes = sorted(routes, key=lambda route: route.takeoff_lonlat[0])
    clearances_m = [fly(route.path, farm, box[:2]).clearance_m for route, box in zip(routes, boxes, strict=True)]
    assert 10 <= min(clearances_m) <= max(clearances_m) < 25


def test_a_tree_that_only_the_neighbours_survey_measured_is_cleared(tmp_path):
    farm = Farm(trees=(Tree(66, 0, 65, radius_m=3),))
    for number, (middle_m, suspects) in enumerate([((0, 0), [(48, 0)]), ((120, 0), [])]):
        site = farm.site(suspects, half_m=60, middle_m=middle_m, datum_m=40 * number)
        box_m = (middle_m[0] - 50, -50, middle_m[0] + 50, 50)
        results(tmp_path / "results" / str(number), site, plots=[box_m], survey_id=f"5eed{number}")
    assert height_m(make_plan(tmp_path / "results", tmp_path / "a.plan")) == 81


def test_with_an_elevation_file_a_revisit_is_level_and_still_clears_the_measured_trees(hillside, tmp_path):
    options = PlanOptions(takeoff_lonlat=lonlat(0, 20))
    plan = make_plan(hillside, tmp_path / "a.plan", options, elevation=HILLSIDE.write_elevation(tmp_path / "dem.tif"))
    assert fly(plan.routes[0].path, HILLSIDE, (0, 20)).clearance_m >= 10
    assert height_m(plan) > 85


def test_with_no_plots_a_take_off_anywhere_on_the_surveyed_ground_is_safe(tmp_path):
    folder = results(tmp_path / "results", HILLSIDE.site([(80, -20)]), plots=[])
    (route,) = make_plan(folder, tmp_path / "a.plan").routes
    assert fly(route.path, HILLSIDE, (-115, -115)).clearance_m >= 10


def test_an_orthomosaic_with_neither_heights_nor_plots_takes_its_land_from_a_file(tmp_path):
    site = as_orthomosaic(replace(HILLSIDE.site(SUSPECTS_M), heights=None, surface=Surface.level(0)))
    folder, elevation = results(tmp_path / "results", site, plots=[]), HILLSIDE.write_elevation(tmp_path / "dem.tif")
    (route,) = make_plan(folder, tmp_path / "a.plan", elevation=elevation).routes
    assert fly(route.path, HILLSIDE, SUSPECTS_M[0]).clearance_m >= 10


def test_what_cannot_keep_both_the_clearance_and_the_ceiling_is_refused(run, tmp_path):
    farm = Farm((0.3, 0), TREES)
    folder, out = results(tmp_path / "results", farm.site(SUSPECTS_M)), tmp_path / "plan" / "a.plan"
    said = " ".join(run("plan", folder, "--out", out, fails=True).stderr.split())
    assert "cannot keep 10 m over the trees and stay under 120 m" in said and "--takeoff" in said
    with pytest.raises(UserError, match="stay under 120 m"):  # from the top it is too high over the bottom
        make_plan(folder, out, PlanOptions(takeoff_lonlat=lonlat(100, 0)))
    assert not out.parent.exists()
    assert "needs a permit" in run("plan", folder, "--out", out, "--allow-unsafe-height").stderr
    assert fly(out, farm, (-100, 0)).clearance_m >= 10


def test_a_flight_raised_beyond_the_models_scale_is_refused(hillside, tmp_path):
    with pytest.raises(UserError, match="too far for the model"):
        make_plan(hillside, tmp_path / "a.plan", PlanOptions("480x360@24"))


def test_a_flight_that_is_allowed_to_be_low_still_clears_what_was_measured(tmp_path):
    options = PlanOptions(height_above_takeoff_m=30, allow_unsafe_height=True)
    for name, trees, expected_m in (("open", (), 35), ("shaded", (Tree(0, 0, 40),), 56)):
        plan = make_plan(results(tmp_path / name, Farm(trees=trees).site([(0, 0)])), tmp_path / "a.plan", options)
        assert height_m(plan) == expected_m and "low enough to hit" in told(plan.notes)


def test_the_preview_gives_each_flights_height_and_where_to_take_off(hillside, open_page, tmp_path):
    plan = make_plan(hillside, tmp_path / "a.kmz")
    page = open_page(plan.preview.as_uri(), locale="fr")
    assert "10 m au-dessus d'arbres de 50 m" in page.locator(".notice").inner_text()
    row = page.locator(".row").first.inner_text()
    assert f"En palier à {height_m(plan):g} m".replace(".", ",") in row and "contour en pointillé" in row
    assert page.get_by_text("Où décoller").count() == 1


PLACES = st.tuples(st.integers(-55, 55), st.integers(-55, 55))
ANY_TREES = st.builds(
    lambda place, height_m, is_bare: Tree(*place, height_m, is_bare=is_bare and height_m <= 50),
    PLACES,
    st.integers(40, 65),
    st.booleans(),
)
FARMS = st.builds(
    Farm,
    slope=st.tuples(*[st.integers(-15, 15).map(lambda pct: pct / 100)] * 2),
    trees=st.lists(ANY_TREES, min_size=3, max_size=8).map(tuple),
    hill=st.tuples(st.integers(-50, 50), st.integers(-50, 50), st.integers(-15, 15)),
    cocoa_m=st.integers(4, 10),
)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(FARMS, st.lists(PLACES, min_size=1, max_size=4), PLACES, st.booleans(), st.sampled_from(FILES))
def test_any_revisit_keeps_the_clearance_and_the_ceiling(tmp_path_factory, farm, suspects, takeoff_m, is_told, kind):
    """A refusal must be of a farm that is steep and has tall trees."""
    folder = tmp_path_factory.mktemp("any")
    results(folder / "results", farm.site(suspects, half_m=80, low_by_m=5), plots=[(-55, -55, 55, 55)])
    options = PlanOptions(kind[1], takeoff_lonlat=lonlat(*takeoff_m) if is_told else None)
    try:
        routes = make_plan(folder / "results", folder / kind[0], options).routes
    except UserError as refusal:
        land_m = farm.ground_m(np.random.default_rng(0).uniform(-80, 80, (2000, 2)))
        assert "stay under 120 m" in str(refusal)
        assert np.ptp(land_m) + max(tree.height_m for tree in farm.trees) > 90
        return
    for route in routes:
        flown = fly(route.path, farm, takeoff_m)
        assert flown.clearance_m >= 10
        assert 60 <= flown.over_takeoff_m <= 120
        assert flown.over_ground_m <= 120 or "at most" in told(route.notes)
