"""A live watch: video and telemetry come in, and a map, alerts and a results folder grow from them."""

import logging
import math
import threading
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from pathlib import Path

from cocoascout.core.camera import Camera
from cocoascout.core.errors import UserError, explain
from cocoascout.core.files import write_text
from cocoascout.core.i18n import Message
from cocoascout.core.progress import Progress, silent
from cocoascout.field.findings import Findings
from cocoascout.missions.file_kinds import SIMULATED_MARK
from cocoascout.missions.options import CAMERA_FILE, LENS_RANGES, CardOptions
from cocoascout.missions.simulated.card_writer import NOTICE
from cocoascout.models.base import OverheadModel
from cocoascout.models.loading import load_model
from cocoascout.readers.plot_files import read_plots
from cocoascout.readers.rules_file import read_rules
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.watch_files import UNFINISHED_FILE
from cocoascout.stream import recording
from cocoascout.stream.addresses import MavlinkAddress, VideoAddress
from cocoascout.stream.alerts import Alerts
from cocoascout.stream.clock import now_s, set_clock
from cocoascout.stream.frame_scorer import FrameScorer
from cocoascout.stream.live_judge import LiveJudge
from cocoascout.stream.live_results import LiveMap, opening_evidence
from cocoascout.stream.live_work import LiveWork
from cocoascout.stream.recording import Recorder
from cocoascout.stream.rtmp_server import RtmpServer
from cocoascout.stream.telemetry_link import TelemetryLink, check_port
from cocoascout.stream.video_link import VideoLink
from cocoascout.survey.sample import ASSUMED_HEIGHT_M
from cocoascout.survey.score import Judge

UPDATE_S = 1.0
REST, MAX_REST_S = 1.5, 5.0
"""The map rests this many times as long as it last took, so that a long flight does not crowd out the video."""


@dataclass(frozen=True)
class WatchSettings:
    video: str = field(repr=False)
    """An address, which may hold a password, or a file to replay in real time."""
    mavlink: str | None = None
    udp: bool = False
    plots: Path | None = None
    rules: Path | None = None
    model: str | Path = "canopy"
    lens: CardOptions = field(default_factory=CardOptions)
    simulated: bool = False
    listen: bool = False
    """`video` is this computer's own address, to which an app pushes RTMP."""
    stream_key: str | None = field(default=None, repr=False)
    """For a push, unless the address ends in one. By default a new one is made."""


class Watch:
    """Making one checks the settings and touches nothing. Then `start` it; any thread may read it and `stop` it."""

    def __init__(self, settings: WatchSettings, progress: Progress = silent) -> None:
        self._settings = settings
        if settings.listen:
            self._address = VideoAddress.to_listen_on(settings.video, settings.stream_key)
            RtmpServer(self._address).close()
        else:
            self._address = VideoAddress.parse(settings.video)
        self._mavlink = MavlinkAddress.parse(settings.mavlink) if settings.mavlink else None
        if self._mavlink:
            check_port(self._mavlink)
        self._plots = read_plots(settings.plots) if settings.plots else None
        self._rules = read_rules(settings.rules) if settings.rules else None
        model = load_model(settings.model, progress)
        if not isinstance(model, OverheadModel):
            raise UserError("{name} judges close-ups. A watch needs an overhead model.", name=model.manifest.name)
        self._model, judge = model, Judge.of(model)
        self._judge = replace(judge, threshold=self._rules.threshold_or(judge.threshold)) if self._rules else judge
        self.problem: Message | None = None
        self.outcome: Future[Findings] = Future()
        """Done once the results are written, or the watch has failed."""
        self.stopping = threading.Event()

    def start(self, out: Path, name: str | None = None) -> None:
        """Returns once it is listening. A folder that cannot be used is refused here."""
        set_clock()
        self.out = out
        self.recorder = Recorder(out / recording.FOLDER)
        self.video = VideoLink(self._address, self.recorder, udp=self._settings.udp)
        self.telemetry = TelemetryLink(self._mavlink, self.recorder)
        self.scorer = FrameScorer(self.video, self.telemetry, self._judge, self._settings.lens)
        listening: Future[Findings] = Future()
        arguments = self._run, name or out.resolve().name, listening
        threading.Thread(target=copy_context().run, args=arguments, name="watch").start()
        wait([listening, self.outcome], return_when=FIRST_COMPLETED)
        if not listening.done():
            self.outcome.result()

    def stop(self) -> None:
        self.stopping.set()

    @property
    def alerts(self) -> Alerts:
        return self._work.alerts

    @property
    def has_had_video(self) -> bool:
        return bool(self.recorder.segments)

    @property
    def has_had_telemetry(self) -> bool:
        return math.isfinite(self.telemetry.age_s)

    @property
    def map(self) -> LiveMap:
        return self._work.results.map

    @property
    def saved_map(self) -> LiveMap:
        """The last that had imagery."""
        return self._work.results.saved_map

    @property
    def problems(self) -> list[Message]:
        found = self.video.problem, self.telemetry.problem, self.recorder.problem, self.problem
        is_full = self.scorer.track.is_full
        full = Message("The picture map is full. Stop, and start another watch.") if is_full else None
        return [problem for problem in (*found, full, *self._work.results.notices) if problem]

    @property
    def is_delay_measured(self) -> bool:
        return self._work.mapper.is_delay_measured

    def notes(self) -> list[Message]:
        """What is assumed of the camera. The map's evidence lists these and all other assumptions."""
        if (shown_frame := self.scorer.shown_frame) is None:
            return [Message("No video was received.")] if self.stopping.is_set() else []
        usual = Camera.from_35mm(shown_frame.camera.width_px, shown_frame.camera.height_px, 1.0)
        mm = round(shown_frame.camera.focal_px / usual.focal_px, 1)
        if self._settings.lens.has_lens:
            notes = [Message("The lens is as given: {mm} mm equivalent.", mm=mm)]
        elif shown_frame.camera.focal_known:
            notes = [Message("The telemetry gives the lens: {mm} mm equivalent.", mm=mm)]
        else:
            notes = [Message("The lens is taken as {mm} mm equivalent. The overlap of pictures sets the scale.", mm=mm)]
        if not self.scorer.kept:
            height = round(ASSUMED_HEIGHT_M)
            notes.append(Message("With no position, the camera is taken to look down from {height} m.", height=height))
        return notes + ([self.recorder.problem] if self.recorder.problem else [])

    def _run(self, name: str, listening: Future[Findings]) -> None:
        try:
            folder = ResultsFolder(self.out)
            with folder.surveying() as store:
                opening = opening_evidence(store, self._model, name, simulated=self._settings.simulated)
                self._label_recording()
                self._work = LiveWork(
                    folder,
                    LiveJudge(store, self._judge),
                    scorer=self.scorer,
                    telemetry=self.telemetry,
                    opening=opening,
                    plots=self._plots,
                    rules=self._rules,
                )
                with self.video.listening(), self._working() as workers:
                    (self.out / UNFINISHED_FILE).touch()
                    listening.set_result(self.map.findings)
                    self._keep_up(workers)
                    self.stop()
                    wait(workers[:1])  # the scorer; a stalled link may take seconds more to let go
                    self._work.update(self.notes(), last=True)
                (self.out / UNFINISHED_FILE).unlink()
            self.outcome.set_result(self.map.findings)
        except Exception as error:
            self.outcome.set_exception(error)

    def _label_recording(self) -> None:
        """With what a later survey of it must be told."""
        folder = self.recorder.folder
        folder.mkdir(exist_ok=True)
        if self._settings.simulated:
            write_text(folder / SIMULATED_MARK, NOTICE)
        if lens := [f"{name} = {value}\n" for name in LENS_RANGES if (value := getattr(self._settings.lens, name))]:
            write_text(folder / CAMERA_FILE, "".join(lens))

    @contextmanager
    def _working(self) -> Iterator[list[Future[None]]]:
        parts = self.scorer, self.video, self.telemetry, self.recorder
        try:
            with ThreadPoolExecutor(len(parts), "watch") as pool:
                workers = [pool.submit(part.run, self.stopping) for part in parts]
                try:
                    yield workers
                finally:
                    self.stop()
        finally:
            self.recorder.flush()
        for worker in workers:
            worker.result()

    def _keep_up(self, workers: list[Future[None]]) -> None:
        """Until stopped, or until a worker ends: a replayed file is over, or something has failed."""
        rest_s = UPDATE_S
        while not self.stopping.wait(rest_s) and not any(worker.done() for worker in workers):
            started_s = now_s()
            try:
                self._work.update(self.notes())
                self.problem = None
            except Exception as error:  # the flight goes on regardless, so the video and the recording must too
                if (message := explain(error)) is None and self.problem is None:
                    logging.getLogger(__name__).exception("The map could not be updated")
                self.problem = message or Message("The map could not be updated. The recording goes on.")
            rest_s = min(max(UPDATE_S, REST * (now_s() - started_s)), MAX_REST_S)
