"""The one owner of a results folder: its two databases, its lock, its name and everything drawn from them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from cocoascout.core.evidence import Evidence
from cocoascout.core.files import as_bytes, read_bytes
from cocoascout.core.i18n import Message, language
from cocoascout.field.findings import Findings, assess
from cocoascout.field.ids import prefix_of
from cocoascout.field.kit import KitOptions, fingerprint, list_stops
from cocoascout.field.log.batch import record_batch
from cocoascout.field.log.draft import Draft
from cocoascout.field.log.receipt import Receipt
from cocoascout.field.log.sharing import to_share
from cocoascout.field.log.verdicts import Verdict, accept_larger_outline
from cocoascout.field.orders import issue_orders, orders_to_print
from cocoascout.field.plots import Plot, check_plots_near
from cocoascout.field.rules import Rules
from cocoascout.field.shapes import Shape, merged
from cocoascout.field.sites import extent
from cocoascout.field.work.ledger import WorkDone
from cocoascout.field.work.order import Order
from cocoascout.field.work.reports import record_work, withdraw_work
from cocoascout.readers.form_exports import ExportedPhotos
from cocoascout.readers.scout_photos import ScoutPhoto
from cocoascout.readers.verdict_sheets import VerdictSheet
from cocoascout.results import kit_folder, store
from cocoascout.results.folder_changes import FolderChanges
from cocoascout.results.folder_state import FolderState
from cocoascout.results.merging import check_same_ground, other_log
from cocoascout.results.outputs import FIRST_NAMES, SHARED_MAP_FILE, outputs_of, written_file
from cocoascout.results.publication import Publication, is_published
from cocoascout.results.sheet_photos import attach_photos
from cocoascout.results.stored_work import Source


class ResultsFolder(FolderChanges):
    """Reading its properties writes nothing. Each method that changes it commits first, and then draws the files.

    Use one object on one thread. Other objects, threads and programs wait their turn.
    """

    def record_verdicts(self, verdicts: Sequence[Verdict]) -> Receipt:
        """If one is refused, none is kept."""
        return self.record_sheet(VerdictSheet("", verdicts))

    def record_sheet(self, sheet: VerdictSheet, photos: ExportedPhotos | None = None) -> Receipt:
        """Its verdicts, its reports of work and the photos that it names. If a row is refused, none is kept."""
        jpegs: dict[str, bytes] = {}
        with self._drafting(jpegs.get) as draft:
            receipt = self._draft_sheet(draft, sheet)
            if photos is not None:
                jpegs |= attach_photos(draft, sheet.verdicts, photos, receipt)
        return receipt

    def check_sheet(self, sheet: VerdictSheet) -> None:
        """Raise whatever recording it would."""
        record = self.record.with_model_outlines(self.findings.model_outlines)
        self._draft_sheet(Draft(record, self.evidence.survey_id), sheet)

    def withdraw_work(self, number: str, entry_id: str | None = None) -> WorkDone:
        """An entry of what followed an order: by default, its last."""
        with self._drafting() as draft:
            return withdraw_work(draft, number, entry_id)

    def accept_outline(self, place_id: str, seen: str | None = None) -> None:
        """Enlarge a confirmed outbreak to fit its count and the scout's position, which releases its order."""
        with self._drafting() as draft:
            accept_larger_outline(draft, place_id, seen)

    def add_photo(self, place_id: str, photo: ScoutPhoto, advice: Message | None = None) -> None:
        with self._drafting({photo.key: photo.jpeg}.get) as draft:
            draft.add_photo(place_id, photo.key, advice)

    def withdraw_photo(self, place_id: str, key: str) -> None:
        with self._drafting() as draft:
            draft.withdraw_photo(place_id, key)

    def configure(self, *, plots: Sequence[Plot] | None = None, rules: Rules | None = None) -> None:
        """For plots that are known to be the flight's own. None leaves one as it is."""
        with self._drafting() as draft:
            draft.configure(plots=plots, rules=rules)

    def redraw(self, *, plots: Sequence[Plot] | None = None, rules: Rules | None = None, shared: bool = False) -> None:
        """Write every file again. None keeps the plots or rules. `shared` adds the map without names, from now on."""
        with self.changing() as publication:
            check_plots_near(plots or (), self.evidence)
            self.configure(plots=plots, rules=rules)
            publication.afresh = True
            publication.asked |= {SHARED_MAP_FILE} if shared else set()

    def refresh(self) -> None:
        """Write whatever a kill, an open file or an older version has left out of date."""
        if not is_published(self):
            with self.changing():
                pass

    def merge(self, other: Path) -> int:
        """Add all that people entered in another copy of the folder, or in its log. Returns how many entries."""
        with self.changing():
            self.check_same_farm(self.stored.evidence)
            theirs = other_log(other, self)
            entries = self.log.lacking(theirs.record.log)
            outlines = {**theirs.record.model_outlines, **self.record.model_outlines}
            self._commit(entries, theirs.photo, outlines)
        return len(entries)

    def carry_from(self, earlier: FolderState, ground: Shape | None = None) -> None:
        """Carry on from an earlier survey, which is only read: from all of it, or from what lies on this ground."""
        from cocoascout.results import carrying  # what matches imagery takes long to import

        if carrying.has_news(self, earlier, ground):
            with self.changing():
                entries, outlines, notices = carrying.carry(self, earlier, ground)
                self._commit(entries, earlier.log.photo, outlines)
                self.notices += notices

    def take_from(self, neighbour: FolderState) -> None:
        """What another flight's folder holds about the places that both know, and its orders for ground nearby."""
        if self.log.lacking(to_share(neighbour.record, self.record)):
            with self.changing():
                self._commit(self.log.lacking(to_share(neighbour.record, self.record)), neighbour.log.photo)

    def list_stops(self, options: KitOptions) -> None:
        """Freeze what a kit is about to show."""
        with self._drafting() as draft:
            list_stops(draft, self.evidence, self.findings, options)

    def make_kit(self, options: KitOptions) -> list[Path]:
        """In the current language."""
        with self.changing():
            self.list_stops(options)
            kit = kit_folder.KitWriter(self.written, self.evidence.name, prefix_of(self.evidence.survey_id), options)
            kit.add(self, options)
            return kit.finish(fingerprint(kit.stops))

    def issue_orders(self) -> list[Order]:
        """Number and freeze the orders that are due, and amend or cancel earlier ones. Returns all the work to do."""
        return self._issue(set())

    def write_orders(self) -> tuple[list[Order], Path | None]:
        """Issue them, and print them in the current language. There is no file if nothing is to be felled."""
        name = f"orders-{language()}.html"
        orders = self._issue({name})
        return orders, self.file(name) if orders else None

    def file(self, name: str) -> Path:
        """One that the last change was to write. Raises why it could not be."""
        return written_file(self.path / name, self.out_of_date)

    def content(self, name: str) -> bytes:
        """Of a map or an export as it should be, even if the file on disk could not be brought up to date."""
        outputs = outputs_of(self.evidence, self.record, self.findings, self.survey_stamp)
        if name in outputs and not self.written.is_current(name, outputs[name].basis):
            return as_bytes(outputs[name].draw())
        return read_bytes(self.path / name)

    @contextmanager
    def surveying(self) -> Iterator[store.Store]:
        """The store, for one survey or watch at a time. Verdicts can still be recorded meanwhile."""
        if not self.has_results:  # later, a file that is in the way is kept under another name
            self.written.check_free(FIRST_NAMES)
        self.record  # noqa: B018 (a lost log is refused now, not after the slow work)
        with store.writing(self.path) as opened:
            yield opened

    def preview(self, evidence: Evidence) -> Findings:
        """What saving this evidence would give."""
        self.forget()
        return assess(evidence, self.record)

    def save_survey(
        self,
        opened: store.Store,
        evidence: Evidence,
        source: Source,
        *,
        plots: Sequence[Plot] | None = None,
        rules: Rules | None = None,
        previous: FolderState | None = None,
        is_last: bool = True,
    ) -> Findings:
        """Replace the evidence. Only the last saving of a watch drops the work that it does not rest on."""
        with self.changing() as publication:
            self.check_same_farm(evidence)
            if previous:
                check_same_ground(merged([extent(site) for site in evidence.sites]), evidence.name, previous)
            draft = Draft(self.record)
            draft.configure(name=self.new_name(evidence), plots=plots, rules=rules)
            publication.take_down(self)
            self._commit(draft.entries)
            self.stored = (opened.finish if is_last else opened.save)(evidence, source)
            publication.afresh = True
            if previous:
                self.carry_from(previous)
        return replace(self.findings, notices=self.notices)

    def _draft_sheet(self, draft: Draft, sheet: VerdictSheet) -> Receipt:
        receipt = record_batch(draft, self.evidence, sheet.verdicts)
        record_work(draft, sheet.work, receipt)
        receipt.warnings += sheet.assumptions
        return receipt

    def _issue(self, papers: set[str]) -> list[Order]:
        try:
            with self.changing() as publication, self._drafting() as draft:
                publication.asked |= papers
                self.notices += issue_orders(draft, self.findings, self.evidence)
        except store.DamagedSurveyError as damage:
            with self._locked():
                self.do_without_the_survey()
                draft = Draft(self.record)
                self.notices += [*issue_orders(draft, self.findings, self.evidence), damage.message]
                self.notices += self.log.save(draft.entries, {})
                self._finish(Publication(asked=papers).draw_orders(self))
        return orders_to_print(self.findings)
