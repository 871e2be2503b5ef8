import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from cocoascout.models.canopy.cells import CellFrame, shape_of
from cocoascout.models.canopy.windows import CORE_CELLS, WINDOW_CELLS, WindowDescriber, place_cores, window_around
from tests.models.canopy.pictures import picture


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(1, 70), st.integers(1, 70), st.floats(0, 0.3), st.integers(0, 99))
def test_every_wanted_cell_is_in_a_window_that_lies_on_the_picture(rows, columns, share, seed):
    wanted = np.random.default_rng(seed).random((rows, columns)) < share
    frame = CellFrame.of(np.zeros((8 * rows - 3, 8 * columns, 3), np.uint8))
    held = np.zeros_like(wanted)
    for core in place_cores(wanted):
        window = window_around(frame, core)
        held[window] = True
        assert shape_of(window) == (min(rows, WINDOW_CELLS), min(columns, WINDOW_CELLS))
        for inner, outer, limit in zip(core, window, wanted.shape):
            assert 0 <= outer.start <= inner.start < inner.stop <= outer.stop <= limit
    assert held[wanted].all()


def test_one_cluster_takes_one_window_and_lies_in_its_middle():
    wanted = np.zeros((80, 80), bool)
    wanted[38:44, 17:23] = True
    half = CORE_CELLS // 2
    assert place_cores(wanted) == [(slice(41 - half, 41 + half), slice(20 - half, 20 + half))]


def test_no_window_is_spent_on_a_speck_or_on_what_another_rim_holds():
    wanted = np.zeros((80, 80), bool)
    wanted[10:32, 10:13] = True
    wanted[60:62, 60:62] = True
    assert (len(place_cores(wanted)), len(place_cores(wanted, least_cells=5))) == (2, 1)


def test_a_cell_is_read_from_a_core_rather_than_from_a_rim():
    frame, describe = CellFrame.of(picture(1)[0]), WindowDescriber()
    cores = [(slice(10, 30), slice(left, left + CORE_CELLS)) for left in (10, 30)]
    wanted = np.zeros(shape_of(frame.shown), bool)
    wanted[20, [8, 31, 70]] = True
    is_seen, features = describe.around(frame, frame.shown, cores, wanted)
    first, second = (describe(frame, window_around(frame, core)) for core in cores)
    assert np.argwhere(is_seen).tolist() == [[20, 8], [20, 31]]
    assert np.array_equal(features, [first[12, 0], second[12, 3]])
