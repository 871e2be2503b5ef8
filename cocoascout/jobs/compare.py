"""Compares two results folders."""

from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.core.progress import Progress, silent
from cocoascout.mapping.compare.comparison import SurveyComparison, compare
from cocoascout.mapping.compare.comparison_files import COMPARISON_FILE, FILES, MAP_FILE, comparison_files
from cocoascout.mapping.order_audits import AUDITS_FILE, OrderAudit, audit_orders, audits_csv
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.written_files import WrittenFiles

CLOCK_SLACK_S = 86_400
"""Cameras are often set to the wrong time zone."""


def run_compare(
    before: Path, after: Path, out: Path, *, ignore_dates: bool = False, progress: Progress = silent
) -> tuple[SurveyComparison, list[OrderAudit]]:
    """Write the map and its data into `out`. Neither survey is changed."""
    if (out / MAP_FILE).exists() and not (out / COMPARISON_FILE).exists():
        raise UserError("{folder} holds another map. Choose a new folder for the comparison.", folder=out)
    written = WrittenFiles(out, unlisted=FILES if (out / COMPARISON_FILE).exists() else ())
    written.check_free(FILES)
    step = Message("Comparing the surveys")
    progress(step, 0, 2)
    was, now = ResultsFolder(before), ResultsFolder(after)
    earlier, later = was.evidence, now.evidence
    if not ignore_dates and earlier.flown_s and later.flown_s and later.flown_s < earlier.flown_s - CLOCK_SLACK_S:
        raise UserError(
            "The first survey was flown on {before} and the second on {after}. Give the earlier one first or, if a "
            "camera's clock was wrong, add --ignore-dates.",
            before=earlier.flown_on,
            after=later.flown_on,
        )
    comparison = compare(earlier, was.findings, later, now.own_findings)
    orders = [order.version for order in was.findings.orders if not order.is_cancelled]
    audits = audit_orders(orders, comparison.frame, comparison.after.sites, later)
    progress(step, 1, 2)
    written.write_all(comparison_files(comparison) | ({AUDITS_FILE: audits_csv(audits)} if audits else {}))
    progress(step, 2, 2)
    return comparison, audits
