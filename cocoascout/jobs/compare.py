"""Compares two results folders."""

from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.core.progress import Progress, silent
from cocoascout.field.findings import read_findings
from cocoascout.mapping.compare.comparison import Comparison, compare
from cocoascout.mapping.compare.report import COMPARISON_FILE, MAP_FILE, write_comparison
from cocoascout.mapping.exports.tables import flown_on
from cocoascout.results.store import load_evidence

CLOCK_SLACK_S = 86_400
"""Cameras are often set to the wrong time zone."""


def run_compare(
    before: Path, after: Path, out: Path, *, ignore_dates: bool = False, progress: Progress = silent
) -> Comparison:
    """Write the map and its data into `out`. Neither survey is changed."""
    if (out / MAP_FILE).exists() and not (out / COMPARISON_FILE).exists():
        raise UserError("{folder} holds another map. Choose a new folder for the comparison.", folder=out)
    step = Message("Comparing the surveys")
    progress(step, 0, 2)
    earlier, later = load_evidence(before), load_evidence(after)
    if not ignore_dates and earlier.flown_s and later.flown_s and later.flown_s < earlier.flown_s - CLOCK_SLACK_S:
        raise UserError(
            "The first survey was flown on {before} and the second on {after}. Give the earlier one first or, if a "
            "camera's clock was wrong, add --ignore-dates.",
            before=flown_on(earlier),
            after=flown_on(later),
        )
    comparison = compare(earlier, read_findings(before, earlier), later, read_findings(after, later))
    progress(step, 1, 2)
    write_comparison(comparison, out)
    progress(step, 2, 2)
    return comparison
