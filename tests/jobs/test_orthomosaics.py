import json
import re
import shutil
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import rasterio
import rasterio.warp
import shapely

from cocoascout.core.camera import Camera
from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Cover
from cocoascout.field.zones import Kind
from cocoascout.jobs.campaign import run_campaign
from cocoascout.jobs.inspect import check_flight
from cocoascout.jobs.locate import Pixel, locate
from cocoascout.mapping.layers import site_layers
from cocoascout.mapping.suspect_pictures import best_pictures
from cocoascout.missions.plans.aircraft import USUAL
from cocoascout.results.folder import ResultsFolder
from cocoascout.stream.frame_scorer import score_picture
from cocoascout.survey.score import Judge
from tests.jobs.redness import Redness, survey
from tests.missions.rasters import FRAME, ground, render, write, write_part, write_plot

SPOTS = ((0, 5, 4), (-60, -12, 2))
"""The first lies where two tiles and two windows meet."""


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    """160 by 50 m in two tiles of Web Mercator, with a black hole of 20 by 16 m and a blue roof of 8 by 8 m."""
    folder = tmp_path_factory.mktemp("farm")
    bands, profile = render(ground(*SPOTS, gap_share=0.04), (160, 50), crs="EPSG:3857")
    bands[:, 200:400, 1500:1750] = 0
    bands[2, 100:200, 300:400] = 220
    write_part(folder / "tiles" / "west.tif", bands, profile, slice(0, 1000))
    write_part(folder / "tiles" / "east.tif", bands, profile, slice(1000, 2000))
    model = Redness()
    findings = survey(folder / "tiles", folder / "results", model)
    return SimpleNamespace(tiles=folder / "tiles", results=folder / "results", findings=findings, asked=model.asked)


def assert_spots_found(findings):
    suspects = sorted(findings.suspects, key=lambda suspect: -suspect.area_m2)
    assert FRAME.to_xy([suspect.lonlat for suspect in suspects]) == pytest.approx(np.array(SPOTS)[:, :2], abs=0.5)
    radii_m = np.sqrt([suspect.area_m2 / np.pi for suspect in suspects])
    assert radii_m == pytest.approx([4, 2], abs=0.25)  # half a cell


def test_each_spot_is_one_suspect_and_only_the_hole_is_unseen(farm):
    assert_spots_found(farm.findings)
    (unseen,) = shapely.transform(farm.findings.shapes(Kind.UNSEEN), FRAME.to_xy)
    assert unseen.contains(shapely.box(40.2, -6.8, 59.8, 8.8)) and unseen.area < 22 * 18
    assert 159 * 49 < 1e4 * farm.findings.judged_ha + unseen.area < 160 * 50  # a cell may be lost along each side


def webodm_project(folder, *, unit="metre", dsm_name="dsm.tif"):
    """Two red crowns on a slope. The surface model shows the western one to be 20 m above the rest."""
    write(
        folder / "odm_orthophoto" / "odm_orthophoto.tif",
        *render(ground((-15, 0, 5), (15, 0, 3), gap_share=0.04), (70, 50)),
    )
    _, profile = render(ground(), (70, 50), m_per_px=0.25)
    east_m, north_m = np.meshgrid(np.arange(-35, 35, 0.25), np.arange(-25, 25, 0.25))
    up_m = (212 + 0.1 * east_m + 20 * (np.hypot(east_m + 15, north_m) < 5.5)).astype(np.float32)
    up_m[:20, :20] = -9999
    with rasterio.open(write(folder / "odm_dem" / dsm_name, up_m[None], profile, nodata=-9999), "r+") as raster:
        raster.units = [unit]
    return folder


@pytest.mark.parametrize("given", [".", "odm_orthophoto/odm_orthophoto.tif"])
def test_a_surface_model_rules_out_a_shade_tree_and_the_ground_under_it_is_unseen(tmp_path, given):
    findings = survey(webodm_project(tmp_path / "project") / given, tmp_path / "out")
    (suspect,), (crown,) = findings.suspects, findings.shade.crowns
    assert FRAME.to_xy([suspect.lonlat, crown.lonlat]) == pytest.approx(np.array([(15, 0), (-15, 0)]), abs=0.7)
    assert (suspect.height_m, crown.height_m) == pytest.approx((0, 20), abs=0.5)
    (hidden,) = [zone.shape for zone in findings.zones if zone.cause == Cover.HIDDEN]
    assert shapely.transform(hidden, FRAME.to_xy).contains(shapely.Point(-15, 0).buffer(5))
    assert not ResultsFolder(tmp_path / "out").evidence.skipped and (tmp_path / "out" / "heights.tif").exists()


@pytest.mark.parametrize(("change", "reason"), [({"unit": "foot"}, "in metres"), ({"dsm_name": "dtm.tif"}, "single")])
def test_bare_ground_or_heights_in_feet_rule_nothing_out(tmp_path, change, reason):
    findings = survey(webodm_project(tmp_path / "project", **change), tmp_path / "out")
    evidence = ResultsFolder(tmp_path / "out").evidence
    assert len(findings.suspects) == 2 and reason in str(evidence.skipped[0].reason)
    assert any("There are no heights" in str(note) for note in evidence.assumptions)


def test_ground_is_scored_once_with_context_and_no_black(farm):
    (_, first, _), (_, second, _) = sorted(farm.asked, key=lambda call: call[1])
    assert (first[2] - first[0]) + (second[2] - second[0]) == pytest.approx(1600, abs=15)
    assert first[2] <= 1080 - 150 and second[0] >= 150
    assert all(size_px[1] == 1080 and darkest > 50 for size_px, _, darkest in farm.asked)


def test_crowns_are_stored_where_ground_was_judged(farm):
    (site,) = ResultsFolder(farm.results).evidence.sites
    assert np.array_equal(np.isnan(site.crown), site.cover != Cover.JUDGED)
    assert np.sum(site.crown < 0.5) * site.grid.cell_m**2 == pytest.approx(64, rel=0.1)


def test_a_model_of_another_scale_finds_the_same_places_under_the_same_ids(farm, tmp_path):
    model = Redness(m_per_px=0.15)
    findings = survey(farm.tiles, shutil.copytree(farm.results, tmp_path / "again"), model)
    assert_spots_found(findings)
    assert {suspect.id for suspect in findings.suspects} == {suspect.id for suspect in farm.findings.suspects}
    assert {size_px[1] for size_px, _, _ in model.asked} == {720}


def test_nothing_is_scored_again_unless_a_pixel_changed_and_another_farm_is_refused(tmp_path):
    path, model = write(tmp_path / "a.tif", *render(ground())), Redness()
    assert not survey(path, tmp_path / "out").suspects
    survey(path, tmp_path / "out", model)
    assert not model.asked
    with rasterio.open(path, "r+") as raster:
        raster.write(np.full((40, 40), 230, np.uint8), 1, window=((110, 150), (100, 140)))
    assert len(survey(path, tmp_path / "out").suspects) == 1
    with pytest.raises(UserError, match="another flight"):
        survey(write(tmp_path / "b.tif", *render(ground(), (30, 30))), tmp_path / "out")


def test_pixels_are_located_as_rasterio_does(farm):
    pixels = [Pixel("east.tif", None, 10.5, 20.5), Pixel("WEST.TIF", None, 1001, 5), Pixel("other.tif", None, 1, 1)]
    inside, *unknown = locate(farm.results, pixels)
    with rasterio.open(farm.tiles / "east.tif") as raster:
        expected = rasterio.warp.transform(raster.crs, "EPSG:4326", *np.reshape(raster.xy(20, 10), (2, 1)))
    assert inside == pytest.approx(np.ravel(expected), abs=1e-8)
    assert np.isnan(unknown).all()


def test_a_blurred_orthomosaic_is_unseen(tmp_path):
    bands, profile = render(ground((0, 0, 4)))
    blurred = np.array([cv2.GaussianBlur(band, (0, 0), 8) for band in bands])
    findings = survey(write(tmp_path / "a.tif", blurred, profile), tmp_path / "out")
    assert (findings.judged_ha, {zone.cause for zone in findings.zones}) == (0, {Cover.BLURRED})


@pytest.mark.parametrize(
    ("m_per_px", "side_px", "brightness", "cause"),
    [(0.5, 100, 1, "too coarse: 50.0 cm"), (0.1, 200, 0, "only empty pixels"), (0.1, 25_000, 0, "spans 6.. ha")],
)
def test_what_cannot_be_surveyed_is_refused_with_the_cause(tmp_path, m_per_px, side_px, brightness, cause):
    bands, profile = render(ground(), (100 * m_per_px,) * 2, m_per_px=m_per_px)
    layout = {"count": 3, "width": side_px, "height": side_px, "dtype": "uint8", "tiled": True, "sparse_ok": True}
    with rasterio.open(tmp_path / "a.tif", "w", driver="GTiff", **layout, **profile) as raster:
        raster.write(bands * np.uint8(brightness), window=((0, 100), (0, 100)))
    with pytest.raises(UserError, match=cause):
        survey(tmp_path / "a.tif", tmp_path / "out")
    assert re.search(cause, str(check_flight(tmp_path / "a.tif").advice[0]))


def test_inspect_gives_the_place_the_scale_and_what_a_plot_lacks(farm, run, tmp_path):
    plots = write_plot(tmp_path / "plot.geojson", 20, -20, 70, 20)
    check = json.loads(run("inspect", farm.tiles, "--plots", plots, "--json").stdout)
    east = check["files"][0]
    assert (east["kind"], east["m_per_px"]) == ("orthomosaic", pytest.approx(0.08, rel=0.001))
    assert FRAME.to_xy((east["lon"], east["lat"])) == pytest.approx((40, 0), abs=0.05)
    assert check["plots"][0]["covered_share"] == pytest.approx(1 - 21.2 * 17.2 / 2000, abs=0.015)
    assert run("inspect", farm.tiles).stdout.endswith("Nothing to fly again.\n")


def test_in_a_campaign_a_lone_geotiff_is_a_flight(farm, tmp_path, monkeypatch):
    shutil.copytree(farm.tiles, tmp_path / "flights" / "tiled")
    write(tmp_path / "flights" / "lone.tif", *render(ground(SPOTS[0])))
    monkeypatch.setattr("cocoascout.jobs.survey.load_model", lambda *_: Redness())
    monkeypatch.setattr("cocoascout.jobs.campaign.run_tasks", lambda do, jobs, *_: ((n, do(jobs[n])) for n in jobs))
    district = run_campaign(tmp_path / "flights", tmp_path / "out")
    assert sorted(path.parent.name for path in (tmp_path / "out").glob("*/imagery.tif")) == ["lone", "tiled"]
    assert not district.failures


def test_verdicts_orders_and_compare_follow_as_for_a_flight(farm, run, tmp_path):
    before = shutil.copytree(farm.results, tmp_path / "before")
    largest = max(farm.findings.suspects, key=lambda suspect: suspect.area_m2)
    (tmp_path / "sheet.csv").write_text(f"id,verdict\n{largest.id},confirmed\n")
    run("verdicts", before, tmp_path / "sheet.csv")
    assert len(json.loads(run("orders", before, "--json").stdout)) == 1
    survey(write(tmp_path / "later.tif", *render(ground(*SPOTS, (25, -15, 3)), (160, 50))), tmp_path / "after")
    run("compare", before, tmp_path / "after", "--out", tmp_path / "changes")
    comparison = json.loads((tmp_path / "changes" / "comparison.json").read_text(encoding="utf-8"))
    assert sorted(outbreak["change"] for outbreak in comparison["outbreaks"]) == ["new", "unchanged", "unchanged"]
    assert comparison["registration"][0]["matched"]
    assert (comparison["felling"][0]["outcome"], comparison["felling"][0]["hectares"]["unseen"]) == ("incomplete", 0)


def test_windows_do_not_pass_for_an_aircrafts_pictures(farm, run, tmp_path):
    evidence = ResultsFolder(farm.results).evidence
    assert [len(best_pictures(evidence, suspect)) for suspect in farm.findings.suspects] == [1, 1]
    assert site_layers(evidence.sites[0], 0.5)["track"] == []
    assert f"{USUAL.camera.width_px} × " in run("plan", farm.results, "--out", tmp_path / "again.plan").output


def test_live_scores_keep_their_crowns():
    rgb = np.full((300, 400, 3), (60, 120, 50), np.uint8)
    scores = score_picture(rgb, Camera(800, 600, 600), 0.05, Judge.of(Redness()))
    assert scores.grid.box_px == (0, 0, 800, 600) and (scores.grid.crown == 1).all()
