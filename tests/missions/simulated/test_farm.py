import numpy as np

from cocoascout.missions.simulated.farm import Outbreak, grow_farm

SMALL = {"side_m": 40.0, "margin_m": 5.0, "m_per_px": 0.1}


def greenness(farm, east_m, north_m):
    middle = len(farm.image) // 2
    x, y = middle + round(east_m / farm.m_per_px), middle - round(north_m / farm.m_per_px)
    mean = farm.image[y - 25 : y + 25, x - 25 : x + 25].mean(axis=(0, 1))
    return mean[1] / mean.sum()


def test_an_outbreak_changes_its_own_trees_and_no_others():
    healthy, sick = grow_farm(4, **SMALL), grow_farm(4, outbreaks=[Outbreak(10, 12, 5)], **SMALL)
    assert sick.image.shape == (500, 500, 3)
    assert np.array_equal(healthy.trees_xy_m, sick.trees_xy_m)
    inside = np.linalg.norm(sick.trees_xy_m - (10, 12), axis=1) <= 5
    assert inside.sum() >= 3
    assert np.array_equal(sick.outbreak, np.where(inside, 0, -1))
    assert np.array_equal(sick.severity > 0, inside)
    assert greenness(sick, 10, 12) < greenness(healthy, 10, 12) - 0.02
    assert np.array_equal(sick.image[300:], healthy.image[300:])


def test_felled_trees_leave_bare_ground():
    whole, cut = grow_farm(4, **SMALL), grow_farm(4, felled=lambda xy_m: xy_m[:, 0] < 0, **SMALL)
    assert np.array_equal(cut.trees_xy_m, whole.trees_xy_m[whole.trees_xy_m[:, 0] >= 0])
    assert greenness(cut, -10, 0) < greenness(whole, -10, 0) - 0.02
