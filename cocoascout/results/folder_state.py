"""The reading half of `ResultsFolder`. Nothing here writes."""

from dataclasses import replace
from functools import cached_property, lru_cache, partial
from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Evidence
from cocoascout.field.findings import Findings, assess
from cocoascout.field.log.belonging import is_of_another_farm
from cocoascout.field.log.carried import as_carried, shifts_of
from cocoascout.field.log.record import FieldRecord, replay
from cocoascout.results import store
from cocoascout.results.log_copies import COPY_FILE, LOG_FILE, LogCopies
from cocoascout.results.outputs import MAP_FILE, UNLISTED_OUTPUTS
from cocoascout.results.totals import Totals
from cocoascout.results.written_files import WrittenFiles

KEPT_IN_MEMORY = 2
"""Surveys. The web app asks for the same one with every picture, and compares two."""
SQLITE_HEADER_BYTES = 100


class FolderState:
    """Each part is read when first asked for, and then stays as it was."""

    def __init__(self, path: Path, name: str | None = None) -> None:
        self.path, self._name = path, name
        self._thoroughly = False

    def forget(self, *, thoroughly: bool = False) -> None:
        """Read everything again when it is next asked for."""
        self._thoroughly = thoroughly
        for part in ("log", "written", "stored"):
            vars(self).pop(part, None)

    def release(self) -> None:
        """Drop the pictures and scores from memory, for one folder of many."""
        vars(self).pop("stored", None)

    @property
    def has_results(self) -> bool:
        """Whether a survey has ever finished here, whatever has become of its files since."""
        return self.was_drawn or all((self.path / name).exists() for name in (store.FILE, LOG_FILE))

    def check_holds_a_survey(self) -> None:
        if not (self.path / store.FILE).is_file() and not self.was_drawn:
            raise UserError("{folder} holds no survey. Name the folder that was given to --out.", folder=self.path)

    @cached_property
    def log(self) -> LogCopies:
        log = LogCopies(self.path / LOG_FILE, self.path / COPY_FILE, thoroughly=self._thoroughly)
        if not log.exists and self.was_drawn:
            raise UserError(
                "{file} is missing or empty, and has no second copy. It held the verdicts, plots and rules. Put it "
                "back from a backup, or survey into a new folder.",
                file=self.path / LOG_FILE,
            )
        return log

    @property
    def was_drawn(self) -> bool:
        """The log is always made before anything is drawn."""
        return "totals" in self.written.notes or all((self.path / name).exists() for name in (store.FILE, MAP_FILE))

    @cached_property
    def written(self) -> WrittenFiles:
        holds_results = any((self.path / name).exists() for name in (store.FILE, LOG_FILE, COPY_FILE))
        return WrittenFiles(self.path, unlisted=UNLISTED_OUTPUTS if holds_results else ())

    @cached_property
    def stored(self) -> store.StoredSurvey:
        file = self.path / store.FILE
        if self.was_drawn and not (file.is_file() and file.stat().st_size):
            raise store.damaged(self.path)
        self.check_holds_a_survey()
        return _stored(self.path, file_stamp(file))

    @property
    def record(self) -> FieldRecord:
        return self.log.record

    @property
    def evidence(self) -> Evidence:
        """Under the name that the user gave, not the card's, and laid over the survey that it carries on from."""
        evidence = as_carried(self.stored.evidence, self.record.carried)
        return replace(evidence, name=self._name or self.record.name or evidence.name)

    @property
    def survey_stamp(self) -> str:
        """Changes with the evidence, and with where it lies."""
        return f"{self.stored.stamp} moved" if shifts_of(self.record.carried) else self.stored.stamp

    @property
    def findings(self) -> Findings:
        key = self.path, self.stored.stamp, self.record.digest
        if (findings := _assessed.get(key)) is None:
            self.check_same_farm(self.stored.evidence)
            findings = _assessed[key] = assess(self.evidence, self.record)
            for old in list(_assessed)[:-KEPT_IN_MEMORY]:
                _assessed.pop(old, None)
        return findings

    @property
    def own_findings(self) -> Findings:
        """What this flight shows, without the verdicts that were carried from earlier ones."""
        record = self.record
        earlier = {event.id for place in record.places.values() for event in place.events if record.is_earlier(event)}
        if not earlier:
            return self.findings
        return assess(self.evidence, replay((e for e in record.log if e.id not in earlier), record.model_outlines))

    @property
    def totals(self) -> Totals | None:
        """As last drawn. Neither database is opened."""
        return Totals(**self.written.notes["totals"]) if "totals" in self.written.notes else None

    def new_name(self, evidence: Evidence) -> str | None:
        """The name that was given, if the log does not have it yet."""
        return self._name if self._name != (self.record.name or evidence.name) else None

    def do_without_the_survey(self) -> None:
        """For one that is damaged. Confirmed outlines are frozen in the log, so orders need no more than its name."""
        totals = self.totals
        evidence = Evidence.blank(
            survey_id="",
            name=totals.name if totals else self.path.resolve().name,
            flown_s=totals.flown_s if totals else None,
            simulated=bool(totals and totals.simulated),
            picture=partial(store.read_picture, self.path),
        )
        self.stored = store.StoredSurvey(evidence, stamp="blank")

    def check_same_farm(self, evidence: Evidence) -> None:
        if is_of_another_farm(self.record, evidence):
            sound = (file.path for file in self.log.files if file.is_sound)
            path = next((path for path in sound if is_of_another_farm(LogCopies(path).record, evidence)), None)
            raise UserError(
                "{file} holds verdicts on another farm. Move it out of this results folder.",
                file=path.name if path else LOG_FILE,
            )


_assessed: dict[tuple[Path, str, str], Findings] = {}


@lru_cache(maxsize=KEPT_IN_MEMORY)
def _stored(folder: Path, _stamp: object) -> store.StoredSurvey:
    with store.reading(folder) as opened:
        return opened.stored_survey()


def file_stamp(path: Path) -> object:
    """A memory stick keeps a file's time only to 2 s, but SQLite counts every change in its header."""
    with path.open("rb") as file:
        return file.read(SQLITE_HEADER_BYTES), path.stat().st_mtime_ns, path.stat().st_size
