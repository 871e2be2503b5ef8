"""The form that starts a watch, whose flight becomes a survey of the library."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from flask import Blueprint, Response, abort, current_app, render_template, request

from cocoascout.core.codes import kept_code
from cocoascout.core.i18n import _
from cocoascout.missions.options import CardOptions
from cocoascout.stream.addresses import KEY_LENGTH, without_password
from cocoascout.web.access import is_at_this_computer
from cocoascout.web.library import SavedSurvey, SurveySettings, tidy_name
from cocoascout.web.live import CurrentWatch
from cocoascout.web.pages.common import done, library, models, sent, typed_number
from cocoascout.web.server import network_addresses
from cocoascout.web.uploads import RECORDING

if TYPE_CHECKING:
    from cocoascout.stream.watch import Watch

pages = Blueprint("start_watch", __name__, url_prefix="/live")
KEY_FILE = ".stream-key"
"""The app on the controller remembers its address, so the key stays the same from one flight to the next."""
KEPT_FIELDS = ("name", "source", "listen_on", "video", "mavlink", "focal_35mm", "udp")


@pages.get("/")
def page() -> str:
    current = _current()
    if current.watch and current.results:
        return render_template(
            "live/watch.html", watch=current.watch, results=f"/surveys/{current.results.parent.name}/"
        )
    if not is_at_this_computer():
        return render_template("live/start.html", is_elsewhere=True)
    addresses = network_addresses("0.0.0.0")
    return render_template("live/start.html", typed=current.typed, plot_files=current.plot_files, addresses=addresses)


@pages.post("/start")
def start() -> Response:
    # The addresses name this computer's files, ports and network, which a visitor with the token has no say over.
    if not is_at_this_computer():
        abort(403, _("Start the watch at the computer that runs cocoascout. You can then follow it here."))
    current, model = _current(), models().adopted()
    with current.starting:
        if current.results:
            abort(409, _("A watch is already running. Stop it first."))
        name = tidy_name(request.form.get("name", "").strip() or _("Live flight"))
        with _plots(current) as plots:
            watch = _watch(plots, models().find(model))
            files = [plots, *plots.parent.iterdir()] if plots else []
            current.plot_files = {path.name: path.read_bytes() for path in files}
        current.typed = {field: request.form.get(field, "") for field in KEPT_FIELDS}
        current.typed["video"] = without_password(current.typed["video"])
        entry = library().surveys.add(SurveySettings(name, flight=RECORDING, model=model))
        try:
            watch.start(entry.results, name)
        finally:
            watch.outcome.add_done_callback(lambda _outcome: _drop_if_empty(entry, watch))
        current.watch = watch
    return done()


def _watch(plots: Path | None, model: Path) -> "Watch":
    from cocoascout.stream.watch import Watch, WatchSettings

    form = request.form
    settings = WatchSettings(
        form.get("video", ""),
        form.get("mavlink", "").strip() or None,
        udp="udp" in form,
        plots=plots,
        model=model,
        lens=CardOptions(focal_35mm=typed_number("focal_35mm")),
    )
    if form.get("source") == "push":
        key = kept_code(library().home / KEY_FILE, KEY_LENGTH)
        settings = replace(settings, video=form.get("listen_on", ""), mavlink=None, listen=True, stream_key=key)
    return Watch(settings)


@contextmanager
def _plots(current: CurrentWatch) -> Iterator[Path | None]:
    """Those just sent, or else the last watch's if they are asked for again."""
    with sent("plots") as plots, TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        if plots is None and "same_plots" in request.form and current.plot_files:
            for name, content in current.plot_files.items():
                Path(folder, name).write_bytes(content)
            plots = Path(folder, next(iter(current.plot_files)))
        yield plots


def _drop_if_empty(entry: SavedSurvey, watch: "Watch") -> None:
    if not (watch.has_had_video or watch.has_had_telemetry):
        shutil.rmtree(entry.folder, ignore_errors=True)


def _current() -> CurrentWatch:
    current: CurrentWatch = current_app.config["CURRENT_WATCH"]
    return current
