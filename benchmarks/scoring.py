"""CPU seconds per hectare that overhead models take on real pictures, in one view and on one core.

    python benchmarks/scoring.py DATA MODEL [MODEL...]

DATA is the folder that `python -m scripts.canopy --help` describes.
"""

import sys
import time
from pathlib import Path

import cv2

from cocoascout.models.loading import load_model
from cocoascout.models.pictures import read_picture, scaled

PICTURES = {
    "closed forest": ("canopy-broadleaf/**/*.jpg", 0.15),
    "oil palm": ("overhead/palms/*.jpg", 0.07),
    "smallholdings": ("orthomosaics/zanzibar_1.tif", 0.074),
    "park": ("flight-brighton/*.JPG", 0.017),
}
"""Each kind's files, and their scale in metres per pixel."""
MOST_PICTURES = 10


def main(data: Path, names: list[str]) -> None:
    cv2.setNumThreads(1)
    models = [load_model(name) for name in names]
    for kind, (pattern, m_per_px) in PICTURES.items():
        originals = [read_picture(path) for path in sorted(data.glob(pattern))[:MOST_PICTURES]]
        hectares = sum(rgb.shape[0] * rgb.shape[1] for rgb in originals) * m_per_px**2 / 1e4
        for name, model in zip(names, models):
            pictures = [scaled(rgb, m_per_px / model.manifest.m_per_px) for rgb in originals]
            started_s = time.process_time()
            for rgb in pictures:
                model.score_grid(rgb)
            print(f"{kind}, {hectares:.1f} ha, {name}: {(time.process_time() - started_s) / hectares:.2f} CPU s per ha")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
