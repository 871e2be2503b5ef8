import csv
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from pyproj import Transformer

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Cover
from cocoascout.core.geo import LocalFrame
from cocoascout.field.findings import read_findings
from cocoascout.field.record import Action
from cocoascout.field.rules import Rules
from cocoascout.field.suspects import Status
from cocoascout.results.publish import publish
from cocoascout.results.verdicts import Verdict, record
from tests.mapping.farms import AWKWARD_NAME, FRAME, THREE, at, features, make_evidence, make_plot, make_site

NAME = f"={AWKWARD_NAME} & <b>"
EVIDENCE = make_evidence(make_site(gaps=[((0, 0, 10, 10), Cover.BLURRED)]))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != "field.sqlite"}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    publish(folder, EVIDENCE, [make_plot(NAME)])
    return folder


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
    publish(tmp_path, EVIDENCE, [make_plot(NAME)], Rules(removal_m=20, larger=((5, 25),)))
    assert publish(tmp_path, EVIDENCE).rules == Rules(removal_m=20, larger=((5, 25),))
    publish(tmp_path, EVIDENCE, rules=Rules())
    assert contents(tmp_path) == contents(results)


def test_ids_follow_places_through_another_model_and_differ_between_surveys(tmp_path):
    first = publish(tmp_path, make_evidence())
    shifted = [(east + 2, north - 1, radius + 1) for east, north, radius in THREE[::-1]]
    publish(tmp_path, make_evidence(make_site([(0, -40, 4)])))
    again = publish(tmp_path, make_evidence(make_site([(0, -40, 4), *shifted])))
    assert [at(again, east, north).id for east, north, _ in THREE] == [suspect.id for suspect in first.suspects]
    assert len({suspect.id for suspect in again.suspects}) == 4
    other = read_findings(tmp_path / "absent", make_evidence(survey_id="0dd"))
    assert not {suspect.id for suspect in other.suspects} & {suspect.id for suspect in first.suspects}
    assert not (tmp_path / "absent").exists()


def test_a_failure_while_drawing_leaves_the_old_results_whole(tmp_path):
    def full_disk(view):
        raise OSError(28, "No space left on device")

    publish(tmp_path, EVIDENCE)
    before = contents(tmp_path)
    with pytest.raises(OSError, match="No space"):
        publish(tmp_path, replace(EVIDENCE, picture=full_disk), rules=Rules(removal_m=20))
    assert contents(tmp_path) == before
    assert read_findings(tmp_path, EVIDENCE).rules == Rules()


def test_a_swap_that_is_cut_short_has_no_summary_and_loses_no_verdict(tmp_path, monkeypatch):
    def replace_unless_open(path, target, move=Path.replace):
        if target.name == "suspects.csv":
            raise PermissionError(13, "open in a spreadsheet")
        return move(path, target)

    first = publish(tmp_path, EVIDENCE).suspects[0]
    with monkeypatch.context() as patch, pytest.raises(UserError, match=r"saved.*date: suspects\.csv\."):
        patch.setattr(Path, "replace", replace_unless_open)
        record(tmp_path, EVIDENCE, [Verdict(first.id, Action.CONFIRMED)])
    assert not (tmp_path / "summary.json").exists()
    assert publish(tmp_path, EVIDENCE).count(Status.CONFIRMED) == 1


def test_verdicts_sent_at_once_all_reach_the_results(tmp_path):
    batches = [[Verdict(suspect.id, Action.CONFIRMED)] for suspect in publish(tmp_path, EVIDENCE).suspects]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda batch: record(tmp_path, EVIDENCE, batch), batches))
    assert json.loads((tmp_path / "summary.json").read_bytes())["suspects"]["confirmed"] == 3


def test_verdicts_left_in_a_folder_serve_the_same_farm_and_no_other(tmp_path):
    record(tmp_path, EVIDENCE, [Verdict(publish(tmp_path, EVIDENCE).suspects[0].id, Action.CONFIRMED)])
    with pytest.raises(UserError, match="verdicts on another farm"):
        publish(tmp_path, make_evidence(make_site(frame=LocalFrame(FRAME.lon + 0.003, FRAME.lat)), survey_id="0dd"))
    assert publish(tmp_path, replace(EVIDENCE, survey_id="0dd")).count(Status.CONFIRMED) == 1


def test_a_site_that_is_gone_leaves_no_raster(tmp_path):
    publish(tmp_path, make_evidence(make_site(), make_site(frame=LocalFrame(-5, 7))))
    assert len(list(tmp_path.glob("*.tif"))) == 4
    publish(tmp_path, make_evidence(sites=[]))
    assert not list(tmp_path.glob("*.tif"))


def test_a_newer_database_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "field.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(UserError, match="newer"):
        publish(tmp_path, EVIDENCE)
