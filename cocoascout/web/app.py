"""The whole web app: the base app, its pages and its worker."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from flask import Flask

from cocoascout.core.errors import UserError
from cocoascout.core.files import delete, read_bytes, write_text
from cocoascout.core.i18n import Message, _, language
from cocoascout.results.outputs import import_libraries_meanwhile
from cocoascout.web.access import Access
from cocoascout.web.base_app import create_base_app
from cocoascout.web.job_queue import Queue, Task
from cocoascout.web.library import Library
from cocoascout.web.live import CurrentWatch, live_blueprint
from cocoascout.web.pages import (
    details,
    district,
    guide,
    learn,
    merge,
    new_survey,
    plan_and_compare,
    progress_and_map,
    register,
    review,
    scouts,
    start_watch,
    survey_list,
    work_orders,
)
from cocoascout.web.server import serving
from cocoascout.web.survey_state import SurveyState
from cocoascout.web.worker import working

ADDRESS_FILE = ".address"
SURVEY_PAGES = (progress_and_map, review, scouts, work_orders, details, merge)
OTHER_PAGES = (survey_list, new_survey, start_watch, plan_and_compare, learn, district, register, guide)


class AlreadyRunningError(UserError):
    def __init__(self, url: str) -> None:
        message = Message("cocoascout is already running with this folder. Open {url}", url=url)
        super().__init__(message.template, **message.values)
        self.url = url


def create_app(folder: Path, access: Access) -> Flask:
    """The pages alone: jobs wait in the queue until something works through it."""
    folder.mkdir(parents=True, exist_ok=True)
    app = create_base_app(access)
    current_watch = CurrentWatch()
    app.config.update(HOME=folder.resolve(), ACCESS=access, CURRENT_WATCH=current_watch)
    app.register_blueprint(live_blueprint(current_watch))
    for module in (*SURVEY_PAGES, *OTHER_PAGES):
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
        raise AlreadyRunningError(_address_in_use(folder)) from None
    delete(folder / ADDRESS_FILE)  # the last server's
    with lock, closing(app.config["CURRENT_WATCH"]), serving(app, access, port) as url, working(queue):
        queue.next()  # a queue from a newer version is refused now, not at the first page
        _finish_watches_cut_short(queue)
        write_text(folder / ADDRESS_FILE, url.partition("?")[0])
        import_libraries_meanwhile()
        yield url


def _address_in_use(folder: Path) -> str:
    try:
        return read_bytes(folder / ADDRESS_FILE).decode()
    except FileNotFoundError:
        raise UserError("cocoascout is starting in another window. Wait for it to open.") from None


def _finish_watches_cut_short(queue: Queue) -> None:
    jobs = queue.latest()
    for entry in Library(queue.home).surveys.entries()[0]:
        if SurveyState(entry, jobs.get(entry.id)).awaits_its_recording:
            queue.add(entry.id, Task.CHECK, language())


def _menu() -> list[tuple[str, str, str]]:
    return [
        ("/", "surveys", _("Surveys")),
        ("/district/", "district", _("District")),
        ("/plan", "plan", _("Plan")),
        ("/live/", "live", _("Live")),
        ("/compare", "compare", _("Compare")),
        ("/learn", "learn", _("Learn")),
    ]
