import numpy as np
import pytest

from cocoascout.survey.scoring_boxes import boxes_around


def test_far_clusters_get_a_box_each_and_near_ones_share():
    cluster = np.array([(0.0, 0), (30.5, 40)])
    assert boxes_around(np.r_[cluster, cluster + 500]) == [(0, 0, 31, 41), (500, 500, 531, 541)]
    assert boxes_around(np.r_[cluster, cluster + 20]) == [(0, 0, 51, 61)]


@pytest.mark.parametrize("seed", range(10))
def test_every_pixel_is_in_a_box(seed):
    rng = np.random.default_rng(seed)
    xy_px = rng.uniform(0, 900, (rng.integers(1, 60), 2))
    boxes = np.array(boxes_around(xy_px))[:, None]
    assert ((xy_px >= boxes[..., :2]) & (xy_px < boxes[..., 2:])).all(-1).any(0).all()
