"""Reading weights as their makers publish them, without running any code that a file may hold."""

import pickle
from io import BufferedReader
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from mien.errors import MienError
from mien.tracks import Array

# What torch.save wrote first before it wrote zip files, up to PyTorch 1.5.
MAGIC = 0x1950A86A20F9469CFC6C
STORAGES = {"Float": "<f4", "Double": "<f8", "Half": "<f2", "Long": "<i8", "Int": "<i4", "Byte": "u1"}
# A training checkpoint may hold arrays beside its weights, pickled by NumPy 1.
NUMPY_PARTS: list[Any] = [
    (np.zeros(0).__reduce__()[0], "numpy.core.multiarray._reconstruct"),
    (np.int64(0).__reduce__()[0], "numpy.core.multiarray.scalar"),
    np.ndarray,
    np.dtype,
    *(type(np.dtype(code)) for code in "?bBhHiIlLefdSU"),
]


def read_weights(path: Path, entry: str = "") -> dict[str, Tensor]:
    """Read a dictionary of weights from safetensors, torch.save or pickle, or the one under `entry`."""
    try:
        stored = _read(path)
        return {name: _tensor(value) for name, value in (stored[entry] if entry else stored).items()}
    except Exception as error:  # Each of the three readers has errors of its own.
        raise MienError(
            f"{path} is damaged, or holds more than a dictionary of weights ({type(error).__name__}). "
            "mien runs no code from such files: download it again, or save the weights as safetensors."
        ) from error


def _read(path: Path) -> Any:
    if path.suffix.lower() == ".safetensors":
        return safetensors.torch.load_file(path)
    with path.open("rb") as file:
        if not file.peek().startswith(b"PK"):
            first = ArrayUnpickler(file, {}).load()
            return _old_checkpoint(file) if first == MAGIC else first
    with torch.serialization.safe_globals(NUMPY_PARTS):
        return torch.load(path, map_location="cpu", weights_only=True)


def _old_checkpoint(file: BufferedReader) -> Any:
    """From 2.16, torch reads this format only by trusting the file, so NumPy reads it here.

    After the magic number come pickles of the version, the machine, the contents and the storages' keys,
    and then each storage's length and values.
    """
    storages: dict[str, Array] = {}
    _, _, contents, keys = (ArrayUnpickler(file, storages).load() for _ in range(4))
    if sorted(keys) != sorted(storages):
        raise ValueError("its storages are not the ones that it uses")
    for key in keys:
        values = storages[key]
        if file.read(8) != len(values).to_bytes(8, "little") or file.readinto(values.data) != values.nbytes:
            raise EOFError
    return contents


class Described:
    """What a pickle says of a NumPy array or type. NumPy's own classes would take pointers from it."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class Entries(dict[str, Any]):
    """A state dictionary, on which torch keeps attributes of its own."""


# The C unpickler makes room for every entry up to a stored index, so a damaged byte could cost gigabytes.
class ArrayUnpickler(pickle._Unpickler):
    """Makes only dictionaries, descriptions, and views of numbers whose bounds NumPy checks."""

    def __init__(self, file: BufferedReader, storages: dict[str, Array]) -> None:
        super().__init__(file, encoding="latin1")
        self.storages = storages

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return Entries
            case "_codecs", "encode":
                return lambda text, _: text.encode("latin1")
            case "numpy" | "numpy.core.multiarray" | "numpy._core.multiarray", _:
                return Described
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return _view
            case "torch._utils", "_rebuild_parameter":
                return lambda values, *_: values
            case "torch", _ if name.removesuffix("Storage") in STORAGES:
                return STORAGES[name.removesuffix("Storage")]
        raise pickle.UnpicklingError(f"it holds {module}.{name}")

    def persistent_load(self, stored: Any) -> Array:
        _, kind, key, _, length, part = stored
        if kind not in STORAGES.values():
            raise pickle.UnpicklingError(f"it holds a storage of {kind}")
        if key not in self.storages:
            self.storages[key] = np.zeros(length, kind)
        _, first, count = part or (key, 0, length)
        return self.storages[key][first : first + count]


def _view(storage: Array, offset: int, shape: tuple[int, ...], strides: tuple[int, ...], *_: Any) -> Array:
    if not isinstance(storage, np.ndarray):
        raise pickle.UnpicklingError("it holds a tensor with no storage")
    size = storage.itemsize
    return np.ndarray(shape, storage.dtype, storage, offset * size, [step * size for step in strides])


def _tensor(value: Any) -> Tensor:
    if isinstance(value, Described):
        _, shape, kind, by_column, raw = value.state
        numbers = np.dtype(kind.arguments[0])
        raw = raw.encode("latin1") if isinstance(raw, str) else raw  # as Python 2 wrote it
        value = np.frombuffer(raw, numbers.newbyteorder(kind.state[1])).astype(numbers)
        value = value.reshape(shape, order="F" if by_column else "C")
    return torch.as_tensor(value)
