"""The demo's flight, flown live on this computer."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from cocoascout.core.progress import Progress
from cocoascout.jobs.demo import demo_flight
from cocoascout.missions.simulated.card_writer import write_plots
from cocoascout.stream.clock import now_s
from cocoascout.stream.simulated_aircraft import LOOPBACK, free_udp_port, send_telemetry, send_video
from cocoascout.stream.watch import Watch, WatchSettings

SIZE_PX = (1024, 576)
LEAD_S = 2.0
VIDEO_DELAY_S = 0.6


@contextmanager
def watched_demo(folder: Path, progress: Progress) -> Iterator[tuple[Watch, Path]]:
    """A watch to start at once, and a new subfolder for it. It stops when the flight ends."""
    flight = replace(demo_flight(), size_px=SIZE_PX)
    out, video_port, telemetry_port = folder / time.strftime("live-%Y-%m-%d-%H%M%S"), free_udp_port(), free_udp_port()
    out.mkdir(parents=True, exist_ok=True)
    write_plots(flight, plots := out / "simulated-plot.geojson", "Parcelle simulée")
    url = f"udp://{LOOPBACK}:{video_port}"
    watch = Watch(WatchSettings(url, f"udpin:{LOOPBACK}:{telemetry_port}", plots=plots, simulated=True), progress)
    start_s = now_s() + LEAD_S

    def film() -> None:
        try:
            send_video(flight, url, start_s + VIDEO_DELAY_S, watch.stopping)
        finally:
            watch.stop()

    radio = threading.Thread(target=send_telemetry, args=(flight, telemetry_port, start_s, watch.stopping))
    threads = radio, threading.Thread(target=film)
    for thread in threads:
        thread.start()
    try:
        yield watch, out
    finally:
        watch.stop()
        for thread in threads:
            thread.join()
