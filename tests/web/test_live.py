import json
import re
import shutil
from dataclasses import replace

import geopandas
import pytest
import shapely
from playwright.sync_api import expect

from cocoascout.missions.simulated.card_writer import write_stills
from cocoascout.models.loading import model_folder
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.watch_files import AlertFolder
from cocoascout.stream.clock import now_s
from cocoascout.stream.simulated_aircraft import free_udp_port, send_telemetry
from cocoascout.web.access import Access
from cocoascout.web.app import create_app
from cocoascout.web.server import serving
from tests.stream.rig import (
    PASSWORD,
    PATIENCE_S,
    Shuttle,
    free_tcp_port,
    from_outbreak_m,
    media_server,
    publishing,
    pushing,
    running,
    small_flight,
    wait_for,
)

PATIENT = {"timeout": PATIENCE_S * 1000}


@pytest.fixture
def app(library):
    app = create_app(library.home, Access())
    yield app
    app.config["CURRENT_WATCH"].close()


@pytest.fixture
def site(app):
    with serving(app, Access(), 0) as address:
        yield address


@pytest.fixture
def server(tmp_path):
    with media_server(tmp_path) as started:
        yield started


def stop(page):
    page.locator("#stop").click()
    page.locator("dialog [value=stop]").click()


def write_register(folder):
    """An unzipped shapefile: the flight's own plot, and another 900 m away."""
    boxes_m = [shapely.box(east_m - 24, -24, east_m + 24, 24) for east_m in (0, 900)]
    shapes = shapely.transform(boxes_m, small_flight().frame.to_lonlat)
    folder.mkdir()
    geopandas.GeoDataFrame({"name": ["N'Guessan", "Far"]}, geometry=list(shapes), crs=4326).to_file(
        folder / "Bouaflé.shp"
    )
    return sorted(folder.iterdir())


def test_a_watch_is_started_followed_and_stopped_in_the_browser(site, library, open_page, tmp_path):
    flight, url, port = Shuttle(small_flight()), f"udp://127.0.0.1:{free_udp_port()}", free_udp_port()
    page = open_page(site + "live/", locale="fr")
    page.set_default_timeout(PATIENT["timeout"])
    page.get_by_label("Nom du vol").fill("<b>Vol</b> {{ 7*7 }}")
    page.get_by_label("Adresse de la vidéo").fill(url)
    page.get_by_label("Adresse de la télémétrie").fill(f"udpin:127.0.0.1:{port}")
    page.get_by_label("Limites des parcelles").set_input_files(write_register(tmp_path / "register"))
    page.get_by_role("button", name="Lancer le suivi").click()
    expect(page.locator("#problems")).to_contain_text("Pas de télémétrie", **PATIENT)
    expect(page.locator("h1")).to_have_text("<b>Vol</b> {{ 7*7 }}")
    scale = page.locator(".leaflet-control-scale-line")
    expect(scale).to_have_text(re.compile(r"^\d00 m$"))

    start_s = now_s()
    with publishing(flight, url, start_s + 0.3), running(lambda stop: send_telemetry(flight, port, start_s, stop)):
        expect(scale).to_have_text(re.compile(r"^\d0 m$"), **PATIENT)
        page.locator("#alerts button", has_text="vues").first.click()
        expect(page.locator("#frame")).to_have_js_property("naturalWidth", 640, **PATIENT)
        expect(page.locator("#map .tag").first).to_be_attached(**PATIENT)
        expect(page.locator("#map .aircraft")).to_be_attached(**PATIENT)
        expect(page.locator("#judged")).to_have_text(re.compile("[1-9]"), **PATIENT)
        page.reload()
        expect(page.locator('#map img[src^="data:image/jpeg"]')).to_be_attached(**PATIENT)
        stop(page)
        expect(page.locator("#results")).to_be_visible(**PATIENT)
    (entry,), _faults = library.surveys.entries()
    expect(page.locator("#results")).to_have_attribute("href", f"/surveys/{entry.id}/")
    suspects = json.loads((entry.results / "suspects.geojson").read_bytes())["features"]
    assert "N'Guessan" in {suspect["properties"]["plot"] for suspect in suspects}


def test_a_dji_app_pushes_to_the_page_and_its_card_places_the_alerts(
    site, library, open_page, work, paper_model, tmp_path
):
    page = open_page(site + "live/")
    page.set_default_timeout(PATIENT["timeout"])
    page.get_by_label("A DJI app streams").check()
    page.get_by_label("This computer's address").fill(f"127.0.0.1:{free_tcp_port()}")
    page.get_by_role("button", name="Start watching").click()
    address = page.locator("#push b").inner_text()
    with pushing(small_flight(), address, seconds=small_flight().duration_s):
        expect(page.locator("#alerts button").first).to_contain_text("No position", **PATIENT)
        expect(page.locator("#picture-map")).to_contain_text("no position, no true scale")
        expect(page.locator("#picture-map img")).not_to_have_js_property("naturalWidth", 0)
        stop(page)
    expect(page.locator("#results")).to_be_visible(**PATIENT)
    page.goto(site)
    expect(page.get_by_text("Alerts with no position")).to_be_visible()
    expect(page.get_by_text("To check")).to_have_count(0)
    page.get_by_role("link", name="Live flight").click()
    expect(page.locator(".live-alerts img").first).not_to_have_js_property("naturalWidth", 0)

    write_stills(replace(small_flight(), size_px=(800, 600)), tmp_path / "card")
    page.get_by_role("link", name="Add files").click()
    page.wait_for_load_state()
    page.set_input_files("#folder", tmp_path / "card")
    page.click("#start")
    page.wait_for_url("**/surveys/*/")
    work()
    page.get_by_role("link", name="Alerts of the live flight").click()
    (entry,), _faults = library.surveys.entries()
    alert = AlertFolder(entry.results).alerts()[0]
    assert page.locator("figcaption a").first.inner_text() == alert.suspect and from_outbreak_m(alert.lonlat) < 6
    key = address.rpartition("/")[2].encode()
    assert not [path for path in entry.folder.rglob("*") if path.is_file() and key in path.read_bytes()]


def test_a_wrong_path_leaves_no_survey_and_the_form_as_it_was_less_the_password(
    site, server, library, open_page, tmp_path
):
    wrong = server.read_url.replace("/drone", "/typo")
    page = open_page(site + "live/")
    page.get_by_label("Video address").fill(wrong)
    page.get_by_label("Telemetry address").fill("")
    page.get_by_label("Plot boundaries").set_input_files(write_register(tmp_path / "register"))
    page.get_by_role("button", name="Start watching").click()
    expect(page.locator("#problems")).to_contain_text("no stream at this path")
    stop(page)
    expect(page.locator("#problems")).to_contain_text("Nothing came")
    page.get_by_role("link", name="Change the address").click()
    expect(page.get_by_label("Video address")).to_have_value(wrong.replace(f":{PASSWORD}", ""))
    expect(page.get_by_label("Telemetry address")).to_have_value("")
    wait_for(lambda: not library.surveys.entries()[0], "for the empty survey to go")
    page.get_by_role("button", name="Start watching").click()
    expect(page.locator("#stop")).to_be_visible()
    assert len(ResultsFolder(library.surveys.entries()[0][0].results).record.plots) == 2


def test_a_refused_start_makes_no_survey_and_one_watch_runs_at_a_time_with_the_adopted_model(app, library):
    learnt = shutil.copytree(model_folder("canopy"), library.home / "models" / "local-1")
    manifest = json.loads((learnt / "manifest.json").read_bytes())
    (learnt / "manifest.json").write_text(json.dumps(manifest | {"name": "local-1"}), encoding="utf-8")
    client, form = app.test_client(), {"video": f"udp://127.0.0.1:{free_udp_port()}"}
    client.post("/models/local-1/adopt")
    everywhere = {"source": "push", "listen_on": "0.0.0.0"}
    for mistake in (
        {"video": "rtps://me:hunter2@camera"},
        {"mavlink": "copter.elf"},
        {"focal_35mm": "wide"},
        everywhere,
    ):
        answer = client.post("/live/start", data=form | mistake)
        assert answer.status_code == 400 and "hunter2" not in answer.json["error"]
    assert library.surveys.entries() == ([], []) and client.get("/live/state").status_code == 404
    assert [client.post("/live/start", data=form | {"focal_35mm": "24,5"}).status_code for _ in range(2)] == [200, 409]
    (entry,), _faults = library.surveys.entries()
    assert ResultsFolder(entry.results).evidence.model == entry.settings.model == "local-1"
    assert "being processed" in client.post(f"/surveys/{entry.id}/delete").json["error"]


def test_only_someone_at_the_computer_chooses_what_it_connects_to(app):
    form, elsewhere = {"video": f"udp://127.0.0.1:{free_udp_port()}"}, {"X-Forwarded-For": "a-phone"}
    assert app.test_client().post("/live/start", data=form, headers=elsewhere).status_code == 403
    assert app.config["CURRENT_WATCH"].watch is None
