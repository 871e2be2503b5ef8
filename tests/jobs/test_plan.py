import json
import shutil
import zipfile
from dataclasses import replace

import pytest
import shapely
from pymavlink import mavwp

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Cover
from cocoascout.field.plots import Plot
from cocoascout.field.shapes import collection, feature
from cocoascout.jobs.plan import make_plan
from cocoascout.missions.lens import camera_for
from cocoascout.missions.options import CardOptions
from cocoascout.missions.photos.tags import camera_of
from tests.mapping.farms import AWKWARD_NAME, FRAME, degrees, make_evidence, make_plot, make_site
from tests.results.folders import surveyed


@pytest.fixture
def plots(tmp_path):
    shapes = {AWKWARD_NAME: shapely.box(0, 0, 150, 100), "Bouaflé": shapely.box(2000, 0, 2100, 80)}
    shapes["Only a point"] = shapely.Point(-300, 0)
    path = tmp_path / "plots.geojson"
    path.write_text(json.dumps(collection(feature(degrees(s), {"name": n}) for n, s in shapes.items())))
    return path


def results(folder, site, plots):
    evidence = make_evidence(site)
    surveyed(folder, evidence, plots)
    return folder


def test_plots_become_missions_and_a_preview_that_says_what_the_height_is_above(plots, run, open_page, tmp_path):
    result = run("plan", plots, "--out", tmp_path / "new" / "farm.waypoints")
    assert "above take-off" in result.stderr
    assert "no boundary: Only a point" in result.stderr
    assert [line.count(" min, ") for line in result.stdout.splitlines()] == [1, 1]
    loader = mavwp.MAVWPLoader()
    loader.load(str(tmp_path / "new" / "farm-2-of-2.waypoints"))
    assert all(60 <= item.z <= 120 for item in loader.wpoints[1:] if item.command in (16, 22))
    page = open_page((tmp_path / "new" / "farm-preview.html").as_uri(), locale="fr")
    assert "au-dessus du point de décollage" in page.locator(".notice").inner_text()
    assert page.locator(".row .name").all_inner_texts() == ["farm.waypoints", "farm-2-of-2.waypoints"]
    assert sorted(page.locator(".leaflet-tooltip").all_inner_texts()) == sorted(
        [AWKWARD_NAME, "Bouaflé", "Only a point"]
    )
    assert f"Départ à {loader.wp(1).x:.5f}, {loader.wp(1).y:.5f}" in page.locator(".row").last.inner_text()
    assert "Bouaflé" in page.locator(".row").last.inner_text()


def test_the_briefing_says_how_to_load_a_mission_into_dji_fly(plots, run, tmp_path):
    said = " ".join(run("plan", plots, "--out", tmp_path / "a.kmz").stderr.split())
    assert "Android/data/dji.go.v5/files/waypoint" in said and "scramble the route" in said


@pytest.mark.parametrize(("model", "identity"), [("M30T", b"payloadEnumValue>53<"), ("FC9113", b"droneEnumValue>68<")])
def test_a_revisit_is_for_the_aircraft_that_flew(model, identity, tmp_path):
    camera = camera_for(camera_of({"Model": f"{model}\0"}, 8000, 6000), CardOptions(focal_35mm=24))
    site = make_site([(0, 0, 4)])
    site = replace(site, views=[replace(view, camera=camera) for view in site.views])
    plan = make_plan(results(tmp_path / "results", site, [make_plot()]), tmp_path / "a.kmz")
    assert (plan.pattern.aircraft.exif_model, plan.pattern.aircraft.interval_s) == (model, 5)
    with zipfile.ZipFile(plan.routes[0].path) as archive:
        assert identity in archive.read("wpmz/waylines.wpml")


@pytest.mark.parametrize("takeoff", ["6.9812,-5.7262", "6,9812; -5,7262", " 6.9812  -5.7262"])
def test_one_plot_is_flown_from_a_take_off_point_however_it_is_typed(plots, takeoff, run, tmp_path):
    run("plan", plots, "--out", tmp_path / "a.PLAN", "--plot", "bouafle", "--takeoff", takeoff)
    home = json.loads((tmp_path / "a.PLAN").read_bytes())["mission"]["plannedHomePosition"]
    assert home == pytest.approx([6.9812, -5.7262, 0])


def test_a_revisit_covers_suspects_and_unseen_ground_and_is_short(tmp_path):
    site = make_site([(-100, 100, 4)], half_m=160, gaps=[((90, -120, 120, -90), Cover.BLURRED)])
    far = Plot("Another village", degrees(shapely.box(5000, 0, 5100, 100)))
    folder = results(tmp_path / "results", site, [make_plot(box_m=(-150, -150, 150, 150)), far])
    (route,) = make_plan(folder, tmp_path / "a.kmz").routes
    photos = shapely.points(FRAME.to_xy(route.photos_lonlat))
    targets = [shapely.Point(-100, 100), shapely.box(90, -120, 120, -90)]
    assert all((shapely.distance(photos, target) < 20).sum() >= 3 for target in targets)
    assert shapely.distance(photos, shapely.union_all(targets)).max() < 30


def test_a_survey_with_nothing_left_open_needs_no_revisit(run, tmp_path):
    folder = results(tmp_path / "results", make_site([]), [make_plot()])
    assert "no open suspect" in run("plan", folder, "--out", tmp_path / "a.plan", fails=True).stderr


def test_the_refusal_owns_up_to_scraps_of_unseen_ground_and_names_no_path(tmp_path):
    scraps = [((x, 0, x + 2, 3), Cover.BLURRED) for x in range(-30, 30, 6)]
    with pytest.raises(UserError, match=r"The 6[01] m² unseen are scraps") as refusal:
        make_plan(results(tmp_path / "results", make_site([], gaps=scraps), [make_plot()]), tmp_path / "a.kmz")
    assert tmp_path.name not in str(refusal.value) and "--" not in str(refusal.value)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "a.txt"], "must end in"),
        (["--height", "30"], "Shade trees reach 50 m"),
        (["--camera", "hasselblad"], "mavic-3e"),
        (["--plot", "Soubré"], "The plots are"),
        (["--plot", "only a point"], "only points"),
        (["--takeoff", "north"], "decimal degrees"),
    ],
)
def test_mistakes_are_named(plots, options, cause, run, tmp_path):
    assert cause in run("plan", plots, "--out", tmp_path / "a.plan", *options, fails=True).stderr
    assert list(tmp_path.iterdir()) == [plots]


def test_a_mission_never_replaces_the_plot_file(plots, run, tmp_path):
    kmz = shutil.copy(plots, tmp_path / "farm.kmz")
    assert "replace the plot file" in run("plan", kmz, "--out", kmz, fails=True).stderr


@pytest.mark.parametrize("file", ["boundary.kml", "farm.shp"])
def test_boundaries_from_other_tools_are_planned(shared_data, file, tmp_path):
    assert all(
        route.path.stat().st_size for route in make_plan(shared_data / "plans" / file, tmp_path / "a.kmz").routes
    )
