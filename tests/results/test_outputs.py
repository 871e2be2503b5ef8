import csv
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from pyproj import Transformer

from cocoascout import api
from cocoascout.cli.results_report import report
from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Cover
from cocoascout.core.geo import LocalFrame
from cocoascout.field.log.events import Action
from cocoascout.field.rules import Rules
from cocoascout.results.folder import ResultsFolder
from tests.mapping.farms import AWKWARD_NAME, FRAME, THREE, at, features, make_evidence, make_plot, make_site
from tests.results.folders import imported, lonlat, say, summary, surveyed, told

NAME = f"={AWKWARD_NAME} & <b>"
EVIDENCE = make_evidence(make_site(gaps=[((0, 0, 10, 10), Cover.BLURRED)]))


def contents(folder):
    """But for the databases and the log, whose entries have ids and times of their own."""
    drawn = (path for path in folder.glob("[!.]*") if path.suffix != ".sqlite" and path.stem != "log")
    return {path.name: path.read_bytes() for path in drawn}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return surveyed(tmp_path_factory.mktemp("results"), EVIDENCE, [make_plot(NAME)]).path


def test_suspects_are_ranked_points_with_their_facts(results):
    suspects = features(results / "suspects.geojson")
    for suspect, (east, north, radius), score in zip(suspects, THREE, (0.95, 0.85, 0.75), strict=True):
        facts = suspect["properties"]
        assert FRAME.to_xy(suspect["geometry"]["coordinates"]) == pytest.approx((east, north), abs=0.4)
        assert [facts[key] for key in ("status", "score", "views", "error_m", "plot")] == [
            "suspected",
            score,
            3,
            0.5,
            NAME,
        ]
        assert facts["area_m2"] == pytest.approx(np.pi * radius**2, rel=0.25)


def test_zones_are_valid_polygons_that_turn_as_rfc_7946_asks(results):
    zones = features(results / "zones.geojson")
    assert {zone["properties"]["kind"] for zone in zones} == {"outbreak", "removal", "cordon", "replant", "unseen"}
    for shape in (shapely.geometry.shape(zone["geometry"]) for zone in zones):
        assert shape.is_valid
        assert shape.exterior.is_ccw
        assert not any(hole.is_ccw for hole in shape.interiors)


@pytest.mark.parametrize(
    ("file", "layer"), [("survey.gpkg", "suspects"), ("survey.kml", "Suspects"), ("suspects.gpx", "waypoints")]
)
def test_gdal_reads_the_same_suspects_from_every_export(results, file, layer):
    meta, _, points, columns = pyogrio.raw.read(results / file, layer=layer)
    suspects, cells = features(results / "suspects.geojson"), [list(map(str, column)) for column in columns]
    assert meta["crs"] == "EPSG:4326"
    assert [suspect["properties"]["id"] for suspect in suspects] in cells
    assert any("N'Guessan `Bouaflé`" in column[0] for column in cells)
    expected = [suspect["geometry"]["coordinates"] for suspect in suspects]
    np.testing.assert_allclose(shapely.get_coordinates(shapely.from_wkb(points)), expected, atol=1e-7, rtol=0)


def test_the_geopackage_and_the_kml_keep_the_holes_in_zones(results):
    zones = [
        (z["properties"]["kind"], shapely.geometry.shape(z["geometry"])) for z in features(results / "zones.geojson")
    ]
    assert list(shapely.from_wkb(pyogrio.raw.read(results / "survey.gpkg", layer="zones")[2])) == [s for _, s in zones]
    cordons = shapely.from_wkb(pyogrio.raw.read(results / "survey.kml", layer="Cordon", force_2d=True)[2])
    assert list(cordons) == [shape for kind, shape in zones if kind == "cordon"]


def test_the_geotiff_puts_scores_on_their_ground_and_marks_the_unseen(results):
    with rasterio.open(results / "scores.tif") as raster:
        to_raster = Transformer.from_crs(4326, raster.crs.to_wkt(), always_xy=True).transform
        places = [to_raster(*FRAME.to_lonlat(xy)) for xy in ((-25, 24.7), (-25, 25.3), (5, 5))]
        np.testing.assert_allclose(np.ravel(list(raster.sample(places))), [0.95, 0.1, np.nan], rtol=1e-6)
        assert np.isnan(raster.nodata)


def test_a_name_is_not_a_formula_in_the_csv(results):
    with (results / "suspects.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {row["plot"] for row in csv.DictReader(file)} == {f"'{NAME}"}


def test_the_same_evidence_gives_the_same_bytes_and_plots_are_remembered(results, tmp_path):
    surveyed(tmp_path, EVIDENCE, [make_plot(NAME)], Rules(removal_m=20, larger=((5, 25),)))
    assert surveyed(tmp_path, EVIDENCE).findings.rules == Rules(removal_m=20, larger=((5, 25),))
    ResultsFolder(tmp_path).redraw(rules=Rules())
    assert contents(tmp_path) == contents(results)


def test_ids_follow_places_through_another_model_and_differ_between_surveys(tmp_path):
    first = surveyed(tmp_path).findings
    shifted = [(east + 2, north - 1, radius + 1) for east, north, radius in THREE[::-1]]
    surveyed(tmp_path, make_evidence(make_site([(0, -40, 4)])))
    again = surveyed(tmp_path, make_evidence(make_site([(0, -40, 4), *shifted]))).findings
    assert [at(again, east, north).id for east, north, _ in THREE] == [suspect.id for suspect in first.suspects]
    assert len({suspect.id for suspect in again.suspects}) == 4
    other = surveyed(tmp_path / "other", make_evidence(survey_id="0dd")).findings
    assert not {suspect.id for suspect in other.suspects} & {suspect.id for suspect in first.suspects}


@pytest.mark.parametrize("name", ["suspects.csv", "survey.gpkg"])
def test_a_file_held_open_stops_no_verdict_and_no_other_file(folder, ids, hold_open, name):
    with hold_open(name):
        for count, place_id in enumerate(ids[:2], 1):
            say(folder, place_id, Action.CONFIRMED)
            (notice,) = folder.notices
            assert f"out of date: {name}. Close" in str(notice)
            assert (summary(folder)["suspects"]["confirmed"], summary(folder)["out_of_date"]) == (count, [name])
    folder.refresh()
    assert (folder.notices, summary(folder)["out_of_date"]) == ([], [])
    assert (folder.path / "suspects.csv").read_text(encoding="utf-8").count(",model,confirmed,") == 2


def test_a_file_that_cannot_be_drawn_stops_no_other(folder, first, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("cocoascout.results.outputs.geopackage", full_disk)
    say(folder, first.id, Action.CONFIRMED)
    assert "out of date: survey.gpkg. The disk is full" in told(folder.notices)
    assert features(folder.path / "suspects.geojson")[0]["properties"]["status"] == "confirmed"
    with pytest.raises(UserError, match=r"survey\.gpkg could not be written"):
        folder.file("survey.gpkg")


def test_a_command_draws_once_and_a_verdict_leaves_the_rasters_alone(run, folder, first, monkeypatch, tmp_path):
    replaced, move = [], Path.replace
    monkeypatch.setattr(Path, "replace", lambda path, target: replaced.append(move(path, target).name))
    (tmp_path / "v.csv").write_text(f"id,verdict\n{first.id},confirmed\n")
    run("verdicts", folder.path, tmp_path / "v.csv", "--kit")
    assert (replaced.count("map.html"), replaced.count("scores.tif")) == (1, 0)


def test_no_order_outlives_its_verdict_even_if_the_program_is_killed(run, folder, first, monkeypatch):
    class Killed(BaseException):
        pass

    def kill(*_):
        raise Killed

    say(folder, first.id, Action.CONFIRMED)
    papers = {path: path.read_bytes() for path in (folder.write_orders()[1], folder.path / "orders.gpx")}
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(ResultsFolder, "_publish", kill)
        say(folder, first.id, Action.REJECTED)
    assert not [*folder.path.glob("orders*"), *folder.path.glob("summary.json")]
    for path, content in papers.items():  # as a backup program might put them back
        path.write_bytes(content)
    assert "there is no order" in run("orders", folder.path).stderr
    assert not list(folder.path.glob("orders*"))
    assert summary(folder)["suspects"]["rejected"] == 1


def test_verdicts_sent_at_once_all_reach_the_results(folder, ids):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda place_id: say(ResultsFolder(folder.path), place_id, Action.CONFIRMED), ids))
    assert summary(folder)["suspects"]["confirmed"] == 3


def test_a_site_that_is_gone_leaves_no_raster(tmp_path):
    surveyed(tmp_path, make_evidence(make_site(), make_site(frame=LocalFrame(-5, 7))))
    assert len(list(tmp_path.glob("*.tif"))) == 4
    surveyed(tmp_path, make_evidence(sites=[]))
    assert not list(tmp_path.glob("*.tif"))


def test_a_file_that_someone_else_wrote_is_never_replaced(tmp_path):
    (tmp_path / "zones.geojson").write_text("the plots")
    with pytest.raises(UserError, match=r"zones\.geojson was not written by cocoascout"):
        surveyed(tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("zones.geojson", "the plots")]


def test_a_copy_made_without_the_hidden_files_can_be_surveyed_again(folder):
    for hidden in folder.path.glob(".*"):
        hidden.unlink()
    assert surveyed(folder.path).notices == []


def test_an_export_that_someone_typed_in_is_kept(folder, first):
    with (folder.path / "suspects.csv").open("a", encoding="utf-8") as file:
        file.write("my own remark\n")
    say(folder, first.id, Action.CONFIRMED)
    assert "it is kept as suspects-kept.csv" in told(folder.notices)
    assert "my own remark" in (folder.path / "suspects-kept.csv").read_text(encoding="utf-8")
    assert ",confirmed," in (folder.path / "suspects.csv").read_text(encoding="utf-8")


def test_of_a_register_only_the_plots_near_the_flight_are_shown(tmp_path):
    members = [make_plot(f"Member {n}", (400 + 120 * n, 0, 500 + 120 * n, 100), f"Farmer {n}") for n in range(400)]
    folder = surveyed(tmp_path, plots=[make_plot(), make_plot("Forgotten", (150, 0, 250, 100)), *members])
    assert [
        name for name, content in contents(tmp_path).items() if b"Member " in content or b"Farmer " in content
    ] == []
    totals = summary(folder)
    assert ([plot["plot"] for plot in totals["plots"]], totals["plots_not_flown"]) == (["Plot A", "Forgotten"], 400)
    assert totals["hectares"]["unseen"] == 1
    say(folder, "", Action.CONFIRMED, lonlat=lonlat(810, 50))  # a scout's find in a far plot
    assert [order.plot.label for order in folder.write_orders()[0]] == ["Member 3"]


def test_the_log_is_exported_as_a_table(folder, first):
    imported(folder, "id,verdict,trees,date,scout,note", f"{first.id},confirmed,4,2026-11-20,Awa,=1+1")
    say(folder, first.id, Action.REOPENED)
    with (folder.path / "log.csv").open(encoding="utf-8-sig", newline="") as file:
        plots, confirmed, reopened = csv.DictReader(file)
    assert (plots["kind"], plots["detail"], plots["stands"]) == ("plots", "1", "yes")
    cells = [confirmed[column] for column in ("place", "stands", "visited", "by", "trees", "note", "source")]
    assert cells == [first.id, "no", "2026-11-20", "Awa", "4", "'=1+1", "sheet.csv:2"]
    assert (reopened["kind"], reopened["supersedes"]) == ("reopened", confirmed["entry"])


def test_crowns_are_given_beside_the_ground_judged_where_the_model_can_tell(results, tmp_path, open_page, capsys):
    site = make_site(gaps=[((-60, 40, 60, 60), Cover.BLURRED)])
    east_m = site.grid.centres()[..., 0]
    crown = np.where(site.cover == Cover.JUDGED, np.where(east_m < -20, 0.5, 0.49), np.nan)
    plots = [make_plot("West", (-50, -50, 0, 50)), make_plot("Bare", (0, -50, 50, 50))]
    folder = surveyed(tmp_path, make_evidence(replace(site, crown=crown)), plots)
    totals = summary(folder)
    assert (totals["judged_ha"], totals["crowns_ha"]) == (1.2, 40 * 100 / 1e4)
    assert [(plot["judged_ha"], plot["crowns_ha"]) for plot in totals["plots"]] == [(0.45, 30 * 90 / 1e4), (0.45, 0)]
    page = open_page((tmp_path / "map.html").as_uri())
    assert "0.40\nha of crowns" in page.inner_text("#panel")
    page.get_by_text("Hectares", exact=True).click()
    assert "0.45 ha judged · 0.00 ha of crowns" in page.locator(".row", has_text="Bare").inner_text()
    report(tmp_path, folder.findings)
    assert "Tree crowns cover 0.40 ha" in capsys.readouterr().err
    assert "crowns_ha" not in (results / "summary.json").read_text(encoding="utf-8")


def test_the_api_gives_the_layers_as_geodataframes(results, tmp_path):
    findings = api.open_results(results)
    suspects, zones, plots = api.suspects_frame(findings), api.zones_frame(findings), api.plots_frame(findings)
    assert (list(suspects["id"]), suspects.crs.to_epsg()) == ([suspect.id for suspect in findings.suspects], 4326)
    assert zones[zones["kind"] == "unseen"].to_crs(FRAME.proj_string).area.sum() == pytest.approx(100, abs=0.1)
    assert plots[["name", "area_ha"]].values.tolist() == [[NAME, 1]]
    surveyed(tmp_path, make_evidence(make_site([])))
    empty = pyogrio.read_info(tmp_path / "survey.gpkg", layer="suspects")
    assert (empty["features"], empty["geometry_type"], empty["dtypes"][2]) == (0, "Point", "float64")
