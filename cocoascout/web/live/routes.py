"""Shows and stops the current watch."""

import threading
from concurrent.futures import wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flask import Blueprint, Flask, Response, abort, redirect, render_template, request

from cocoascout.web.access import Access
from cocoascout.web.base_app import create_base_app
from cocoascout.web.live.state import state_of

if TYPE_CHECKING:
    from cocoascout.stream.watch import Watch


@dataclass
class CurrentWatch:
    """Holds the current watch, or the last."""

    watch: "Watch | None" = None
    typed: dict[str, str] = field(default_factory=dict)
    """The form that started it, less any password."""
    plot_files: dict[str, bytes] = field(default_factory=dict)
    """Those sent with that form, the main one first. A browser cannot be made to choose them again."""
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
    app.register_blueprint(live_blueprint(CurrentWatch(watch)))
    app.add_url_rule("/", "home", lambda: redirect("/live/"))
    app.add_url_rule("/live/", "page", lambda: render_template("live/watch.html", watch=watch))
    return app


def live_blueprint(current_watch: CurrentWatch) -> Blueprint:
    """All that the live page asks for. The page itself, at /live/, is the app's to serve."""
    live = Blueprint("live", __name__, static_folder="static", template_folder="templates", url_prefix="/live")

    def current() -> "Watch":
        return current_watch.watch or abort(404)

    @live.post("/stop")
    def stop() -> dict[str, Any]:
        current().stop()
        return {}

    @live.get("/state")
    def state() -> dict[str, Any]:
        """A page that is left open across a restart asks about a watch that this server never had."""
        watch = current_watch.watch
        is_another = watch and request.args.get("watch", watch.map.evidence.survey_id) != watch.map.evidence.survey_id
        if is_another or (watch is None and "watch" in request.args):
            return {"phase": "gone"}
        return state_of(current())

    @live.get("/frame.jpg")
    def frame() -> Response:
        shown_frame = current().scorer.shown_frame or abort(404)
        return Response(shown_frame.jpeg, mimetype="image/jpeg")

    @live.get("/picture-map.jpg")
    def picture_map() -> Response:
        return Response(current().alerts.loose.picture_map or abort(404), mimetype="image/jpeg")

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
