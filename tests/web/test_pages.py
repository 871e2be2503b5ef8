import io
import json
import re
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from html import unescape
from urllib.parse import urljoin

import pytest

from cocoascout.core.errors import UserError
from cocoascout.field.log.events import Action
from cocoascout.results.folder import ResultsFolder
from cocoascout.web.job_queue import Queue
from cocoascout.web.library import read_entry

MARKUP = "<script>alert(1)</script> {{ 7*7 }}"


def summary(entry):
    return json.loads((entry.results / "summary.json").read_bytes())


def as_file(text, name):
    return io.BytesIO(text.encode()), name


def test_a_flight_alone_gives_no_order_and_a_rejection_removes_its_hectares(client, entry, farm):
    at = f"/surveys/{entry.id}/"
    assert "No work order" in client.get(at + "orders").text
    assert client.get(at + "orders/sheets").status_code == 404
    assert client.post(at + "review.json", json={"id": farm.ids[0], "action": "confirmed"}).status_code == 400
    sheet = "id;verdict\n" + "".join(f"{name};confirmé\n" for name in farm.ids[:2])
    assert client.post(at + "sheet", data={"sheet": as_file(sheet, "v.csv")}).json["say"] == "Verdicts recorded: 2."
    both_ha = summary(entry)["confirmed_hectares"]["removal"]
    assert client.get(at + "orders/sheets").status_code == 404
    client.post(at + "orders")
    assert farm.ids[1] in client.get(at + "orders/sheets").text
    assert "reversed" in client.post(at + "verdict", data={"id": farm.ids[1], "action": "rejected"}).json["say"]
    assert 0 < summary(entry)["confirmed_hectares"]["removal"] < both_ha
    assert client.get(at + "orders/sheets").status_code == 404
    assert "is amended" in client.post(at + "orders").json["say"]
    assert farm.ids[1] not in client.get(at + "orders/sheets").text
    assert b"<wpt" in client.get(at + "orders/corners").data


def test_bad_verdicts_are_refused_and_record_nothing(client, entry, farm):
    at, name = f"/surveys/{entry.id}/", farm.ids[0]
    other_farm = as_file(f"id,verdict\n{name},confirmed\nZZZZ1234,confirmed\n", "v.csv")
    assert "another farm" in client.post(at + "sheet", data={"sheet": other_farm}).json["error"]
    for form in (
        {"id": name},
        {"id": name, "action": "confirmed", "trees": "1,5"},
        {"action": "confirmed", "lat": "6"},
    ):
        assert client.post(at + "verdict", data=form).status_code == 400
    corners = (None, 3, "abc", [[0, 0]], [[0, 0], [0, 1e-4], [1e-4, 0]], [[1e999, 0]] * 3, [[[1]]] * 3, [[{}, 1]] * 3)
    for data in ([], {"id": name}, *({"id": name, "action": "redrawn", "corners": given} for given in corners)):
        assert client.post(at + "review.json", json=data).status_code == 400, data
    assert not ResultsFolder(entry.results).record.places


def test_a_scout_can_report_a_new_outbreak_with_decimal_commas(client, entry, farm):
    lon, lat = farm.findings.plots[0].plot.shape.bounds[2:]
    form = {"action": "confirmed", "trees": "6", "lat": f"{lat:.6f}".replace(".", ","), "lon": f" {lon:.6f}"}
    assert client.post(f"/surveys/{entry.id}/verdict", data=form).status_code == 200
    (event,) = (place.verdict for place in ResultsFolder(entry.results).record.places.values())
    assert (event.action, event.trees, event.lonlat) == (Action.CONFIRMED, 6, pytest.approx((lon, lat), abs=1e-6))


def test_processing_again_keeps_verdicts_and_takes_the_typed_options(client, entry, farm, work):
    at = f"/surveys/{entry.id}/"
    client.post(at + "verdict", data={"id": farm.ids[0], "action": "confirmed"})
    client.post(at + "rules", data={"rules": as_file("removal_m = 18", "r.toml")})
    for form in ({"model": str(farm.results)}, {"model": "canopy", "clock_offset_s": "2 h"}):
        assert client.post(at + "options", data=form).status_code == 400
    client.post(at + "options", data={"model": "canopy", "clock_offset_s": "-12,5"})
    assert "being processed" in client.post(at + "delete").json["error"]
    work()
    assert read_entry(entry.folder).settings.options.clock_offset_s == -12.5
    assert (summary(entry)["suspects"]["confirmed"], summary(entry)["rules"]["removal_m"]) == (1, 18)


def test_a_flight_with_advice_waits_and_one_with_no_picture_says_why(client, library, farm, work, tmp_path):
    card = tmp_path / "card"
    card.mkdir()
    for photo in sorted(farm.card.glob("*.JPG"))[:3]:
        shutil.copy(photo, card)
    form = {"name": "Short", "path": f'"{card}"', "plots": (io.BytesIO(farm.plots.read_bytes()), "p.geojson")}
    at = client.post("/in-place", data=form).json["go"]
    work()
    assert "Fly again over" in client.get(at).text
    assert client.get(at + "review").location == at
    client.post(at + "start")
    work()
    assert "<iframe" in client.get(at).text
    (tmp_path / "notes").mkdir()
    at = client.post("/in-place", data={"name": "Notes", "path": str(tmp_path / "notes")}).json["go"]
    with pytest.raises(UserError, match="No picture"):
        work()
    assert "A survey needs photos" in client.get(at).text


def test_deleting_never_touches_what_is_used_in_place(client, library, farm, tmp_path):
    results = shutil.copytree(farm.results, tmp_path / "results")
    before = {path: path.read_bytes() for folder in (results, farm.card) for path in folder.iterdir()}
    assert client.post("/folders", data={"path": str(results)}).json["is_results"]
    for path in (library.home, tmp_path, tmp_path / "nowhere", "results"):
        assert client.post("/in-place", data={"name": "A", "path": str(path)}).status_code == 400
    for path in (results, results, farm.card):
        client.post("/in-place", data={"name": "A", "path": str(path)})
    client.post(f"/jobs/{Queue(library.home).next().subject}/cancel")
    entries = library.surveys.entries()[0]
    assert len(entries) == 2
    for entry in entries:
        client.post(f"/trash/{entry.id}/erase")
        client.post(f"/surveys/{entry.id}/discard-flight")
        client.post(f"/surveys/{entry.id}/delete")
        assert client.get(f"/surveys/{entry.id}/").status_code == 404
        assert client.get(client.post(f"/trash/{entry.id}/restore").json["go"]).status_code == 200
        client.post(f"/surveys/{entry.id}/delete")
        client.post(f"/trash/{entry.id}/erase")
    assert list(library.trash.folder.iterdir()) == []
    assert {path: path.read_bytes() for folder in (results, farm.card) for path in folder.iterdir()} == before


def test_a_zip_is_surveyed_as_its_folder_is_and_its_copy_can_be_discarded(client, begin, library, farm, work, tmp_path):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("../../escaped.txt", "text")
        for path in farm.card.iterdir():
            archive.write(path, path.name)
    upload = begin({"vol.zip": packed.tell()}).json["id"]
    client.put(f"/uploads/{upload}/0/0", data=packed.getvalue())
    at = client.post(f"/uploads/{upload}").json["go"]
    work()
    entry = library.surveys.find(upload)
    assert summary(entry)["name"] == "A"
    assert summary(entry)["suspects"]["suspected"] == len(farm.findings.suspects)
    assert not list(tmp_path.rglob("escaped.txt"))
    client.post(at + "discard-flight")
    assert not (entry.folder / "flight").exists()
    assert client.get(at + f"places/{farm.ids[0]}/pictures.json").json


def test_every_link_works_and_typed_text_stays_text(client, entry, farm):
    at = f"/surveys/{entry.id}/"
    client.post(at + "name", data={"name": MARKUP})
    client.post(at + "kit", data={"spots": "2"})
    client.post(at + "verdict", data={"id": farm.ids[0], "action": "confirmed", "note": MARKUP, "scout": MARKUP})
    client.post(at + "orders")
    assert summary(entry)["name"] == MARKUP
    seen, waiting = set(), ["/"]
    while waiting:
        if (url := waiting.pop()) in seen:
            continue
        seen.add(url)
        answer = client.get(url)
        assert answer.status_code == 200, url
        if answer.mimetype == "text/html":
            assert "<script>alert" not in answer.text, url
            if "/static/base.css" in answer.text:
                links = re.findall(r'(?:href|src)="(?!data:)([^"#]+)', answer.text)
                waiting += [urljoin(url, unescape(link)) for link in links]
    assert {at + "kit/route.gpx", at + "files/survey.gpkg", at + "orders/sheets", "/live/", "/learn"} <= seen
    shared = client.get(at + "files/map-to-share.html")
    assert "Bouafl" not in shared.text
    assert "alert(1)" not in shared.text + shared.headers["Content-Disposition"]
    for url in (at + "files/field.sqlite", at + "kit/..", "/outputs/../files/jobs.sqlite", "/surveys/../"):
        assert client.get(url).status_code == 404


def test_plots_and_rules_redraw_the_map_and_bad_ones_change_nothing(client, entry, farm):
    at, before = f"/surveys/{entry.id}/", summary(entry)
    far = json.dumps({"type": "Polygon", "coordinates": [[[1, 1], [1, 1.001], [1.001, 1], [1, 1]]]})
    assert "km from the flight" in client.post(at + "plots", data={"plots": as_file(far, "p.geojson")}).json["error"]
    assert client.post(at + "rules", data={"rules": as_file("removal_m = -1", "r.toml")}).status_code == 400
    assert (summary(entry), read_entry(entry.folder)) == (before, entry)
    client.post(at + "rules", data={"rules": as_file("removal_m = 18", "r.toml")})
    assert summary(entry)["hectares"]["removal"] > before["hectares"]["removal"]
    client.post(at + "plots")
    assert summary(entry)["plots"] == []


def test_a_scouts_photo_gets_an_opinion_and_changes_no_verdict(client, entry, farm):
    at = f"/surveys/{entry.id}/places/{farm.ids[0]}"
    assert client.post(at + "/photos", data={"photo": as_file("text", "a.jpg")}).status_code == 400
    client.post(at + "/photos", data={"photo": (io.BytesIO(next(farm.card.glob("*.JPG")).read_bytes()), "a.jpg")})
    page = client.get(at).text
    assert re.search("The model (sees|gives no opinion)", page)
    assert client.get(at + re.search(r'src="\w+(/photos/\w+\.jpg)', page)[1]).mimetype == "image/jpeg"
    assert ResultsFolder(entry.results).findings.places[farm.ids[0]].decision is None


def test_half_published_results_are_mended_and_damaged_ones_can_be_deleted(client, entry, library):
    at = f"/surveys/{entry.id}/"
    (entry.results / "summary.json").unlink()
    assert "<iframe" in client.get(at).text
    assert summary(entry)["views"]
    (entry.results / "survey.sqlite").write_bytes(b"damaged" * 100)
    assert "is damaged" in client.get(at).text
    assert at + "delete" in client.get(at).text
    (entry.folder / "entry.json").write_text('{"version": 2}', encoding="utf-8")
    assert "newer cocoascout" in client.get("/").text


def test_a_verdict_that_waits_for_a_survey_publishes_the_new_evidence(client, entry, farm):
    at = f"/surveys/{entry.id}/"
    folder = ResultsFolder(entry.results)
    with ThreadPoolExecutor(1) as pool, folder.surveying() as store, folder.changing():
        answer = pool.submit(client.post, at + "verdict", data={"id": farm.ids[0], "action": "confirmed"})
        assert not wait([answer], timeout=0.5).done
        folder.save_survey(store, replace(store.evidence(), model="newer"), store.source())
    assert (summary(entry)["model"], summary(entry)["suspects"]["confirmed"]) == ("newer", 1)


def test_looking_writes_nothing_and_an_old_backup_takes_no_verdict_away(client, entry, farm):
    at, backup = f"/surveys/{entry.id}/", (entry.results / "field.sqlite").read_bytes()
    client.post(at + "verdict", data={"id": farm.ids[0], "action": "confirmed"})
    client.post(at + "orders")
    before = set(entry.results.iterdir())
    for page in ("orders/sheets", "orders/corners", "files/map-to-share.html"):
        assert client.get(at + page).status_code == 200
    assert set(entry.results.iterdir()) == before
    (entry.results / "field.sqlite").write_bytes(backup)
    page = client.get(at + "orders").text
    assert "restored from its second copy" in page
    assert "Issued" in page


def test_the_scouts_page_tells_when_the_kit_lacks_a_suspect(client, entry, farm):
    at = f"/surveys/{entry.id}/"
    client.post(at + "review.json", json={"id": farm.ids[0], "action": "dismissed"})
    client.post(at + "kit", data={"spots": "1"})
    (entry.results / "scouts" / "~$verdicts.xlsx").touch()  # Excel has the sheet open
    assert not re.search(r"out of date|~\$", client.get(at + "scouts").text)
    client.post(at + "review.json", json={"id": farm.ids[0], "action": "reopened"})
    assert "kit is out of date" in client.get(at + "scouts").text


def test_plan_and_compare(client, entry, library, farm, tmp_path):
    plots = io.BytesIO(farm.plots.read_bytes()), "p.geojson"
    made = client.post("/plan", data={"plots": plots, "format": ".plan", "height_above_takeoff_m": "72,5"}).json["go"]
    mission = client.get(re.search(r'href="([^"]+\.plan)"', client.get(made).text)[1])
    assert b"72.5" in mission.data
    too_low = {"survey": entry.id, "format": ".kmz", "height_above_takeoff_m": "30"}
    assert "Shade trees" in client.post("/plan", data=too_low).json["error"]
    assert len(list((library.home / "outputs").iterdir())) == 1
    assert "mission-Bouafle-1.kmz" in client.get(client.post("/plan", data=too_low | {"unsafe": "on"}).json["go"]).text
    again = shutil.copytree(entry.folder, entry.folder.with_name("again"))
    assert client.post("/compare", data={"before": entry.id, "after": entry.id}).status_code == 400
    compared = client.post("/compare", data={"before": entry.id, "after": again.name})
    assert "changes.geojson" in client.get(compared.json["go"]).text
    plans, comparisons = client.get("/plan").text, client.get("/compare").text
    assert made in plans and "Flight over Bouaflé 1" in plans and "Revisit of Ferme N" in plans
    assert (
        compared.json["go"] in comparisons and "Guessan, compared with Ferme" in comparisons and made not in comparisons
    )


def test_a_learnt_model_is_compared_and_is_used_only_once_adopted(client, entry, library, farm, work):
    at = f"/surveys/{entry.id}/"
    client.post(at + "plots")  # the plot is too small to hold three spot checks
    client.post(at + "kit", data={"spots": "3"})
    spots = [name for name, place in ResultsFolder(entry.results).record.places.items() if place.origin == "spot"]
    rows = [f"{name},confirmed" for name in farm.ids[:2]] + [f"{name},rejected" for name in spots]
    client.post(at + "sheet", data={"sheet": as_file("\n".join(["id,verdict", *rows]), "v.csv")})
    assert "Confirmed: 2 · Rejected: 3" in client.get("/learn").text
    client.post("/learn", data={"survey": entry.id})
    work()
    assert re.search(r"outbreaks found</th><td>2/2</td><td>\d/2<.*<td>\d/3<", client.get("/learn").text, re.DOTALL)

    def model_of_a_new_survey():
        page = client.post("/in-place", data={"name": "Next", "path": str(farm.card)}).json["go"]
        return library.surveys.find(page.split("/")[2]).settings.model

    assert model_of_a_new_survey() == "canopy"
    assert client.post("/models/local-2/adopt").status_code == 400
    client.post("/models/local-1/adopt")
    assert model_of_a_new_survey() == "local-1"


@pytest.mark.parametrize(("label", "advice"), [("cssvd", "sees swollen shoot"), ("healthy", "sees no swollen shoot")])
def test_the_advice_follows_the_closeup_model(client, entry, farm, shared_data, label, advice):
    """The model was trained on these photos: this checks the wording, not its accuracy."""
    at = f"/surveys/{entry.id}/places/{farm.ids[0]}"
    photo = min((shared_data / "cocoa-closeups" / label).iterdir())
    client.post(at + "/photos", data={"photo": (io.BytesIO(photo.read_bytes()), photo.name)})
    assert advice in client.get(at).text
