"""The layers against the papers' equations, torch's own modules and scikit-learn."""

import math

import numpy as np
import pytest
import torch
from scipy.special import expit, softmax
from sklearn.preprocessing import StandardScaler
from torch import nn

from mien.errors import MienError
from mien.networks.bilstm_former import FormerEncoder
from mien.networks.colbert import ColBERT
from mien.networks.gated_fusion import Gate
from mien.networks.inputs import Standardiser
from mien.networks.late_fusion import ConcatenatedProbabilities, WeightedProbabilities
from mien.networks.sequences import Recurrence, SelfAttention, plain_attention
from mien.networks.streams import Stream
from mien.networks.temma import InputEmbedding, StreamAttention, sinusoids


@pytest.fixture(autouse=True)
def seeded_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def whole(values):
    return Stream(values, torch.ones(values.shape[:2], dtype=bool))


def test_standardiser_agrees_with_scikit_learn_whatever_the_batches():
    values = torch.randn(9, 5, 4) * torch.tensor([1e-5, 1, 1e4, 0]) + torch.tensor([0, 300, -7, 0.1])
    mask = torch.rand(9, 5) < 0.8
    standardiser = Standardiser(4)
    for rows in torch.arange(9).split([1, 5, 3]):
        standardiser(values[rows], mask[rows])
    expected = StandardScaler().fit_transform(values[mask].double())
    np.testing.assert_allclose(standardiser.eval()(values, mask)[mask], expected, atol=1e-3)


@pytest.mark.parametrize("cell", [nn.LSTM, nn.GRU])
def test_recurrence_equals_torchs_on_the_sequence_with_its_gaps_closed(cell):
    ours, theirs = Recurrence(cell, 3, 4, layers=2, both_ways=True), cell(3, 4, 2, bidirectional=True)
    for mine, weights in zip(ours.parameters(), theirs.parameters(), strict=True):
        weights.copy_(mine)
    values, mask = torch.randn(1, 8, 3), torch.tensor([[0, 1, 1, 0, 0, 1, 1, 0]]).bool()
    expected, final = theirs(values[mask])
    states = ours(values, mask)
    torch.testing.assert_close(states[mask], expected)
    last_layer = (final[0] if cell is nn.LSTM else final)[-2:]
    torch.testing.assert_close(ours.final(states, mask)[0], last_layer.flatten())


def test_the_former_adds_its_two_directions_and_attends_without_scale():
    encoder, (values, mask) = FormerEncoder(3, 4, 5, 6, dropout=0), whole(torch.randn(1, 7, 3))
    embedded = encoder.embed(values)
    forward, backward = encoder.lstm.cells
    keys = (forward(embedded)[0] + backward(embedded.flip(1))[0].flip(1))[0].numpy()  # eq. 1
    attended = softmax(keys @ keys.T, axis=1) @ keys  # eq. 2
    np.testing.assert_allclose(plain_attention(torch.tensor(keys)[None], mask)[0], attended, atol=1e-6)
    given = []
    encoder.attention_norm.register_forward_pre_hook(lambda _, arguments: given.extend(arguments))
    encoder(values, mask)
    np.testing.assert_allclose(given[0][0], keys + attended, atol=1e-6)


def test_self_attention_equals_torchs():
    ours, theirs = SelfAttention(8, 2, dropout=0), nn.MultiheadAttention(8, 2, batch_first=True)
    for mine, weights in zip(ours.parameters(), theirs.parameters(), strict=True):
        weights.copy_(mine)
    values, mask = torch.randn(2, 4, 8), torch.tensor([[1, 0, 1, 1], [1, 1, 0, 0]]).bool()
    torch.testing.assert_close(ours(values, mask), theirs(values, values, values, ~mask)[0])


def test_the_gate_of_two_streams_is_a_sigmoid_and_one_alone_takes_it_all():
    gate, (audio, video) = Gate(2, width=5, units=3), torch.randn(2, 4, 5)
    for_audio, for_video, for_gate = (weights.numpy() for weights in gate.parameters())
    heard, seen = np.tanh(audio.numpy() @ for_audio), np.tanh(video.numpy() @ for_video)
    z = expit(np.hstack([audio, video]) @ for_gate)
    for present, expected in [((1, 1), z * heard + (1 - z) * seen), ((1, 0), heard), ((0, 1), seen)]:
        fused = gate([audio, video], torch.tensor([present] * 4).bool())
        np.testing.assert_allclose(fused, expected, atol=1e-6)


def predictions(rows=200):
    """Two models' logits for three segments of each clip. `a` knows the first label, `v` the second."""
    truth = torch.rand(rows, 2) < 0.5
    sure, wrong = 4.0 * truth - 2, 8 * torch.randn(rows, 2)
    logits = {"a.emotion": torch.stack([sure[:, 0], wrong[:, 1]], 1)}
    logits["v.emotion"] = torch.stack([wrong[:, 0], sure[:, 1]], 1)
    return truth, {
        name: whole(given[:, None] + 0.3 * torch.randn(rows, 3, 2)) for name, given in logits.items()
    }


def test_pwf_is_equation_3_and_learns_whom_to_trust_for_each_class():
    truth, streams = predictions()
    fusion = WeightedProbabilities(
        dict.fromkeys(streams, (2,)), {"emotion": 2}, {"emotion": "multilabel"}, 200
    )

    def accuracy(outputs):
        return ((outputs["emotion"] > 0) == truth).float().mean().item()

    assert accuracy(fusion(streams)) < 0.9
    fusion.fit(streams, accuracy)
    assert accuracy(fusion(streams)) == 1
    weights = fusion.weights["emotion"]
    torch.testing.assert_close(weights.sum(0), torch.ones(2))
    audio, video = (values.sigmoid().mean(1) for values, _ in streams.values())
    torch.testing.assert_close(fusion(streams)["emotion"].sigmoid(), audio * weights[0] + video * weights[1])

    streams["v.emotion"].mask[:] = False
    torch.testing.assert_close(fusion(streams)["emotion"].sigmoid(), audio)


def test_pcf_reads_probabilities_so_a_shift_of_all_logits_is_nothing_to_it():
    _, streams = predictions()
    fusion = ConcatenatedProbabilities(
        dict.fromkeys(streams, (2,)), {"emotion": 2}, {"emotion": "classes"}
    ).eval()
    shifted = {name: whole(values + 5) for name, (values, _) in streams.items()}
    torch.testing.assert_close(fusion(shifted), fusion(streams))


@pytest.mark.parametrize("fusion", [WeightedProbabilities, ConcatenatedProbabilities])
def test_late_fusion_refuses_features(fusion):
    with pytest.raises(MienError, match=r"STAGE\.TASK"):
        fusion({"audio": (199,)}, {"emotion": 6}, {"emotion": "multilabel"})


def test_positions_are_sinusoids_of_base_1000():
    table = sinusoids(9, 6, torch.device("cpu"))
    assert table[7, 2:4].tolist() == pytest.approx(
        [f(7 / 1000 ** (2 / 6)) for f in (math.sin, math.cos)], abs=1e-6
    )


def test_the_embedding_is_ten_causal_convolutions_that_reach_back_124_steps():
    embedding, (values, mask) = (
        InputEmbedding(3, 32, 5, 3, dropout=0).double(),
        whole(torch.randn(1, 140, 3).double()),
    )
    changed = values.clone()
    changed[0, 10] += 100
    moved = (embedding(changed, mask) != embedding(values, mask)).any(-1)[0].nonzero()
    assert (moved.min(), moved.max()) == (10, 10 + 2 * 2 * (1 + 2 + 4 + 8 + 16))


def test_streams_attend_to_those_present_at_the_same_step():
    attention, states = StreamAttention(3, width=8, heads=2).eval(), torch.randn(3, 1, 4, 8)
    masks = torch.ones(3, 1, 4, dtype=bool)
    masks[2, 0, 1] = False
    mixed = attention(list(states), list(masks))
    for step, present in [(0, 3), (1, 2)]:
        projected = [attention.projections[stream](states[stream, 0, step]) for stream in range(present)]
        query, key, value = torch.stack(projected).view(present, 3, 2, 4).permute(1, 2, 0, 3).numpy()
        heads = [softmax(query[head, 0] @ key[head].T / 2) @ value[head] for head in range(2)]
        torch.testing.assert_close(mixed[0][0, step], attention.merges[0](torch.tensor(np.hstack(heads))))


def test_colbert_has_the_published_widths():
    network = ColBERT({"sentences": (6, 768)}, {"humour": 1})
    widths = [
        (layer.in_features, layer.out_features) for layer in network.modules() if isinstance(layer, nn.Linear)
    ]
    assert widths == [(768, 32), (32, 8)] * 5 + [(768, 256), (256, 64), (104, 512), (512, 256), (256, 1)]
