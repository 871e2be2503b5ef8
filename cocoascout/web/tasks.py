"""What the worker does for each kind of job."""

import json
from dataclasses import dataclass, fields, replace
from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.core.files import write_text
from cocoascout.core.i18n import Message
from cocoascout.core.progress import Progress
from cocoascout.web.jobs import Job, Task
from cocoascout.web.learnt import Models
from cocoascout.web.library import Entry, Library

CHECK_FILE = "check.json"


@dataclass(frozen=True)
class Check:
    """The flight check, as the page shows it."""

    advice: list[Message]
    findings: list[Message]


def perform(home: Path, job: Job, progress: Progress) -> None:
    """Safe to run again from the start after any interruption."""
    surveys, models = Library(home).surveys, Models(home)
    if job.task == Task.LEARN:
        models.learn([entry.results for name in job.arguments if (entry := surveys.find(name))], progress)
    elif entry := surveys.find(job.subject):
        if job.task == Task.DEMO:
            from cocoascout.jobs.demo import write_demo

            progress(Message("Simulating a flight"), 0, 0)
            entry = _with_demo(entry, *write_demo(entry.folder / "flight"))
        flight, model = entry.path(entry.settings.flight), models.find(entry.settings.model)
        if flight is None or not flight.exists():
            raise UserError("{path} cannot be found. Check the name, or plug the card in.", path=flight)
        if job.task == Task.SURVEY or not _check(entry, flight, model, progress).advice or job.task == Task.DEMO:
            _survey(entry, flight, model, progress)


def read_check(entry: Entry) -> Check | None:
    if not (entry.folder / CHECK_FILE).exists():
        return None
    data = json.loads((entry.folder / CHECK_FILE).read_bytes())
    return Check(*([Message.from_json(message) for message in data[part.name]] for part in fields(Check)))


def _with_demo(entry: Entry, *paths: Path) -> Entry:
    flight, plots = (path.relative_to(entry.folder).as_posix() for path in paths)
    return entry.changed(lambda settings: replace(settings, flight=flight, plots=plots))


def _check(entry: Entry, flight: Path, model: Path, progress: Progress) -> Check:
    from cocoascout.jobs.inspect import check_flight

    found = check_flight(flight, entry.path(entry.settings.plots), entry.settings.options, model, progress)
    check = Check(list(found.advice), [*found.findings, *found.assumptions])
    data = {part: [message.to_json() for message in messages] for part, messages in vars(check).items()}
    write_text(entry.folder / CHECK_FILE, json.dumps(data))
    if not found.views and found.advice:
        raise UserError("No picture of this flight can be used. The flight check says why.")
    return check


def _survey(entry: Entry, flight: Path, model: Path, progress: Progress) -> None:
    from cocoascout.jobs.survey import run_survey

    given = entry.settings
    run_survey(
        flight,
        entry.results,
        plots=entry.path(given.plots),
        model=model,
        options=given.options,
        progress=progress,
        name=entry.name,
    )
