"""Receives a video stream, records it, and holds its newest sound frame. It never waits for whoever takes them."""

import math
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import cast

import av
from av.container import InputContainer

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.missions.videos.video_files import MAX_VIDEO_SIDE_PX
from cocoascout.stream.addresses import VideoAddress
from cocoascout.stream.clock import StreamClock, back_off, now_s
from cocoascout.stream.recording import SEGMENT_S, Recorder, Segment
from cocoascout.stream.rtmp_server import RtmpServer
from cocoascout.stream.video_sources import STALL_S, open_address, open_push

PUSH_WAIT_S = 1.0
STALE_S = 2.0
"""A packet later than this is not decoded, which is how a backlog is cleared."""
HOPELESS_S = 5.0
"""A stream that stays stale this long has a queue at the far end, or a new clock. Reconnecting mends both."""
NO_PICTURE_S = 30.0
JUMP_S = 5.0
"""Stamps this far apart belong to different runs of the encoder."""
RATE_WINDOW_S = 2.0
MIN_SIDE_PX = 96


@dataclass(frozen=True, eq=False)
class ReceivedFrame:
    frame: av.VideoFrame
    segment: Segment
    time_s: float
    """Into the segment."""
    due_s: float
    """When it would have arrived over a link with no jitter. Less the segment's delay, that is when it was captured."""


@dataclass(frozen=True, eq=False)
class _Arrival:
    packet: "av.Packet[av.VideoStream]"
    segment: Segment
    offset_s: float
    is_stale: bool


class _Broken(Exception):
    """The connection is of no more use."""

    def __init__(self, reason: Message) -> None:
        self.reason = reason


class VideoLink:
    def __init__(self, address: VideoAddress, recorder: Recorder, *, udp: bool = False) -> None:
        self.address = address
        self.problem: Message | None = Message("Waiting for the video.")
        self.decoded = self.stale = self.damaged = self.interruptions = 0
        self._recorder, self._udp = recorder, udp
        self._server: RtmpServer | None = None
        self._newest: ReceivedFrame | None = None
        self._fresh = threading.Condition()
        self._arrivals_s: deque[float] = deque(maxlen=500)

    @property
    def frames_per_s(self) -> float:
        since_s = now_s() - RATE_WINDOW_S
        return sum(arrived_s > since_s for arrived_s in self._arrivals_s.copy()) / RATE_WINDOW_S

    def newest(self, timeout_s: float) -> ReceivedFrame | None:
        """Each frame is given once at most."""
        with self._fresh:
            self._fresh.wait_for(lambda: self._newest, timeout_s)
            received, self._newest = self._newest, None
        return received

    @contextmanager
    def listening(self) -> Iterator[None]:
        """A pushed stream can be received inside the block, and only there."""
        self._server = RtmpServer(self.address) if self.address.key else None
        try:
            yield
        finally:
            if self._server:
                self._server.close()

    def run(self, stop: threading.Event) -> None:
        """Until told to stop, or until a file ends."""
        waits_s = back_off()
        while not stop.is_set():
            decoded = self.decoded
            try:
                with self._open() as container:
                    self._receive(container, stop)
                problem = Message("The video has ended. Waiting for it to return.")
            except _Broken as broken:
                problem = broken.reason
            except (av.FFmpegError, OSError, IndexError) as error:
                problem = _explain(error)  # never the error's own text, which holds the password
            if self.address.is_file and not (self.decoded or stop.is_set()):
                raise UserError("{file} holds no video that can be read. Choose another.", file=self.address.shown)
            if self.address.is_file or stop.is_set():
                return
            if self.decoded > decoded:
                waits_s, self.interruptions = back_off(), self.interruptions + 1
            self.problem = problem
            stop.wait(next(waits_s))

    def _open(self) -> InputContainer:
        if self._server is None:
            return open_address(self.address, udp=self._udp)
        if publisher := self._server.publisher(PUSH_WAIT_S):
            return open_push(publisher)
        if self._server.has_refused_a_key:
            raise _Broken(Message("A stream was refused: its key is wrong. Type the whole address again in the app."))
        raise _Broken(Message("Waiting for the app's stream. If it cannot connect, allow cocoascout in the firewall."))

    def _receive(self, container: InputContainer, stop: threading.Event) -> None:
        unreadable = Message("The stream holds no video that can be read.")
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise _Broken(unreadable)
        stream = container.streams.video[0]
        stream.codec_context.thread_count = 1  # more would each hold a frame back
        size_px = None
        with closing(self._recorded(container, stream, stop)) as arrivals:
            for received in self._decoded(arrivals):
                last_px, size_px = size_px, (received.frame.width, received.frame.height)
                if last_px not in (None, size_px) and not self.address.is_file:
                    raise _Broken(Message("The video has changed size. Connecting again."))
                if min(size_px) < MIN_SIDE_PX or max(size_px) > MAX_VIDEO_SIDE_PX:
                    raise _Broken(unreadable)
                self.decoded, self.problem = self.decoded + 1, None
                self._arrivals_s.append(now_s())
                with self._fresh:
                    self._newest = received
                    self._fresh.notify()

    def _recorded(
        self, container: InputContainer, stream: av.VideoStream, stop: threading.Event
    ) -> Generator[_Arrival, None, None]:
        """The packets from the first keyframe on, each timed and recorded."""
        segment: Segment | None = None
        clock, last_stamp_s, replay_offset_s = StreamClock(), -math.inf, 0.0
        heard_s = prompt_s = now_s()
        try:
            for packet in cast("Iterator[av.Packet[av.VideoStream]]", container.demux()):
                if stop.is_set():
                    return
                if packet.stream is not stream or packet.pts is None or not packet.time_base:
                    if now_s() - heard_s > STALL_S:  # only sound is coming
                        raise TimeoutError
                    continue
                stamp_s = float(packet.pts * packet.time_base)
                if has_jumped := abs(stamp_s - last_stamp_s) > JUMP_S:
                    clock, replay_offset_s = StreamClock(), now_s() - stamp_s
                if self.address.is_file:
                    stop.wait(max(stamp_s + replay_offset_s - now_s(), 0))
                heard_s, last_stamp_s = now_s(), stamp_s
                is_stale = clock.hear(stamp_s, heard_s) > STALE_S
                prompt_s = prompt_s if is_stale else heard_s
                if heard_s - prompt_s > HOPELESS_S and not self.address.is_file:
                    raise _Broken(Message("The video has fallen behind. Connecting again."))
                if segment and (has_jumped or (packet.is_keyframe and stamp_s - segment.first_s > SEGMENT_S)):
                    segment.close()
                    segment = None
                if segment is None and packet.is_keyframe:
                    segment = self._recorder.new_segment(stream, stamp_s, clock)
                if segment:
                    segment.add(packet)
                    yield _Arrival(packet, segment, clock.offset_s, is_stale)
        finally:
            if segment:
                segment.close()

    def _decoded(self, arrivals: Iterable[_Arrival]) -> Iterator[ReceivedFrame]:
        """Frames are coded from those before them, so one that is stale or damaged spoils all up to a keyframe."""
        is_stale = is_damaged = False
        sound_s = now_s()
        for arrival in arrivals:
            packet, segment, arrived_s = arrival.packet, arrival.segment, now_s()
            if arrived_s - sound_s > NO_PICTURE_S and not self.address.is_file:
                raise _Broken(Message("The video arrives too damaged to use. Move the receiver nearer."))
            is_stale = arrival.is_stale or (is_stale and not packet.is_keyframe)
            is_damaged = packet.is_corrupt or (is_damaged and not packet.is_keyframe)
            try:
                frames = [] if is_stale or is_damaged else packet.stream.decode(packet)
            except av.FFmpegError:
                frames, is_damaged = [], True
            is_damaged |= any(frame.is_corrupt for frame in frames)
            self.stale += is_stale
            self.damaged += is_damaged and not is_stale
            for frame in [] if is_damaged else frames:
                if frame.pts is not None and (stamp_s := frame.time) >= segment.first_s:
                    sound_s = arrived_s
                    yield ReceivedFrame(frame, segment, stamp_s - segment.first_s, stamp_s + arrival.offset_s)


def _explain(error: Exception) -> Message:
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return Message("The video server refuses the user name or password. Correct them in the address.")
    if isinstance(error, av.HTTPNotFoundError):
        return Message("The server has no stream at this path yet. Start the stream, or check the path.")
    if isinstance(error, av.ExitError | TimeoutError):
        return Message("No video is arriving. Trying again.")
    return Message("The video server cannot be reached. Trying again: check its address and the network.")
