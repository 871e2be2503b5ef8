"""Times `cocoascout watch` on a simulated flight that mediamtx serves over RTSP. Needs mediamtx on PATH.

python -m benchmarks.live keep-up    1080p at 30 frames a second, with the page open in Chromium
python -m benchmarks.live faults     seconds to resume after the server, the publisher and the telemetry each fail
python -m benchmarks.live memory     resident memory over 30 minutes, then kill -9
"""

import argparse
import itertools
import json
import shutil
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
import psutil

from cocoascout.missions.videos.video_files import index_video
from cocoascout.results.folder import ResultsFolder
from cocoascout.stream.clock import now_s
from cocoascout.stream.simulated_aircraft import free_udp_port, send_telemetry
from tests.stream.rig import Command, MediaServer, Shuttle, command, running, small_flight, wait_for, write_clip

PERIOD_S = 60
OUTAGE_S = 10
# Each frame's arrival is reckoned from before the request that tells of it, so the delay is never understated.
STOPWATCH = """
const arrivals = new Map(), plain = fetch;
window.delays = {};
window.fetch = async (...request) => {
  const asked = performance.now() / 1000, response = await plain(...request);
  if (request[0] === "/live/state") {
    const { frame, health } = await response.clone().json();
    arrivals.set(frame, Math.max(arrivals.get(frame) ?? -Infinity, asked - health.frame_age_s));
  }
  return response;
};
document.addEventListener("load", ({ target }) => {
  const frame = Number(target.src?.split("?")[1]);
  const painted = () => (delays[frame] = performance.now() / 1000 - arrivals.get(frame));
  if (target.id === "frame") requestAnimationFrame(painted);
}, true);
"""


@dataclass
class Stage:
    server: MediaServer
    watch: Command
    out: Path
    flight: Shuttle
    clip: Path
    port: int
    start_s: float

    def telemetry(self):
        return running(lambda stop: send_telemetry(self.flight, self.port, self.start_s, stop))

    def video(self):
        """Loops a clip that is encoded already, which costs next to nothing."""

        def publish(stop):
            while not stop.wait(0.05):
                with suppress(av.FFmpegError):
                    self._loop(stop)

        return running(publish)

    def _loop(self, stop):
        begun_s, options = now_s(), {"rtsp_transport": "tcp"}
        with av.open(self.clip) as clip, av.open(self.server.publish_url, "w", "rtsp", options=options) as output:
            stream = output.add_stream_from_template(clip.streams.video[0])
            for lap in itertools.count(int((begun_s - self.start_s) / PERIOD_S)):
                clip.seek(0)
                for packet in (packet for packet in clip.demux() if packet.size):
                    packet.pts = packet.dts = packet.pts + round(lap * PERIOD_S / packet.time_base)
                    if (due_s := self.start_s + float(packet.pts * packet.time_base)) >= begun_s:
                        if stop.wait(max(due_s - now_s(), 0)):
                            return
                        packet.stream = stream
                        output.mux(packet)


@contextmanager
def staged(size_px, frames_per_s):
    speed_m_s = small_flight().speed_m_s * 2 * small_flight().duration_s / PERIOD_S
    flight, port = Shuttle(small_flight(size_px=size_px, speed_m_s=speed_m_s)), free_udp_port()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        folder = Path(scratch)
        clip = write_clip(flight, folder / "clip.mp4", PERIOD_S, frames_per_s, preset="superfast", bf="0")
        print(f"{size_px[0]}x{size_px[1]}, {frames_per_s} frames/s, {8e-6 * clip.stat().st_size / PERIOD_S:.1f} Mbit/s")
        server = MediaServer(folder)
        server.start()
        stack.callback(server.kill)
        options = "--mavlink", f"udpin:127.0.0.1:{port}", "--out", folder / "out", "--no-browser", "--port", 0
        watch = stack.enter_context(command(folder / "log", "watch", server.read_url, *options))
        yield Stage(server, watch, folder / "out", flight, clip, port, now_s())


def keep_up():
    from playwright.sync_api import sync_playwright

    with staged((1920, 1080), 30) as stage, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"]).new_page()
        page.add_init_script(STOPWATCH)
        page.goto(stage.watch.url)
        process = psutil.Process(stage.watch.process.pid)
        with stage.telemetry(), stage.video():
            wait_for(lambda: stage.watch.state()["frame"])
            first, started_s, busy_s = stage.watch.state(), now_s(), sum(process.cpu_times()[:2])
            page.wait_for_timeout(PERIOD_S * 1000)
            last, seconds, busy_s = stage.watch.state(), now_s() - started_s, sum(process.cpu_times()[:2]) - busy_s
            page.wait_for_timeout(2000)
            shown = page.evaluate("delays")
        stopped_s = now_s()
        stage.watch.process.terminate()
        stage.watch.process.wait()
        health, delays_s = last["health"], [shown.get(str(n), np.inf) for n in range(first["frame"], last["frame"])]
        print(f"decoded {(health['decoded'] - first['health']['decoded']) / seconds / 30:.1%} of the frames sent")
        print(f"stale {health['stale']}, damaged {health['damaged']}, analysed {len(delays_s) / seconds:.1f} a second")
        print(f"on the page within 1 s: {np.mean(np.less(delays_s, 1)):.1%}; median {np.median(delays_s):.2f} s")
        print(f"the watch used {busy_s / seconds:.2f} cores, and ended {now_s() - stopped_s:.1f} s after the signal")


def faults():
    with staged((640, 360), 10) as stage:
        watch = stage.watch

        def resume(what, is_back):
            returned_s = now_s()
            wait_for(lambda: is_back(watch.state()["health"]))
            print(f"{what}: resumed in {now_s() - returned_s:.1f} s; alert kept: {set(found) <= set(watch.found())}")

        with stage.telemetry():
            with stage.video():
                found = wait_for(watch.found)
                stage.server.kill()
                time.sleep(OUTAGE_S)
                stage.server.start()
                resume("server killed", lambda health: health["frame_age_s"] < OUTAGE_S / 2)
            time.sleep(OUTAGE_S)
            with stage.video():
                resume("publisher quit", lambda health: health["frame_age_s"] < OUTAGE_S / 2)
        with stage.video():
            time.sleep(OUTAGE_S)
            with stage.telemetry():
                resume("telemetry lost", lambda health: health["position_age_s"] < 1)


def memory(minutes=30):
    with staged((640, 360), 10) as stage, stage.telemetry(), stage.video():
        process, resident_mb, map_number = psutil.Process(stage.watch.process.pid), [], None
        for second in range(60 * minutes):
            time.sleep(max(stage.start_s + second - now_s(), 0))
            state = stage.watch.state()
            if state["frame"]:
                stage.watch.get("live/frame.jpg")
            if state["map"] != map_number:
                map_number, _ = state["map"], stage.watch.get("live/layers")
            resident_mb.append(process.memory_info().rss / 1e6)
        by_minute = np.median(np.reshape(resident_mb, (minutes, 60)), axis=1)
        print(f"MB by minute: {by_minute.round().astype(int).tolist()}; {state['frame']} frames analysed")
        print(f"last minute over the third: {by_minute[-1] / by_minute[2]:.2f}")
        process.kill()
        process.wait()
        recorded_s = sum(index_video(path).times_s[-1] for path in (stage.out / "recording").glob("*.ts"))
        views = sum(len(site.views) for site in ResultsFolder(stage.out).evidence.sites)
        suspects = len(json.loads((stage.out / "suspects.geojson").read_bytes())["features"])
        print(f"after kill -9: {recorded_s / len(resident_mb):.1%} of the video, {views} views, {suspects} suspects")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    benchmarks = {"keep-up": keep_up, "faults": faults, "memory": memory}
    parser.add_argument("benchmark", choices=benchmarks)
    benchmarks[parser.parse_args().benchmark]()
