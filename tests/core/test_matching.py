from itertools import pairwise

import cv2
import numpy as np
import pytest
from PIL import Image

from cocoascout.core.matching import detect, match


def texture(seed):
    noise = np.random.default_rng(seed).integers(0, 255, (150, 150, 3), np.uint8)
    return cv2.resize(noise, (900, 900), interpolation=cv2.INTER_CUBIC)


@pytest.mark.parametrize("thorough", [False, True])
@pytest.mark.parametrize("yaw_deg", [0, 50, 180, -90])
def test_the_motion_between_two_pictures(yaw_deg, thorough):
    ground = texture(1)
    turned = cv2.warpAffine(ground, cv2.getRotationMatrix2D((450, 400), yaw_deg, 1), (900, 900))
    matches = match(*(detect(rgb, thorough=thorough) for rgb in (ground[250:650, 200:700], turned[200:600, 200:700])))
    assert matches.turn == pytest.approx(np.exp(1j * np.radians(yaw_deg)), abs=0.02)
    assert matches.shift == pytest.approx(-0.1j, abs=0.01)  # 50 px up the picture


def test_other_ground_and_blank_or_tiny_pictures_match_nothing():
    for other in (texture(2), np.zeros((300, 400, 3), np.uint8), texture(1)[:1, :900], texture(1)[:20, :20]):
        assert match(detect(texture(1)), detect(other)) is None


def test_consecutive_frames_of_real_forest_match(shared_data):
    paths = sorted((shared_data / "canopy-broadleaf" / "images").glob("*_V.jpg"))[:30]
    features = [detect(np.asarray(Image.open(path))) for path in paths]
    assert all(match(first, second) for first, second in pairwise(features))
