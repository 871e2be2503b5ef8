"""Sends a simulated flight as an aircraft would: H.264 video and MAVLink, in real time. For the demo and for tests."""

import math
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import cast

import av
from pymavlink.dialects.v20 import common as dialect

from cocoascout.core.frames import Fix
from cocoascout.missions.simulated.flight import SimulatedFlight
from cocoascout.stream.clock import now_s

LOOPBACK = "127.0.0.1"
POSITIONS_PER_S = 5
FORMATS = {"rtsp": "rtsp", "rtmp": "flv", "udp": "mpegts", "rtp": "rtp"}
OPTIONS = {"rtsp": {"rtsp_transport": "tcp"}, "udp": {"localaddr": LOOPBACK, "pkt_size": "1316"}}
OPTIONS["rtp"] = {"localaddr": LOOPBACK}


def free_udp_port() -> int:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def send_video(
    flight: SimulatedFlight,
    url: str,
    start_s: float,
    stop: threading.Event,
    frames_per_s: int = 10,
    *,
    codec: str = "libx264",
) -> None:
    """From wherever the flight is by now, to its end. Its first frame is due at `start_s`."""
    scheme = url.partition(":")[0]
    with av.open(url, "w", FORMATS.get(scheme), container_options=OPTIONS.get(scheme, {})) as output:
        tuning = {"preset": "ultrafast", "tune": "zerolatency", "crf": "24", "g": str(frames_per_s), "threads": "1"}
        stream = cast(av.VideoStream, output.add_stream(codec, frames_per_s, tuning))
        stream.codec_context.width, stream.codec_context.height = flight.size_px
        for tick in _ticks(flight, start_s, frames_per_s, stop):
            frame = av.VideoFrame.from_ndarray(flight.render(tick / frames_per_s), "rgb24")
            frame.pts, frame.time_base = tick, Fraction(1, frames_per_s)
            output.mux(stream.encode(frame))


def send_telemetry(flight: SimulatedFlight, port: int, start_s: float, stop: threading.Event) -> None:
    link = dialect.MAVLink(None, 1, 1)
    with socket.socket(type=socket.SOCK_DGRAM) as radio:
        radio.bind((LOOPBACK, 0))
        for tick in _ticks(flight, start_s, POSITIONS_PER_S, stop):
            with suppress(ConnectionError):  # nobody is listening yet
                radio.sendto(packets(link, flight.fix(tick / POSITIONS_PER_S)), (LOOPBACK, port))


def packets(link: dialect.MAVLink, fix: Fix) -> bytes:
    """A heartbeat, a position and an attitude."""
    where = round(fix.lat * 1e7), round(fix.lon * 1e7)
    heights_mm = (round(1000 * (metres or 0)) for metres in (fix.altitude_m, fix.height_above_takeoff_m))
    angles = (math.radians(degrees or 0) for degrees in (fix.roll_deg, fix.pitch_deg, fix.yaw_deg))
    messages = (
        link.heartbeat_encode(dialect.MAV_TYPE_QUADROTOR, dialect.MAV_AUTOPILOT_GENERIC, 0, 0, 0),
        link.global_position_int_encode(0, *where, *heights_mm, 0, 0, 0, int((fix.yaw_deg or 0) % 360 * 100)),
        link.attitude_encode(0, *angles, 0, 0, 0),
    )
    return b"".join(message.pack(link) for message in messages)


def _ticks(flight: SimulatedFlight, start_s: float, per_s: int, stop: threading.Event) -> Iterator[int]:
    """Each as its time comes. Those already past are left out, as a camera would."""
    tick = -1
    while (tick := max(tick + 1, math.ceil((now_s() - start_s) * per_s))) <= flight.duration_s * per_s:
        if stop.wait(max(start_s + tick / per_s - now_s(), 0)):
            return
        yield tick
