import pytest
import torch

from mien.networks.evidence import EvidenceFusion, Shifted
from mien.networks.streams import Stream

KINDS = {"emotion": "multilabel"}


def fused(signals, **settings):
    """Fuse signals' (step, label) probabilities with every slope at 1."""
    logits = {f"s{at}.emotion": torch.tensor([steps]).logit() for at, steps in enumerate(signals)}
    labels = len(signals[0][0])
    network = EvidenceFusion(dict.fromkeys(logits, (labels,)), {"emotion": labels}, KINDS, **settings)
    for head in network.heads:
        head.log_slopes.data[:] = 0
        if head.rivalry is not None:
            head.rivalry.data.fill_(1)
    streams = {
        name: Stream(values, torch.ones(values.shape[:2], dtype=bool)) for name, values in logits.items()
    }
    return network(streams)["emotion"].sigmoid()[0].detach()


@pytest.mark.parametrize(("peaks", "odds"), [(0, 1), (0.5, ((3 + 1 / 3) / 2) ** 2), (1, (9 + 1 / 9) / 2)])
def test_steps_are_pooled_by_a_power_mean_of_their_odds(peaks, odds):
    assert fused([[[0.9], [0.1]]], peaks=peaks).item() == pytest.approx(odds / (1 + odds), abs=1e-5)


def test_signals_that_disagree_cancel_into_neutral_unless_labels_are_rivals():
    signals = [[[0.9, 0.02, 0.02]], [[0.02, 0.9, 0.02]]]
    assert fused(signals).max() < 0.2
    shared = fused(signals, rivals=True)
    assert shared[0] == pytest.approx(shared[1]) and shared[0] > 0.35
    assert shared.sum() <= 1


def test_each_label_gets_the_least_shift_that_scores_best():
    logits = torch.linspace(-3, 3, 48)[:, None].repeat(1, 3)
    truth = logits > torch.tensor([-1.0, 2.0, 0.0])
    streams = {"a.emotion": Stream(logits[:, None], torch.ones(48, 1, dtype=torch.bool))}
    network = Shifted({"a.emotion": (3,)}, {"emotion": 3})
    network.fit(streams, lambda outputs: ((outputs["emotion"] > 0) == truth).float().mean().item())
    assert network.shifts.tolist() == [1.0, -2.0, 0.0]
    assert torch.equal(network(streams)["emotion"] > 0, truth)
