"""The supported Python interface. `docs/api.md` describes it; all other modules may change."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import speaking
from cocoascout.field.findings import Findings
from cocoascout.field.orders import work_orders
from cocoascout.field.work.order import Order
from cocoascout.jobs.field_work import import_sheet, working_on_survey
from cocoascout.jobs.locate import Pixel, locate
from cocoascout.jobs.plan import Plan, make_plan
from cocoascout.jobs.survey import run_survey
from cocoascout.mapping.exports.geopackage import plots_frame, suspects_frame, zones_frame
from cocoascout.missions.options import CardOptions
from cocoascout.missions.plans.pattern import PlanOptions
from cocoascout.models.base import Opinion
from cocoascout.models.loading import load_model
from cocoascout.models.opinions import opinion_of
from cocoascout.models.pictures import read_picture
from cocoascout.readers.plot_columns import PlotColumns
from cocoascout.results.folder import ResultsFolder

__all__ = [
    "CardOptions",
    "Findings",
    "Opinion",
    "Pixel",
    "Plan",
    "PlanOptions",
    "PlotColumns",
    "UserError",
    "accept_outline",
    "classify",
    "issue_orders",
    "locate",
    "make_plan",
    "merge",
    "open_results",
    "plots_frame",
    "record_verdicts",
    "run_survey",
    "speaking",
    "suspects_frame",
    "work_orders",
    "zones_frame",
]


def open_results(results: Path | str) -> Findings:
    """The findings of a finished survey, with its verdicts. Nothing is written."""
    return ResultsFolder(results).findings


def record_verdicts(results: Path | str, sheet: Path | str) -> Findings:
    """Record a scouts' sheet and redraw the results. If any row is refused, nothing is recorded."""
    with working_on_survey(Path(results)) as folder:
        receipt = import_sheet(folder, Path(sheet), may_be_empty=True)
    return replace(folder.findings, notices=[*receipt.messages(), *folder.notices])


def issue_orders(results: Path | str) -> list[Order]:
    """Number and freeze the orders that are due, with any amendments and cancellations. Returns the work to do."""
    with working_on_survey(Path(results)) as folder:
        return folder.issue_orders()


def accept_outline(results: Path | str, place_id: str) -> Findings:
    """Enlarge a confirmed outbreak to fit its count and the scout's position, which releases its order."""
    folder = ResultsFolder(results)
    folder.accept_outline(place_id)
    return replace(folder.findings, notices=folder.notices)


def merge(results: Path | str, other: Path | str) -> Findings:
    """Add all that people entered in another copy of the results folder."""
    folder = ResultsFolder(results)
    folder.merge(Path(other))
    return replace(folder.findings, notices=folder.notices)


def classify(
    images: Iterable[Path | str], model: Path | str = "closeup", m_per_px: float | None = None
) -> Iterator[Opinion]:
    """A model's opinion of each picture, in order."""
    loaded = load_model(model)
    return (opinion_of(loaded, read_picture(Path(image)), m_per_px) for image in images)
