"""The core journeys, from the zip, under Wine. The user's name and the folder both have a space and an accent."""

import json
import re
import shutil
import socket

import requests

from cocoascout.core.paths import ROOM_FOR_RESULTS
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.watch_files import UNFINISHED_FILE
from cocoascout.stream.clock import now_s
from cocoascout.stream.simulated_aircraft import free_udp_port, send_telemetry
from tests.mapping.farms import features
from tests.stream.rig import Shuttle, media_server, publishing, running, small_flight

START = "Start cocoascout.cmd"
SCRATCH_NAME = ".part-12345-12345-"


def address_of(window):
    return window.wait_for(lambda: re.search(r"http://\S+/", window.said), "for the page")[0]


def test_it_is_whole_with_no_network(laptop):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("en", "eth", "wl"))] == []
    checks = json.loads(laptop.run("doctor", "--training", "--json").stdout)
    assert [check for check in checks if check["state"] != "ok"] == []
    assert "Windows-10" in checks[0]["detail"]


def test_from_a_card_to_a_printed_order_with_an_export_held_open(laptop, card):
    out, sheet = laptop.home / "Résultats de N'Guessan", laptop.home / "fiche é.csv"
    laptop.run("survey", "E:\\", "--plots", card.with_name("parcelles é.geojson"), "--out", out)
    assert ResultsFolder(out).evidence.name == "E"
    suspects = [suspect["properties"] for suspect in features(out / "suspects.geojson")]
    largest = max((suspect for suspect in suspects if suspect["plot"]), key=lambda suspect: suspect["area_m2"])["id"]
    sheet.write_text(f"id;verdict\n{largest};confirmé\n", encoding="cp1252")

    def status_in_export():
        return {f["properties"]["id"]: f["properties"]["status"] for f in features(out / "suspects.geojson")}[largest]

    with laptop.holding_open(out / "suspects.geojson"):
        assert "suspects.geojson" in laptop.run("verdicts", out, sheet).stderr
    assert status_in_export() == "suspected"
    (order,) = json.loads(laptop.run("--lang", "fr", "orders", out, "--json").stdout)
    assert (order["plot"], order["outbreaks"]) == ("Bouaflé 1", [largest])
    assert order["number"] in (out / "orders-fr.html").read_text(encoding="utf-8")
    assert status_in_export() == "confirmed"
    laptop.run("verdicts", out, "--kit")
    assert (out / "scouts" / "form.xlsx").is_file()
    assert max(len(SCRATCH_NAME + str(path.relative_to(out))) for path in out.rglob("*")) <= ROOM_FOR_RESULTS


def test_photos_deeper_than_260_characters_are_read(laptop, card):
    deep = laptop.home.joinpath("carte", *["dossier très long " * 3 + "1"] * 5)
    deep.mkdir(parents=True)
    shutil.copy(min(card.glob("DCIM/*.JPG")), deep)
    (photo,) = json.loads(laptop.run("inspect", laptop.home / "carte", "--json").stdout)["files"]
    assert len(photo["file"]) > 260 and photo["lat"]


def upload(url, card):
    photos = sorted(card.glob("DCIM/*"))
    files = [{"path": f"Côté est/{path.name}", "size": path.stat().st_size, "modified_ms": 1} for path in photos]
    form = {"data": {"name": "Côté est"}, "files": {"listing": json.dumps({"files": files})}}
    survey = requests.post(f"{url}uploads", **form).json()["id"]
    for index, path in enumerate(photos):
        requests.put(f"{url}uploads/{survey}/{index}/0", path.read_bytes()).raise_for_status()
    requests.post(f"{url}uploads/{survey}").raise_for_status()
    return survey


def test_an_upload_is_surveyed_and_outlives_the_program_folder(laptop, card):
    with laptop.started(START) as app:
        url = address_of(app)
        survey = upload(url, card)
        with laptop.started(START) as second:
            assert second.wait() == 0
        app.wait_for(lambda: laptop.opened_in_browser == [url, url], "for the browser to open twice")

        def has_finished():
            requests.get(url).raise_for_status()  # each page reads files that the worker is replacing
            page = requests.get(f"{url}surveys/{survey}/")
            page.raise_for_status()
            return "<iframe" in page.text

        app.wait_for(has_finished, "for the map")
    results = laptop.home / "cocoascout-surveys" / "surveys" / survey / "results"
    assert features(results / "suspects.geojson")

    laptop.program = laptop.program.rename(laptop.program.with_name("cocoascout (plus récent)"))
    with laptop.started(START, "--no-browser") as app:
        assert "Côté est" in requests.get(address_of(app)).text
        assert "Surveys are kept in" in app.said  # by a new server, and not by the old one
        assert requests.get(f"{address_of(app)}surveys/{survey}/map").ok


def test_ctrl_c_ends_a_watch_with_its_results_written(laptop, tmp_path):
    flight, out, port = Shuttle(small_flight()), laptop.home / "Vol suivi à vue", free_udp_port()
    options = "--mavlink", f"udpin:127.0.0.1:{port}", "--out", out, "--no-browser"
    with (
        media_server(tmp_path) as server,
        laptop.started("python/python.exe", "-m", "cocoascout", "watch", server.read_url, *options) as watch,
    ):
        url, start_s = address_of(watch), now_s()
        with (
            publishing(flight, server.publish_url, start_s + 0.5),
            running(lambda stop: send_telemetry(flight, port, start_s, stop)),
        ):
            watch.wait_for(lambda: requests.get(f"{url}live/layers").json()["judged"]["properties"]["hectares"], "")
            watch.press_ctrl_c()
            assert watch.wait() == 0
    assert ResultsFolder(out).evidence.judged_ha > 0 and (out / "map.html").is_file()
    assert not (out / UNFINISHED_FILE).exists()
