"""Times a whole survey against three baselines, in one run on the same photos.

    python benchmarks/survey.py FLIGHT [LARGER_FLIGHT]

The baselines use every core and the same runtime, are timed on a sample of photos and scaled, and are not charged for
starting up, for a classifier head, for placing tiles or for a map. The survey is a whole process, from a cold results
folder. With a second flight, it also reports how time and memory grow.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import psutil

from cocoascout.core.parallel import THREADS, ordered_map
from cocoascout.missions.card import picture_at, read_card
from cocoascout.models.backbones import open_backbone
from cocoascout.models.enhance import clahe
from cocoascout.seeing.check import LEAST_SIDE_PX

TILE_PX = 224
RUNS = 3


def survey(flight: Path) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    with tempfile.TemporaryDirectory() as out:
        started_s, peak = time.perf_counter(), 0
        command = [sys.executable, "-m", "cocoascout", "survey", flight, "--out", out]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        if process.returncode:
            sys.exit(f"The survey of {flight} failed.")
        return time.perf_counter() - started_s, peak / 1e6


def every_tile(flight: Path, backbones: Sequence[str]) -> Callable[[str], None]:
    sessions = [open_backbone(name) for name in backbones]

    def score(file: str) -> None:
        rgb = clahe(picture_at(flight, file, None, 10**6))
        for top in range(0, rgb.shape[0] - TILE_PX + 1, TILE_PX):
            for left in range(0, rgb.shape[1] - TILE_PX + 1, TILE_PX):
                for session in sessions:  # one tile at a time stays in the cache, and is the fastest on a CPU
                    session(np.ascontiguousarray(rgb[None, top : top + TILE_PX, left : left + TILE_PX]))

    return score


def scaled_s(work: Callable[[str], object], files: Sequence[str], count: int) -> float:
    sample = files[:: max(len(files) // count, 1)][:count]
    started_s = time.perf_counter()
    for _ in ordered_map(work, sample):
        pass
    return (time.perf_counter() - started_s) * len(files) / len(sample)


def photos(flight: Path) -> list[str]:
    with read_card(flight) as card:
        return [frame.file for frame in card.require_frames()]


def main(flight: Path, larger: Path | None = None) -> None:
    files = photos(flight)
    survey(flight)  # fills the caches of weights and of the disk
    runs = [survey(flight) for _ in range(RUNS)]
    own_s, own_mb = statistics.median(s for s, _ in runs), max(mb for _, mb in runs)
    baselines_s = {
        "Published recipe on every tile": scaled_s(
            every_tile(flight, ["densenet121", "deit_tiny"]), files, 2 * THREADS
        ),
        "MobileNetV3 on every tile": scaled_s(every_tile(flight, ["mobilenetv3"]), files, 6 * THREADS),
        "Decoding alone, reduced": scaled_s(lambda f: picture_at(flight, f, None, LEAST_SIDE_PX), files, len(files)),
    }
    print(f"{len(files)} photos, {THREADS} cores. cocoascout: {own_s:.1f} s, {own_mb:.0f} MB")
    for name, seconds in baselines_s.items():
        print(f"{name}: {seconds:.1f} s, {seconds / own_s:.2f} times cocoascout")
    if larger:
        seconds, peak_mb = survey(larger)
        print(f"{len(photos(larger))} photos: {seconds / own_s:.1f} times as long, {peak_mb:.0f} MB")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
