"""How a results folder changes: under its lock, a draft is committed to the log, and then the files are drawn."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.field.log.draft import Draft
from cocoascout.field.log.entries import LogEntry
from cocoascout.field.shapes import Shape
from cocoascout.results import kit_folder
from cocoascout.results.folder_state import FolderState
from cocoascout.results.log_copies import PhotoSource, no_photo
from cocoascout.results.outputs import out_of_date_notices
from cocoascout.results.publication import Publication, is_published

LOCK_FILE = ".publish.lock"
LOCK_WAIT_S = 120


class FolderChanges(FolderState):
    """The steps that `ResultsFolder`'s methods share."""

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
            draft = Draft(self.record.with_model_outlines(outlines), self.stored.evidence.survey_id)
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
        if kit_folder.is_out_of_date(self):
            self.notices.append(kit_folder.OUT_OF_DATE)

    def _finish(self, failures: dict[str, Message]) -> None:
        with suppress(OSError):  # whatever stops it has stopped the other files too, and is reported for them
            self.written.save()
        self.out_of_date = failures
        self.notices = list(dict.fromkeys([*self.notices, *self.written.notices, *out_of_date_notices(failures)]))
