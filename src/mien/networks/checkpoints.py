"""Reading weights as their makers publish them, without running any code that a file may hold."""

import pickle
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from mien.errors import MienError

# All that a pickled dictionary of arrays needs.
ARRAY_PARTS = {
    ("collections", "OrderedDict"),
    ("numpy", "dtype"),
    ("numpy", "ndarray"),
    ("numpy._core.multiarray", "_reconstruct"),
    ("_codecs", "encode"),
}


class ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy.core", "numpy._core")
        if (module, name) not in ARRAY_PARTS:
            raise pickle.UnpicklingError(f"it holds {module}.{name}")
        return super().find_class(module, name)


def load_checkpoint(path: str | Path) -> Any:
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        if "not in the zipfile format" not in str(error):
            raise
        raise MienError(
            f"{path} is not in PyTorch's zip format, and torch {torch.__version__} reads no other safely. "
            "If it is its makers' file from before 2021, install torch 2.13, which does."
        ) from error


def read_weights(path: Path) -> dict[str, Tensor]:
    """Read a safetensors file, a PyTorch state dictionary, or a .pkl dictionary of arrays."""
    try:
        if path.suffix.lower() == ".safetensors":
            stored = safetensors.torch.load_file(path)
        elif path.suffix.lower() == ".pkl":
            with path.open("rb") as file:
                stored = ArrayUnpickler(file, encoding="latin1").load()
        else:
            stored = load_checkpoint(path)
        return {name: torch.as_tensor(value) for name, value in stored.items()}
    except MienError:
        raise
    except Exception as error:  # Each of the three readers has errors of its own.
        raise MienError(
            f"{path} is damaged, or holds more than a dictionary of weights ({type(error).__name__}). "
            "mien runs no code from such files: download it again, or save the weights as safetensors."
        ) from error
