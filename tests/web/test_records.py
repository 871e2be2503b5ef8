"""Verdicts in the web app, on a hand-built survey: several tabs, files held open, photos, holds and merges."""

import io
import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect

from cocoascout.field.log.events import Action
from cocoascout.results.folder import ResultsFolder
from cocoascout.web.library import SurveySettings
from tests.mapping.farms import make_plot
from tests.results.folders import ordered, say, surveyed


@pytest.fixture
def folder(library):
    return surveyed(library.surveys.add(SurveySettings("Kouadio's farm")).results, plots=[make_plot()])


@pytest.fixture
def at(folder):
    return f"/surveys/{folder.path.parent.name}/"


@pytest.fixture
def ids(folder):
    return list(folder.findings.places)


@pytest.mark.parametrize("name", ["suspects.csv", "survey.gpkg", "map.html"])
def test_with_a_file_held_open_both_verdicts_are_saved_and_each_page_has_one_note(
    client, folder, at, ids, hold_open, name
):
    with hold_open(name):
        for place_id in ids[:2]:
            assert client.post(at + "verdict", data={"id": place_id, "action": "confirmed"}).status_code == 200
        for page in ("", "review", "scouts", "orders", "details"):
            assert client.get(at + page).text.count(f"out of date: {name}") == 1
        assert client.get(at + "files/suspects.csv").text.count(",model,confirmed,") == 2
        assert client.get(at + "map").text.count('"decision":"confirmed"') == 2
    assert "out of date" not in client.get(at).text
    assert ordered(folder) == set(ids[:2])


def test_a_tab_opened_earlier_cannot_undo_a_confirmation_from_a_phone(url, browser, client, folder, at, ids):
    say(folder, ids[0], Action.SENT)
    page = browser.new_page()
    page.goto(f"{url}{at[1:]}review#{ids[0]}")
    expect(page.locator("#standing")).to_have_text("Sent to a scout")
    client.post(at + "verdict", data={"id": ids[0], "action": "confirmed"})
    page.get_by_role("button", name="Undo the decision").click()
    expect(page.locator("#toast")).to_contain_text("has changed since this page was opened")
    expect(page.locator("#standing")).to_have_text("Confirmed")
    page.close()
    assert client.post(at + "review.json", json={"id": ids[0], "action": "reopened"}).status_code == 400
    assert ordered(folder) == {ids[0]}


def test_adding_and_withdrawing_a_photo_keeps_what_is_being_typed(url, open_page, folder, at, ids, tmp_path):
    Image.new("RGB", (300, 300), "green").save(tmp_path / "leaf.jpg")
    page = open_page(f"{url}{at[1:]}places/{ids[0]}")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_label("Swollen shoot: confirmed").check()
    page.get_by_label("Sick trees").fill("7")
    page.get_by_label("Day of the visit").fill("2026-11-20")
    page.get_by_label("Note").fill("red veins")
    page.get_by_label("Add a close-up").set_input_files(tmp_path / "leaf.jpg")
    expect(page.locator(".photo")).to_have_count(1)
    page.get_by_role("button", name="Withdraw the photo").click()
    expect(page.locator(".photo")).to_have_count(0)
    page.get_by_role("button", name="Record the verdict").click()
    expect(page.get_by_text("Verdicts recorded: 1.")).to_be_visible()
    place = ResultsFolder(folder.path).record.places[ids[0]]
    assert (place.verdict.trees, place.verdict.note, place.verdict.visited) == (7, "red veins", "2026-11-20")
    assert place.photos == []


def test_a_dismissal_has_one_name_everywhere(url, open_page, client, folder, at, ids):
    say(folder, ids[0], Action.DISMISSED)
    for page in ("scouts", f"places/{ids[0]}"):
        assert ("Not cocoa" in client.get(at + page).text, "Rejected" in client.get(at + page).text) == (True, False)
    assert "Not cocoa" in open_page((folder.path / "map.html").as_uri()).locator(".row", has_text=ids[0]).inner_text()


def test_a_held_order_is_explained_and_can_be_accepted(client, folder, at, ids):
    client.post(at + "verdict", data={"id": ids[1], "action": "confirmed", "trees": "150"})
    for page in ("scouts", "orders", f"places/{ids[1]}"):
        assert "150 sick trees were counted, but the outline holds about 3." in client.get(at + page).text
    shown_m2 = folder.findings.places[ids[1]].area_m2
    assert f"would grow from {shown_m2:.0f} m² to 1,350 m²" in client.get(f"{at}places/{ids[1]}").text
    assert client.get(at + "orders/sheets").status_code == 404
    assert client.post(f"{at}places/{ids[1]}/accept", data={"seen": "earlier"}).status_code == 400
    client.post(f"{at}places/{ids[1]}/accept")
    client.post(at + "orders")
    assert "has grown from" in client.get(at + "orders/sheets").text


def test_two_laptops_merge_by_carrying_the_log(client, library, folder, at, ids):
    other = shutil.copytree(folder.path.parent, folder.path.parent.with_name("other"))
    say(folder, ids[0], Action.CONFIRMED)
    say(ResultsFolder(other / "results"), ids[0], Action.REJECTED)
    log = io.BytesIO(client.get("/surveys/other/log").data), "Kouadio field.sqlite"
    assert client.post(at + "merge", data={"log": log}).json["say"] == "Entries added: 1. To settle: 1."
    assert "One copy confirms it, and another rejects it." in client.get(at + "scouts").text
    client.post(at + "verdict", data={"id": ids[0], "action": "confirmed"})
    assert f'<option value="{folder.path.parent.name}"' in client.get("/surveys/other/details").text
    client.post("/surveys/other/merge", data={"other": folder.path.parent.name})
    assert ordered(ResultsFolder(other / "results")) == {ids[0]}
    for wrong in ({}, {"log": (io.BytesIO(b"id,verdict"), "sheet.csv")}):
        assert client.post(at + "merge", data=wrong).status_code == 400


def test_orders_are_printed_from_a_folder_whose_survey_is_damaged(client, folder, at, ids):
    say(folder, ids[0], Action.CONFIRMED)
    (folder.path / "survey.sqlite").write_bytes(b"damaged" * 100)
    assert "can still be printed" in client.get(at).text
    assert "survey.sqlite is damaged" in client.get(at + "orders").text
    client.post(at + "orders")
    assert ids[0] in client.get(at + "orders/sheets").text
