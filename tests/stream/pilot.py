"""The stages after the links, fed by hand on a clock of the test's own, so that nothing depends on speed."""

from dataclasses import dataclass

import av
import numpy as np
from pymavlink.dialects.v20 import common as dialect

from cocoascout.core.camera import to_ground
from cocoascout.missions.options import CardOptions
from cocoascout.results.folder import ResultsFolder
from cocoascout.stream.clock import now_s
from cocoascout.stream.frame_scorer import FrameScorer
from cocoascout.stream.live_judge import LiveJudge
from cocoascout.stream.live_results import opening_evidence
from cocoascout.stream.live_work import LiveWork
from cocoascout.stream.recording import USUAL_DELAY_S, Recorder
from cocoascout.stream.simulated_aircraft import packets
from cocoascout.stream.telemetry_link import TelemetryLink
from cocoascout.stream.video_link import ReceivedFrame
from cocoascout.survey.score import Judge
from tests.stream.rig import Shuttle, from_outbreak_m, small_flight


@dataclass(eq=False)
class StubSegment:
    """Stands for a segment of the recording."""

    delay_s: float = USUAL_DELAY_S
    name: str = "take.ts"


class Pilot:
    def __init__(self, store, model, plots=None):
        self.flight, self.start_s = Shuttle(small_flight()), now_s() - 1000
        judge, self.telemetry = Judge.of(model), TelemetryLink(None, Recorder(store.folder))
        self.scorer = FrameScorer(None, self.telemetry, judge, CardOptions())
        self.work = LiveWork(
            ResultsFolder(store.folder),
            LiveJudge(store, judge),
            scorer=self.scorer,
            telemetry=self.telemetry,
            opening=opening_evidence(store, model, "test", simulated=True),
            plots=plots,
            rules=None,
        )
        self.mapper, self.alerts, self.results = self.work.mapper, self.work.alerts, self.work.results

    def send_telemetry(self, from_s, to_s):
        link = dialect.MAVLink(None, 1, 1)
        for time_s in np.arange(from_s, to_s, 0.2):
            for message in link.parse_buffer(packets(link, self.flight.fix(time_s))):
                self.telemetry.hear(message, self.start_s + time_s)

    def film(self, times_s, delay_s=USUAL_DELAY_S, segment=None, spoil=lambda rgb: rgb):
        segment = segment or StubSegment()
        for time_s in times_s:
            frame = av.VideoFrame.from_ndarray(spoil(self.flight.render(time_s)), "rgb24")
            self.scorer.analyse(ReceivedFrame(frame, segment, float(time_s), self.start_s + time_s + delay_s))
        return segment

    def update(self, last=False):
        self.work.update([], last=last)
        return self.results.map

    def corner_error_m(self):
        (site,), truth, errors_m = self.results.map.evidence.sites, self.flight.flight, []
        corners_px = truth.camera.size_px * np.array([(0.1, 0.1), (0.9, 0.9)])
        for view in site.views:
            found = site.frame.to_lonlat(to_ground(view.camera, view.pose, site.surface, corners_px))
            true_m = to_ground(truth.camera, truth.true_pose(view.time_s), truth.surface, corners_px)
            errors_m += np.hypot(*(truth.frame.to_xy(found) - true_m).T).tolist()
        return np.median(errors_m)

    def alerts_at_the_outbreak(self):
        return [a for a in self.alerts.standing() if a.suspect and from_outbreak_m(a.suspect.lonlat) < 6]
