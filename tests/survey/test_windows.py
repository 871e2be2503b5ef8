from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from cocoascout.survey.choose import CELL_M
from cocoascout.survey.windows import MARGIN_M, SIDE_M, spans


@settings(derandomize=True, max_examples=200)
@given(cells=st.integers(1, 4000))
def test_windows_share_out_every_cell_once_and_keep_a_margin_wherever_there_is_ground(cells):
    parts = spans(cells)
    assert (parts[0][1].start, parts[-1][1].stop) == (0, cells)
    assert all(first.stop == second.start for (_, first), (_, second) in pairwise(parts))
    for whole, own in parts:
        assert (whole.stop - whole.start) * CELL_M == min(SIDE_M, cells * CELL_M)
        assert 0 <= whole.start <= max(own.start - MARGIN_M / CELL_M, 0)
        assert cells >= whole.stop >= min(own.stop + MARGIN_M / CELL_M, cells)
