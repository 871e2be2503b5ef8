"""Finds a video's frames without decoding it, and decodes only those that are asked for."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Discard

from cocoascout.core.arrays import Rgb
from cocoascout.core.errors import UserError
from cocoascout.missions.values import unix_s

MAX_VIDEO_SIDE_PX = 8192
MAX_VIDEO_HOURS = 6
MAX_DATA_TRACKS = 8
OPTIONS = {"format_whitelist": "mov,matroska,mpegts,avi"}
"""Whatever a file is named, FFmpeg would otherwise follow it as a playlist of other files and addresses."""
LENIENT: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
"""PyAV 18, the last for Python 3.11, must be told to bear a camera's odd metadata. Later ones have no such option."""
SAME_S = 1e-4


@dataclass(frozen=True, eq=False)
class Video:
    path: Path
    width_px: int
    height_px: int
    first_pts: int
    times_s: list[float]
    """Of every frame, in presentation time from the first."""
    keyframes_s: list[float]
    is_cut_off: bool
    has_subtitles: bool
    has_data: bool
    created_s: float | None
    """The file's own date. It may be hours off, or the end of the recording."""

    def decoder(self) -> "Decoder":
        return Decoder(self)

    def nearest_s(self, time_s: float) -> float:
        after = bisect_left(self.times_s, time_s)
        return min(self.times_s[max(0, after - 1) : after + 1], key=lambda frame_s: abs(frame_s - time_s))

    def keyframe_s(self, time_s: float) -> float:
        """The keyframe from which decoding must start to reach this moment."""
        return self.keyframes_s[max(0, bisect_right(self.keyframes_s, time_s + SAME_S) - 1)]


def index_video(path: Path) -> Video:
    with _opened(path) as container:
        stream = container.streams.video[0]
        width_px, height_px = stream.codec_context.width, stream.codec_context.height
        if max(width_px, height_px) > MAX_VIDEO_SIDE_PX:
            raise UserError("It is over {limit} pixels wide. Record at a smaller size.", limit=MAX_VIDEO_SIDE_PX)
        stamps, is_cut_off = _stamps(container, path.stat().st_size)
        keyframes = sorted(pts for pts, is_keyframe in stamps if is_keyframe)
        if not keyframes or not width_px or not stream.time_base:
            raise _unreadable()
        # A recording may begin between keyframes, and an edit may hide the frames before its start.
        first_pts = max(min(stamps)[0], stream.start_time or 0)
        tick_s = float(stream.time_base)
        times_s = sorted((pts - first_pts) * tick_s for pts, _ in stamps if pts >= max(first_pts, keyframes[0]))
        if not times_s:
            raise _unreadable()
        if times_s[-1] > MAX_VIDEO_HOURS * 3600:
            raise UserError("It lasts over {limit} hours. Is it the right file?", limit=MAX_VIDEO_HOURS)
        keyframes_s = [(pts - first_pts) * tick_s for pts in keyframes]
        return Video(
            path=path,
            width_px=width_px,
            height_px=height_px,
            first_pts=first_pts,
            times_s=times_s,
            keyframes_s=keyframes_s,
            is_cut_off=is_cut_off,
            has_subtitles=bool(container.streams.subtitles),
            has_data=bool(container.streams.data),
            created_s=unix_s(container.metadata.get("creation_time", "")),
        )


def embedded_cues(video: Video) -> list[tuple[float | None, str]]:
    """The subtitle tracks' texts, with their seconds into the video."""
    with _opened(video.path) as container:
        skipped = 2 if "mov" in container.format.name else 0  # MP4 puts the length first
        packets = _timed_packets(video, container, container.streams.subtitles[0])
        return [(time_s, data[skipped:].decode("latin-1")) for time_s, data in packets if data[skipped:]]


def data_packets(video: Video, mark: bytes) -> Iterator[tuple[float, bytes]]:
    """Those of the data track whose first packet holds the mark, with their seconds into the video."""
    with _opened(video.path) as container:
        indices = [stream.index for stream in container.streams.data]
    for index in indices[:MAX_DATA_TRACKS]:
        with _opened(video.path) as container:
            packets = _timed_packets(video, container, container.streams[index])
            if (first := next(packets, None)) and mark in first[1]:
                yield first
                yield from packets
                return


def _timed_packets(video: Video, container: InputContainer, wanted: av.stream.Stream) -> Iterator[tuple[float, bytes]]:
    """Of one track, without reading the others."""
    start_s = video.first_pts * float(container.streams.video[0].time_base or 0)
    for stream in container.streams:
        stream.discard = Discard.default if stream.index == wanted.index else Discard.all
    for packet in _packets(container, wanted):
        if packet.pts is not None and packet.time_base:
            yield max(0.0, float(packet.pts * packet.time_base) - start_s), bytes(packet)


class Decoder:
    """Decodes moments of one video, on one thread. It seeks only when a keyframe lies nearer than where it stands."""

    def __init__(self, video: Video) -> None:
        self.video = video
        self._container = _open(video.path)
        self._stream = self._container.streams.video[0]
        self._stream.codec_context.thread_count = 1  # the cores are better spent on separate keyframes
        self._frames: Iterator[tuple[float, av.VideoFrame | None]] = iter(())
        self._at_s = float("inf")

    def close(self) -> None:
        self._container.close()

    def picture(self, time_s: float, long_side_px: int) -> Rgb:
        """The frame nearest to this moment, shrunk while its colours are converted."""
        time_s = self.video.nearest_s(time_s)
        keyframe_s = self.video.keyframe_s(time_s)
        if not keyframe_s - SAME_S <= self._at_s < time_s - SAME_S:
            self._frames = self._decode_from(keyframe_s)
        self._at_s, frame = next(((s, f) for s, f in self._frames if s >= time_s - SAME_S), (float("inf"), None))
        if frame is None or self._at_s > time_s + 0.05:
            raise UserError("The video is damaged at {time_s} s.", time_s=round(time_s, 1))
        scale = min(1.0, long_side_px / max(frame.width, frame.height))
        width_px, height_px = (max(1, round(side * scale)) for side in (frame.width, frame.height))
        return frame.reformat(width_px, height_px, "rgb24", interpolation="AREA", threads=1).to_ndarray()

    def _decode_from(self, keyframe_s: float) -> Iterator[tuple[float, av.VideoFrame | None]]:
        """Frames with their times; None in place of those that damage has spread to."""
        tick_s, is_damaged = float(self._stream.time_base or 0), False
        try:
            for packet in self._packets_from(round(keyframe_s / tick_s) + self.video.first_pts):
                for frame in self._stream.decode(packet):
                    is_damaged = frame.is_corrupt or (is_damaged and not frame.key_frame)
                    if frame.pts is not None:
                        yield (frame.pts - self.video.first_pts) * tick_s, None if is_damaged else frame
        except av.FFmpegError:
            return

    def _packets_from(self, keyframe_pts: int) -> Iterator[av.Packet]:  # type: ignore[type-arg]
        """MPEG-TS has no index and a seek in it may overshoot, so aim earlier until the keyframe turns up."""
        for early_s in (0, 0.5, 2, 10, 100, MAX_VIDEO_HOURS * 3600):
            self._container.seek(keyframe_pts - round(early_s / (self._stream.time_base or 1)), stream=self._stream)
            packets = self._container.demux(self._stream)
            for packet in packets:
                if packet.pts == keyframe_pts and packet.is_keyframe:
                    yield packet
                    yield from packets
                    return
                if packet.pts is not None and packet.pts > keyframe_pts:
                    break


def _stamps(container: InputContainer, size: int) -> tuple[list[tuple[int, bool]], bool]:
    """Each whole frame's presentation stamp and whether it is a keyframe; then whether the file ends early."""
    stream = container.streams.video[0]
    is_mp4 = "mov" in container.format.name
    if is_mp4 and stream.frames and not stream.codec_context.has_b_frames:
        # The index holds decoding stamps, which are the presentation stamps when no frame is stored out of order.
        entries = stream.index_entries
        stamps = [(entry.timestamp, entry.is_keyframe) for entry in entries if entry.pos + entry.size <= size]
        first = next(_packets(container, stream), None)
        if first and first.pts == first.dts:
            return stamps, len(stamps) < len(entries)
        container.seek(0)
    packets = _packets(container, stream)
    stamps = [
        (packet.pts, packet.is_keyframe) for packet in packets if packet.pts is not None and not packet.is_corrupt
    ]
    return stamps, is_mp4 and len(stamps) < len(stream.index_entries)


def _packets(container: InputContainer, stream: av.stream.Stream) -> Iterator[av.Packet]:  # type: ignore[type-arg]
    """As far as they can be read."""
    try:
        yield from (packet for packet in container.demux(stream) if packet.size)
    except (av.FFmpegError, IndexError):
        return


def _open(path: Path) -> InputContainer:
    try:
        container: InputContainer = av.open(str(path), container_options=OPTIONS, **LENIENT)
    except av.FFmpegError as error:
        raise _unreadable() from error
    if not container.streams.video or container.streams.video[0].codec_context is None:
        container.close()
        raise _unreadable()
    return container


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    with _open(path) as container:
        try:
            yield container
        except av.FFmpegError as error:
            raise _unreadable() from error


def _unreadable() -> UserError:
    return UserError(
        "The video is unfinished or damaged. Copy it again. If the power was cut while recording, switch the aircraft "
        "on with the card in it first: most mend the file."
    )
