"""python -m scripts.write_speech_graphs: remake the graphs in src/mien/speech/weights.

They hold no weights, only their places in the files that the networks' makers publish. ONNX Runtime rounds
the weights of the segmentation's int8 layers as it loads the graph. Its first LSTM layer stays in float,
since its input has too wide a range for 8 bits. GE2E is all float: in int8 it miscounts speakers more.
"""

from collections.abc import Mapping
from pathlib import Path

import librosa
import numpy as np
import onnx
import onnx.parser
import torch

from mien.models.assets import asset
from mien.speech.activity import RATE, SILERO_GRAPH
from mien.speech.embedding import FRAME, GE2E_GRAPH
from mien.speech.segmentation import GRAPH as SEGMENTATION_GRAPH
from mien.tracks import Array

HEADER = '<ir_version: 9, opset_import: ["": 17, "com.microsoft": 1]>'
# Weights keep to 7 bits, because x86 processors without VNNI overflow on 8.
CONSTANTS = """
<float top = {63}, int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[3] joined = {0, 0, -1}>
"""
# (direction, gate, input) -> integers as (direction, input, gate), with a scale and a zero for each gate.
ROUNDED = """
    {name}_turned = Transpose<perm=[0, 2, 1]>({name})
    {name}_sizes = Abs({name}_turned)
    {name}_largest = ReduceMax<axes=[1]>({name}_sizes)
    {name}_step = Div({name}_largest, top)
    {name}_steps = Div({name}_turned, {name}_step)
    {name}_whole = Round({name}_steps)
    {name}_int8 = Cast<to=3>({name}_whole)
    {name}_scale = Squeeze({name}_step, one)
    {name}_nought = Sub({name}_scale, {name}_scale)
    {name}_zero = Cast<to=3>({name}_nought)
"""

GE2E_LAYER = """
    w{n} = Gather(weight_ih_l{n}, gates)
    r{n} = Gather(weight_hh_l{n}, gates)
    wb{n} = Gather(bias_ih_l{n}, gates)
    rb{n} = Gather(bias_hh_l{n}, gates)
    b{n} = Concat<axis=1>(wb{n}, rb{n})
    y{n}, last{n} = LSTM<hidden_size=256>(x{n}, w{n}, r{n}, b{n}, lengths)
    x{next} = Squeeze(y{n}, one)
    sum{n} = ReduceSum<keepdims=0>(x{next}, zero)
"""
GE2E = """
ge2e (float[frame, piece, 201] power, int32[piece] lengths) => (float[piece, 1024] states) {constants} {{
    x0 = MatMul(power, mel)
    {layers}
    sums = Concat<axis=1>(sum0, sum1, sum2)
    counts = Cast<to=1>(lengths)
    column = Unsqueeze(counts, one)
    means = Div(sums, column)
    last = Squeeze(last2, zero)
    projected = Gemm<transB=1>(last, weight, bias)
    positive = Relu(projected)
    embedding = LpNormalization(positive)
    states = Concat<axis=1>(means, embedding)
}}
"""

# Silero's own graph has the frames as a batch, and runs each convolution once for each. Here they are the
# width of one picture, (1, channel, step within the frame, frame), and each convolution is one large product.
# Silero pads both ends of a frame and drops the first spectrum, which equals padding the end alone.
SILERO_BLOCK = """
    filtered{n} = Conv<pads=[1, 0, 1, 0], strides=[{stride}, 1]>(x{n}, conv{n}_weight, conv{n}_bias)
    x{next} = Relu(filtered{n})
"""
SILERO = """
silero (float[frame, 576] sound) => (float[frame] chances) {constants} {{
    after = Constant<value_ints=[0, 0, 0, 64]>()
    padded = Pad<mode="reflect">(sound, after)
    columns = Transpose(padded)
    outer = Constant<value_ints=[0, 1]>()
    picture = Unsqueeze(columns, outer)
    spectrum = Conv<strides=[128, 1]>(picture, fourier)
    squares = Mul(spectrum, spectrum)
    real, imaginary = Split<axis=1>(squares)
    power = Add(real, imaginary)
    x0 = Sqrt(power)
    {blocks}
    flat = Squeeze(x4, two)
    sequence = Transpose<perm=[2, 0, 1]>(flat)
    states = LSTM<hidden_size=128>(sequence, w, r, b)
    positive = Relu(states)
    product = MatMul(positive, output_weight)
    logits = Add(product, output_bias)
    every = Constant<value_ints=[-1]>()
    row = Reshape(logits, every)
    chances = Sigmoid(row)
}}
"""

# SincNet's convolutions get a height of 1, since ONNX Runtime's fastest kernels are those for pictures.
POOL = "MaxPool<kernel_shape=[1, 3], strides=[1, 3]>"
SINCNET_BLOCK = """
    normal{n} = InstanceNormalization(pooled{n}, norm{n}_weight, norm{n}_bias)
    block{n} = LeakyRelu(normal{n})
"""
# SincNet's filters run on pieces of time, since their whole output would be 10 MB of new memory in each run.
# A pooled frame starts every 30 samples, and needs the 241 after those too.
PIECES = 6
PIECE_LENGTH = f"""
    length = Shape<start=3>(levelled)
    tail = Constant<value_ints=[241]>()
    usable = Sub(length, tail)
    across = Constant<value_ints=[{30 * PIECES}]>()
    frames = Div(usable, across)
    hop = Constant<value_ints=[30]>()
    step = Mul(frames, hop)
    time = Constant<value_ints=[3]>()
    start0 = Identity(zero)
"""
PIECE = """
    start{next} = Add(start{n}, step)
    end{n} = Add({end}, tail)
    piece{n} = Slice(levelled, start{n}, end{n}, time)
    bands{n} = Conv<strides=[1, 10]>(piece{n}, sinc)
    sizes{n} = Abs(bands{n})
    peaks{n} = {pool}(sizes{n})
"""
JOINED = """
    both{n} = Transpose<perm=[0, 2, 1, 3]>(y{n})
    x{next} = Reshape(both{n}, joined)
"""
SEGMENTATION = """
segmentation (float[window, 1, sample] sound) => (float[window, frame, 7] chances) {constants} {{
    tall = Unsqueeze(sound, two)
    levelled = InstanceNormalization(tall, level_weight, level_bias)
    {filterbank}
    {blocks[0]}
    filtered1 = Conv(block0, conv1_weight, conv1_bias)
    pooled1 = {pool}(filtered1)
    {blocks[1]}
    filtered2 = Conv(block1, conv2_weight, conv2_bias)
    pooled2 = {pool}(filtered2)
    {blocks[2]}
    flat = Squeeze(block2, two)
    x0 = Transpose<perm=[2, 0, 1]>(flat)
    {layers}
    product0 = MatMul(x4, linear0_weight)
    linear0 = Add(product0, linear0_bias)
    hidden0 = LeakyRelu(linear0)
    product1 = MatMul(hidden0, linear1_weight)
    linear1 = Add(product1, linear1_bias)
    hidden1 = LeakyRelu(linear1)
    product2 = MatMul(hidden1, classifier_weight)
    logits = Add(product2, classifier_bias)
    by_window = Transpose<perm=[1, 0, 2]>(logits)
    chances = Softmax(by_window)
}}
"""
# Ours -> the name in the makers' file. Their exporter numbered some tensors.
SEGMENTATION_WEIGHTS = {
    "sinc": "/sincnet/conv1d.0/Concat_2_output_0",
    **{f"level_{part}": f"sincnet.wav_norm1d.{part}" for part in ("weight", "bias")},
    **{f"norm{n}_{part}": f"sincnet.norm1d.{n}.{part}" for n in range(3) for part in ("weight", "bias")},
    **{f"conv{n}_{part}": f"sincnet.conv1d.{n}.{part}" for n in (1, 2) for part in ("weight", "bias")},
    **{
        f"{part}{n}": f"onnx::LSTM_{first + place}"
        for n, first in enumerate((783, 826, 869, 912))
        for place, part in enumerate("bwr")
    },
    **{f"linear{n}_weight": f"onnx::MatMul_{915 + n}" for n in range(2)},
    **{f"linear{n}_bias": f"linear.{n}.bias" for n in range(2)},
    "classifier_weight": "onnx::MatMul_917",
    "classifier_bias": "classifier.bias",
}


def filterbank() -> str:
    """Give SincNet's rectified and pooled filters, from `levelled` to `pooled0`."""
    ends = [*(f"start{n}" for n in range(1, PIECES)), "usable"]
    pieces = "".join(PIECE.format(n=n, next=n + 1, end=end, pool=POOL) for n, end in enumerate(ends))
    peaks = ", ".join(f"peaks{n}" for n in range(PIECES))
    return f"{PIECE_LENGTH} {pieces} pooled0 = Concat<axis=3>({peaks})"


def segmentation_layer(n: int) -> str:
    """Give a bidirectional LSTM from `xN` to the next `x`, with the weights `wN`, `rN` and `bN`."""
    lstm, output = 'LSTM<hidden_size=128, direction="bidirectional">', JOINED.format(n=n, next=n + 1)
    if n == 0:
        return f"y0 = {lstm}(x0, w0, r0, b0) {output}"
    given = f'x{n}, w{n}_int8, r{n}_int8, b{n}, "", "", "", "", w{n}_scale, w{n}_zero, r{n}_scale, r{n}_zero'
    rounded = "".join(ROUNDED.format(name=f"{part}{n}") for part in "wr")
    return f"{rounded} y{n} = com.microsoft.DynamicQuantize{lstm}({given}) {output}"


def write(
    path: Path, text: str, source: Path, weights: Mapping[str, Array], constants: Mapping[str, Array]
) -> None:
    """`source` stores each of the weights as plain bytes, so the graph can name their places in it."""
    model, stored = onnx.parser.parse_model(HEADER + text), source.read_bytes()
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(values, name) for name, values in constants.items()
    )
    for name, values in weights.items():
        tensor, data = onnx.numpy_helper.from_array(values, name), values.tobytes()
        onnx.external_data_helper.set_external_data(tensor, source.name, stored.index(data), len(data))
        tensor.ClearField("raw_data")
        model.graph.initializer.append(tensor)
    path.write_bytes(model.SerializeToString())


def tensors_of(source: Path) -> dict[str, Array]:
    return {one.name: onnx.numpy_helper.to_array(one) for one in onnx.load(source).graph.initializer}


def write_ge2e() -> None:
    source = asset("speaker-embedding")
    layers = "".join(GE2E_LAYER.format(n=n, next=n + 1) for n in range(3))
    weights = {
        name.partition(".")[2]: values.numpy()
        for name, values in torch.load(source, "cpu", weights_only=True)["model_state"].items()
        if name.startswith(("lstm.", "linear."))
    }
    constants = {
        "mel": librosa.filters.mel(sr=RATE, n_fft=FRAME, n_mels=40).T,
        "gates": np.arange(1024, dtype=np.int32).reshape(4, 256)[[0, 3, 1, 2]].reshape(1, -1),  # ONNX's order
    }
    write(GE2E_GRAPH, GE2E.format(constants=CONSTANTS, layers=layers), source, weights, constants)


def write_silero() -> None:
    source, strides = asset("voice-activity"), (1, 2, 2, 1)
    theirs = tensors_of(source)
    weights = {
        "fourier": theirs["stft.forward_basis_buffer"][..., None],
        **{f"conv{n}_weight": theirs[f"encoder.{n}.weight"][..., None] for n in range(4)},
        **{f"conv{n}_bias": theirs[f"encoder.{n}.bias"] for n in range(4)},
        **{part: theirs[f"onnx::LSTM_{209 + place}"] for place, part in enumerate("wrb")},
        "output_weight": theirs["output.weight"][0],
        "output_bias": theirs["output.bias"],
    }
    blocks = "".join(SILERO_BLOCK.format(n=n, next=n + 1, stride=stride) for n, stride in enumerate(strides))
    write(SILERO_GRAPH, SILERO.format(constants=CONSTANTS, blocks=blocks), source, weights, {})


def write_segmentation() -> None:
    source = asset("speaker-segmentation")
    blocks = [SINCNET_BLOCK.format(n=n) for n in range(3)]
    layers = "".join(map(segmentation_layer, range(4)))
    theirs = tensors_of(source)
    weights = {ours: theirs[name] for ours, name in SEGMENTATION_WEIGHTS.items()}
    weights |= {name: weights[name][:, :, None] for name in ("sinc", "conv1_weight", "conv2_weight")}
    text = SEGMENTATION.format(
        constants=CONSTANTS, filterbank=filterbank(), pool=POOL, blocks=blocks, layers=layers
    )
    write(SEGMENTATION_GRAPH, text, source, weights, {})


if __name__ == "__main__":
    write_ge2e()
    write_segmentation()
    write_silero()
