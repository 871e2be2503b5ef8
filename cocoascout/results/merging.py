"""Checks that another folder is a copy of the same survey, to merge, or of the same ground, to carry on from."""

from contextlib import suppress
from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.field.log.belonging import has_only_other_ids, is_of_another_farm, share_a_picture
from cocoascout.field.plots import check_plots_near
from cocoascout.field.shapes import Shape, merged
from cocoascout.field.sites import extent
from cocoascout.results.folder_state import FolderState
from cocoascout.results.log_copies import COPY_FILE, LOG_FILE, LogCopies
from cocoascout.results.log_file import Condition, LogFile


def other_log(other: Path, own: FolderState) -> LogCopies:
    """`other` is a results folder, or its log alone. It is only read."""
    if other.is_file() and LogFile.read(other).condition == Condition.UNREADABLE:
        raise UserError(
            "{path} is not a log, or is damaged. Give the other copy's folder, or its {file}.",
            path=other.name,
            file=LOG_FILE,
        )
    log = LogCopies(other / LOG_FILE, other / COPY_FILE) if other.is_dir() else LogCopies(other)
    if not log.exists:
        raise UserError("{path} holds no {file}. Name a results folder, or that file.", path=other.name, file=LOG_FILE)
    if not _is_same_survey(log, other, own) or is_of_another_farm(log.record, own.evidence):
        raise UserError("{path} is of another flight. Only copies of one survey can be merged.", path=other.name)
    return log


def check_same_ground(ground: Shape, name: str, earlier: FolderState) -> None:
    known = [*map(extent, earlier.evidence.sites), *(suspect.outline for suspect in earlier.findings.suspects)]
    if not ground.intersects(merged(known)):
        raise UserError(
            "{before} and {after} share no ground. Choose two surveys of the same farm.",
            before=earlier.evidence.name,
            after=name,
        )


def _is_same_survey(log: LogCopies, other: Path, own: FolderState) -> bool:
    with suppress(UserError):  # with no survey to read, the letters of its ids must tell
        theirs = FolderState(other).stored.evidence
        return theirs.survey_id == own.evidence.survey_id or share_a_picture(theirs, own.evidence)
    if not any(log.record.taken_ids):
        check_plots_near(log.record.plots, own.evidence)
    return not has_only_other_ids(log.record, own.record, own.evidence.survey_id)
