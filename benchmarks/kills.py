"""Kills surveys at random moments, and checks that resuming gives the results of an unbroken run.

python benchmarks/kills.py FLIGHT [KILLS]
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMPARED = ("suspects.geojson", "zones.geojson", "suspects.csv", "scores.tif")


def survey(flight: str, out: Path, kill_after_s: float | None = None) -> float | None:
    """Its seconds, or None if it was killed first."""
    started_s = time.perf_counter()
    command = [sys.executable, "-m", "cocoascout", "survey", flight, "--out", out]
    try:
        subprocess.run(command, capture_output=True, check=True, timeout=kill_after_s)
    except subprocess.TimeoutExpired:
        return None
    return time.perf_counter() - started_s


def outputs(out: Path) -> list[bytes]:
    return [(out / name).read_bytes() for name in COMPARED]


def main(flight: str, kills: str = "20") -> None:
    rng, killed, trials = random.Random(1), 0, 0
    with tempfile.TemporaryDirectory() as folder:
        whole_s = survey(flight, Path(folder, "unbroken"))
        assert whole_s
        expected, late = outputs(Path(folder, "unbroken")), []
        while killed < int(kills):
            trials += 1
            out, share = Path(folder, str(trials)), rng.uniform(0.1, 1)
            killed += survey(flight, out, share * whole_s) is None
            twice = trials % 2 and survey(flight, out, rng.uniform(0.1, 0.6) * whole_s) is None
            killed += twice
            if (out / "summary.json").exists() and outputs(out) != expected:
                sys.exit(f"Trial {trials}: a partial result was shown as whole.")
            resumed_s = survey(flight, out)
            if not resumed_s or outputs(out) != expected:
                sys.exit(f"Trial {trials}: the resumed results differ.")
            if share > 0.7:
                late.append(resumed_s / whole_s)
    print(f"{killed} kills in {trials} surveys: all resumed to the unbroken results.")
    print(f"Resuming after a kill in the last 30% took {sum(late) / len(late):.2f} of an unbroken run.")


if __name__ == "__main__":
    main(*sys.argv[1:])
