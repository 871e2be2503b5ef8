import json
import signal
import sys

import pytest

from cocoascout.missions.options import CardOptions
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.watch_files import UNFINISHED_FILE, AlertFolder
from cocoascout.stream.clock import now_s
from cocoascout.stream.simulated_aircraft import free_udp_port, send_telemetry
from tests.stream.rig import (
    Shuttle,
    command,
    free_tcp_port,
    from_outbreak_m,
    publishing,
    running,
    small_flight,
    wait_for,
    write_clip,
)

SECRET = b"s3cret"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")


def outbreak_ids(results):
    features = json.loads((results / "suspects.geojson").read_bytes())["features"]
    return [f["properties"]["id"] for f in features if from_outbreak_m(f["geometry"]["coordinates"]) < 7]


@posix_only
def test_a_watch_outlives_its_links_and_ctrl_c_writes_the_results(server, tmp_path):
    flight, out, port = Shuttle(small_flight()), tmp_path / "out", free_udp_port()
    options = "--mavlink", f"udpin:127.0.0.1:{port}", "--out", out, "--no-browser", "--port", 0
    with command(tmp_path / "log", "watch", server.read_url, *options) as watch:
        start_s = now_s()
        with publishing(flight, server.publish_url, start_s + 0.5):
            with running(lambda stop: send_telemetry(flight, port, start_s, stop)):
                found = wait_for(watch.found, "for the outbreak")
            server.kill()
            wait_for(lambda: len(watch.state()["problems"]) == 2, "for both losses to be noticed")
            shown = watch.get("live/") + watch.get("live/state") + watch.get("live/layers")
            server.start()
            with running(lambda stop: send_telemetry(flight, port, start_s, stop)):
                frame = watch.state()["frame"]
                wait_for(lambda: (state := watch.state())["frame"] > frame + 1 and not state["problems"])
                watch.process.send_signal(signal.SIGINT)
                assert watch.process.wait(90) == 0
    assert set(found) & set(outbreak_ids(out)) and (out / "map.html").is_file()
    assert (out / "imagery.tif").is_file()
    assert SECRET not in shown and not [p for p in tmp_path.rglob("*") if p.is_file() and SECRET in p.read_bytes()]
    assert {view.file for view in ResultsFolder(out).evidence.sites[0].views} <= {
        p.name for p in (out / "recording").iterdir()
    }


def test_after_a_kill_the_results_open_and_the_recording_can_be_surveyed(server, tmp_path, run):
    flight, out, port = Shuttle(small_flight()), tmp_path / "out", free_udp_port()
    options = "--mavlink", f"udpin:127.0.0.1:{port}", "--out", out, "--no-browser", "--port", 0
    with command(tmp_path / "log", "watch", server.read_url, *options) as watch:
        start_s = now_s()
        with (
            publishing(flight, server.publish_url, start_s + 0.3),
            running(lambda stop: send_telemetry(flight, port, start_s, stop)),
        ):
            wait_for(watch.found, "for the outbreak")
            watch.process.kill()
    assert outbreak_ids(out) and ResultsFolder(out).evidence.sites
    run("survey", out / "recording", "--out", out)
    assert outbreak_ids(out)
    clip = next((out / "recording").glob("*.ts"))
    assert "another flight" in run("watch", clip, "--out", out, "--no-browser", fails=True).output


def test_a_file_is_replayed_to_its_end(tmp_path, run):
    clip = write_clip(small_flight(), tmp_path / "clip.mp4", 2)
    result = run("watch", clip, "--out", tmp_path / "out", "--no-browser", "--port", 0, "--hfov", 70)
    assert CardOptions().with_camera_file(tmp_path / "out" / "recording" / "camera.toml").hfov_deg == 70
    assert "says nothing about the farm's health" in result.stderr
    assert (tmp_path / "out" / "map.html").is_file() and list((tmp_path / "out" / "recording").glob("*.ts"))


@posix_only
def test_listen_shows_the_address_to_type_but_not_a_key_of_the_users_own(tmp_path):
    url = f"rtmp://127.0.0.1:{free_tcp_port()}/live/s3cret-of-ours"
    with command(
        tmp_path / "log", "watch", url, "--listen", "--out", tmp_path / "out", "--no-browser", "--port", 0
    ) as watch:
        with publishing(Shuttle(small_flight()), url, now_s()):
            wait_for(lambda: watch.state()["picture_map"], "for the picture map")
        watch.process.send_signal(signal.SIGINT)
        assert watch.process.wait(90) == 0
    assert url.removesuffix("s3cret-of-ours") in watch.log.read_text(encoding="utf-8")
    assert AlertFolder(tmp_path / "out").maps and not (tmp_path / "out" / UNFINISHED_FILE).exists()
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and SECRET in path.read_bytes()]


def test_bad_settings_are_refused_before_anything_is_written(tmp_path, run):
    out, url = tmp_path / "out", "rtsp://127.0.0.1:9/drone"
    assert "neither a file" in run("watch", tmp_path / "absent.mp4", "--out", out, fails=True).output
    assert "not understood" in run("watch", url, "--mavlink", "14550", "--out", out, fails=True).output
    assert not out.exists()


@posix_only
def test_the_live_demo_needs_no_drone_and_no_server(tmp_path):
    with command(tmp_path / "log", "demo", "--live", "--no-browser", "--out", tmp_path / "demo") as demo:
        wait_for(lambda: json.loads(demo.get("live/layers"))["judged"]["properties"]["hectares"] > 0)
        demo.process.terminate()
        assert demo.process.wait(90) == 0
    (out,) = (tmp_path / "demo").iterdir()
    assert ResultsFolder(out).evidence.simulated
