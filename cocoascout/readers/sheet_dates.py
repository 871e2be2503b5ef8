"""The day of a visit, as forms and spreadsheets write it."""

import re
from collections.abc import Iterable
from datetime import date, timedelta
from functools import cache

from cocoascout.core.i18n import LANGUAGES
from cocoascout.core.tables import fold

YEAR_FIRST = re.compile(r"(\d{4})[-/.]?(\d\d?)[-/.]?(\d\d?)(?:[T ].*)?")
YEAR_LAST = re.compile(r"(\d\d?)[-/. ](\d\d?)[-/. ](\d{4}|\d\d)(?:,? .*)?")
NAMED_MONTH = re.compile(
    r"(?:(\d\d?)(?:er|st|nd|rd|th)?[-/ ])?([^\W\d]{3,})\.?[-/ ](?:(\d\d?),? )?(\d{4}|\d\d)(?:,? .*)?"
)
SERIAL = re.compile(r"([4-6]\d{4})(?:[.,]\d+)?")
"""Excel's count of days, in a cell that has lost its format."""
EXCEL_EPOCH = date(1899, 12, 30)


def has_the_form_of_a_day(text: str) -> bool:
    return any(form.fullmatch(text) for form in (SERIAL, YEAR_FIRST, YEAR_LAST, NAMED_MONTH))


def is_month_first(texts: Iterable[str]) -> bool:
    """Both countries put the day first, but a spreadsheet set up for the United States does not."""
    return any(int(found[2]) > 12 for found in map(YEAR_LAST.fullmatch, texts) if found)


def is_ambiguous(texts: Iterable[str]) -> bool:
    """Whether some of them are two dates, and none shows which is meant."""
    pairs = [(int(found[1]), int(found[2])) for found in map(YEAR_LAST.fullmatch, texts) if found]
    return all(max(pair) <= 12 for pair in pairs) and any(first != second for first, second in pairs)


def parse_day(text: str, *, month_first: bool = False) -> date:
    """Raises ValueError for anything else."""
    if found := SERIAL.fullmatch(text):
        return EXCEL_EPOCH + timedelta(int(found[1]))
    if found := YEAR_FIRST.fullmatch(text):
        year, month, day = map(int, found.groups())
    elif found := YEAR_LAST.fullmatch(text):
        first, second, year = map(int, found.groups())
        month, day = (first, second) if month_first else (second, first)
    elif found := NAMED_MONTH.fullmatch(text):
        year, month, day = int(found[4]), _months().get(fold(found[2]), 0), int(found[1] or found[3] or 0)
    else:
        raise ValueError(text)
    return date(year + 2000 if year < 100 else year, month, day)


@cache
def _months() -> dict[str, int]:
    from babel.dates import get_month_names

    spellings = [get_month_names(width, locale=code) for code in LANGUAGES for width in ("wide", "abbreviated")]
    return {fold(name): number for names in spellings for number, name in names.items()}
