"""A web home that version 0.1.0 wrote, from hand-built evidence. `orders.json` beside it is what that version ordered.

It has plots, rules, a kit, a photo, written orders, and every action that the desk and the scouts had. That version
also learnt its adopted model, on a simulated farm, from only 150 of the built-in model's cells to keep it small.
"""

import json
import math
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from cocoascout import api
from cocoascout.field.log.events import Action
from cocoascout.missions.simulated.card_writer import write_stills
from cocoascout.missions.simulated.farm import Outbreak, grow_farm
from cocoascout.missions.simulated.flight import SimulatedFlight
from cocoascout.results.folder import ResultsFolder
from cocoascout.web.access import Access
from cocoascout.web.app import create_app
from cocoascout.web.learnt_models import LearntModels
from tests.mapping.farms import at, features
from tests.results.folders import imported, ordered, say, summary, told


@pytest.fixture
def old(tmp_path):
    with tarfile.open(Path(__file__).with_name("home-0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return ResultsFolder(next(tmp_path.glob("home/surveys/*/results")))


def contents(folder):
    return {path: path.read_bytes() for path in folder.path.rglob("*") if path.is_file()}


def assert_ordered_as_before(result, tmp_path):
    before = json.loads((tmp_path / "orders.json").read_bytes())
    assert [{name: order[name] for name in before[0]} for order in json.loads(result.stdout)] == before


def test_it_is_read_with_nothing_written(old):
    before = contents(old)
    findings = api.open_results(old.path)
    assert {kind: findings.hectares(kind) for kind in summary(old)["hectares"]} == summary(old)["hectares"]
    assert contents(old) == before


def test_statuses_hectares_and_orders_stay_and_counts_that_do_not_fit_are_listed(run, old, tmp_path):
    totals, suspects = summary(old), features(old.path / "suspects.geojson")
    zones, database = features(old.path / "zones.geojson"), (old.path / "field.sqlite").read_bytes()
    result = run("orders", old.path, "--json")
    assert_ordered_as_before(result, tmp_path)
    now = summary(old)
    for before, after in zip(totals.pop("plots"), now["plots"], strict=True):
        assert before.items() <= after.items()
    assert totals.items() <= (now | {"name": totals["name"]}).items()
    drawn = [*features(old.path / "suspects.geojson"), *features(old.path / "zones.geojson")]
    for before, after in zip([*suspects, *zones], drawn, strict=True):
        assert after["geometry"] == before["geometry"]
        assert before["properties"].items() <= after["properties"].items()
    listed = {at(old.findings, *xy_m).id for xy_m in ((30, 30), (30, -30), (38, 0))}
    assert {item["id"] for item in summary(old)["to_settle"] if not item["held"]} == listed
    assert result.stderr.count("Its order is unchanged") == 3
    assert (old.path / "field-format-2.sqlite").read_bytes() == database
    assert not list(old.path.rglob("*-kept*"))
    assert "brought up to date" in result.stderr
    assert "brought up to date" not in run("redraw", old.path).stderr


def test_a_users_own_file_is_kept_though_this_version_has_a_use_for_its_name(run, old):
    (old.path / "log.csv").write_text("our flights")
    assert "it is kept as log-kept.csv" in run("redraw", old.path).stderr
    assert (old.path / "log-kept.csv").read_text() == "our flights"


def test_the_web_app_opens_it_whole(old, tmp_path):
    client = create_app(tmp_path / "home", Access()).test_client()
    assert "Confirmed: 6" in client.get("/").text
    at_survey, place = f"/surveys/{old.path.parent.name}/", at(old.findings, -30, 30)
    for page in ("", "map", "review.json", "scouts", "orders", "details", "kit/list.html"):
        assert client.get(at_survey + page).status_code == 200
    client.post(at_survey + "orders")
    assert "Ferme de Bouaflé" in client.get(at_survey + "orders/sheets").text
    page = client.get(f"{at_survey}places/{place.id}").text
    assert all(text in page for text in ("près du puits", "scout-1", "score 91/100", "Sent to a scout"))
    assert client.get(f"{at_survey}places/{place.id}/photos/{place.record.photos[0].photo}.jpg").data[:2] == b"\xff\xd8"


def test_the_model_that_it_learnt_is_still_in_use_and_finds_an_outbreak(old, tmp_path):
    models, client = LearntModels(tmp_path / "home"), create_app(tmp_path / "home", Access()).test_client()
    assert models.adopted() == "local-1"
    assert all(text in client.get("/learn").text for text in ("local-1", "an older built-in model"))
    farm = grow_farm(1, side_m=40, outbreaks=[Outbreak(5, -5, 6)])
    flight = SimulatedFlight(farm, seed=1)
    write_stills(flight, tmp_path / "card")
    findings = api.run_survey(tmp_path / "card", tmp_path / "new", model=models.find("local-1"))
    largest = max(findings.suspects, key=lambda suspect: suspect.area_m2)
    assert math.dist(flight.frame.to_xy(largest.lonlat), (5, -5)) < 6
    assert summary(ResultsFolder(tmp_path / "new"))["model"] == "local-1"


def test_two_copies_that_were_migrated_apart_merge_with_no_repeats(old, tmp_path):
    other = ResultsFolder(shutil.copytree(old.path, tmp_path / "other"))
    say(other, at(other.findings, 0, 0).id, Action.CONFIRMED)
    assert old.merge(other.path) == 1
    assert ordered(old) == ordered(other)


def test_rows_that_it_imported_are_known_again_though_it_kept_no_date_or_submission(old):
    withdrawn, confirmed = at(old.findings, 0, -35).id, at(old.findings, 30, -30).id
    head = "id,verdict,trees,today,_uuid,_validation_status"
    receipt = imported(old, head, f"{withdrawn},confirmed,2,2026-06-02,a,", f"{confirmed},confirmed,12,2026-06-02,b,")
    assert (receipt.recorded, receipt.repeated, withdrawn in told(receipt.warnings)) == ([], 1, True)
    imported(old, head, f"{confirmed},confirmed,12,2026-06-02,b,Not Approved")
    assert ordered(old).isdisjoint({withdrawn, confirmed})


def test_a_count_that_did_not_fit_can_be_accepted(old):
    place_id = at(old.findings, 30, 30).id
    assert api.accept_outline(old.path, place_id).places[place_id].area_m2 == pytest.approx(150 * 9, abs=1)


def test_its_damage_is_mended_or_named(run, old, tmp_path):
    with closing(sqlite3.connect(old.path / "field.sqlite")) as db, db:
        db.execute("UPDATE places SET outline = x'00' WHERE origin != 'spot'")
    sound = shutil.copytree(old.path, tmp_path / "mended")
    assert_ordered_as_before(run("orders", sound, "--json"), tmp_path)
    with closing(sqlite3.connect(old.path / "field.sqlite")) as db, db:
        db.execute("UPDATE plots SET shape = x'00'")
    assert "field.sqlite is damaged" in run("orders", old.path, fails=True).stderr
    (old.path / "field.sqlite").write_bytes(b"")
    assert "field.sqlite is missing or empty" in run("redraw", old.path, fails=True).stderr
