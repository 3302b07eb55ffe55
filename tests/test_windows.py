import numpy as np
import pytest

from mien.windows import windows


@pytest.mark.parametrize(
    ("end", "expected"),
    [(0, [(0, 0)]), (2.5, [(0, 2.5)]), (4, [(0, 4)]), (5, [(0, 4), (2, 5)]), (8, [(0, 4), (2, 6), (4, 8)])],
)
def test_the_first_window_to_reach_the_end_is_the_last(end, expected):
    assert windows(0, end) == expected


def test_windows_cover_any_span_without_passing_it():
    for start, length in np.random.default_rng(0).uniform(0, 60, (200, 2)):
        starts, ends = np.array(windows(start, start + length)).T
        assert (starts[0], ends[-1]) == pytest.approx((start, start + length))
        assert (starts[1:] < ends[:-1]).all()
        assert (ends - starts).max() <= 4 + 1e-9
