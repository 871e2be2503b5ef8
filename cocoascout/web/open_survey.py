"""A survey of the library, opened."""

import sqlite3
from contextlib import suppress
from dataclasses import dataclass

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Evidence
from cocoascout.core.i18n import Message
from cocoascout.field.findings import Findings
from cocoascout.results import kit_folder
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.totals import Totals
from cocoascout.web.library import SavedSurvey


@dataclass(frozen=True)
class OpenSurvey:
    entry: SavedSurvey
    folder: ResultsFolder

    @property
    def evidence(self) -> Evidence:
        return self.folder.evidence

    @property
    def findings(self) -> Findings:
        return self.folder.findings

    @property
    def notices(self) -> list[Message]:
        """For every page. Only the scouts' page speaks of their kit."""
        return [notice for notice in self.folder.notices if notice != kit_folder.OUT_OF_DATE]


def folder_of(entry: SavedSurvey) -> ResultsFolder:
    """Maps and orders carry the name that the user gave, not the card's."""
    return ResultsFolder(entry.results, entry.name)


def open_survey(entry: SavedSurvey) -> OpenSurvey | None:
    """None until a survey has finished. Files that are out of date are written again, if the disk allows."""
    folder = folder_of(entry)
    if not folder.has_results:
        return None
    with suppress(OSError, sqlite3.OperationalError):
        folder.refresh()
    folder.findings  # noqa: B018 (whatever is wrong with it is raised here, not while a page is half drawn)
    return OpenSurvey(entry, folder)


def totals_of(entry: SavedSurvey) -> Totals | None:
    """For a list of surveys. One of an older version is opened, once."""
    try:
        if totals := folder_of(entry).totals:
            return totals
        survey = open_survey(entry)
        return Totals.of(survey.evidence, survey.findings) if survey else None
    except (UserError, OSError, sqlite3.Error):  # the survey's own page says what is wrong
        return None
