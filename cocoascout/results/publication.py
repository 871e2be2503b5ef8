"""The drawing half of `ResultsFolder`: brings every file into line with the two databases, once for each command."""

from dataclasses import asdict, dataclass, field

from cocoascout.core.i18n import Message
from cocoascout.mapping.exports.work_tables import WORK_TABLES
from cocoascout.mapping.order_sheets import CORNERS_FILE
from cocoascout.results import kit_folder
from cocoascout.results.folder_state import FolderState
from cocoascout.results.outputs import (
    ORDER_FILES,
    SHARED_MAP_FILE,
    SUMMARY_FILE,
    Output,
    basis_of,
    order_outputs,
    outputs_of,
    remove,
    render,
    summary_output,
)
from cocoascout.results.totals import Totals

PAPERS = (*ORDER_FILES, CORNERS_FILE)


@dataclass
class Publication:
    """What a command has yet to draw."""

    is_due: bool = False
    afresh: bool = False
    """Even files that are up to date."""
    asked: set[str] = field(default_factory=set)
    """Of the files that are written only on request."""
    taken_down: set[str] = field(default_factory=set)

    def take_down(self, state: FolderState) -> None:
        """Before a change is committed: then no kill can leave an order, or a summary, that the log does not back."""
        self.taken_down |= set(state.written.names()) & set(ORDER_FILES)
        remove(state.written, [name for name in (*PAPERS, SUMMARY_FILE) if name in state.written.names()])

    def draw(self, state: FolderState) -> dict[str, Message]:
        """Returns why any file is out of date."""
        evidence, findings, written = state.evidence, state.findings, state.written
        basis = basis_of(state.survey_stamp, state.record)
        outputs = outputs_of(evidence, state.record, findings, state.survey_stamp)
        if SHARED_MAP_FILE not in (*self.asked, *written.names()):
            del outputs[SHARED_MAP_FILE]
        if kit_folder.is_out_of_date(state):
            outputs[kit_folder.WARNING_FILE] = Output(kit_folder.warning_text, "kit")
        failures = self.draw_orders(state)
        optional = ("*.tif", kit_folder.WARNING_FILE, *WORK_TABLES)
        unwanted = {name for pattern in optional for name in written.names(pattern)} - outputs.keys()
        failures |= remove(written, unwanted) | render(written, outputs, afresh=self.afresh)
        summary = {SUMMARY_FILE: summary_output(evidence, findings, basis, failures)}
        failures |= render(written, summary, afresh=self.afresh)
        written.notes |= {"totals": asdict(Totals.of(evidence, findings)), "basis": None if failures else basis}
        return failures

    def draw_orders(self, state: FolderState) -> dict[str, Message]:
        written, asked = state.written, self.asked & set(ORDER_FILES)
        earlier = self.taken_down | (set(written.names()) & set(ORDER_FILES))
        basis = basis_of(state.survey_stamp, state.record)
        outputs = order_outputs(state.evidence, state.findings, basis, earlier=earlier, asked=asked)
        failures = render(written, outputs, afresh=self.afresh or bool(asked))
        outdated = [name for name in PAPERS if name in written.names() and (name not in outputs or name in failures)]
        return failures | remove(written, outdated)


def is_published(state: FolderState) -> bool:
    is_drawn = state.written.notes.get("basis") == basis_of(state.survey_stamp, state.record)
    return is_drawn and state.log.is_whole and (state.path / SUMMARY_FILE).exists()
