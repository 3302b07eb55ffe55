import numpy as np
import pytest

from mien.speech.activity import power_spectra


@pytest.mark.parametrize("size", [None, 512])
def test_power_spectra_follow_the_formula_of_the_fourier_transform(size):
    frames = np.random.default_rng(0).normal(size=(5, 400)).astype(np.float32)
    length = size or 400
    waves = np.exp(-2j * np.pi * np.outer(np.arange(400), np.arange(length // 2 + 1)) / length)
    np.testing.assert_allclose(power_spectra(frames, size), np.abs(frames @ waves) ** 2, rtol=1e-3)
