"""The recent past of a sound that is still arriving."""

import numpy as np

from mien.tracks import Array
from mien.windows import Span


class Tape:
    """Contiguous samples, with time on the last axis, found by their time."""

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self._chunks: list[Array] = []
        self._first = self._last = 0

    @property
    def start(self) -> float:
        return self._first / self.rate

    @property
    def end(self) -> float:
        return self._last / self.rate

    def append(self, start: float, samples: Array) -> None:
        if not self._chunks:
            self._first = self._last = round(start * self.rate)
        self._chunks.append(samples)
        self._last += samples.shape[-1]

    def cut(self, span: Span) -> Array:
        """Give as much of the span as the tape holds."""
        if not self._chunks:
            return np.zeros(0, np.float32)
        if len(self._chunks) > 1:
            self._chunks = [np.concatenate(self._chunks, axis=-1)]
        first, last = (max(0, round(time * self.rate) - self._first) for time in span)
        return self._chunks[0][..., first:last]

    def forget(self, before: float) -> None:
        if self._chunks and before > self.start:
            self._chunks = [self.cut(Span(before, self.end))]
            self._first = self._last - self._chunks[0].shape[-1]
