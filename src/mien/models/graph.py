"""ONNX graphs on ONNX Runtime."""

import shutil
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import onnxruntime

from mien.errors import MienError
from mien.models.description import LAYERS
from mien.tracks import Array

# In place of NAME.onnx, a file with this suffix says why the stage has no graph.
NOT_EXPORTED = ".not-exported"
PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
DTYPES = {"tensor(float)": np.float32, "tensor(int64)": np.int64, "tensor(bool)": np.bool_}


def open_session(
    path: Path, device: str = "cpu", threads: int = 1, weights: Path | None = None
) -> onnxruntime.InferenceSession:
    """`weights` is the file that holds the graph's external data, if that lies in another folder."""
    if PROVIDERS.get(device) not in onnxruntime.get_available_providers():
        raise MienError(
            f"ONNX Runtime has no device '{device}' here. Use cpu, or install onnxruntime-gpu for cuda."
        )
    if device == "cuda" and path.is_file() and _is_dynamic_int8(path):
        device = "cpu"
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # Its errors are raised too.
    options.enable_cpu_mem_arena = False  # Each graph would keep the most memory that it ever needed.
    options.enable_mem_pattern = False  # Its one large block for each run leaves holes in the heap.
    # Idle threads would otherwise spin on the cores that decoding needs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if weights:
        content = weights.read_bytes()
        options.add_external_initializers_from_files_in_memory([weights.name], [content], [len(content)])
    try:
        session = onnxruntime.InferenceSession(path, options, providers=[PROVIDERS[device]])
    except Exception as error:  # ONNX Runtime's errors share no narrower class.
        raise MienError(f"{path} cannot be loaded ({error}). Copy or fetch it again.") from error
    # ONNX Runtime lists the devices that it was built for, and takes the CPU if one of them fails to start.
    if PROVIDERS[device] not in session.get_providers():
        raise MienError(f"ONNX Runtime cannot start '{device}'. Check the GPU, CUDA and cuDNN, or use cpu.")
    return session


def _is_dynamic_int8(path: Path) -> bool:
    """ONNX Runtime has no CUDA kernel for this operator, and would copy each layer to the CPU and back."""
    with path.open("rb") as file:
        return b"DynamicQuantizeLinear" in file.read()


def _extra_output(tensor: str) -> bytes:
    """Give the bytes that, appended to an ONNX file, make a tensor an output of its graph.

    Protobuf merges messages that follow each other. This one is ModelProto.graph.output.name: fields 7, 12
    and 1, each written as its tag, its length in groups of seven bits, and its content.
    """
    message = tensor.encode()
    for number in (1, 12, 7):
        groups = [len(message) >> shift & 127 for shift in range(0, len(message).bit_length(), 7)]
        message = bytes([number << 3 | 2, *(group | 128 for group in groups[:-1]), groups[-1]]) + message
    return message


def _pooled(layers: Sequence[Array]) -> Array:
    """Join each (batch, time, width) layer's mean and deviation, the flat layers, and the count of frames."""
    timed = [layer for layer in layers if layer.ndim == 3]
    frames = np.full((len(layers[0]), 1), timed[0].shape[1] if timed else 1, np.float32)
    statistics = [pooled for layer in timed for pooled in (layer.mean(1), layer.std(1))]
    return np.concatenate([*statistics, *(layer for layer in layers if layer.ndim == 2), frames], axis=1)


class Graph:
    """A stage's graph, loaded on first use. Its inputs are `values0`, `mask0`, `values1` and so on."""

    def __init__(self, path: Path, device: str, threads: int, layers: Sequence[str] = ()) -> None:
        self.path, self.device, self.threads, self.layers = path, device, threads, layers

    @cached_property
    def session(self) -> onnxruntime.InferenceSession:
        if (note := self.path.with_suffix(NOT_EXPORTED)).is_file():
            raise MienError(
                f"{self.path.parent} can be scored but cannot analyse, since its stage {self.path.stem} "
                f"could not be exported to ONNX. {note.read_text('utf-8')}"
            )
        if not self.layers or not self.path.is_file():
            return open_session(self.path, self.device, self.threads)
        # A session that is opened from bytes would keep them in memory beside its weights.
        with tempfile.TemporaryDirectory() as scratch:
            tapped = shutil.copyfile(self.path, Path(scratch) / self.path.name)
            with tapped.open("ab") as file:
                file.writelines(map(_extra_output, self.layers))
            try:
                return open_session(tapped, self.device, self.threads)
            except MienError as error:
                raise MienError(str(error).replace(str(tapped), str(self.path))) from error

    @cached_property
    def shapes(self) -> list[tuple[int, ...]]:
        """The shape of one step of each input."""
        return [
            tuple(given.shape[2:]) for given in self.session.get_inputs() if given.name.startswith("values")
        ]

    def run(self, streams: Sequence[tuple[Array, Array]]) -> dict[str, Array]:
        arrays = {
            f"{part}{index}": array
            for index, stream in enumerate(streams)
            for part, array in zip(("values", "mask"), stream, strict=True)
        }
        feed: dict[str, Array] = {
            given.name: np.asarray(arrays[given.name], DTYPES[given.type])
            for given in self.session.get_inputs()
        }
        names = [output.name for output in self.session.get_outputs()]
        once = list(dict.fromkeys(names))  # A layer may be one of the graph's own outputs too.
        found = dict(zip(once, self.session.run(once, feed), strict=True))
        outputs = {name: found[name] for name in names[: len(names) - len(self.layers)]}
        return outputs | ({LAYERS: _pooled([found[name] for name in self.layers])} if self.layers else {})
