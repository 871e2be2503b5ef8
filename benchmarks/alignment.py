"""Times alignment beside pycolmap on the same photos, and measures how far apart they put the cameras.

    python -m benchmarks.alignment PHOTOS        needs `pip install pycolmap`

Both start from the files. cocoascout's time holds reading, decoding, checking, finding spots, matching and solving.
pycolmap's model is laid on the survey's as one body, so the distances are of shape: both take their place from GPS.
"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.colmap_reference import fitted_to, reconstruct
from cocoascout.jobs.survey import run_survey
from cocoascout.results.folder import ResultsFolder

STAGES = ("read", "decode", "align")


def main(photos: Path) -> None:
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        results, model = Path(scratch, "results"), Path(scratch, "colmap")
        run_survey(photos, results)
        reconstruct(photos, model)
        evidence = ResultsFolder(results).evidence
        site = max(evidence.sites, key=lambda site: len(site.views))
        reference = fitted_to(site, model)
    own_s, aligned = sum(evidence.seconds[stage] for stage in STAGES), [view for view in site.views if view.aligned]
    print(f"cocoascout: {len(aligned)} of {len(site.views)} photos aligned in {own_s:.1f} s")
    times = reference.seconds / own_s
    print(f"pycolmap: {len(reference.cameras_m)} in {reference.seconds:.1f} s, {times:.0f} times as long")
    shared = [view for view in aligned if view.file in reference.cameras_m]
    gaps_m = np.array([view.pose.position_m - reference.cameras_m[view.file] for view in shared])
    for name, parts_m in (("in all", gaps_m), ("across the ground", gaps_m[:, :2])):
        median_m, most_m = np.percentile(np.linalg.norm(parts_m, axis=1), (50, 100))
        print(f"{len(shared)} cameras apart, {name}: median {median_m:.2f} m, at most {most_m:.2f} m")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
