"""Opens each kind of video address with FFmpeg."""

import io
import socket
from typing import Any

import av
from av.container import InputContainer

from cocoascout.missions.videos.video_files import LENIENT, OPTIONS
from cocoascout.stream.addresses import VideoAddress
from cocoascout.stream.rtmp_server import Publisher

OPEN_S, STALL_S = 4.0, 3.0
QUICK_START = {"analyzeduration": "500000", "fpsprobesize": "0"}
RTP_VERSION, RTP_HEADER_BYTES, RTP_MPEG_TS = 2, 12, 33
TS_MARK, TS_BYTES = 0x47, 188
RTCP_TYPES = range(72, 77)
H264_GROUPED, H264_FRAGMENT = 24, 28
RECEIVE_BUFFER = {"buffer_size": str(4 << 20)}
"""A keyframe comes in one burst, which the system's usual buffer would cut short."""


def open_address(address: VideoAddress, *, udp: bool) -> InputContainer:
    if address.is_file:
        return _open(address.location, OPTIONS)
    if address.scheme == "udp":
        return _open_udp(address)
    if address.scheme.startswith("rtmp"):
        return _open(address.location, QUICK_START | {"format_whitelist": "flv,live_flv"})
    transport = {"rtsp_transport": "udp"} if udp else {"rtsp_flags": "prefer_tcp"}
    return _open(address.location, QUICK_START | transport | {"allowed_media_types": "video"})


def open_push(publisher: Publisher) -> InputContainer:
    publisher.begin_file(STALL_S)
    container: InputContainer = av.open(publisher, format="flv", container_options=QUICK_START, **LENIENT)
    return container


def _open(source: Any, options: dict[str, str], kind: str | None = None) -> InputContainer:
    container: InputContainer = av.open(
        source, format=kind, container_options=dict(options), timeout=(OPEN_S, STALL_S), **LENIENT
    )
    return container


def _open_udp(address: VideoAddress) -> InputContainer:
    """MPEG-TS describes itself. RTP does not, so its description is written from a first packet."""
    host, packet = address.host.strip("[]"), _first_packet(address)
    options = QUICK_START | RECEIVE_BUFFER | {"localaddr": host}
    if not _is_rtp(packet):
        return _open(address.location, options | {"format_whitelist": "mpegts", "overrun_nonfatal": "1"})
    payload_type = packet[1] & 0x7F
    lines = ["v=0", f"c=IN IP{6 if ':' in host else 4} {host}", f"m=video {address.port} RTP/AVP {payload_type}"]
    if payload_type != RTP_MPEG_TS:
        lines += [f"a=rtpmap:{payload_type} {_codec_of(packet)}/90000", f"a=fmtp:{payload_type} packetization-mode=1"]
    description = io.BytesIO("".join(f"{line}\r\n" for line in lines).encode())
    return _open(description, options | {"protocol_whitelist": "rtp,udp"}, "sdp")


def _first_packet(address: VideoAddress) -> bytes:
    with socket.socket(socket.AF_INET6 if ":" in address.host else socket.AF_INET, socket.SOCK_DGRAM) as receiver:
        receiver.bind((address.host.strip("[]"), address.port))
        receiver.settimeout(STALL_S)
        packet = receiver.recv(1 << 16)
    if _is_rtp(packet) and packet[1] & 0x7F in RTCP_TYPES:
        raise TimeoutError  # only a report about the stream: the next try will hear the stream itself
    return packet


def _is_rtp(packet: bytes) -> bool:
    """MPEG-TS that is not cut at its own packets' borders can start with any byte, but has a mark every 188."""
    marks = (start for start in range(min(len(packet) - 3 * TS_BYTES, TS_BYTES)) if start != RTP_HEADER_BYTES)
    is_bare_ts = any(set(packet[start::TS_BYTES]) == {TS_MARK} for start in marks)
    return len(packet) > RTP_HEADER_BYTES + 2 and packet[0] >> 6 == RTP_VERSION and not is_bare_ts


def _codec_of(packet: bytes) -> str:
    """H.265's units have a second header byte, which is 1. In H.264 only groups and fragments can look so."""
    start = RTP_HEADER_BYTES + 4 * (packet[0] & 0x0F)
    if packet[0] & 0x10:  # a header extension, with its length in words
        start += 4 + 4 * int.from_bytes(packet[start + 2 : start + 4])
    first, second = packet[start : start + 2].ljust(2, b"\0")
    return "H265" if second == 1 and first % 2 == 0 and first & 0x1F not in (H264_GROUPED, H264_FRAGMENT) else "H264"
