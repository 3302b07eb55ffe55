import numpy as np
import pytest

from mien.speech.activity import RATE
from mien.speech.lips import Lips
from mien.windows import Span

STRETCH, TIMES = Span(0.4, 1.9), np.arange(0, 2.3, 0.1)


def syllables(seed):
    """Give how open a mouth is at any time."""
    openings = np.random.default_rng(seed).uniform(0, 0.2, 30)
    return lambda times: np.interp(times, np.linspace(-1, 3, 30), openings)


def vowel(opening):
    times = np.arange(round(2.3 * RATE)) / RATE
    return opening(times) ** 2.5 * np.sin(2 * np.pi * 1000 * times)


@pytest.mark.parametrize("lag", [-0.15, 0, 0.25])
def test_the_mouth_in_time_with_the_sound_speaks_though_the_sound_lags(lag):
    lips = Lips()
    for seed in range(10):
        own, other = syllables(seed), syllables(100 + seed)
        mouths = {"own": (TIMES, own(TIMES + lag)), "other": (TIMES, other(TIMES))}
        odds = lips.speaking(mouths, STRETCH, vowel(own), 0.0)
        assert seed < 3 or odds["own"] > max(odds["other"], 0) + 1


def test_a_mouth_that_talked_just_before_is_a_listeners():
    openings = np.where(TIMES < 0.25, np.arange(len(TIMES)) % 2 * 0.3, 0.02)
    assert Lips().speaking({"a": (TIMES, openings)}, STRETCH, vowel(syllables(0)), 0.0)["a"] < -3
