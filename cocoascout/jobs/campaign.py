"""Many flights, one task each, and then one map of them all."""

import hashlib
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from cocoascout.core.code_version import code_digest
from cocoascout.core.errors import UserError, explain
from cocoascout.core.files import write_text
from cocoascout.core.i18n import Message, language, speaking
from cocoascout.core.paths import folder_name
from cocoascout.core.progress import Progress, silent
from cocoascout.jobs.cluster import LOCAL, run_tasks
from cocoascout.mapping.district import district_files
from cocoascout.mapping.district.combine import District
from cocoascout.missions.card_files import Entry
from cocoascout.missions.options import CardOptions
from cocoascout.missions.orthomosaics.geotiffs import is_geotiff
from cocoascout.models.loading import BUILTIN, load_model
from cocoascout.readers import kept_register
from cocoascout.readers.plot_columns import PlotColumns
from cocoascout.readers.plot_files import read_plots
from cocoascout.readers.rules_file import read_rules
from cocoascout.results import store
from cocoascout.results.district.folder import DistrictFolder
from cocoascout.results.district.surveys import Surveys, members_in
from cocoascout.results.outputs import SUMMARY_FILE

STAMP_FILE = ".campaign"
"""In a flight's results: a digest of what they were made from, written last."""
NOT_FLIGHTS = (".", "$", "__MACOSX", "System Volume Information", "lost+found")


@dataclass(frozen=True)
class FlightTask:
    """Paths are absolute, since a worker has its own working folder."""

    flight: Path
    out: Path
    plots: Path | None
    rules: Path | None
    model: str | Path
    options: CardOptions
    language: str
    stamp: str


def run_campaign(
    flights: Path,
    out: Path,
    *,
    plots: Path | None = None,
    model: str | Path = "canopy",
    rules: Path | None = None,
    options: CardOptions | None = None,
    plot_columns: PlotColumns | None = None,
    previous: Path | None = None,
    scheduler: str = LOCAL,
    workers: int | None = None,
    progress: Progress = silent,
) -> District:
    """Survey each subfolder or GeoTIFF that is new or has changed. A flight that fails is reported in the result.

    A subfolder that holds results already is copied in. Flights carry on from earlier ones here and in `previous`.
    """
    flights, out, options = flights.absolute(), out.absolute(), options or CardOptions()
    paths = _flights_by_name(flights, out)
    folder = DistrictFolder(out, name=folder_name(flights.resolve()))
    folder.written.check_free(district_files.FILES)
    earlier = _earlier_district(previous, out) if previous else None
    register = read_plots(plots, plot_columns) if plots else folder.register or (earlier.register if earlier else None)
    finished = [member for member in members_in(flights) if member.name in paths]
    paths = {name: path for name, path in paths.items() if name not in {member.name for member in finished}}
    loaded = load_model(model, progress)  # here first, so that weights are fetched once and a bad model stops at once
    model = loaded.folder.name if loaded.folder.parent == BUILTIN else loaded.folder.absolute()
    rule_set = read_rules(rules) if rules else None
    given = (code_digest(), loaded.fingerprint, options, [plot.to_data() for plot in register or ()])
    settings = _digest(given, rule_set and rule_set.to_data())
    plots, rules = out / kept_register.FILE if register else None, rules and rules.absolute()
    jobs = {
        name: FlightTask(path, out / name, plots, rules, model, options, language(), _stamp(path, settings))
        for name, path in paths.items()
    }
    jobs = {name: job for name, job in jobs.items() if not _is_finished(job)}
    out.mkdir(parents=True, exist_ok=True)
    if register:
        folder.keep_register(register)
    if kept_rules := rule_set or folder.rules or (earlier.rules if earlier else None):
        folder.keep_rules(kept_rules)
    folder.take_in(Surveys(finished).oldest_first)
    failures = {}
    if jobs:
        step = Message("Surveying {count} of {total} flights", count=len(jobs), total=len(paths))
        progress(step, 0, len(jobs))
        for done, (name, failure) in enumerate(run_tasks(survey_flight, jobs, scheduler, workers), 1):
            if failure:
                failures[name] = failure
            progress(step, done, len(jobs))
    progress(Message("Drawing the district"), 0, 1)
    district = map_district(folder, failures, earlier)
    return replace(district, notices=[*(register.notes if register else ()), *folder.notices])


def survey_flight(job: FlightTask) -> Message | None:
    """One task, on a worker. Returns why it failed."""
    from cocoascout.jobs.survey import run_survey

    if not (job.flight.exists() and job.out.parent.is_dir()):
        return Message("A worker cannot see the folders. Mount the shared storage at the same path on every machine.")
    try:
        with speaking(job.language):
            plots = read_plots(job.plots) if job.plots else None
            run_survey(job.flight, job.out, model=job.model, rules=job.rules, options=job.options, district_plots=plots)
            write_text(job.out / STAMP_FILE, job.stamp)
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        return message
    return None


def map_district(
    folder: DistrictFolder, failures: Mapping[str, Message], previous: DistrictFolder | None = None
) -> District:
    """Draw the district from every finished survey in its folder, with its verdicts as they stand now."""
    folder.look_again()
    folder.failed_flights = failures
    folder.hand_out_rules(folder.surveys.oldest_first)
    folder.surveys.catch_up(previous=previous.surveys if previous else None)
    district = folder.district
    for name in folder.surveys.failures:
        (folder.path / name / STAMP_FILE).unlink(missing_ok=True)
    if not district.flights:
        absent = district.name, Message("its results are not in the shared folder")
        flight, reason = min(district.failures.items(), default=absent)
        raise UserError("No flight could be surveyed. For example, {flight}: {reason}", flight=flight, reason=reason)
    folder.draw()
    folder.file(district_files.MAP_FILE)
    return district


def _earlier_district(previous: Path, out: Path) -> DistrictFolder:
    earlier = DistrictFolder(previous)
    if previous.resolve() == out.resolve() or not earlier.surveys.oldest_first:
        raise UserError("{folder} is not the folder of another campaign. Give last season's --out.", folder=previous)
    return earlier


def _flights_by_name(flights: Path, out: Path) -> dict[str, Path]:
    listed = sorted(flights.iterdir()) if flights.is_dir() else [flights]
    listed = [path for path in listed if not path.name.startswith(NOT_FLIGHTS) and path.resolve() != out.resolve()]
    folders = [path for path in listed if path.is_dir()]
    among_flights = out.resolve() == flights.resolve() or any(f.resolve() in out.resolve().parents for f in folders)
    if among_flights or (out / store.FILE).exists():
        raise UserError("{folder} holds flights or a survey. Choose a folder of its own for the results.", folder=out)
    named = {folder.name: folder for folder in folders}
    for path in filter(_is_geotiff, listed):
        is_taken = path.stem.casefold() in map(str.casefold, named)
        named[path.name if is_taken else path.stem] = path
    if not named:
        raise UserError("{folder} has no subfolders. Put each flight in a folder of its own.", folder=flights)
    return named


def _is_geotiff(path: Path) -> bool:
    return path.is_file() and is_geotiff(Entry(path.name, path.stat().st_size, path, ExitStack()))


def _stamp(flight: Path, settings: str) -> str:
    """From names and sizes, which are quick to list and survive copying."""
    files = [path for path in [flight, *sorted(flight.rglob("[!.]*"))] if path.is_file()]
    return _digest(settings, [(path.relative_to(flight).as_posix(), path.stat().st_size) for path in files])


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()


def _is_finished(job: FlightTask) -> bool:
    stamp = job.out / STAMP_FILE
    return (job.out / SUMMARY_FILE).is_file() and stamp.is_file() and stamp.read_bytes() == job.stamp.encode()
