"""What every network promises: padding, gaps, batching and export never change a score."""

import io

import onnxruntime
import pytest
import torch
from transformers import ResNetConfig, ResNetModel, Wav2Vec2Config, Wav2Vec2Model

from mien.networks.catalogue import network_class
from mien.networks.streams import Stream

TASKS = {"emotion": 6, "sentiment": 3}
KINDS = {"emotion": "multilabel", "sentiment": "classes"}
ONE, THREE = {"a": (5,)}, {"a": (5,), "b": (2, 2), "c.emotion": (6,)}
PREDICTIONS = {f"{stage}.{task}": (size,) for stage in "av" for task, size in TASKS.items()}
FORMER = {"width": 8, "lstm": 8, "block": 8}
TEMMA = {"width": 8, "convolutions": 2, "blocks": 1, "heads": 2, "hidden": 8}
CASES = {
    "perceptron": ("linear", THREE, {"hidden": 8}),
    "fcf": ("fcf", THREE, {}),
    "pcf": ("pcf", PREDICTIONS, {"kinds": KINDS}),
    "pwf": ("pwf", PREDICTIONS, {"kinds": KINDS}),
    "joined": ("joined", {"a.emotion": (6,), "v.sentiment": (3,)}, {"kinds": KINDS, "every_step": True}),
    "cmgsaf": ("cmgsaf", THREE, {}),
    "cmgsaf-alone": ("cmgsaf", ONE, {}),
    "bilstm-former": ("bilstm-former", THREE, FORMER),
    "resnet-former": ("resnet-former", {"a": (12, 12, 3)}, FORMER | {"backbone": "resnet", "size": 16}),
    "resnet-former-grey": (
        "resnet-former",
        {"a": (12, 12)},
        FORMER | {"backbone": "resnet", "pool": True, "size": 16},
    ),
    "speech-gru": ("speech-gru", {"a": (1600,)}, {"backbone": "wav2vec2", "units": 8}),
    "frame-gru": ("frame-gru", {"a": (7, 4)}, {"units": 8}),
    "temma": ("temma", THREE, TEMMA),
    "tma": ("temma", ONE, TEMMA | {"every_step": True}),
    "attention-gru": ("attention-gru", THREE, {"units": 8, "layers": 1}),
    "bilstm-fusion": ("bilstm-fusion", THREE, {}),
    "lstm": ("lstm", THREE, {"units": 8, "layers": 2, "both_ways": True}),
    "lstm-steps": ("lstm", ONE, {"units": 8, "every_step": True, "bounded": True}),
    "colbert": ("colbert", {"a": (6, 4)}, {}),
}


@pytest.fixture(scope="module")
def backbones(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backbones")
    torch.manual_seed(0)
    ResNetModel(ResNetConfig(embedding_size=4, hidden_sizes=[8, 8], depths=[1, 1])).save_pretrained(
        folder / "resnet"
    )
    speech = Wav2Vec2Config(
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=8,
        conv_dim=[4] * 7,
        num_conv_pos_embeddings=4,
        num_conv_pos_embedding_groups=2,
        feat_extract_norm="layer",
        mask_time_prob=0.0,
    )
    Wav2Vec2Model(speech).save_pretrained(folder / "wav2vec2")
    return folder


def draw(shapes, batch, time):
    """Draw streams with gaps. The last row has nothing, and the one before it only its first stream."""
    streams = {}
    for index, (name, shape) in enumerate(shapes.items()):
        mask = torch.rand(batch, time) < 0.7
        mask[:, 0] = True
        mask[-2 if index else -1 :] = False
        values = 3 * torch.randn(batch, time, *shape) + 1
        values[~mask] = 0
        streams[name] = Stream(values, mask)
    return streams


@pytest.fixture(scope="module", params=CASES)
def case(request, backbones):
    name, shapes, settings = CASES[request.param]
    if "backbone" in settings:
        settings = settings | {"backbone": str(backbones / settings["backbone"])}
    torch.manual_seed(0)
    network = network_class(name)(shapes, TASKS, **settings)
    network.train()(draw(shapes, 4, 6))
    return network.eval(), shapes


def test_a_clip_scores_the_same_alone_as_padded_in_a_batch(case):
    network, shapes = case
    streams = draw(shapes, 4, 9)
    for values, mask in streams.values():
        values[0, 5:], mask[0, 5:] = 0, False
    together = network(streams)
    alone = network({name: Stream(values[:1, :5], mask[:1, :5]) for name, (values, mask) in streams.items()})
    for task, size in TASKS.items():
        assert together[task].shape[-1] == size
        assert together[task].isfinite().all()
        padded = together[task][:1, :5] if alone[task].ndim == 3 else together[task][:1]
        torch.testing.assert_close(padded, alone[task], atol=1e-4, rtol=1e-4)


def test_what_lies_in_a_gap_is_never_read(case):
    network, shapes = case
    streams = draw(shapes, 4, 9)
    before = network(streams)
    for values, mask in streams.values():
        values[~mask] = 50 * torch.randn_like(values[~mask])
    torch.testing.assert_close(network(streams), before)


def test_a_stream_that_the_whole_batch_lacks_may_be_one_step_long(case):
    network, shapes = case
    streams, (name, shape) = draw(shapes, 3, 7), next(iter(shapes.items()))
    scores = [
        network(streams | {name: Stream(torch.zeros(3, time, *shape), torch.zeros(3, time, dtype=bool))})
        for time in (1, 7)
    ]
    short, full = (score["emotion"] for score in scores)
    torch.testing.assert_close(short, full[:, : short.shape[1]], atol=1e-5, rtol=1e-5)


def test_every_trainable_weight_gets_a_finite_gradient_in_mixed_precision(case):
    network, shapes = case
    with torch.autocast("cpu", torch.bfloat16):
        outputs = network.train()(draw(shapes, 4, 3))
    network.eval()
    trainable = {name: weights for name, weights in network.named_parameters() if weights.requires_grad}
    assert bool(trainable) != hasattr(network, "fit")
    if trainable:
        gradients = torch.autograd.grad(
            sum(outputs[task].square().sum() for task in TASKS), trainable.values()
        )
        assert all(gradient.isfinite().all() for gradient in gradients)


class Flat(torch.nn.Module):
    def __init__(self, network, names):
        super().__init__()
        self.network, self.names = network, names

    def forward(self, *tensors):
        streams = map(Stream, tensors[::2], tensors[1::2])
        return tuple(self.network(dict(zip(self.names, streams, strict=True))).values())


@pytest.mark.filterwarnings("ignore")
def test_onnx_equals_torch_at_other_sizes(case):
    network, shapes = case
    flat, graph = Flat(network, list(shapes)).eval(), io.BytesIO()
    names = [f"{part}{index}" for index in range(len(shapes)) for part in ("values", "mask")]
    example = tuple(tensor for stream in draw(shapes, 3, 4).values() for tensor in stream)
    axes = {name: {0: "batch", 1: f"time{index // 2}"} for index, name in enumerate(names)}
    torch.onnx.export(flat, example, graph, input_names=names, dynamic_axes=axes, dynamo=False)
    session = onnxruntime.InferenceSession(graph.getvalue(), providers=["CPUExecutionProvider"])

    single = {name: Stream(values[:1], mask[:1]) for name, (values, mask) in draw(shapes, 3, 1).items()}
    uneven = draw(shapes, 5, 11) | draw(dict(list(shapes.items())[:1]), 5, 2)
    for streams in (draw(shapes, 5, 11), single, uneven):
        tensors = [tensor for stream in streams.values() for tensor in stream]
        scored = session.run(
            None, {name: tensor.numpy() for name, tensor in zip(names, tensors, strict=True)}
        )
        torch.testing.assert_close(tuple(map(torch.tensor, scored)), flat(*tensors), atol=2e-4, rtol=1e-3)
