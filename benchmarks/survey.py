"""Times a whole survey against three baselines, in one run on the same photos, real or simulated.

    python benchmarks/survey.py FLIGHT

The baselines use every core and the same runtime, are timed on a sample of photos and scaled, and are not charged for
starting up, for a classifier head, for placing tiles or for a map. The survey always starts from an empty results
folder. It is timed as a whole process, and again without start-up: in a process that has its libraries loaded.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import psutil

from cocoascout.core.parallel import THREADS, ordered_map
from cocoascout.jobs.survey import run_survey
from cocoascout.missions.card import picture_at, read_card
from cocoascout.models.backbones import open_backbone
from cocoascout.models.enhance import clahe
from cocoascout.seeing.check import LEAST_SIDE_PX

TILE_PX = 224
RUNS = 3


@dataclass(frozen=True)
class Cost:
    seconds: float
    processor_s: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.processor_s:.1f} processor s, {self.peak_mb:.0f} MB"


def measure(*command: object) -> Cost:
    started_s, processor_s, peak = time.perf_counter(), 0.0, 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        processor_s, peak = sum(process.cpu_times()[:2]), max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        sys.exit(f"Failed: {command}")
    return Cost(time.perf_counter() - started_s, processor_s, peak / 1e6)


def survey(flight: Path) -> tuple[Cost, dict]:
    """As a whole process. Also returns its summary."""
    with tempfile.TemporaryDirectory() as out:
        cost = measure(sys.executable, "-m", "cocoascout", "survey", flight, "--out", out)
        return cost, json.loads(Path(out, "summary.json").read_bytes())


def without_start_up_s(flight: Path) -> float:
    with tempfile.TemporaryDirectory() as out:
        started_s = time.perf_counter()
        run_survey(flight, out)
        return time.perf_counter() - started_s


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


def main(flight: Path) -> None:
    cv2.setNumThreads(1)  # as the command does: every core is already in use
    files = photos(flight)
    without_start_up_s(flight)  # loads the libraries, and fills the caches of weights and of the disk
    whole, summary = sorted((survey(flight) for _ in range(RUNS)), key=lambda run: run[0].seconds)[RUNS // 2]
    started_s = statistics.median(without_start_up_s(flight) for _ in range(RUNS))
    published, light = every_tile(flight, ["densenet121", "deit_tiny"]), every_tile(flight, ["mobilenetv3"])
    baselines_s = {
        "Published recipe on every tile": scaled_s(published, files, 2 * THREADS),
        "MobileNetV3 on every tile": scaled_s(light, files, 6 * THREADS),
        "Decoding alone, reduced": scaled_s(lambda f: picture_at(flight, f, None, LEAST_SIDE_PX), files, len(files)),
    }
    print(f"{len(files)} photos, {summary['judged_ha']:.1f} ha, {THREADS} cores")
    print(f"cocoascout: {whole}; without start-up, {started_s:.1f} s")
    print("Seconds by stage:", ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in summary["seconds"].items()))
    for name, seconds in baselines_s.items():
        ratios = f"{seconds / whole.seconds:.2f} times cocoascout; {seconds / started_s:.2f} without start-up"
        print(f"{name}: {seconds:.1f} s, {ratios}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
