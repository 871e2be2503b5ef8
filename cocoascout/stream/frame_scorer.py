"""Scores the newest frame several times a second, draws it for the page, and passes on those worth keeping."""

import threading
import time
from collections import deque
from dataclasses import dataclass, replace

from cocoascout.core.arrays import Rgb
from cocoascout.core.camera import Camera
from cocoascout.core.evidence import Cover
from cocoascout.core.frames import Fix, Frame
from cocoascout.core.i18n import Message
from cocoascout.core.jpeg import to_jpeg
from cocoascout.core.surface import USUAL_CANOPY_M
from cocoascout.missions.lens import camera_for
from cocoascout.missions.options import CardOptions
from cocoascout.models.pictures import scaled
from cocoascout.results.stored_work import Picture
from cocoascout.seeing.check import check_picture
from cocoascout.seeing.horizon import may_face_horizon
from cocoascout.stream.clock import now_s
from cocoascout.stream.keyframes import DELAYS_S, FrameScores, Keyframe, LoosePicture, is_wanted
from cocoascout.stream.overlay import draw_tiles, outlines_in
from cocoascout.stream.picture_track import PictureTrack
from cocoascout.stream.telemetry_link import TelemetryLink
from cocoascout.stream.video_link import ReceivedFrame, VideoLink
from cocoascout.survey.choose import MIN_SIDE_PX
from cocoascout.survey.sample import ASSUMED_HEIGHT_M, looks_down
from cocoascout.survey.score import Judge
from cocoascout.survey.working_pictures import prepare

PERIOD_S = 0.2
REST = 0.5
"""After each frame it rests this share of the processor time spent, which leaves the map its turn on two cores."""
SHOWN_PX = 960


@dataclass(frozen=True)
class ScaleEstimate:
    """What alignment has shown of the ground below, so that the next frames are scored at the right scale."""

    canopy_m: float = USUAL_CANOPY_M
    focal_ratio: float = 1.0


@dataclass(frozen=True)
class ScoredFrame:
    """An analysed frame, as the page shows it."""

    number: int
    jpeg: bytes
    due_s: float
    camera: Camera
    unjudged: Message | None


def score_picture(rgb: Rgb, camera: Camera, m_per_px: float, judge: Judge) -> FrameScores:
    """`rgb` is the camera's whole picture at any size, and `m_per_px` the ground resolution of the original."""
    at_scale = scaled(rgb, camera.width_px * m_per_px / judge.scale.m_per_px / rgb.shape[1])
    grid = judge.model.score_grid(at_scale)
    left, top, right, bottom = (round(edge * camera.width_px / at_scale.shape[1]) for edge in grid.box_px)
    return FrameScores(replace(grid, box_px=(left, top, right, bottom)), m_per_px)


class FrameScorer:
    def __init__(self, video: VideoLink, telemetry: TelemetryLink, judge: Judge, lens: CardOptions) -> None:
        self.scale_estimate = ScaleEstimate()
        self.shown_frame: ScoredFrame | None = None
        self.kept: list[Keyframe] = []
        self.unmapped: deque[tuple[Keyframe, Picture]] = deque()
        self.track = PictureTrack()
        self.loose: deque[tuple[LoosePicture, Picture]] = deque()
        """Those that the track has kept, in its order, until the picture map takes them."""
        self._video, self._telemetry, self._judge, self._lens = video, telemetry, judge, lens
        self._height_m = ASSUMED_HEIGHT_M

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            if received := self._video.newest(PERIOD_S):
                started_s, processor_s = now_s(), time.thread_time()
                self.analyse(received)
                stop.wait(max(started_s + PERIOD_S - now_s(), REST * (time.thread_time() - processor_s)))

    def analyse(self, received: ReceivedFrame) -> None:
        taken_s, size_px = received.due_s - received.segment.delay_s, (received.frame.width, received.frame.height)
        fix = self._telemetry.fix_near(taken_s)
        camera = camera_for(Camera.from_35mm(*size_px, None), self._lens, self._telemetry.focal_at(taken_s))
        m_per_px = self._m_per_px(camera, fix)
        may_tilt = may_face_horizon(fix, is_video=True)
        checked = check_picture(self._pixels(received, m_per_px), may_face_horizon=may_tilt)
        rgb, picture = checked.rgb, prepare(checked)
        unjudged = self._obstacle(camera, fix, m_per_px, picture)
        scores = None if unjudged else score_picture(rgb, camera, m_per_px, self._judge)
        if scores and (regions := checked.quality.regions):
            scores = replace(scores, grid=regions.unsmeared(scores.grid, size_px))
        outlines = outlines_in(scores, size_px, self._judge.threshold) if scores else []
        shown = scaled(rgb, SHOWN_PX / max(rgb.shape)) if max(rgb.shape) > SHOWN_PX else rgb
        if scores:
            shown = draw_tiles(shown, scores.grid, camera.width_px, outlines, self._judge.threshold)
        number = self.shown_frame.number + 1 if self.shown_frame else 1
        self.shown_frame = ScoredFrame(number, to_jpeg(shown, 75), received.due_s, camera, unjudged)

        key, kept = f"live-{round(received.due_s * 1000)}", (picture.quality, picture.long_side_px, scores)
        if fix is None:
            if scores and self.track.follow(picture.features, received.due_s, shows_decline=bool(outlines)):
                self.loose.append((LoosePicture(*kept, key=key, camera=camera, m_per_px=m_per_px), picture))
        elif looks_down(fix) and picture.quality.fault != Cover.HORIZON:
            frame = Frame(key, received.segment.name, received.time_s, taken_s, camera, fix)
            if is_wanted(frame, picture.quality, bool(outlines), self.kept):
                fixes = self._telemetry.fixes_at(received.due_s - DELAYS_S)
                keyframe = Keyframe(*kept, frame=frame, segment=received.segment, due_s=received.due_s, fixes=fixes)
                self.kept.append(keyframe)
                self.unmapped.append((keyframe, picture))

    def _m_per_px(self, camera: Camera, fix: Fix | None) -> float:
        if fix and fix.height_above_takeoff_m is not None:
            self._height_m = fix.height_above_takeoff_m
        return max(self._height_m - self.scale_estimate.canopy_m, 1.0) / (
            camera.focal_px * self.scale_estimate.focal_ratio
        )

    def _pixels(self, received: ReceivedFrame, m_per_px: float) -> Rgb:
        frame = received.frame
        scale = min(max(SHOWN_PX / max(frame.width, frame.height), m_per_px / self._judge.scale.m_per_px), 1.0)
        size_px = round(frame.width * scale), round(frame.height * scale)
        return frame.reformat(*size_px, "rgb24", interpolation="AREA", threads=1).to_ndarray()

    def _obstacle(self, camera: Camera, fix: Fix | None, m_per_px: float, picture: Picture) -> Message | None:
        if fix and not looks_down(fix):
            return Message("The camera was not pointing down.")
        scale = self._judge.scale
        if m_per_px > scale.max_m_per_px or min(camera.size_px) * m_per_px / scale.m_per_px < MIN_SIDE_PX:
            return Cover.OUT_OF_SCALE.reason
        return picture.quality.fault.reason if picture.quality.fault else None
