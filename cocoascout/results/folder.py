"""The one owner of a results folder: its two databases, its lock, its name and everything drawn from them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Evidence
from cocoascout.core.files import as_bytes
from cocoascout.core.i18n import Message, language
from cocoascout.field.findings import Findings, assess
from cocoascout.field.kit import KitOptions, list_stops, stops_of
from cocoascout.field.log.batch import Receipt, record_batch
from cocoascout.field.log.draft import Draft
from cocoascout.field.log.entries import LogEntry
from cocoascout.field.log.verdicts import Verdict, accept_larger_outline
from cocoascout.field.orders import Order, work_orders
from cocoascout.field.plots import Plot, check_plots_near
from cocoascout.field.rules import Rules
from cocoascout.field.shapes import Shape
from cocoascout.readers.scout_photos import ScoutPhoto
from cocoascout.results import kit_folder, store
from cocoascout.results.folder_state import FolderState
from cocoascout.results.log_copies import PhotoSource, no_photo
from cocoascout.results.merging import other_log
from cocoascout.results.outputs import FIRST_NAMES, SHARED_MAP_FILE, out_of_date_notices, outputs_of
from cocoascout.results.publication import Publication, is_published
from cocoascout.results.stored_work import Source

LOCK_FILE = ".publish.lock"
LOCK_WAIT_S = 120


class ResultsFolder(FolderState):
    """Reading its properties writes nothing. Each method that changes it commits first, and then draws the files.

    Use one object on one thread. Other objects, threads and programs wait their turn.
    """

    def __init__(self, path: Path | str, name: str | None = None) -> None:
        """A name takes the place of the survey's own, and is recorded with the next change."""
        super().__init__(Path(path), name)
        self.notices: list[Message] = []
        """What the user should be told of the last change, beside its outcome."""
        self.out_of_date: dict[str, Message] = {}
        """The files that the last change could not write, with the reasons."""
        self._lock = FileLock(self.path / LOCK_FILE, timeout=LOCK_WAIT_S)
        self._publication: Publication | None = None

    @contextmanager
    def changing(self) -> Iterator[Publication]:
        """Hold the folder for several changes, and draw it once at the end, even if a later change is refused."""
        if self._publication:
            yield self._publication
            return
        self.check_holds_a_survey()
        with self._locked():
            self._publication = publication = Publication()
            try:
                yield publication
            except Exception:
                if publication.is_due:
                    with suppress(UserError):  # the first fault is the one to tell
                        self._publish(publication)
                raise
            else:
                self._publish(publication)
            finally:
                self._publication = None

    def record_verdicts(self, verdicts: Sequence[Verdict]) -> Receipt:
        """If one is refused, none is kept."""
        with self._drafting() as draft:
            return record_batch(draft, self.evidence, verdicts)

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

    def redraw(self, *, plots: Sequence[Plot] | None = None, rules: Rules | None = None, shared: bool = False) -> None:
        """Write every file again. None keeps the plots or rules. `shared` adds the map without names, from now on."""
        with self.changing() as publication, self._drafting() as draft:
            check_plots_near(plots or (), self.evidence)
            draft.configure(plots=plots, rules=rules)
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

    def make_kit(self, options: KitOptions) -> list[Path]:
        """In the current language."""
        with self.changing():
            with self._drafting() as draft:
                list_stops(draft, self.findings, self.evidence.survey_id, options)
            if not stops_of(self.findings, options):
                raise UserError(
                    "There is nothing for scouts to visit: no suspect or spot check is waiting for a verdict."
                )
            return kit_folder.write_kit(self.written, self.evidence, self.findings, options)

    def write_orders(self) -> tuple[list[Order], Path | None]:
        """In the current language. There is no file if nothing is to be felled."""
        name = f"orders-{language()}.html"
        try:
            with self.changing() as publication:
                publication.asked.add(name)
                orders = work_orders(self.findings)
        except store.DamagedSurveyError as damage:
            orders = self._write_orders_from_the_log(Publication(asked={name}), damage)
        return orders, self.file(name) if orders else None

    def file(self, name: str) -> Path:
        """One that the last change was to write. Raises why it could not be."""
        if name in self.out_of_date:
            raise UserError("{file} could not be written. {why}", file=name, why=self.out_of_date[name])
        return self.path / name

    def content(self, name: str) -> bytes:
        """Of a map or an export as it should be, even if the file on disk could not be brought up to date."""
        outputs = outputs_of(self.evidence, self.record, self.findings, self.stored.stamp)
        if name in outputs and not self.written.is_current(name, outputs[name].basis):
            return as_bytes(outputs[name].draw())
        return (self.path / name).read_bytes()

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
        is_last: bool = True,
    ) -> Findings:
        """Replace the evidence. Only the last saving of a watch drops the work that it does not rest on."""
        with self.changing() as publication:
            self.check_same_farm(evidence)
            draft = Draft(self.record)
            draft.configure(name=self.new_name(evidence), plots=plots, rules=rules)
            publication.take_down(self)
            self._commit(draft.entries)
            self.stored = (opened.finish if is_last else opened.save)(evidence, source)
            publication.afresh = True
        return replace(self.findings, notices=self.notices)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self._lock.acquire()
        except Timeout as error:
            raise UserError(
                "Another program is still writing to {folder}. Try again later.", folder=self.path
            ) from error
        try:
            self.forget(thoroughly=True)  # what was read before the lock may be out of date
            self.notices, self.out_of_date = [], {}
            yield
        finally:
            self._lock.release()

    @contextmanager
    def _drafting(self, new_photo: PhotoSource = no_photo) -> Iterator[Draft]:
        with self.changing():
            self.check_same_farm(self.stored.evidence)
            # The ids on the map are saved as it is drawn, which a kill may have prevented.
            outlines = {} if is_published(self) else self.findings.model_outlines
            draft = Draft(self.record.with_model_outlines(outlines))
            yield draft
            draft.configure(name=self.new_name(self.stored.evidence))
            self._commit(draft.entries, new_photo, outlines)

    def _commit(
        self, entries: Sequence[LogEntry], new_photo: PhotoSource = no_photo, outlines: Mapping[str, Shape] = {}
    ) -> None:
        assert self._publication
        self._publication.is_due = True
        if entries:
            self._publication.take_down(self)
        self.notices += self.log.save(entries, outlines, new_photo)

    def _publish(self, publication: Publication) -> None:
        self.notices += self.log.save([], self.findings.model_outlines)
        self._finish(publication.draw(self))
        self.notices += self.stored.damage
        if kit_folder.is_out_of_date(self.written, self.findings):
            self.notices.append(kit_folder.OUT_OF_DATE)

    def _write_orders_from_the_log(self, publication: Publication, damage: store.DamagedSurveyError) -> list[Order]:
        with self._locked():
            self.do_without_the_survey()
            self._finish(publication.draw_orders(self))
            self.notices.append(damage.message)
            return work_orders(self.findings)

    def _finish(self, failures: dict[str, Message]) -> None:
        with suppress(OSError):  # whatever stops it has stopped the other files too, and is reported for them
            self.written.save()
        self.out_of_date = failures
        self.notices = list(dict.fromkeys([*self.notices, *self.written.notices, *out_of_date_notices(failures)]))
