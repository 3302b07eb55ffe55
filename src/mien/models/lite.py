"""TensorFlow Lite files on LiteRT."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

from ai_edge_litert.interpreter import Interpreter

from mien.errors import MienError
from mien.tracks import Array

STDERR = 2
STDERR_LOCK = Lock()


@contextmanager
def hushed() -> Iterator[None]:
    """Drop the greeting that LiteRT writes straight to the terminal, for which it has no setting."""
    with STDERR_LOCK, Path(os.devnull).open("wb") as nowhere:
        kept = os.dup(STDERR)
        os.dup2(nowhere.fileno(), STDERR)
        try:
            yield
        finally:
            os.dup2(kept, STDERR)
            os.close(kept)


class Lite:
    """A model with one input. It has one set of buffers, so threads that share it take turns."""

    def __init__(self, path: Path, threads: int = 1) -> None:
        try:
            with hushed():
                # Given bytes, because LiteRT cannot open every path that Windows allows.
                self.interpreter = Interpreter(model_content=path.read_bytes(), num_threads=threads)
                self.interpreter.allocate_tensors()
        except (ValueError, RuntimeError) as error:
            raise MienError(f"{path} cannot be loaded ({error}). Run `mien models fetch`.") from error
        (given,) = self.interpreter.get_input_details()
        self.shape = tuple(int(size) for size in given["shape"][1:])  # (height, width, channel)
        self.input = self.interpreter.tensor(given["index"])
        self.outputs = [output["index"] for output in self.interpreter.get_output_details()]
        self.turn = Lock()

    def run(self, picture: Array) -> list[Array]:
        """Give the outputs for one picture, in the file's order and with their batch axis of one."""
        with self.turn:
            self.input()[:] = picture
            self.interpreter.invoke()
            return [self.interpreter.get_tensor(index) for index in self.outputs]
