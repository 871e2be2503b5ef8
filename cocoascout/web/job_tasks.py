"""What the worker does for each kind of job."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.core.progress import Progress
from cocoascout.missions.options import CardOptions
from cocoascout.web.district import join_district
from cocoascout.web.job_queue import Job, Task
from cocoascout.web.learnt_models import LearntModels
from cocoascout.web.library import Library, SavedSurvey, SurveySettings
from cocoascout.web.open_survey import folder_of
from cocoascout.web.saved_check import make_check, read_check, save_check

REPLACING_THE_MAP = Message("Writing the map")
"""The step of a survey after which its earlier results are gone."""


def trial(model: str, options: CardOptions) -> list[str]:
    """A job's arguments, to process a survey in another way. They become its settings only with the new map."""
    return [model, json.dumps(asdict(options))]


def perform(home: Path, job: Job, progress: Progress) -> None:
    """Safe to run again from the start after any interruption."""
    library, models = Library(home), LearntModels(home)
    if job.task == Task.LEARN:
        models.learn([entry.results for name in job.arguments if (entry := library.surveys.find(name))], progress)
    elif entry := library.surveys.find(job.subject):
        if job.task == Task.DEMO:
            from cocoascout.jobs.demo import write_demo

            progress(Message("Simulating a flight"), 0, 0)
            entry = _with_demo(entry, *write_demo(entry.folder / "flight"))
        _process(library, replace(entry, settings=_tried(entry.settings, job.arguments)), job, progress)


def _tried(settings: SurveySettings, arguments: Sequence[str]) -> SurveySettings:
    if not arguments:
        return settings
    model, options = arguments
    return replace(settings, model=model, options=CardOptions(**json.loads(options)))


def _with_demo(entry: SavedSurvey, *paths: Path) -> SavedSurvey:
    flight, plots = (path.relative_to(entry.folder).as_posix() for path in paths)
    return entry.changed(lambda settings: replace(settings, flight=flight, plots=plots))


def _process(library: Library, entry: SavedSurvey, job: Job, progress: Progress) -> None:
    from cocoascout.jobs.survey import run_survey

    given, model = entry.settings, LearntModels(library.home).find(entry.settings.model)
    if (flight := entry.path(given.flight)) is None:
        raise UserError("The copy of the flight has been deleted. Add its files again.")
    if not flight.exists():
        raise UserError("{path} cannot be found. Check the name, or plug the card in.", path=flight)
    check = (job.task == Task.SURVEY and read_check(entry)) or make_check(entry, flight, model, progress)

    def keep() -> None:
        entry.changed(lambda settings: _tried(settings, job.arguments))
        save_check(entry, check)

    if not job.arguments:
        keep()
    if not check.has_pictures:
        raise UserError("No picture of this flight can be used. The flight check says why.")
    if job.task == Task.CHECK and check.advice and not folder_of(entry).has_results:
        return
    run_survey(
        flight,
        entry.results,
        plots=entry.path(given.plots),
        model=model,
        options=given.options,
        progress=_on_replacing(keep, progress),
        name=entry.name,
    )
    join_district(library, entry)


def _on_replacing(action: Callable[[], None], progress: Progress) -> Progress:
    def report(step: Message, done: int, total: int) -> None:
        progress(step, done, total)
        if step == REPLACING_THE_MAP and not done:
            action()

    return report
