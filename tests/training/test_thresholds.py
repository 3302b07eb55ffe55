import numpy as np
import pytest

from mien.models.decisions import decide, log_odds, sigmoid
from mien.models.description import Task
from mien.training.thresholds import Answers, calibrated

TASK = Task("classes", ("low", "high"))


def answers(signal, rows, excess, seed):
    """Answers whose log-odds of being right are `excess` below what they claim."""
    random = np.random.default_rng(seed)
    claimed = random.uniform(0.5, 0.99, rows)
    right = random.random(rows) < sigmoid(log_odds(claimed) - excess)
    probabilities = np.stack([1 - claimed, claimed], axis=1)
    return Answers(signal, probabilities, np.eye(2)[right * 1], np.where(right, "high", "low").astype(object))


def test_each_signal_is_calibrated_on_its_hardest_large_corpus():
    groups = [
        ("voice", 9000, 0),
        ("voice", 9000, 1),
        ("voice", 200, 2),
        ("face", 9000, -1),
        ("words", 200, 1),
    ]
    task = calibrated(TASK, [answers(*group, seed) for seed, group in enumerate(groups)])
    signals = np.array(["voice", "face", "words", "voice+face"], object)
    voice, face, words, both = decide(task, np.tile([0.2, 0.8], (4, 1)), signals)[1]
    assert (voice, face) == pytest.approx(sigmoid(np.log(4) + np.array([-1, 1])), abs=0.02)
    assert voice < words == both < face
