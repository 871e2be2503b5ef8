"""The supported Python interface. `docs/api.md` describes it; all other modules may change."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import speaking
from cocoascout.field.findings import Findings, read_findings
from cocoascout.field.orders import work_orders
from cocoascout.field.record import locked
from cocoascout.jobs.locate import Pixel, locate
from cocoascout.jobs.survey import run_survey
from cocoascout.missions.options import CardOptions
from cocoascout.models.base import Opinion
from cocoascout.models.loading import load_model
from cocoascout.models.opinions import opinion_of
from cocoascout.models.pictures import read_picture
from cocoascout.results.sheets import read_verdicts
from cocoascout.results.store import load_evidence, reading
from cocoascout.results.verdicts import record

__all__ = [
    "CardOptions",
    "Findings",
    "Opinion",
    "Pixel",
    "UserError",
    "classify",
    "locate",
    "open_results",
    "record_verdicts",
    "run_survey",
    "speaking",
    "work_orders",
]


def open_results(results: Path | str) -> Findings:
    """The findings of a finished survey, with its verdicts. Nothing is written."""
    return read_findings(Path(results), load_evidence(Path(results)))


def record_verdicts(results: Path | str, sheet: Path | str) -> Findings:
    """Record a scouts' sheet and redraw the results. If any row is refused, nothing is recorded."""
    with reading(Path(results)) as store, locked(store.folder):
        return record(store.folder, store.evidence(), read_verdicts(Path(sheet))).findings


def classify(
    images: Iterable[Path | str], model: Path | str = "closeup", m_per_px: float | None = None
) -> Iterator[Opinion]:
    """A model's opinion of each picture, in order."""
    loaded = load_model(model)
    return (opinion_of(loaded, read_picture(Path(image)), m_per_px) for image in images)
