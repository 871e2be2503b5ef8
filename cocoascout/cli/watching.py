"""Sees a live watch through in a terminal: serves its page, reports what happens, and ends it cleanly on Ctrl-C."""

import signal
import time
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from pathlib import Path

import click

from cocoascout.cli.console import note
from cocoascout.cli.results_report import report
from cocoascout.core.i18n import Message, _
from cocoascout.results.outputs import MAP_FILE
from cocoascout.results.watch_files import AlertFolder
from cocoascout.stream.watch import Watch
from cocoascout.web.access import Access
from cocoascout.web.live import live_app
from cocoascout.web.server import serving

POLL_S = 0.2
FAREWELL_S = 0.5
"""Time for an open page to learn that the results are saved."""
ENDINGS = ("SIGINT", "SIGTERM", "SIGBREAK")


def run_watch(watch: Watch, out: Path, *, port: int | None, browser: bool, typed_url: str = "") -> None:
    """Start the watch. Whatever happens after that, it is stopped and writes its results."""
    access = Access()
    with _running(watch, out), serving(live_app(watch, access), access, port) as url:
        note(_("Watching at {url} (Ctrl-C stops it and writes the results)", url=url))
        if key := watch.video.address.key:
            # A key that the user chose is used again and again, so it must not reach a log.
            address = watch.video.address.location.replace(key, "…" if key in typed_url else key)
            note(_("In the DJI app, start an RTMP live stream to {address}", address=address))
        if browser:
            click.launch(url)
        _narrate(watch)
        time.sleep(FAREWELL_S)
    findings, page = watch.outcome.result(), out / MAP_FILE
    if not watch.has_had_video:
        note(_("No video came. Check its address, and that the stream was started."))
    report(out, findings)
    alerts = AlertFolder(out)
    if watch.alerts.loose.unplaced or (alerts.maps and not watch.map.evidence.sites):
        page = page if watch.map.evidence.sites else alerts.page
        note(_("Alerts with no position: {count}", count=watch.alerts.loose.unplaced))
        note(_("They are on the picture map: {page}", page=alerts.page))
        note(_("Survey the flight's card into this results folder to give them positions."))
    if browser:
        click.launch(str(page.resolve()))


def _narrate(watch: Watch) -> None:
    told: list[Message] = []
    named: set[str] = set()
    while not (wait([watch.outcome], POLL_S).done or watch.stopping.is_set()):
        problems = watch.problems
        for problem in problems:
            if problem not in told:
                note(problem)
        if told and not problems:
            note(_("Video and telemetry are arriving."))
        told = problems
        for alert in watch.alerts.standing():
            if alert.id not in named and alert.suspect:
                lon, lat = (f"{degrees:.6f}" for degrees in alert.suspect.lonlat)
                note(_("Suspect {id} at {lat}, {lon}.", id=alert.id, lat=lat, lon=lon))
            elif alert.id not in named:
                file = AlertFolder(watch.out).picture(alert.id)
                note(_("Declining canopy seen, with no position: {file}", file=file))
            named.add(alert.id)
    note(_("Writing the map"))
    while not wait([watch.outcome], POLL_S).done:  # Windows delivers no signal during an endless wait
        pass


@contextmanager
def _running(watch: Watch, out: Path) -> Iterator[None]:
    """A second Ctrl-C does not cut the writing short."""
    numbers = [getattr(signal, name) for name in ENDINGS if hasattr(signal, name)]
    before = {number: signal.signal(number, lambda *_ignored: watch.stop()) for number in numbers}
    try:
        watch.start(out)
        yield
    finally:
        watch.stop()
        wait([watch.outcome])
        for number, handler in before.items():
            signal.signal(number, handler)
