import numpy as np
import pytest

from mien.tracks import trim


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int32])
def test_trimming_drops_the_zeros_that_end_every_row(dtype):
    rng = np.random.default_rng(0)
    for _ in range(100):
        values = (rng.integers(-2, 3, (3, 12)) * (rng.random((3, 12)) < 0.1)).astype(dtype)
        longest = max(len(np.trim_zeros(row, "b")) for row in values)
        np.testing.assert_array_equal(trim(values), values[:, : max(1, longest)], strict=True)


def test_a_negative_zero_is_padding_and_the_faintest_sample_is_not():
    faintest = np.finfo(np.float16).smallest_subnormal
    assert trim(np.array([1, -faintest, -0.0, 0.0], np.float16)).tolist() == [1, -faintest]
