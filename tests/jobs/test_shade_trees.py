"""A simulated farm under shade trees, surveyed with the built-in model."""

import csv
import io
import json
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
import shapely
from PIL import Image
from playwright.sync_api import expect

from cocoascout.core.evidence import Cover
from cocoascout.core.jpeg import from_jpeg
from cocoascout.field.kit import KitOptions
from cocoascout.jobs.survey import run_survey
from cocoascout.mapping.district.combine import combine
from cocoascout.mapping.district.district_files import plots_csv
from cocoascout.mapping.district.flights import flight_of
from cocoascout.mapping.suspect_pictures import best_pictures
from cocoascout.missions.simulated.card_writer import write_plots, write_stills
from cocoascout.missions.simulated.farm import Outbreak, grow_farm
from cocoascout.results.folder import ResultsFolder
from tests.jobs.redness import Redness, survey
from tests.mapping.farms import features
from tests.survey.depth.shaded_flight import STRAW, ShadedFlight, Tree

OVER_OUTBREAK, SHEDDING, SPREADING = Tree(-20, 18, 6, 26), Tree(20, 16, 6, 18, STRAW, 0.4), Tree(0, -20, 12, 17)
TREES = (OVER_OUTBREAK, SHEDDING, SPREADING)


@pytest.fixture(scope="module")
def shaded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shaded")
    farm = grow_farm(5, side_m=80, m_per_px=0.06, outbreaks=[Outbreak(-20, 18, 4)])
    flight = ShadedFlight(farm, seed=5, height_above_takeoff_m=75, size_px=(1000, 750), trees=TREES)
    write_stills(flight, folder / "card")
    write_plots(flight, folder / "plots.geojson")
    run_survey(folder / "card", folder / "results", plots=folder / "plots.geojson")
    return SimpleNamespace(flight=flight, card=folder / "card", folder=ResultsFolder(folder / "results"))


def read_json(folder, name):
    return json.loads((folder / name).read_text(encoding="utf-8"))


def test_the_shedding_tree_is_no_suspect_and_the_outbreak_under_the_green_one_is(shaded):
    (suspect,) = [suspect for suspect in shaded.folder.findings.suspects if suspect.plot]
    assert shaded.flight.frame.to_xy(suspect.lonlat) == pytest.approx((-20, 18), abs=3)
    assert (suspect.properties()["shade"], suspect.height_m) == ("under", None)
    picture = np.asarray(Image.open(io.BytesIO(best_pictures(shaded.folder.evidence, suspect, count=1)[0])))
    red, green, _ = picture[130:190, 130:190].mean((0, 1))
    assert red > 0.8 * green  # the sick cocoa, and not the dark green crown above it


def test_what_no_view_shows_is_unseen_and_gets_a_spot_check(shaded, tmp_path):
    frame, findings = shaded.flight.frame, shaded.folder.findings
    hidden = shapely.union_all([zone.shape for zone in findings.zones if zone.cause == Cover.HIDDEN])
    hidden_m = shapely.transform(hidden, frame.to_xy)
    assert hidden_m.contains(shapely.Point(0, -20)) and hidden_m.area < np.pi * 12**2
    shaded.folder.make_kit(KitOptions(spots=4))
    spots = shaded.folder.findings.spots
    assert [hidden.contains(shapely.Point(spot.lonlat)) for spot in spots][:2] == [True, False]


def test_the_trees_are_listed_counted_and_in_the_raster_of_heights(shaded):
    path, frame = shaded.folder.path, shaded.flight.frame
    listed = sorted(features(path / "shade-trees.geojson"), key=lambda tree: -tree["properties"]["height_m"])
    places_m = np.array([(tree.east_m, tree.north_m) for tree in TREES])
    assert frame.to_xy([tree["geometry"]["coordinates"] for tree in listed]) == pytest.approx(places_m, abs=2)
    assert [tree["properties"]["height_m"] for tree in listed] == pytest.approx([26, 18, 17], abs=2)
    (plot,) = read_json(path, "summary.json")["plots"]
    assert (plot["shade_trees"], plot["heights_share"]) == (3, pytest.approx(1, abs=0.03))
    assert plot["shade_share"] == pytest.approx(np.pi * (36 + 36 + 144) / 80**2, rel=0.25)
    with rasterio.open(path / "heights.tif") as raster:
        own_m = shaded.folder.evidence.sites[0].frame.to_xy(frame.to_lonlat([(-20, 18), (30, -30)]))
        assert np.ravel(list(raster.sample(own_m))) == pytest.approx([26, 0], abs=2)
        assert np.isnan(raster.nodata)
    district = combine("", [flight_of("one", shaded.folder.evidence, shaded.folder.record)], [], {})
    assert next(csv.DictReader(io.StringIO(plots_csv(district))))["shade_trees"] == "3"


def test_a_crown_is_drawn_once_at_its_true_place(shaded):
    (site,) = shaded.folder.evidence.sites
    xy_m = shaded.flight.frame.to_xy(site.frame.to_lonlat(site.mosaic.grid.centres()))
    red, green, _ = np.moveaxis(from_jpeg(site.mosaic.jpeg).astype(int), -1, 0)
    distances_m = np.linalg.norm(xy_m - (SHEDDING.east_m, SHEDDING.north_m), axis=-1)
    is_straw = np.abs(green / (red + 1) - STRAW[1] / STRAW[0]) < 0.05  # the road beside it is redder
    assert is_straw[distances_m < 4].mean() > 0.5 and is_straw[(distances_m > 8) & (distances_m < 15)].mean() < 0.03


def test_the_map_shows_the_shade(shaded, open_page):
    page = open_page((shaded.folder.path / "map.html").as_uri())
    expect(page.get_by_text("Shade trees", exact=True)).to_be_attached()
    page.locator("button.row").first.click()
    expect(page.locator(".leaflet-popup")).to_contain_text("Under a shade tree")
    page.get_by_text("Hectares", exact=True).click()
    expect(page.locator("body")).to_contain_text("shade trees: 3")


def test_a_tree_of_cocoas_height_stays_a_suspect_if_the_model_finds_no_crowns_around_it(tmp_path):
    class OnBareGround(Redness):
        def score_grid(self, rgb, box_px=None):
            scores = super().score_grid(rgb, box_px)
            scores.crown[:] = 0
            return scores

    trees = (Tree(-12, 0, 6, 13, STRAW), Tree(14, 0, 6, 24, STRAW))
    farm = grow_farm(5, m_per_px=0.1)
    flight = ShadedFlight(farm, seed=5, height_above_takeoff_m=75, size_px=(800, 600), trees=trees)
    write_stills(flight, tmp_path / "card")
    findings = survey(tmp_path / "card", tmp_path / "results", OnBareGround())
    (crown,) = findings.shade.crowns
    assert crown.height_m == pytest.approx(24, abs=2)
    (suspect,) = [s for s in findings.suspects if s.outline.contains(shapely.Point(flight.frame.to_lonlat((-12, 0))))]
    assert (suspect.height_m or 0) > 8


def test_one_photo_has_no_heights_and_the_results_say_so(shaded, tmp_path):
    findings = survey(shaded.card / "DJI_0010.JPG", tmp_path)
    assert not findings.shade.crowns and not (tmp_path / "heights.tif").exists()
    assert any("There are no heights" in note for note in read_json(tmp_path, "summary.json")["assumptions"])
