import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge as Reference

from mien.errors import MienError
from mien.networks.ridge import Ridge
from mien.networks.streams import Stream

TASKS, KINDS = {"mood": 3}, {"mood": "classes"}


@pytest.mark.parametrize("width", [4, 200])
@pytest.mark.parametrize("copies", [1, 3])
def test_it_is_scikit_learns_weighted_ridge_on_every_copy_of_the_labelled_clips(width, copies):
    torch.manual_seed(0)
    values, weights = 5 * torch.randn(30, 1, copies, width) + 2, torch.rand(30) + 0.5
    targets = torch.eye(3)[torch.arange(30) % 3]
    targets[0] = torch.nan
    streams = {"a": Stream(values, torch.ones(30, 1, dtype=torch.bool))}
    network = Ridge({"a": (copies, width)}, TASKS, KINDS, 0.2, copies=True)
    network.solve(network.train().pooled(streams), {"mood": targets}, weights, torch.arange(30) % 2)

    rows = values.reshape(-1, width).numpy()
    rows = (rows - rows.mean(0)) / rows.std(0)
    wanted, shares = (np.repeat(given.numpy(), copies, 0)[copies:] for given in (targets, weights / copies))
    expected = Reference(0.2 * width).fit(rows[copies:], wanted, shares).predict(rows)
    np.testing.assert_allclose(
        network.eval()(streams)["mood"], expected.reshape(30, copies, 3).mean(1), atol=1e-4
    )


@pytest.mark.parametrize("width", [4, 200])
def test_blindness_adds_the_corpora_s_offsets_from_the_class_means_to_the_normal_equations(width):
    random = np.random.default_rng(0)
    labels, corpora, weights = (
        random.integers(0, 3, 40),
        random.integers(0, 4, 40),
        random.uniform(0.5, 2, 40),
    )
    rows = random.normal(size=(40, width)) + corpora[:, None]
    network = Ridge({"a": (width,)}, TASKS, KINDS, 0.2, blindness=7)
    targets = {"mood": torch.eye(3)[labels]}
    network.solve(torch.tensor(rows[:, None]).float(), targets, torch.tensor(weights), torch.tensor(corpora))

    def mean(values, chosen):
        return np.average(values[chosen], 0, weights[chosen])

    centred, apart = rows - mean(rows, ...), rows - [mean(rows, labels == label) for label in labels]
    offsets = np.array([mean(apart, corpora == corpus) for corpus in corpora])
    gram = (centred.T * weights) @ centred + 7 * (offsets.T * weights) @ offsets + 0.2 * width * np.eye(width)
    expected = np.linalg.solve(gram, (centred.T * weights) @ np.eye(3)[labels])
    np.testing.assert_allclose(network.heads.layers["mood"].weight, expected.T, atol=1e-4)


@pytest.mark.parametrize(("blindness", "heeded"), [(0, True), (1000, False)])
def test_a_blind_ridge_does_not_take_a_microphone_for_a_class(blindness, heeded):
    torch.manual_seed(0)
    labels, corpora = torch.cat([torch.arange(600) % 3, torch.zeros(300).long()]), torch.arange(900) // 600
    rows = torch.cat([torch.eye(3)[labels] + torch.randn(900, 3) / 2, corpora[:, None]], 1)
    network = Ridge({"a": (4,)}, TASKS, KINDS, blindness=blindness)
    network.solve(rows[:, None], {"mood": torch.eye(3)[labels]}, torch.ones(900), corpora)
    assert (network.heads.layers["mood"].weight[0, 3].abs() > 0.1) == heeded


def test_sharpening_finds_the_scale_that_the_labels_were_drawn_at():
    torch.manual_seed(0)
    network, scores = Ridge({"a": (3,)}, TASKS, KINDS), torch.rand(5000, 1, 3)
    head = network.heads.layers["mood"]
    head.weight[:], head.bias[:] = torch.eye(3), 0
    drawn = torch.distributions.OneHotCategorical(logits=6 * scores[:, 0]).sample()
    network.sharpen(scores, {"mood": drawn})
    assert head.weight[0, 0] == pytest.approx(6, rel=0.1)


@pytest.mark.parametrize(
    ("kind", "settings", "cause"),
    [
        ("value", {}, "classes"),
        ("classes", {"penalty": 0}, "penalty"),
        ("classes", {"blindness": -1}, "blindness"),
        ("classes", {"copies": True}, "speeds"),
    ],
)
def test_what_it_cannot_do_is_refused(kind, settings, cause):
    with pytest.raises(MienError, match=cause):
        Ridge({"a": (3,)}, TASKS, {"mood": kind}, **settings)
