"""What the worker does for each kind of job."""

import json
from dataclasses import dataclass, fields, replace
from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.core.files import write_text
from cocoascout.core.i18n import Message
from cocoascout.core.progress import Progress
from cocoascout.web.district import join_district
from cocoascout.web.job_queue import Job, Task
from cocoascout.web.learnt_models import LearntModels
from cocoascout.web.library import Library, SavedSurvey

CHECK_FILE = "check.json"


@dataclass(frozen=True)
class FlightAdvice:
    """The flight check, as the page shows it."""

    advice: list[Message]
    findings: list[Message]


def perform(home: Path, job: Job, progress: Progress) -> None:
    """Safe to run again from the start after any interruption."""
    surveys, models = Library(home).surveys, LearntModels(home)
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
            join_district(Library(home), entry)


def read_check(entry: SavedSurvey) -> FlightAdvice | None:
    if not (entry.folder / CHECK_FILE).exists():
        return None
    data = json.loads((entry.folder / CHECK_FILE).read_bytes())
    return FlightAdvice(*([Message.from_json(message) for message in data[part.name]] for part in fields(FlightAdvice)))


def _with_demo(entry: SavedSurvey, *paths: Path) -> SavedSurvey:
    flight, plots = (path.relative_to(entry.folder).as_posix() for path in paths)
    return entry.changed(lambda settings: replace(settings, flight=flight, plots=plots))


def _check(entry: SavedSurvey, flight: Path, model: Path, progress: Progress) -> FlightAdvice:
    from cocoascout.jobs.inspect import check_flight

    found = check_flight(flight, entry.path(entry.settings.plots), entry.settings.options, model, progress)
    check = FlightAdvice(list(found.advice), [*found.findings, *found.assumptions])
    data = {part: [message.to_json() for message in messages] for part, messages in vars(check).items()}
    write_text(entry.folder / CHECK_FILE, json.dumps(data))
    if not found.views and found.advice:
        raise UserError("No picture of this flight can be used. The flight check says why.")
    return check


def _survey(entry: SavedSurvey, flight: Path, model: Path, progress: Progress) -> None:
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
