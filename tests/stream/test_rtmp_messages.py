import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cocoascout.stream.rtmp_messages import ChunkReader, Kind, RtmpMessage, command, command_values

BODY = bytes(range(200))
# By hand from the specification: a full header with an extended time, its second chunk, then each shorter header.
CHUNKS = b"".join(
    [
        bytes.fromhex("06 ffffff 0000c8 09 01000000 01000000") + BODY[:128],
        bytes.fromhex("00 05 000007 000001 08 01000000") + b"a",
        bytes.fromhex("c6 01000000") + BODY[128:],
        bytes.fromhex("46 000021 000002 09") + b"bb",
        bytes.fromhex("86 000010") + b"cc",
        bytes.fromhex("c6") + b"dd",
    ]
)


@pytest.mark.parametrize("most", [1, 7, 1000])
def test_chunks_give_their_messages_however_they_arrive(most):
    reader, rest, found, chance = ChunkReader(200), CHUNKS, [], random.Random(most)
    while rest:
        count = chance.randint(1, most)
        found, rest = [*found, *reader.feed(rest[:count])], rest[count:]
    later = [
        RtmpMessage(9, body, 2**24 + after_ms) for body, after_ms in ((BODY, 0), (b"bb", 33), (b"cc", 49), (b"dd", 65))
    ]
    assert found == [RtmpMessage(8, b"a", 7), *later]


def test_a_message_over_the_limit_is_refused_at_its_header():
    with pytest.raises(ValueError, match="too long"):
        list(ChunkReader(199).feed(CHUNKS[:12]))


def test_a_command_is_read_back():
    values = ["connect", 1.0, {"app": "live", "inner": {"é": None}}]
    (message,) = ChunkReader(200).feed(command(*values).chunked())
    assert command_values(message, 4) == [*values, None]


@given(st.binary(max_size=300))
def test_any_bytes_give_messages_or_a_value_error(data):
    try:
        assert all(len(message.body) <= 200 for message in ChunkReader(200).feed(data))
        assert len(command_values(RtmpMessage(Kind.COMMAND, data), 4)) == 4
    except ValueError:
        pass
