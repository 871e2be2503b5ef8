"""The whole web app: the shell, its pages and its worker."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from flask import Flask

from cocoascout.core.errors import UserError
from cocoascout.core.files import write_text
from cocoascout.core.i18n import _
from cocoascout.web.guard import Access
from cocoascout.web.jobs import Queue
from cocoascout.web.library import Library, Settings
from cocoascout.web.live import Desk, live_blueprint
from cocoascout.web.pages import details, home, intake, learn, merge, missions, orders, review, scouts, survey
from cocoascout.web.server import serving
from cocoascout.web.shell import create_shell
from cocoascout.web.worker import working

ADDRESS_FILE = ".address"


def create_app(folder: Path, access: Access) -> Flask:
    """The pages alone: jobs wait in the queue until something works through it."""
    folder.mkdir(parents=True, exist_ok=True)
    app = create_shell(access)
    surveys = Library(folder.resolve()).surveys
    desk = Desk(lambda name: surveys.add(Settings(name, flight="results/recording")).results)
    app.config.update(HOME=folder.resolve(), ACCESS=access, DESK=desk)
    app.register_blueprint(live_blueprint(desk))
    for module in (home, intake, survey, review, scouts, orders, details, merge, missions, learn):
        app.register_blueprint(module.pages)
    app.context_processor(lambda: {"menu": _menu()})
    return app


@contextmanager
def running(folder: Path, access: Access, port: int | None = None) -> Iterator[str]:
    """Serve the app and run its jobs inside the block, and give the address to open."""
    app = create_app(folder, access)
    queue = Queue(app.config["HOME"])
    try:
        lock = FileLock(folder / ".server.lock").acquire(timeout=1)
    except Timeout:
        address = (folder / ADDRESS_FILE).read_text(encoding="utf-8")
        raise UserError("cocoascout is already running with this folder. Open {url}", url=address) from None
    with lock, closing(app.config["DESK"]), serving(app, access, port) as url, working(queue):
        queue.next()  # a queue from a newer version is refused now, not at the first page
        write_text(folder / ADDRESS_FILE, url.partition("?")[0])
        yield url


def _menu() -> list[tuple[str, str, str]]:
    return [
        ("/", "surveys", _("Surveys")),
        ("/plan", "plan", _("Plan")),
        ("/live/", "live", _("Live")),
        ("/compare", "compare", _("Compare")),
        ("/learn", "learn", _("Learn")),
    ]
