"""RTMP's chunks and its AMF0 values, as far as receiving one stream needs them. Anything amiss is a ValueError."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum

HEADER_BYTES = (11, 7, 3, 0)
"""By the chunk's format. A shorter header repeats what the last one of its chunk stream said."""
EXTENDED_TIME = 0xFFFFFF
MAX_CHUNK_STREAMS, MAX_NESTING = 16, 4
SENT_CHUNK_BYTES = 4096
NUMBER, BOOLEAN, STRING, OBJECT, NULL, UNDEFINED, ECMA_ARRAY, OBJECT_END = 0, 1, 2, 3, 5, 6, 8, 9


class Kind(IntEnum):
    CHUNK_SIZE = 1
    ACKNOWLEDGEMENT = 3
    USER_CONTROL = 4
    WINDOW = 5
    PEER_BANDWIDTH = 6
    VIDEO = 9
    AMF3_COMMAND = 17
    COMMAND = 20


@dataclass(frozen=True)
class RtmpMessage:
    kind: int
    body: bytes
    time_ms: int = 0

    def chunked(self, stream_id: int = 0) -> bytes:
        """As one chunk: nothing that is sent is longer than SENT_CHUNK_BYTES."""
        chunk_stream = 3 if self.kind == Kind.COMMAND else 2
        header = bytes([chunk_stream, 0, 0, 0]) + len(self.body).to_bytes(3) + bytes([self.kind])
        return header + stream_id.to_bytes(4, "little") + self.body

    def flv_tag(self) -> bytes:
        time = self.time_ms.to_bytes(4)
        tag = bytes([self.kind]) + len(self.body).to_bytes(3) + time[1:] + time[:1] + bytes(3) + self.body
        return tag + len(tag).to_bytes(4)


@dataclass
class _ChunkStream:
    time_field: int = 0
    time_ms: int = 0
    length: int = 0
    kind: int = 0
    body: bytearray = field(default_factory=bytearray)


class ChunkReader:
    def __init__(self, max_message_bytes: int) -> None:
        self.max_message_bytes = max_message_bytes
        self._data, self._chunk_bytes = bytearray(), 128
        self._streams: dict[int, _ChunkStream] = {}

    def feed(self, data: bytes) -> Iterator[RtmpMessage]:
        """The messages that these bytes complete."""
        self._data += data
        while self._data and (stream := self._take_chunk()):
            if len(stream.body) == stream.length:
                message = RtmpMessage(stream.kind, bytes(stream.body), stream.time_ms)
                stream.body.clear()
                if message.kind == Kind.CHUNK_SIZE:
                    self._chunk_bytes = max(int.from_bytes(message.body), 1)
                yield message

    def _take_chunk(self) -> _ChunkStream | None:
        """Add the next chunk to its stream. Nothing changes until the whole of it is here."""
        data = self._data
        form, number = divmod(data[0], 64)
        start = 1 if number > 1 else 2 + number
        number = number if number > 1 else 64 + int.from_bytes(data[1:start], "little")
        header = data[start : start + HEADER_BYTES[form]]
        start += HEADER_BYTES[form]
        if len(data) < start:
            return None
        stream = self._streams.setdefault(number, _ChunkStream())
        time_field = int.from_bytes(header[:3]) if form < 3 else stream.time_field
        length, kind = (int.from_bytes(header[3:6]), header[6]) if form < 2 else (stream.length, stream.kind)
        if not len(stream.body) <= length <= self.max_message_bytes or len(self._streams) > MAX_CHUNK_STREAMS:
            raise ValueError("a message is too long, or there are too many at once")
        time_ms = time_field
        if time_field == EXTENDED_TIME:
            time_ms, start = int.from_bytes(data[start : start + 4]), start + 4
        end = start + min(self._chunk_bytes, length - len(stream.body))
        if len(data) < end:
            return None
        if not stream.body:
            stream.time_ms = (time_ms if form == 0 else stream.time_ms + time_ms) % 2**32
        stream.time_field, stream.length, stream.kind = time_field, length, kind
        stream.body += data[start:end]
        del data[:end]
        return stream


def command(*values: object) -> RtmpMessage:
    return RtmpMessage(Kind.COMMAND, b"".join(map(_encoded, values)))


def command_values(message: RtmpMessage, count: int) -> list[object]:
    """Its first values, with None for those that it lacks."""
    values = message.body[1:] if message.kind == Kind.AMF3_COMMAND else message.body
    body = io.BytesIO(values)
    return [_decoded(body, MAX_NESTING) if body.tell() < len(values) else None for _ in range(count)]


def _encoded(value: object) -> bytes:
    if isinstance(value, str):
        return bytes([STRING]) + len(value.encode()).to_bytes(2) + value.encode()
    if isinstance(value, dict):
        members = b"".join(_encoded(name)[1:] + _encoded(member) for name, member in value.items())
        return bytes([OBJECT]) + members + bytes([0, 0, OBJECT_END])
    return bytes([NULL]) if value is None else struct.pack(">Bd", NUMBER, value)


def _decoded(body: io.BytesIO, depth: int) -> object:
    marker = _exactly(body, 1)[0]
    if marker == NUMBER:
        return struct.unpack(">d", _exactly(body, 8))[0]
    if marker == BOOLEAN:
        return any(_exactly(body, 1))
    if marker == STRING:
        return _text(body)
    if marker in (NULL, UNDEFINED):
        return None
    if marker not in (OBJECT, ECMA_ARRAY) or not depth:
        raise ValueError("a value of a kind that no publisher sends")
    _exactly(body, 4 if marker == ECMA_ARRAY else 0)
    members = {}
    while name := _text(body):
        members[name] = _decoded(body, depth - 1)
    _exactly(body, 1)
    return members


def _text(body: io.BytesIO) -> str:
    return _exactly(body, int.from_bytes(_exactly(body, 2))).decode(errors="replace")


def _exactly(body: io.BytesIO, count: int) -> bytes:
    if len(data := body.read(count)) < count:
        raise ValueError("a command is cut off")
    return data
