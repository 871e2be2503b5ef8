"""A model whose every answer can be worked out on paper: red is sick, and nothing blue is a crown."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from cocoascout.core.scoring import ScoreGrid
from cocoascout.jobs.survey import run_survey
from cocoascout.models.base import OverheadModel
from cocoascout.models.loading import model_folder
from cocoascout.models.manifest import read_manifest

TILE_PX = 4


class Redness(OverheadModel):
    def __init__(self, m_per_px=0.1):
        folder = model_folder("canopy")
        scale = {"m_per_px": m_per_px, "max_m_per_px": 0.2}
        super().__init__(folder, replace(read_manifest(folder), name="redness", threshold=0.5, **scale))
        self.asked = []

    def score_grid(self, rgb, box_px=None):
        left, top, right, bottom = box_px = box_px or (0, 0, rgb.shape[1], rgb.shape[0])
        self.asked.append((rgb.shape[:2], box_px, cv2.blur(rgb[..., 1], (9, 9)).min()))
        size = max((right - left) // TILE_PX, 1), max((bottom - top) // TILE_PX, 1)
        red, green, blue = cv2.split(cv2.resize(rgb[top:bottom, left:right], size, interpolation=cv2.INTER_AREA))
        return ScoreGrid(box_px, np.where(red > green, 0.9, 0.1), (blue < green).astype(np.float32))


def survey(flight, out, model=None, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cocoascout.jobs.survey.load_model", lambda *_: model or Redness())
        return run_survey(flight, out, **options)
