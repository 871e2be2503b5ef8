import csv

import cv2
import pytest

from cocoascout.mapping.compare.open_ground import M_PER_PX, Ground, classify
from cocoascout.missions.simulated.farm import Outbreak, grow_farm


@pytest.fixture(scope="module")
def half_felled():
    """The western half is felled."""
    farm = grow_farm(1, side_m=44, margin_m=0, felled=lambda xy_m: xy_m[:, 0] < 0)
    return cv2.resize(farm.image, (440, 440), interpolation=cv2.INTER_AREA)


def test_felled_ground_is_told_from_canopy(half_felled):
    ground = classify(half_felled)
    assert (ground[:, :180] == Ground.CLEARED).mean() > 0.6
    assert (ground[:, 260:] == Ground.STANDING).mean() > 0.8


def test_a_blurred_or_black_picture_shows_no_cleared_ground(half_felled):
    for spoilt in (cv2.GaussianBlur(half_felled, (0, 0), 3), half_felled // 12):
        assert not (classify(spoilt) == Ground.CLEARED).any()


@pytest.mark.parametrize("seed", range(1, 6))
def test_dead_trees_are_not_cleared_ground_on_any_litter(seed):
    farm = grow_farm(seed, side_m=30, margin_m=0, outbreaks=[Outbreak(0, 0, 12)])
    ground = classify(cv2.resize(farm.image, (300, 300), interpolation=cv2.INTER_AREA))
    columns, rows = (farm.trees_xy_m[farm.severity > 0.85] * (1, -1) / M_PER_PX + 150).astype(int).T
    assert len(rows) >= 2
    assert not (ground[rows, columns] == Ground.CLEARED).any()


def test_real_dead_crowns_are_not_cleared_ground(shared_data):
    folder, scale, cleared = shared_data / "canopy-broadleaf", 0.15 / M_PER_PX, []
    boxes = list(csv.DictReader((folder / "boxes.csv").read_text().splitlines()))
    for file in sorted({box["file"] for box in boxes}):
        rgb = cv2.imread(str(folder / file), cv2.IMREAD_COLOR_RGB)
        ground = classify(cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC))
        for box in (box for box in boxes if box["file"] == file):
            x0, y0, x1, y1 = (int(float(box[edge]) * scale) for edge in ("x0", "y0", "x1", "y1"))
            cleared.append((ground[y0:y1, x0:x1] == Ground.CLEARED).mean())
    assert len(cleared) == 383
    assert max(cleared) < 0.05
