"""Keeps the video as it came and the telemetry, in files that stay readable wherever they are cut off."""

import os
import shutil
import struct
import threading
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import av

from cocoascout.core.i18n import Message
from cocoascout.stream.clock import StreamClock, now_s

FOLDER = "recording"
FLUSH_EVERY_S = 0.5
RESERVED_BYTES = 300_000_000
"""Recording stops while there is still room for the results."""
SEGMENT_S = 600
SETTLING_S = 5.0
"""A stream's first packets come in a rush, so its clock is known only after some seconds."""
REORDERING_S = 0.5
USUAL_DELAY_S = 0.3
TS_CODECS = ("h264", "hevc")


def utc_name(unix_s: float) -> str:
    """The form of name from which a survey reads a file's time."""
    return datetime.fromtimestamp(unix_s, UTC).strftime("%Y%m%d%H%M%S%f")[:-3] + "Z"


class WriteBuffer:
    """Bytes on their way to a file. Writing never waits for the disk, and no file stays open, so it can be renamed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._chunks: deque[bytes] = deque()
        self._path: Path | None = None

    def write(self, data: bytes) -> int:
        self._chunks.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        return b"".join(self._chunks.popleft() for _ in range(len(self._chunks)))

    def flush_to(self, name: str) -> None:
        if self._path and self._path.name != name:
            with suppress(PermissionError):  # Windows, while a player has it open: the next flush tries again
                self._path = self._path.rename(self._folder / name)
        if data := self.drain():
            self._path = self._path or self._folder / name
            with self._path.open("ab") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())


class Segment:
    """An unbroken stretch of video from a keyframe on, in one file that is named by when it was captured."""

    def __init__(
        self, source: av.VideoStream, first_s: float, clock: StreamClock, delay_s: float, folder: Path
    ) -> None:
        self.first_s = first_s
        """The stream's own stamp on the first frame."""
        self.delay_s = delay_s
        """How much later than the telemetry the video arrives. The mapper corrects it as the flight goes on."""
        self.buffer = WriteBuffer(folder)
        self._clock, self._arrived_s, self._last_dts = clock, first_s + clock.offset_s, -1
        self._suffix, kind = (".ts", "mpegts") if source.codec_context.name in TS_CODECS else (".mkv", "matroska")
        options = {"flush_packets": "1"} | ({} if kind == "mpegts" else {"cluster_time_limit": "500"})
        self._muxer: av.container.OutputContainer | None = av.open(self.buffer, "w", kind, options=options)
        self._muxer.add_stream_from_template(source, opaque=True)

    @property
    def name(self) -> str:
        return utc_name(self._arrived_s - self.delay_s) + self._suffix

    def add(self, packet: "av.Packet[av.VideoStream]") -> None:
        assert self._muxer and packet.pts is not None and packet.time_base
        time_s = float(packet.pts * packet.time_base) - self.first_s
        if time_s < SETTLING_S:
            self._arrived_s = self.first_s + self._clock.offset_s
        if time_s < 0:
            return
        # RTP carries no decoding times. Any that rise, and come before the frame is shown, will do.
        self._last_dts = max(self._last_dts + 1, round(time_s / packet.time_base))
        copy: av.Packet[av.stream.Stream] = av.Packet(bytes(packet))
        copy.stream, copy.time_base, copy.is_keyframe = self._muxer.streams[0], packet.time_base, packet.is_keyframe
        copy.dts, copy.pts = self._last_dts, round((time_s + REORDERING_S) / packet.time_base)
        with suppress(av.FFmpegError):  # a packet too damaged to store
            self._muxer.mux(copy)

    def close(self) -> None:
        if self._muxer:
            with suppress(av.FFmpegError):
                self._muxer.close()
        self._muxer = None


class Recorder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.segments: list[Segment] = []
        self.problem: Message | None = None
        self._telemetry, self._telemetry_name = WriteBuffer(folder), utc_name(now_s()) + ".tlog"

    @property
    def delay_s(self) -> float:
        return self.segments[-1].delay_s if self.segments else USUAL_DELAY_S

    def new_segment(self, source: av.VideoStream, first_s: float, clock: StreamClock) -> Segment:
        self.segments.append(Segment(source, first_s, clock, self.delay_s, self.folder))
        return self.segments[-1]

    def add_telemetry(self, packet: bytes, received_s: float) -> None:
        self._telemetry.write(struct.pack(">Q", round(received_s * 1e6)) + packet)

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(FLUSH_EVERY_S):
            self.flush()

    def flush(self) -> None:
        """A failure ends the recording but not the watch, which the crew can still use."""
        files = [
            (self._telemetry, self._telemetry_name),
            *((segment.buffer, segment.name) for segment in self.segments),
        ]
        try:
            self.folder.mkdir(exist_ok=True)
            if shutil.disk_usage(self.folder).free < RESERVED_BYTES:
                self.problem = Message("The disk is nearly full, so recording has stopped. Free some space.")
            for buffer, name in files:
                if self.problem:
                    buffer.drain()
                buffer.flush_to(name)
        except OSError as error:
            self.problem = Message("Recording has stopped ({detail}). Check the disk.", detail=error.strerror)
            for buffer, _name in files:
                buffer.drain()
