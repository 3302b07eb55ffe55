"""The recent past of a sound that is still arriving."""

import copy

import numpy as np

from mien.media.sound import Sound
from mien.tracks import Array
from mien.windows import Span

MIX = 0
MOST_CHANNELS = 8


class AudioBuffer:
    """Contiguous samples, found by their time. Channel 0 is the mix, and the recording's own count from 1."""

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

    def append(self, sound: Sound) -> None:
        if not self._chunks:
            self._first = self._last = round(sound.start * self.rate)
        several = 1 < len(sound.channels) <= MOST_CHANNELS
        self._chunks.append(np.vstack([sound.samples, sound.channels]) if several else sound.samples[None])
        self._last += len(sound.samples)

    def cut(self, span: Span) -> Array:
        """Give (channel, sample) for as much of the span as the audio holds."""
        if len(self._chunks) > 1:
            self._chunks = [np.concatenate(self._chunks, axis=1)]
        first, last = (max(0, round(time * self.rate) - self._first) for time in span)
        return self._chunks[0][:, first:last] if self._chunks else np.zeros((1, 0), np.float32)

    def copy(self) -> "AudioBuffer":
        """Give a buffer that shares these samples, and that later appending and forgetting leave alone."""
        twin = copy.copy(self)
        twin._chunks = list(self._chunks)
        return twin

    def forget(self, before: float) -> None:
        if self._chunks and before > self.start:
            self._chunks = [self.cut(Span(before, self.end))]
            self._first = self._last - self._chunks[0].shape[1]
