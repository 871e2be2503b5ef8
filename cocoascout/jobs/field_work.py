"""What the field commands do alike to a survey's folder and to a campaign's."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cocoascout.core.i18n import Message
from cocoascout.field.kit import KitOptions
from cocoascout.field.log.receipt import Receipt
from cocoascout.field.register import Selection
from cocoascout.field.suspects import Status
from cocoascout.mapping.district.district_files import SUMMARY_FILE
from cocoascout.readers.form_exports import ExportedPhotos
from cocoascout.readers.verdict_sheets import read_verdict_sheet
from cocoascout.results import store
from cocoascout.results.district.folder import DistrictFolder
from cocoascout.results.district.surveys import Surveys, members_in
from cocoascout.results.folder import ResultsFolder

Folder = ResultsFolder | DistrictFolder


def open_folder(path: Path) -> Folder:
    """A folder of results folders is a district, whether or not a campaign made it."""
    folder = ResultsFolder(path)
    is_survey = (path / store.FILE).exists() or folder.has_results
    return folder if is_survey or not members_in(path) else DistrictFolder(path)


@contextmanager
def working_in(path: Path) -> Iterator[Folder]:
    if isinstance(district := open_folder(path), DistrictFolder):
        yield district
    else:
        with working_on_survey(path) as folder:
            yield folder


@contextmanager
def working_on_survey(path: Path) -> Iterator[ResultsFolder]:
    """One that lies in a campaign's folder is kept in step with its neighbours there."""
    folder, parent = ResultsFolder(path), path.resolve().parent
    if not (parent / SUMMARY_FILE).is_file():
        yield folder
        return
    with in_step(Surveys(members_in(parent)), folder):
        yield folder
    DistrictFolder(parent).take_down_old_papers()


@contextmanager
def in_step(surveys: Surveys, folder: ResultsFolder) -> Iterator[None]:
    """Before and after a change to one of these surveys, it and its neighbours take what they share."""
    member = surveys.at(folder.path)
    if member:
        surveys.catch_up(member)
    yield
    if member:
        member.folder.forget()
        surveys.catch_up(member)
        folder.forget()


def import_sheet(folder: Folder, path: Path, photos: Path | None = None, *, may_be_empty: bool = False) -> Receipt:
    sheet = read_verdict_sheet(path)
    if not may_be_empty:
        sheet.check_holds_a_verdict()
    with ExportedPhotos(path, photos) as files:
        return folder.record_sheet(sheet, files)


def make_kit(folder: Folder, options: KitOptions, selection: Selection) -> list[Path]:
    if not selection:
        return folder.make_kit(options)
    plots = folder.record.plots if isinstance(folder, ResultsFolder) else [r.areas.plot for r in folder.district.rows]
    return folder.make_kit(options.within(selection, plots))


def to_settle(folder: Folder) -> list[Message]:
    """Everything that waits for a person."""
    if isinstance(folder, ResultsFolder):
        return folder.findings.to_settle
    said = []
    for member in folder.surveys.oldest_first:
        if (member.folder.totals or member.totals).to_settle:
            with folder.surveys.working_on(member) as results:
                said += results.findings.to_settle
    return list(dict.fromkeys(said))


def tally(folder: Folder) -> Message:
    if isinstance(folder, ResultsFolder):
        return folder.findings.tally
    statuses = [outbreak.suspect.status for outbreak in folder.district.outbreaks]
    confirmed, suspected = statuses.count(Status.CONFIRMED), statuses.count(Status.SUSPECTED)
    return Message("{confirmed} confirmed, {suspected} to check", confirmed=confirmed, suspected=suspected)
