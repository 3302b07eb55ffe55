import torch

from mien.networks.shifted import Shifted
from mien.networks.streams import Stream


def test_each_label_gets_the_least_shift_that_scores_best():
    logits = torch.linspace(-3, 3, 48)[:, None].repeat(1, 3)
    truth = logits > torch.tensor([-1.0, 2.0, 0.0])
    streams = {"a.emotion": Stream(logits[:, None], torch.ones(48, 1, dtype=torch.bool))}
    network = Shifted({"a.emotion": (3,)}, {"emotion": 3})
    network.fit(streams, lambda outputs: ((outputs["emotion"] > 0) == truth).float().mean().item())
    assert network.shifts.tolist() == [1.0, -2.0, 0.0]
    assert torch.equal(network(streams)["emotion"] > 0, truth)
