"""The server's memory during a large upload, and how fast pages answer while a survey runs.

Run from the checkout: python -m benchmarks.web [--gigabytes 5] [--flight FOLDER]
"""

import argparse
import http.client
import io
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart

from cocoascout.missions.simulated.card_writer import write_stills
from cocoascout.missions.simulated.farm import Outbreak, grow_farm
from cocoascout.missions.simulated.flight import SimulatedFlight

FILES = 3
"""Sent at once, as the page does."""
PAUSE_S = 0.05


class Server:
    def __init__(self, url, pid):
        self.address, self.process = urlsplit(url).netloc, psutil.Process(pid)

    def ask(self, method, path, body=None, headers=()):
        with closing(http.client.HTTPConnection(self.address)) as connection:
            connection.request(method, path, body, dict(headers))
            answer = connection.getresponse()
            content = answer.read()
        assert answer.status == 200, (path, content)
        return json.loads(content) if answer.headers.get_content_type() == "application/json" else content

    def post(self, path, /, **fields):
        boundary, body = encode_multipart(fields)
        return self.ask("POST", path, body, {"Content-Type": f"multipart/form-data; boundary={boundary}"})

    def is_working_on(self, page):
        return self.ask("GET", page.replace("/surveys/", "/jobs/").rstrip("/"))["active"]


def upload(server, gigabytes):
    size = round(gigabytes * 1e9 / FILES)
    listing = json.dumps({"files": [{"path": f"card/{n}.MP4", "size": size, "modified_ms": 0} for n in range(FILES)]})
    before = peak = server.process.memory_info().rss
    began_s, cpu_s = time.perf_counter(), sum(server.process.cpu_times()[:2])
    begun = server.post("/uploads", name="Large", listing=FileStorage(io.BytesIO(listing.encode()), "listing"))
    piece = os.urandom(begun["piece_bytes"])

    def send(index):
        offset = 0
        while offset < size:
            offset = server.ask("PUT", f"/uploads/{begun['id']}/{index}/{offset}", piece[: size - offset])["received"]

    with ThreadPoolExecutor(FILES) as pool:
        lanes = [pool.submit(send, index) for index in range(FILES)]
        while not all(lane.done() for lane in lanes):
            peak = max(peak, server.process.memory_info().rss)
            time.sleep(0.02)
        for lane in lanes:
            lane.result()
    seconds, cpu_s = time.perf_counter() - began_s, sum(server.process.cpu_times()[:2]) - cpu_s
    print(f"Upload of {gigabytes:g} GB: {seconds:.0f} s, {cpu_s:.0f} s of the server's CPU")
    print(f"Server memory: {before / 1e6:.0f} MB, and at most {(peak - before) / 1e6:.0f} MB more (goal: under 200)")


def time_pages(server, pages, carry_on):
    times_ms = defaultdict(list)
    while carry_on(times_ms):
        for name, path in pages.items():
            began_s = time.perf_counter()
            server.ask("GET", path)
            times_ms[name].append(1000 * (time.perf_counter() - began_s))
            time.sleep(PAUSE_S)
    return times_ms


def latency(server, flight):
    demo = server.post("/demo")["go"]
    while server.is_working_on(demo):
        time.sleep(0.5)
    pages = {"surveys": "/", "new": "/new", "survey": demo}
    pages |= {name: demo + name for name in ("map", "review", "review.json", "scouts", "orders", "details")}
    idle = time_pages(server, pages, lambda times_ms: len(times_ms["new"]) < 10)
    job = server.post("/in-place", name="Busy", path=str(flight.resolve()))["go"]
    busy = time_pages(server, pages | {"progress": job}, lambda _: server.is_working_on(job))
    print(f"{'Page':12} {'idle median':>12} {'busy median':>12} {'ratio':>6} {'slowest':>8}  (ms; goal: 300)")
    for name, times_ms in busy.items():
        at_rest, at_work = statistics.median(idle[name] or [float("nan")]), statistics.median(times_ms)
        print(f"{name:12} {at_rest:12.0f} {at_work:12.0f} {at_work / at_rest:6.1f} {max(times_ms):8.0f}")
    print(f"Requests during the job: {sum(map(len, busy.values()))}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=5)
    parser.add_argument("--flight", type=Path, help="To survey while pages are timed. By default, a simulated one.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        flight = given.flight or Path(scratch, "card")
        if not given.flight:
            write_stills(SimulatedFlight(grow_farm(2, side_m=140, outbreaks=[Outbreak(10, 5, 6)])), flight)
        options = ["--home", str(Path(scratch, "home")), "--port", "0", "--no-browser"]
        with subprocess.Popen([sys.executable, "-m", "cocoascout", "serve", *options], stdout=subprocess.PIPE) as child:
            try:
                server = Server(child.stdout.readline().decode().strip(), child.pid)
                if given.gigabytes:
                    upload(server, given.gigabytes)
                latency(server, flight)
            finally:
                child.kill()


if __name__ == "__main__":
    main()
