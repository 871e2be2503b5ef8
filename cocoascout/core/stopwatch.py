"""Seconds per stage, for the summary."""

import time


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._last_s = time.perf_counter()

    def lap(self, stage: str) -> None:
        """Add the time since the last lap to a stage."""
        started_s, self._last_s = self._last_s, time.perf_counter()
        self.seconds[stage] = round(self.seconds.get(stage, 0.0) + self._last_s - started_s, 3)
