"""Turns the kept frames into sites with the survey's own stages. All are placed afresh each time, so every frame
gains from what later ones show of the delay, the heading, the lens and the canopy."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.evidence import Site
from cocoascout.core.frames import Fix, Frame
from cocoascout.core.geo import LocalFrame
from cocoascout.core.i18n import Message
from cocoascout.core.matching import match
from cocoascout.results.stored_work import LIVE_RUN, Layout, Picture
from cocoascout.stream.clock import now_s
from cocoascout.stream.frame_scorer import ScaleEstimate
from cocoascout.stream.keyframes import DELAYS_S, FrameScores, Keyframe
from cocoascout.stream.live_judge import LiveJudge, MappedSite
from cocoascout.stream.telemetry_link import SILENCE_S, TelemetryLink
from cocoascout.stream.video_delay import aims_m, find_delays
from cocoascout.survey.align.layout import lay_out
from cocoascout.survey.align.links import MAX_REACH_M, Links
from cocoascout.survey.choose import m_per_px
from cocoascout.survey.depth.tops import Matched
from cocoascout.survey.sample import distance_m, split_sites

RECENT = 3
"""The frames just before one lie along its own strip. Beyond these, its nearest are mostly on other strips."""
CROSS_LINKS = 2


class LiveMapper:
    """Use it from the store's thread."""

    def __init__(self, judge: LiveJudge, telemetry: TelemetryLink) -> None:
        self.keyframes: list[Keyframe] = []
        self.scale_estimate = ScaleEstimate()
        self.is_delay_measured = False
        self.judge, self._store, self._telemetry = judge, judge.store, telemetry
        self._links: Links = {}
        self._matched: Matched = {}
        self._aims: list[Array] = []
        self._origin: LocalFrame | None = None

    @property
    def is_settled(self) -> bool:
        return not self.keyframes or self.keyframes[-1].is_settled

    def add(self, keyframe: Keyframe, picture: Picture) -> None:
        self.judge.keep(keyframe.frame.key, keyframe, picture)
        self._link(keyframe)

    def restore(self, sites: Sequence[Site]) -> None:
        """Take up the views that an earlier watch left in the store."""
        sizes_px = self._store.picture_sizes_px()
        for site, view in [(each, view) for each in sites for view in each.views]:
            pose, grid = view.pose, self._store.observation(LIVE_RUN, view.key)
            lon, lat = site.frame.to_lonlat(pose.position_m[:2]).tolist()
            fix = Fix(lon, lat, pose.up_m, None, pose.yaw_deg, pose.pitch_deg, pose.roll_deg)
            frame = Frame(view.key, view.file, view.time_s, None, view.camera, fix)
            scores = FrameScores(grid, m_per_px(view, site.surface)) if grid else None
            kept = self._store.quality(view.key), sizes_px[view.key], scores
            self._link(
                Keyframe(*kept, frame=frame, segment=None, due_s=0, fixes=[fix] * len(DELAYS_S), is_settled=True)
            )

    def draw(self) -> list[MappedSite]:
        self._find_delays()
        placed = {frame.key: (i, frame) for i, kept in enumerate(self.keyframes) if (frame := kept.placed())}
        mapped_sites = []
        for site, frames in split_sites([frame for _, frame in placed.values()]):
            index_of = {placed[frame.key][0]: index for index, frame in enumerate(frames)}
            links = {(index_of[i], index_of[j]): m for (i, j), m in self._links.items() if {i, j} <= index_of.keys()}
            layout = lay_out(site, frames, links)
            if layout.views:
                mapped_sites.append(
                    self._judged(layout, [self.keyframes[placed[view.key][0]] for view in layout.views])
                )
        self._store.commit()
        return mapped_sites

    def delay_note(self) -> Message | None:
        segment = next((kept.segment for kept in reversed(self.keyframes) if kept.segment), None)
        if segment is None:
            return None
        seconds = round(segment.delay_s, 1)
        if self.is_delay_measured:
            return Message(
                "The pictures' motion shows that the video is {seconds} s behind the telemetry.", seconds=seconds
            )
        return Message("The video is taken to be {seconds} s behind the telemetry. Turns measure it.", seconds=seconds)

    def _link(self, keyframe: Keyframe) -> None:
        new, features_of = len(self.keyframes), cache(lambda i: self._store.features(self.keyframes[i].frame.key))
        self.keyframes.append(keyframe)
        self._origin = self._origin or LocalFrame(keyframe.frame.fix.lon, keyframe.frame.fix.lat)
        self._aims.append(aims_m(self._origin, keyframe.fixes))

        def joins(other: int) -> bool:
            if matches := match(features_of(other), features_of(new)):
                self._links[other, new] = matches
            return bool(matches)

        gaps_m = np.array([distance_m(kept.frame, keyframe.frame) for kept in self.keyframes[:new]])
        older = max(new - RECENT, 0)
        for other in reversed(range(older, new)):
            if gaps_m[other] < MAX_REACH_M and joins(other):
                break
        for other in np.argsort(gaps_m[:older])[:CROSS_LINKS].tolist():
            if gaps_m[other] < MAX_REACH_M:
                joins(other)

    def _find_delays(self) -> None:
        if self._origin is None:
            return
        for index, kept in enumerate(self.keyframes):
            if not kept.is_settled:
                kept.is_settled = now_s() > kept.due_s - DELAYS_S[0] + SILENCE_S
                kept.fixes = self._telemetry.fixes_at(kept.due_s - DELAYS_S)
                self._aims[index] = aims_m(self._origin, kept.fixes)
        numbers = {
            segment: number for number, segment in enumerate(dict.fromkeys(kept.segment for kept in self.keyframes))
        }
        segments, chosen = np.array([(numbers[kept.segment], kept.delay_index) for kept in self.keyframes]).T
        chosen, self.is_delay_measured = find_delays(np.array(self._aims), segments, chosen, self._links)
        for kept, delay_s in zip(self.keyframes, DELAYS_S[chosen].tolist()):
            if kept.segment:
                kept.segment.delay_s = delay_s

    def _judged(self, layout: Layout, keyframes: Sequence[Keyframe]) -> MappedSite:
        for view, kept in zip(layout.views, keyframes):
            if view.aligned and (height_m := kept.frame.fix.height_above_takeoff_m) is not None and kept.segment:
                focal_px = view.camera.focal_px
                self.scale_estimate = ScaleEstimate(
                    height_m - m_per_px(view, layout.surface) * focal_px, focal_px / kept.frame.camera.focal_px
                )
        return self.judge.judged(layout, keyframes, self._matched)
