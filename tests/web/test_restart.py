"""`cocoascout serve` itself, killed with no warning."""

import json
import subprocess
import sys
import time
from urllib.parse import urlsplit

import pytest
from filelock import FileLock

from cocoascout.results import store
from cocoascout.results.stored_work import LIVE_RUN
from cocoascout.stream.clock import now_s
from cocoascout.stream.simulated_aircraft import free_udp_port, send_telemetry
from cocoascout.web.job_queue import Queue, State
from tests.stream.rig import Shuttle, publishing, running, small_flight


@pytest.fixture
def serve(library):
    """Kill the server, if there is one, and start another on the same port."""
    servers, ports = [], [0]

    def restart(meanwhile=lambda: None):
        if servers:
            servers[-1].kill()
            servers[-1].wait()
            meanwhile()
        options = ["--home", str(library.home), "--port", str(ports[-1]), "--no-browser"]
        command = [sys.executable, "-m", "cocoascout", "serve", *options]
        servers.append(subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8"))
        with servers[-1].stdout as said:
            url = said.readline().strip()
        ports.append(urlsplit(url).port)
        return url

    yield restart
    servers[-1].kill()
    servers[-1].wait()


def test_kills_during_the_upload_and_the_job_end_in_the_same_results(serve, browser, library, farm):
    url = serve()
    page = browser.new_page()
    page.set_default_timeout(120_000)
    page.on("dialog", lambda dialog: dialog.accept())
    pieces, held = [], []

    def let_through(route):
        pieces.append(int(route.request.url.split("/")[-2]))
        if len(pieces) in (5, 6, 7, 12, 13, 14):
            held.append(route)
        else:
            route.continue_()

    def send_until_held(count):
        while len(held) < count:
            page.wait_for_timeout(50)

    def choose():
        page.goto(f"{url}new")
        page.set_input_files("#folder", farm.card)
        page.set_input_files("[name=plots]", farm.plots)
        page.click("#start")

    def cut_off():
        for route in held:
            route.continue_()
        page.get_by_text("The connection is lost").wait_for()

    page.route("**/uploads/*/*/*", let_through)
    choose()
    send_until_held(3)
    serve(meanwhile=cut_off)  # the page carries on unaided
    send_until_held(6)
    sent_before = len(pieces)
    choose()  # and after a reload, it sends only what is missing
    page.wait_for_url("**/surveys/*/")
    assert not {0, 1, 2, 3} & set(pieces[sent_before:])

    (entry,), _faults = library.surveys.entries()
    queue = Queue(library.home)
    while not (entry.results / "survey.sqlite").exists():
        assert queue.of(entry.id).is_active
        time.sleep(0.02)

    def check_that_the_worker_died_too():
        with FileLock(library.home / ".worker.lock", timeout=60):
            assert queue.of(entry.id).state == State.RUNNING
            assert not (entry.results / "summary.json").exists()

    survey_url = page.url
    page.goto("about:blank")  # or the page might reload itself while there is no server
    serve(meanwhile=check_that_the_worker_died_too)
    page.goto(survey_url)
    page.locator("iframe").wait_for()
    page.close()
    for photo in farm.card.iterdir():
        assert (entry.path(entry.settings.flight) / photo.name).read_bytes() == photo.read_bytes()
    for name in ("suspects.geojson", "zones.geojson"):
        assert json.loads((entry.results / name).read_bytes()) == json.loads((farm.results / name).read_bytes())


def test_a_watch_that_is_killed_is_marked_and_finished_from_its_recording(serve, browser, library):
    url, video, port = serve(), f"udp://127.0.0.1:{free_udp_port()}", free_udp_port()
    page, flight = browser.new_page(), Shuttle(small_flight())
    page.set_default_timeout(120_000)
    page.request.post(f"{url}live/start", form={"video": video, "mavlink": f"udpin:127.0.0.1:{port}"})
    page.goto(f"{url}live/")
    start_s = now_s()
    with publishing(flight, video, start_s + 0.3), running(lambda stop: send_telemetry(flight, port, start_s, stop)):
        page.locator("#alerts button", has_text="views").first.wait_for()
    serve()
    page.get_by_text("cocoascout stopped during this watch").wait_for()
    page.get_by_role("link", name="Open the results").click()
    page.locator("iframe").wait_for()
    assert page.locator(".notice").all_inner_texts()[0].startswith("This watch was cut short")
    page.goto(url)
    page.get_by_text("Cut short").wait_for()
    page.close()
    (entry,), _faults = library.surveys.entries()
    with store.reading(entry.results) as opened:
        assert opened.source().run != LIVE_RUN and opened.evidence().judged_ha
