"""One clock for video and telemetry, and the waits between attempts to connect."""

import math
import time
from collections.abc import Iterator

DRIFT = 0.001
"""The most by which a camera's clock is believed to run slow, in seconds a second."""
RETRY_S = (0.1, 1.0)
_epoch_s = time.time() - time.perf_counter()


def now_s() -> float:
    """Unix time that never jumps, as the system's does when a laptop finds a network."""
    return _epoch_s + time.perf_counter()


def set_clock() -> None:
    """Catch up with the system's clock, between watches. Ours stands still while a laptop sleeps."""
    global _epoch_s
    _epoch_s = time.time() - time.perf_counter()


def back_off() -> Iterator[float]:
    """Ever longer waits, but never so long that the aircraft covers much ground after its link returns."""
    wait_s = RETRY_S[0]
    while True:
        yield wait_s
        wait_s = min(2 * wait_s, RETRY_S[1])


class StreamClock:
    """Turns a stream's own stamps into our time. A link only ever adds delay, so the promptest packet sets it."""

    def __init__(self) -> None:
        self.offset_s = math.inf
        self._heard_s = 0.0

    def hear(self, stamp_s: float, arrived_s: float) -> float:
        """Take in a packet, and return how late it is."""
        self.offset_s = min(self.offset_s + DRIFT * (arrived_s - self._heard_s), arrived_s - stamp_s)
        self._heard_s = arrived_s
        return arrived_s - stamp_s - self.offset_s
