"""A small simulated flight, a real media server to carry it, and ways to wait for things."""

import json
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import av
import numpy as np
import pytest

from cocoascout.missions.simulated.farm import Outbreak, grow_farm
from cocoascout.missions.simulated.flight import SimulatedFlight
from cocoascout.stream.simulated_aircraft import LOOPBACK, free_udp_port, send_video

OUTBREAK = Outbreak(-6, -8, 6)
PASSWORD = "s3cret@#word"
PATIENCE_S = 90


@cache
def small_flight(**changes):
    farm = grow_farm(1, side_m=48, m_per_px=0.06, outbreaks=[OUTBREAK])
    return SimulatedFlight(farm, **{"seed": 3, "size_px": (640, 360), "height_above_takeoff_m": 46.0} | changes)


@dataclass(frozen=True)
class Shuttle:
    """A flight flown to and fro without end, so that a slow machine gets another chance at every spot."""

    flight: SimulatedFlight
    duration_s: float = 1e6

    @property
    def size_px(self):
        return self.flight.size_px

    def _folded_s(self, time_s):
        return self.flight.duration_s - abs(time_s % (2 * self.flight.duration_s) - self.flight.duration_s)

    def render(self, time_s):
        return self.flight.render(self._folded_s(time_s))

    def fix(self, time_s):
        return self.flight.fix(self._folded_s(time_s))


def from_outbreak_m(lonlat):
    return float(np.hypot(*(small_flight().frame.to_xy(lonlat) - (OUTBREAK.east_m, OUTBREAK.north_m))))


def wait_for(condition, what=""):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (outcome := condition()):
        assert time.monotonic() < deadline_s, f"gave up waiting {what}"
        time.sleep(0.05)
    return outcome


@contextmanager
def running(work):
    """Run `work(stop)` on a thread. Its failure fails the test."""
    stop, errors = threading.Event(), []

    def run():
        try:
            work(stop)
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield stop
    finally:
        stop.set()
        thread.join()
    if errors:
        raise errors[0]


def publishing(flight, url, start_s, **options):
    """Like a camera, it tries again when the server goes."""

    def publish(stop):
        while not stop.wait(0.1):
            with suppress(av.FFmpegError):
                send_video(flight, url, start_s, stop, **options)

    return running(publish)


@contextmanager
def pushing(flight, url, seconds=2, pause_s=0):
    """The flight's first seconds, from FFmpeg's RTMP client. It never connects a second time."""
    with tempfile.TemporaryDirectory() as folder:
        clip = write_clip(flight, Path(folder, "clip.mp4"), seconds, frames_per_s=5, bf="0")
        with subprocess.Popen(
            [sys.executable, Path(__file__).with_name("pusher.py"), clip, url, str(pause_s)]
        ) as pusher:
            try:
                yield
            finally:
                pusher.kill()


def write_clip(flight, path, seconds, frames_per_s=10, codec="libx264", **options):
    with av.open(str(path), "w") as output:
        stream = output.add_stream(codec, frames_per_s, {"preset": "veryfast", "g": str(frames_per_s)} | options)
        stream.codec_context.width, stream.codec_context.height = flight.size_px
        for tick in range(round(seconds * frames_per_s)):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(flight.render(tick / frames_per_s), "rgb24")))
        output.mux(stream.encode())
    return path


def free_tcp_port():
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


def free_udp_pair():
    """RTP takes an even port and the next."""
    while (port := free_udp_port()) % 2:
        pass
    return port


class MediaServer:
    """mediamtx on loopback. Anyone may publish; reading takes a password."""

    def __init__(self, folder: Path, transport="tcp"):
        rtp_port = free_udp_pair()
        self.rtsp_port, self.rtmp_port, self._settings = free_tcp_port(), free_tcp_port(), folder / "mediamtx.yml"
        self._settings.write_text(
            f"""
logLevel: error
rtspAddress: {LOOPBACK}:{self.rtsp_port}
rtspTransports: [{transport}]
rtpAddress: {LOOPBACK}:{rtp_port}
rtcpAddress: {LOOPBACK}:{rtp_port + 1}
rtmpAddress: {LOOPBACK}:{self.rtmp_port}
hls: false
webrtc: false
srt: false
authInternalUsers:
  - {{user: any, permissions: [{{action: publish}}]}}
  - {{user: crew, pass: "{PASSWORD}", permissions: [{{action: read}}]}}
paths: {{all_others: }}
""",
            encoding="utf-8",
        )
        self.publish_url = f"rtsp://{LOOPBACK}:{self.rtsp_port}/drone"
        self.read_url = f"rtsp://crew:{PASSWORD}@{LOOPBACK}:{self.rtsp_port}/drone"

    def start(self):
        self._process = subprocess.Popen(["mediamtx", self._settings], cwd=self._settings.parent)
        wait_for(lambda: self._answers(self.rtsp_port) and self._answers(self.rtmp_port), "for mediamtx")

    def kill(self):
        self._process.kill()
        self._process.wait()

    def _answers(self, port):
        assert self._process.poll() is None, "mediamtx did not start"
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, port)) == 0


@contextmanager
def media_server(folder, **options):
    if shutil.which("mediamtx") is None:
        pytest.skip("mediamtx is not on PATH: install it from conda-forge")
    server = MediaServer(folder, **options)
    server.start()
    try:
        yield server
    finally:
        server.kill()


class Command:
    """The real command, in a process of its own."""

    def __init__(self, process, log):
        self.process, self.log = process, log
        self.url = wait_for(lambda: re.search(r"http://\S+/", log.read_text(encoding="utf-8")), "for the page")[0]

    def get(self, path):
        with build_opener(ProxyHandler({})).open(self.url + path) as response:
            return response.read()

    def state(self):
        return json.loads(self.get("live/state"))

    def found(self):
        places = [(alert["id"], alert["place"]["at"]) for alert in self.state()["alerts"] if alert["place"]]
        return [name for name, at in places if from_outbreak_m(at[::-1]) < 6]


@contextmanager
def command(log, *arguments):
    with log.open("wb") as file:
        process = subprocess.Popen([sys.executable, "-m", "cocoascout", *map(str, arguments)], stdout=file, stderr=file)
        try:
            yield Command(process, log)
        finally:
            process.kill()
            process.wait()
