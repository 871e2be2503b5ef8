import json

import pytest
from playwright.sync_api import expect

from cocoascout.missions.simulated.card_writer import write_plots
from cocoascout.stream.clock import now_s
from cocoascout.stream.simulated_aircraft import free_udp_port, send_telemetry
from cocoascout.web.access import Access
from cocoascout.web.base_app import create_base_app
from cocoascout.web.live import CurrentWatch, live_blueprint
from cocoascout.web.server import serving
from tests.stream.rig import PATIENCE_S, Shuttle, publishing, running, small_flight

PATIENT = {"timeout": PATIENCE_S * 1000}


@pytest.fixture
def current_watch(tmp_path):
    def new_results(name):
        (folder := tmp_path / "entry" / "results").mkdir(parents=True)
        return folder

    current_watch = CurrentWatch(new_results)
    yield current_watch
    current_watch.close()


def app_for(current_watch, access):
    app = create_base_app(access)
    app.register_blueprint(live_blueprint(current_watch))
    return app


def test_a_watch_is_started_followed_and_stopped_in_the_browser(current_watch, open_page, tmp_path):
    flight, url, port = Shuttle(small_flight()), f"udp://127.0.0.1:{free_udp_port()}", free_udp_port()
    write_plots(small_flight(), plots := tmp_path / "Bouaflé.geojson", "N'Guessan")
    with serving(app_for(current_watch, Access()), Access(), 0) as site:
        page = open_page(site + "live/", locale="fr")
        page.set_default_timeout(PATIENT["timeout"])
        page.get_by_label("Nom du vol").fill("<b>Vol</b> {{ 7*7 }}")
        page.get_by_label("Adresse de la vidéo").fill(url)
        page.get_by_label("Adresse de la télémétrie").fill(f"udpin:127.0.0.1:{port}")
        page.get_by_label("Limites des parcelles").set_input_files(plots)
        page.get_by_role("button", name="Lancer le suivi").click()
        expect(page.locator("#problems")).to_contain_text("Pas de télémétrie", **PATIENT)
        expect(page.locator("h1")).to_have_text("<b>Vol</b> {{ 7*7 }}")

        start_s = now_s()
        with publishing(flight, url, start_s + 0.3), running(lambda stop: send_telemetry(flight, port, start_s, stop)):
            page.locator("#alerts button", has_text="vues").first.click()
            expect(page.locator("#frame")).to_have_js_property("naturalWidth", 640, **PATIENT)
            expect(page.locator("#map .tag").first).to_be_attached(**PATIENT)
            expect(page.locator("#map .aircraft")).to_be_attached(**PATIENT)
            expect(page.locator("#judged")).not_to_have_text("0,00 ha", **PATIENT)
            page.reload()
            expect(page.locator('#map img[src^="data:image/jpeg"]')).to_be_attached(**PATIENT)
            page.locator("#stop").click()
            page.locator("dialog [value=stop]").click()
            expect(page.locator("#results")).to_be_visible(**PATIENT)
        expect(page.locator("#results")).to_have_attribute("href", "/surveys/entry/")
    suspects = json.loads((current_watch.watch.out / "suspects.geojson").read_bytes())["features"]
    assert "N'Guessan" in {suspect["properties"]["plot"] for suspect in suspects}


def test_a_refused_start_makes_no_folder_and_one_watch_runs_at_a_time(current_watch, tmp_path):
    client, form = app_for(current_watch, Access()).test_client(), {"video": f"udp://127.0.0.1:{free_udp_port()}"}
    for mistake in ({"video": "rtps://me:hunter2@camera"}, {"mavlink": "copter.elf"}, {"focal_35mm": "wide"}):
        answer = client.post("/live/start", data=form | mistake)
        assert answer.status_code == 400 and "hunter2" not in answer.json["error"]
    assert not (tmp_path / "entry").exists() and client.get("/live/state").status_code == 404
    assert [client.post("/live/start", data=form | {"focal_35mm": "24,5"}).status_code for _ in range(2)] == [200, 409]
    current_watch.close()
    assert "No video was received" in (current_watch.watch.out / "summary.json").read_text(encoding="utf-8")


def test_only_someone_at_the_computer_chooses_what_it_connects_to(current_watch):
    form, elsewhere = {"video": f"udp://127.0.0.1:{free_udp_port()}"}, {"X-Forwarded-For": "a-phone"}
    assert (
        app_for(current_watch, Access()).test_client().post("/live/start", data=form, headers=elsewhere).status_code
        == 403
    )
    assert current_watch.watch is None
