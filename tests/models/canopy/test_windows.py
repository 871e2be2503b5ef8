import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from cocoascout.models.canopy.cells import CellFrame, shape_of
from cocoascout.models.canopy.windows import CORE_CELLS, WINDOW_CELLS, place_cores, window_around


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(1, 70), st.integers(1, 70), st.floats(0, 0.3), st.integers(0, 99))
def test_every_wanted_cell_is_in_a_core_whose_window_lies_on_the_picture(rows, columns, share, seed):
    wanted = np.random.default_rng(seed).random((rows, columns)) < share
    frame = CellFrame.of(np.zeros((8 * rows - 3, 8 * columns, 3), np.uint8))
    held = np.zeros_like(wanted)
    for core in place_cores(wanted):
        held[core] = True
        window = window_around(frame, core)
        assert shape_of(window) == (min(rows, WINDOW_CELLS), min(columns, WINDOW_CELLS))
        for inner, outer, limit in zip(core, window, wanted.shape):
            assert 0 <= outer.start <= inner.start < inner.stop <= outer.stop <= limit
    assert held[wanted].all()


def test_one_cluster_takes_one_window_and_lies_in_its_middle():
    wanted = np.zeros((80, 80), bool)
    wanted[38:44, 17:23] = True
    half = CORE_CELLS // 2
    assert place_cores(wanted) == [(slice(41 - half, 41 + half), slice(20 - half, 20 + half))]
