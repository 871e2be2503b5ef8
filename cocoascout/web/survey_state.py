"""Where a survey of the library stands. Every page, and every refusal to change one, asks here."""

from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.results.totals import Totals
from cocoascout.results.watch_files import UNFINISHED_FILE, AlertFolder, SavedAlert
from cocoascout.web import uploads
from cocoascout.web.job_queue import Job, State, Task
from cocoascout.web.library import SavedSurvey
from cocoascout.web.open_survey import folder_of, totals_of
from cocoascout.web.saved_check import SavedCheck, read_check


class Stage(StrEnum):
    WATCHING = "watching"
    WORKING = "working"
    UPLOADING = "uploading"
    FAILED = "failed"
    STOPPED = "stopped"
    """There is work left that nobody is doing."""
    ADVISED = "advised"
    WRONG_PLOTS = "wrong_plots"
    EMPTY = "empty"
    """It has neither results nor a flight to make them from."""
    READY = "ready"


@dataclass(frozen=True)
class SurveyState:
    entry: SavedSurvey
    job: Job | None
    """Its latest."""
    is_watched: bool = False

    @cached_property
    def stage(self) -> Stage:
        job = self.job
        if self.is_watched:
            return Stage.WATCHING
        if job and job.is_active:
            return Stage.WORKING
        if self.transfer:
            return Stage.UPLOADING
        if self.entry.settings.flight is None and not (job and job.task == Task.DEMO):
            return Stage.READY if self.has_results else Stage.EMPTY
        if job and job.state == State.FAILED:
            return Stage.FAILED
        if self.has_results:
            # A trial of another model or lens changes nothing until it ends, so cancelling leaves nothing undone.
            is_left_undone = job and job.state == State.CANCELLED and not job.arguments
            return Stage.STOPPED if is_left_undone or self.awaits_its_recording else Stage.READY
        if job and job.state == State.DONE and self.check:
            return Stage.WRONG_PLOTS if self.check.misses_plots else Stage.ADVISED
        return Stage.STOPPED

    @property
    def is_busy(self) -> bool:
        return self.stage in (Stage.WATCHING, Stage.WORKING)

    @property
    def is_cut_short(self) -> bool:
        """Its watch never ended."""
        return not self.is_watched and (self.entry.results / UNFINISHED_FILE).exists()

    @property
    def awaits_its_recording(self) -> bool:
        """The recording holds more than the map did when its watch was cut short, and can be placed."""
        is_own = self.entry.settings.flight == uploads.RECORDING
        has_telemetry = is_own and any((self.entry.folder / uploads.RECORDING).glob("*.tlog"))
        return has_telemetry and self.is_cut_short and self.job is None

    @cached_property
    def live_alerts(self) -> list[SavedAlert]:
        """Those that had no position in flight. The page that shows them says if they cannot be read."""
        with suppress(UserError):
            return AlertFolder(self.entry.results).alerts()
        return []

    @property
    def unplaced_alerts(self) -> int:
        return sum(alert.suspect is None for alert in self.live_alerts)

    @property
    def has_only_a_picture_map(self) -> bool:
        is_unmapped = self.totals is not None and not (self.totals.judged_ha or self.totals.site_boxes)
        return is_unmapped and bool(self.live_alerts or AlertFolder(self.entry.results).maps)

    @cached_property
    def has_results(self) -> bool:
        return folder_of(self.entry).has_results

    @cached_property
    def totals(self) -> Totals | None:
        return totals_of(self.entry)

    @cached_property
    def check(self) -> SavedCheck | None:
        return read_check(self.entry)

    @cached_property
    def transfer(self) -> uploads.Transfer | None:
        return uploads.transfer_of(self.entry)

    @property
    def takes_more_files(self) -> bool:
        return not self.is_busy and uploads.takes_more_files(self.entry)

    @property
    def is_in_place(self) -> bool:
        return Path(self.entry.settings.flight or "").is_absolute()

    @property
    def offered_plots(self) -> list[str]:
        """Plot files of the card, while the survey has no plots."""
        if self.is_busy or not (self.check and self.check.plot_files):
            return []
        return [] if self.has_results and folder_of(self.entry).record.plots else list(self.check.plot_files)

    @property
    def next_task(self) -> Task | None:
        """What carrying on means. None where only other plots can help."""
        if self.stage == Stage.WRONG_PLOTS and self.check and self.check.refuses_plots:
            return None
        if self.stage in (Stage.ADVISED, Stage.WRONG_PLOTS):
            return Task.SURVEY
        return self.job.task if self.job and self.job.state != State.DONE else Task.CHECK
