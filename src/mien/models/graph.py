"""ONNX graphs on ONNX Runtime."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import onnxruntime

from mien.errors import MienError
from mien.tracks import Array

PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
DTYPES = {"tensor(float)": np.float32, "tensor(int64)": np.int64, "tensor(bool)": np.bool_}


def open_session(path: Path, device: str = "cpu", threads: int = 1) -> onnxruntime.InferenceSession:
    if PROVIDERS.get(device) not in onnxruntime.get_available_providers():
        raise MienError(
            f"ONNX Runtime has no device '{device}' here. Use cpu, or install onnxruntime-gpu for cuda."
        )
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Idle threads would otherwise spin on the cores that decoding needs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        session = onnxruntime.InferenceSession(path, options, providers=[PROVIDERS[device]])
    except Exception as error:  # ONNX Runtime's errors share no narrower class.
        raise MienError(f"{path} cannot be loaded ({error}). Copy or fetch it again.") from error
    # ONNX Runtime lists the devices that it was built for, and takes the CPU if one of them fails to start.
    if PROVIDERS[device] not in session.get_providers():
        raise MienError(f"ONNX Runtime cannot start '{device}'. Check the GPU, CUDA and cuDNN, or use cpu.")
    return session


class Graph:
    """A stage's graph, loaded on first use. Its inputs are `values0`, `mask0`, `values1` and so on."""

    def __init__(self, path: Path, device: str, threads: int) -> None:
        self.path, self.device, self.threads = path, device, threads

    @cached_property
    def session(self) -> onnxruntime.InferenceSession:
        return open_session(self.path, self.device, self.threads)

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
        return dict(zip(names, self.session.run(names, feed), strict=True))
