"""Listens to a MAVLink link and keeps the aircraft's recent track. All that it ever sends is a request for rates."""

import math
import threading
from collections.abc import Iterable
from contextlib import closing

from pymavlink.dialects.v20 import ardupilotmega as dialect

from cocoascout.core.errors import UserError
from cocoascout.core.frames import Fix
from cocoascout.core.i18n import Message
from cocoascout.missions.telemetry.mavlink import Follower
from cocoascout.stream.addresses import MavlinkAddress
from cocoascout.stream.clock import back_off, now_s
from cocoascout.stream.recording import Recorder
from cocoascout.stream.telemetry_ports import Port, open_port

KEPT_S = 120
FRESH_S = 1.2
"""A position this old still tells roughly where the aircraft is: slow radios send one a second."""
SILENCE_S = 3.0
ASK_EVERY_S = 3.0
RATE_HZ = 5
STREAMS = (dialect.MAV_DATA_STREAM_POSITION, dialect.MAV_DATA_STREAM_EXTRA1, dialect.MAV_DATA_STREAM_EXTRA3)
"""ArduPilot's groups for position, attitude and gimbal. PX4 sends them unasked."""
OWN_SYSTEM = 252
"""Not a ground station's 255, whose messages hold off the aircraft's lost-link failsafe."""


def check_port(address: MavlinkAddress) -> None:
    """A radio or a server may still turn up, but a port that another program holds will not come free."""
    try:
        if address.kind == "udpin":
            open_port(address).close()
    except OSError as error:
        raise UserError(
            "Cannot listen on {address} ({detail}). If a ground station has that port, forward its telemetry to "
            "another, such as 14445, and listen there.",
            address=address,
            detail=error.strerror,
        ) from error


class TelemetryLink:
    """With no address, it never has a position."""

    def __init__(self, address: MavlinkAddress | None, recorder: Recorder) -> None:
        self.address = address
        self._recorder, self._follower, self._lock = recorder, Follower(), threading.Lock()
        self._heard_s = -math.inf

    @property
    def age_s(self) -> float:
        """Of the last position; infinite before the first."""
        with self._lock:
            return now_s() - self._follower.track.end_s

    @property
    def problem(self) -> Message | None:
        if self.address is None:
            return Message("There is no telemetry, so the map and the alerts have no position. The card will give it.")
        if self.age_s < SILENCE_S:
            return None
        if now_s() - self._heard_s < SILENCE_S:
            return Message("The telemetry gives no GPS position. Until it does, the map and the alerts have none.")
        return Message("No telemetry on {address}. Until it comes, alerts have no position.", address=self.address)

    def fixes_at(self, times_s: Iterable[float]) -> list[Fix | None]:
        with self._lock:
            track = self._follower.track
            return [track.fix_at(time_s) for time_s in times_s]

    def fix_near(self, time_s: float) -> Fix | None:
        """For a moment so recent that its telemetry may be still on the way."""
        with self._lock:
            track = self._follower.track
            return track.fix_at(min(time_s, track.end_s)) if time_s - track.end_s < FRESH_S else None

    def focal_at(self, time_s: float) -> float | None:
        with self._lock:
            return self._follower.track.focal_at(time_s)

    def hear(self, message: dialect.MAVLink_message, received_s: float) -> None:
        self._heard_s = received_s
        self._recorder.add_telemetry(bytes(message.get_msgbuf()), received_s)
        with self._lock:
            self._follower.feed(message, received_s)

    def run(self, stop: threading.Event) -> None:
        waits_s = back_off()
        if self.address is None:
            stop.wait()
        while self.address and not stop.is_set():
            try:
                with closing(open_port(self.address)) as port:
                    waits_s = back_off()
                    self._listen(port, stop)
            except OSError:
                stop.wait(next(waits_s))

    def _listen(self, port: Port, stop: threading.Event) -> None:
        assert self.address
        link = dialect.MAVLink(port, OWN_SYSTEM, dialect.MAV_COMP_ID_USER1)
        link.robust_parsing = True
        opened_s, asked_s = now_s(), -math.inf
        while not stop.is_set():
            data, received_s = port.read(), now_s()
            for message in link.parse_buffer(data) or ():
                if message.get_type() != "BAD_DATA":
                    self.hear(message, received_s)
            if received_s - asked_s > ASK_EVERY_S:
                asked_s = received_s
                with self._lock:
                    self._follower.forget_before(received_s - KEPT_S)
                    self._follower.track.path.drop_jumps()  # or a GPS glitch would pass for new ground
                # Rates that a ground station has set are left alone. A udpout peer knows of us only once we speak.
                if self.age_s > SILENCE_S and (received_s - opened_s > ASK_EVERY_S or self.address.kind == "udpout"):
                    for stream in STREAMS:
                        link.request_data_stream_send(0, 0, stream, RATE_HZ, 1)
            if self.address.kind == "tcp" and received_s - max(self._heard_s, opened_s) > SILENCE_S:
                raise TimeoutError  # a peer that lost power never says goodbye
