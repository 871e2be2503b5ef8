"""The supported Python interface. `docs/api.md` describes it; all other modules may change."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import speaking
from cocoascout.field.findings import Findings
from cocoascout.field.orders import work_orders
from cocoascout.jobs.locate import Pixel, locate
from cocoascout.jobs.survey import run_survey
from cocoascout.mapping.exports.geopackage import plots_frame, suspects_frame, zones_frame
from cocoascout.missions.options import CardOptions
from cocoascout.models.base import Opinion
from cocoascout.models.loading import load_model
from cocoascout.models.opinions import opinion_of
from cocoascout.models.pictures import read_picture
from cocoascout.readers.verdict_sheets import read_verdict_sheet
from cocoascout.results.folder import ResultsFolder

__all__ = [
    "CardOptions",
    "Findings",
    "Opinion",
    "Pixel",
    "UserError",
    "accept_outline",
    "classify",
    "locate",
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
    folder, given = ResultsFolder(results), read_verdict_sheet(Path(sheet))
    receipt = folder.record_verdicts(given.verdicts)
    return replace(folder.findings, notices=[*receipt.messages(), *given.assumptions, *folder.notices])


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
