"""Starts, shows and stops one watch at a time."""

import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flask import Blueprint, Flask, Response, abort, redirect, render_template, request
from werkzeug.utils import secure_filename

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import _
from cocoascout.core.numbers import parse_number
from cocoascout.missions.options import CardOptions
from cocoascout.web.access import Access, is_at_this_computer
from cocoascout.web.base_app import create_base_app
from cocoascout.web.live.state import state_of

if TYPE_CHECKING:
    from cocoascout.stream.watch import Watch

MAX_NAME = 80


@dataclass
class CurrentWatch:
    """Holds the current watch."""

    new_results: Callable[[str], Path] | None = None
    """Makes an empty results folder for a name. Without it, the page only shows the watch that it was given."""
    watch: "Watch | None" = None
    starting: threading.Lock = field(default_factory=threading.Lock)

    @property
    def results(self) -> Path | None:
        """The folder that is being written."""
        return self.watch.out if self.watch and not self.watch.outcome.done() else None

    def close(self) -> None:
        """Stop the watch, and wait until its results are written."""
        if self.watch:
            self.watch.stop()
            wait([self.watch.outcome])


def live_app(watch: "Watch", access: Access) -> Flask:
    """The live page alone."""
    app = create_base_app(access)
    app.register_blueprint(live_blueprint(CurrentWatch(watch=watch)))
    app.add_url_rule("/", "home", lambda: redirect("/live/"))
    return app


def live_blueprint(current_watch: CurrentWatch) -> Blueprint:
    live = Blueprint("live", __name__, static_folder="static", template_folder="templates", url_prefix="/live")

    def current() -> "Watch":
        return current_watch.watch or abort(404)

    @live.get("/")
    def page() -> str:
        if current_watch.new_results and (current_watch.watch is None or current_watch.watch.outcome.done()):
            return render_template("live/start.html")
        watch = current()
        results = f"/surveys/{watch.out.parent.name}/" if current_watch.new_results else None
        return render_template("live/watch.html", watch=watch, results=results)

    @live.post("/start")
    def start() -> dict[str, Any]:
        with current_watch.starting:
            if current_watch.new_results is None or (current_watch.watch and not current_watch.watch.outcome.done()):
                abort(409, _("A watch is already running. Stop it first."))
            current_watch.watch = _start(current_watch.new_results)
        return {}

    @live.post("/stop")
    def stop() -> dict[str, Any]:
        current().stop()
        return {}

    @live.get("/state")
    def state() -> dict[str, Any]:
        return state_of(current())

    @live.get("/frame.jpg")
    def frame() -> Response:
        shown_frame = current().scorer.shown_frame or abort(404)
        return Response(shown_frame.jpeg, mimetype="image/jpeg")

    @live.get("/layers")
    def layers() -> dict[str, Any]:
        from cocoascout.field.shapes import feature
        from cocoascout.mapping.layers import drawn, survey_layers

        live_map = current().saved_map if "saved" in request.args else current().map
        judged = feature(drawn(live_map.findings.judged), {"hectares": live_map.findings.judged_ha})
        return survey_layers(live_map.evidence, live_map.findings) | {"judged": judged}

    @live.get("/alerts/<name>.jpg")
    def alert(name: str) -> Response:
        return Response(current().alerts.picture(name) or abort(404), mimetype="image/jpeg")

    return live


def _start(new_results: Callable[[str], Path]) -> "Watch":
    from cocoascout.stream.watch import Watch, WatchSettings

    video, mavlink, focal = (request.form.get(key, "").strip() for key in ("video", "mavlink", "focal_35mm"))
    # The addresses name this computer's files, ports and network, which a visitor with the token has no say over.
    if not is_at_this_computer():
        abort(403, _("Start the watch at the computer that runs cocoascout. You can then follow it here."))
    if (focal_35mm := parse_number(focal)) is None and focal:
        raise UserError("The focal length must be a number of millimetres, such as 24.")
    lens = CardOptions(focal_35mm=focal_35mm)
    with tempfile.TemporaryDirectory() as scratch:
        plots = None
        if (upload := request.files.get("plots")) and upload.filename:
            upload.save(plots := Path(scratch, secure_filename(upload.filename) or "plots"))
        watch = Watch(WatchSettings(video, mavlink or None, udp="udp" in request.form, plots=plots, lens=lens))
    name = request.form.get("name", "").strip()[:MAX_NAME] or _("Live flight")
    watch.start(new_results(name), name)
    return watch
