import csv
import json
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import psutil
import pytest
import shapely
from distributed import LocalCluster

from cocoascout.field.log.events import Action
from cocoascout.field.log.verdicts import Verdict
from cocoascout.field.shapes import collection, feature
from cocoascout.jobs.campaign import STAMP_FILE, run_campaign
from cocoascout.jobs.cluster import run_tasks
from cocoascout.jobs.survey import run_survey
from cocoascout.missions.simulated.card_writer import write_stills
from cocoascout.missions.simulated.farm import Outbreak, grow_farm
from cocoascout.missions.simulated.flight import SimulatedFlight
from cocoascout.results.folder import ResultsFolder
from tests.mapping.farms import degrees, features

ODD_NAME = "N'Guessan #1 Bouaflé 100%"
NAMES = (ODD_NAME, "again", "elsewhere")


@pytest.fixture(scope="module")
def flights(tmp_path_factory):
    """One farm flown twice with different GPS errors, another farm, and a folder with no flight in it."""
    folder = tmp_path_factory.mktemp("flights")
    farm = grow_farm(11, side_m=40, margin_m=36, outbreaks=[Outbreak(5, 5, 5)])
    settings = ({"gps_offset_m": (-2, 1)}, {"gps_offset_m": (2, -2)}, {"lon": -5.5})
    for seed, (name, setting) in enumerate(zip(NAMES, settings)):
        write_stills(SimulatedFlight(farm, seed, size_px=(800, 600), **setting), folder / name)
    (folder / "broken").mkdir()
    (folder / "broken" / "DJI_0001.JPG").write_bytes(b"not a photo")
    return folder


def kill_a_worker_mid_flight(workers, out):
    """Returns the name of the flight that it had."""
    for _ in range(20_000):
        for worker in workers:
            for path in (file.path for file in worker.open_files() if file.path.endswith("survey.sqlite")):
                worker.kill()
                worker.wait()
                return next(name for name in NAMES if path.startswith(str(out / name)))
        time.sleep(0.01)
    raise AssertionError("no worker began a flight")


@pytest.fixture(scope="module")
def campaign(flights, tmp_path_factory):
    out = tmp_path_factory.mktemp("district").resolve()
    with ExitStack() as stack:
        scheduler = LocalCluster(n_workers=0, host="127.0.0.1", protocol="tcp", dashboard_address="127.0.0.1:0")
        address = stack.enter_context(scheduler).scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny", "--nthreads=1"]
        command += ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        pool = stack.enter_context(ThreadPoolExecutor())
        workers = [psutil.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        for worker in workers:
            stack.callback(lambda worker=worker: worker.is_running() and (worker.kill(), worker.wait()))
        scheduler.wait_for_workers(2, timeout=120)
        running = pool.submit(run_campaign, flights, out, scheduler=address)
        lost = kill_a_worker_mid_flight(workers, out)
        was_finished = (out / lost / STAMP_FILE).exists()
        return SimpleNamespace(out=out, was_finished=was_finished, district=running.result(300))


def test_a_killed_workers_flight_is_retried_and_results_equal_surveying_one_by_one(flights, campaign, tmp_path):
    assert not campaign.was_finished
    assert list(campaign.district.failures) == ["broken"]
    for name in NAMES:
        assert run_survey(flights / name, tmp_path / name).suspects
        for file in ("suspects.geojson", "zones.geojson"):
            assert (campaign.out / name / file).read_bytes() == (tmp_path / name / file).read_bytes()


def test_an_outbreak_that_two_flights_saw_is_counted_once(campaign):
    outbreaks = [f["properties"] for f in features(campaign.out / "suspects.geojson")]
    real = [outbreak for outbreak in outbreaks if outbreak["area_m2"] > 40]  # the rest are the model's false alarms
    seen_by = sorted(sorted({sighting["flight"] for sighting in outbreak["seen_as"]}) for outbreak in real)
    assert seen_by == [[ODD_NAME, "again"], ["elsewhere"]]


def test_the_map_names_the_failure_and_drills_down_to_a_farm(campaign, open_page):
    page = open_page((campaign.out / "map.html").as_uri())
    page.get_by_role("tab", name="Flights").click()
    assert page.locator("li b").all_inner_texts() == ["broken"]
    page.get_by_role("tab", name="Plots").click()
    page.get_by_role("searchbox").fill("bouafle")
    page.get_by_role("button", name=ODD_NAME).click()
    page.get_by_role("link", name=f"Open the map of {ODD_NAME}").click()
    page.get_by_role("tab", name="Suspects").wait_for()
    assert page.locator("h1").inner_text() == ODD_NAME


def test_finished_flights_are_not_redone_and_new_verdicts_show(flights, campaign, run, tmp_path):
    cards = shutil.copytree(flights, tmp_path / "cards", ignore=shutil.ignore_patterns("broken"))
    out = shutil.copytree(campaign.out, cards / "results")
    suspect = features(out / "again" / "suspects.geojson")[0]
    ResultsFolder(out / "again").record_verdicts([Verdict(suspect["properties"]["id"], Action.CONFIRMED)])
    (out / "elsewhere" / "survey.sqlite").write_bytes(b"damaged" * 100)
    result = run("campaign", cards, "--out", out, fails=True)
    assert "Surveying" not in result.stderr
    assert "\n1 confirmed" in result.stdout
    assert f"elsewhere failed: {out / 'elsewhere' / 'survey.sqlite'} is damaged" in result.stderr


def test_the_local_cluster_gives_each_flight_its_own_plots(flights, campaign, run, tmp_path):
    cards = shutil.copytree(flights / "again", tmp_path / "cards" / "again").parent
    shutil.copytree(campaign.out / "again", tmp_path / "out" / "again")
    boxes = {"=Flown": (-20, -20, 20, 20), "Waiting": (500, 0, 600, 100)}
    frame = SimulatedFlight(None).frame
    plots = collection(feature(degrees(shapely.box(*box), frame), {"name": name}) for name, box in boxes.items())
    (tmp_path / "plots.geojson").write_text(json.dumps(plots))
    run("campaign", cards, "--out", tmp_path / "out", "--plots", tmp_path / "plots.geojson")
    own = json.loads((tmp_path / "out" / "again" / "summary.json").read_bytes())["plots"]
    assert [plot["plot"] for plot in own] == ["=Flown"]
    rows = csv.DictReader((tmp_path / "out" / "plots.csv").read_text(encoding="utf-8-sig").splitlines())
    table = [(row["plot"], row["flights"], row["suspected"] != "0", float(row["unseen_ha"])) for row in rows]
    assert table == [("'=Flown", "again", True, 0), ("Waiting", "", False, 1)]


def test_the_local_cluster_listens_on_loopback_alone_and_outlives_a_faulty_task():
    results = {}
    for name, failure in run_tasks(int, {"faulty": "x", "sound": "0"}, "local", 1):
        results[name] = failure
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        listening = [c.laddr.ip for process in family for c in process.net_connections() if c.status == "LISTEN"]
        assert len(listening) >= 3
        assert set(listening) == {"127.0.0.1"}
    assert "ValueError" in str(results["faulty"])
    assert not results["sound"]


def test_mistakes_are_named(flights, campaign, run, tmp_path, monkeypatch):
    assert "no subfolders" in run("campaign", flights / "again", "--out", tmp_path, fails=True).stderr
    for out in (flights, flights / "again" / "results", campaign.out / "again"):
        assert "folder of its own" in run("campaign", flights, "--out", out, fails=True).stderr
    monkeypatch.setattr("cocoascout.jobs.cluster.CONNECT_S", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert address in run("campaign", flights, "--out", tmp_path, "--scheduler", address, fails=True).stderr
