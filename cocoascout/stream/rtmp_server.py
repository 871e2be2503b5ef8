"""Receives the RTMP stream that a DJI app pushes. FFmpeg can listen too, but it lets in any stream key."""

import secrets
import select
import socket
from collections import deque
from contextlib import suppress

from cocoascout.core.errors import UserError
from cocoascout.stream.addresses import VideoAddress
from cocoascout.stream.clock import now_s
from cocoascout.stream.rtmp_messages import SENT_CHUNK_BYTES, ChunkReader, Kind, RtmpMessage, command, command_values

VERSION, HANDSHAKE_BYTES = b"\x03", 1536
ADMISSION_S, ADMISSION_BYTES = 4.0, 32_000
"""All that a caller gets before it has given the key."""
MAX_FRAME_BYTES = 8_000_000
WINDOW_BYTES = 2_500_000
STREAM_ID = 1
FLV_WITH_VIDEO_ONLY = b"FLV\x01\x01\x00\x00\x00\x09\x00\x00\x00\x00"


class Publisher:
    """One caller. It stays connected when its video pauses, since the pilot would have to start the stream again."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self._reader, self._inbox = ChunkReader(ADMISSION_BYTES), deque[RtmpMessage]()
        self._received = self._acknowledged = 0
        self._codec_settings = self._unread = b""
        self._patience_s = 0.0

    @property
    def is_connected(self) -> bool:
        return self.connection.fileno() >= 0

    def admit(self, key: str) -> bool:
        """Answer its commands until it names its stream. Returns whether that name was the key."""
        deadline_s, app = now_s() + ADMISSION_S, ""
        self._shake_hands(deadline_s)
        while self._received < ADMISSION_BYTES:
            if (message := self._next(deadline_s)).kind not in (Kind.COMMAND, Kind.AMF3_COMMAND):
                continue
            name, number, details, stream = command_values(message, 4)
            if name == "publish":
                # Apps with one field for the address and one for the key join or split the two in their own ways.
                given = f"{app}/{stream or ''}".partition("?")[0].strip("/ ").rpartition("/")[2]
                return self._answer_publish(is_right=secrets.compare_digest(given.encode(), key.encode()))
            if name == "connect" and isinstance(details, dict):
                app = str(details.get("app", ""))
            if isinstance(number, float):
                self._answer(name, number)
        raise ValueError("it never asks to publish")

    def begin_file(self, patience_s: float) -> None:
        """From here `read` gives an FLV file, which ends when no video has come for this long."""
        self._unread, self._patience_s = FLV_WITH_VIDEO_ONLY + self._codec_settings, patience_s

    def read(self, size: int) -> bytes:
        deadline_s = now_s() + self._patience_s
        try:
            while not self._unread and self.is_connected:
                if (message := self._next(deadline_s)).kind == Kind.VIDEO:
                    self._unread = message.flv_tag()
                    self._codec_settings = self._unread if _holds_codec_settings(message) else self._codec_settings
        except TimeoutError:
            pass
        except (OSError, ValueError):
            self.connection.close()
        data, self._unread = self._unread[:size], self._unread[size:]
        return data

    def _shake_hands(self, deadline_s: float) -> None:
        """The plain handshake. A version of zero tells a caller not to look for Flash's signed one."""
        hello = self._exactly(1 + HANDSHAKE_BYTES, deadline_s)
        if hello[:1] != VERSION:
            raise ValueError("it does not speak RTMP")
        self.connection.sendall(VERSION + bytes(8) + secrets.token_bytes(HANDSHAKE_BYTES - 8) + hello[1:])
        self._exactly(HANDSHAKE_BYTES, deadline_s)

    def _answer(self, name: object, number: float) -> None:
        if name == "connect":
            self._send(RtmpMessage(Kind.WINDOW, WINDOW_BYTES.to_bytes(4)))
            self._send(RtmpMessage(Kind.PEER_BANDWIDTH, WINDOW_BYTES.to_bytes(4) + b"\x02"))
            self._send(RtmpMessage(Kind.CHUNK_SIZE, SENT_CHUNK_BYTES.to_bytes(4)))
            server = {"fmsVer": "FMS/3,0,1,123", "capabilities": 31}
            self._send(command("_result", number, server, _status("NetConnection.Connect.Success")))
        elif name == "createStream":
            self._send(command("_result", number, None, STREAM_ID))
        elif name in ("releaseStream", "FCPublish"):
            self._send(command("_result", number, None, None))

    def _answer_publish(self, *, is_right: bool) -> bool:
        if is_right:
            self._reader.max_message_bytes = MAX_FRAME_BYTES
            self._send(RtmpMessage(Kind.USER_CONTROL, bytes(2) + STREAM_ID.to_bytes(4)))  # the stream begins
        status = _status("NetStream.Publish.Start") if is_right else _status("NetStream.Publish.BadName", "error")
        self.connection.sendall(command("onStatus", 0, None, status).chunked(STREAM_ID))
        return is_right

    def _next(self, deadline_s: float) -> RtmpMessage:
        while not self._inbox:
            self._inbox.extend(self._reader.feed(self._receive(1 << 16, deadline_s)))
            if self._received - self._acknowledged > WINDOW_BYTES // 2:
                self._acknowledged = self._received
                self._send(RtmpMessage(Kind.ACKNOWLEDGEMENT, (self._received % 2**32).to_bytes(4)))
        return self._inbox.popleft()

    def _exactly(self, count: int, deadline_s: float) -> bytes:
        data = b""
        while len(data) < count:
            data += self._receive(count - len(data), deadline_s)
        return data

    def _receive(self, most: int, deadline_s: float) -> bytes:
        if (left_s := deadline_s - now_s()) <= 0:
            raise TimeoutError
        self.connection.settimeout(left_s)
        if not (data := self.connection.recv(most)):
            raise ConnectionResetError
        self._received += len(data)
        return data

    def _send(self, message: RtmpMessage) -> None:
        self.connection.sendall(message.chunked())


class RtmpServer:
    """One publisher at a time. Callers are heard only while no video is arriving, so none can disturb a flight."""

    def __init__(self, address: VideoAddress) -> None:
        self.has_refused_a_key = False
        self._key = address.key
        self._publisher: Publisher | None = None
        family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        try:
            self._listener = socket.create_server((address.host.strip("[]"), address.port), family=family)
        except OSError as error:
            raise UserError(
                "Cannot receive the video on {address}. Give this computer's own address on the phone's network, and "
                "close any relay that uses the port.",
                address=address.shown,
            ) from error

    def publisher(self, wait_s: float) -> Publisher | None:
        """One that has something to send. A new caller with the key replaces one that has gone quiet."""
        current = self._publisher if self._publisher and self._publisher.is_connected else None
        sockets = [self._listener, *([current.connection] if current else [])]
        ready = select.select(sockets, [], [], wait_s)[0]
        if self._listener in ready and (caller := self._admitted()):
            self._hang_up()
            self._publisher = caller
            return caller
        return current if current and current.connection in ready else None

    def close(self) -> None:
        self._hang_up()
        self._listener.close()

    def _admitted(self) -> Publisher | None:
        caller = Publisher(self._listener.accept()[0])
        with suppress(OSError, ValueError):
            self.has_refused_a_key = not caller.admit(self._key)
            if not self.has_refused_a_key:
                return caller
        caller.connection.close()
        return None

    def _hang_up(self) -> None:
        if self._publisher:
            self._publisher.connection.close()


def _status(code: str, level: str = "status") -> dict[str, object]:
    return {"level": level, "code": code, "description": code}


def _holds_codec_settings(video: RtmpMessage) -> bool:
    """They are sent once, and no frame decodes without them. Enhanced RTMP, for H.265, marks them in its first byte."""
    first, second = video.body[:2].ljust(2, b"\xff")
    return first & 0x0F == 0 if first & 0x80 else second == 0
