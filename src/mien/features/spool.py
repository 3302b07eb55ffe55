"""Holding a recording's steps out of memory until it is known whose they are."""

from dataclasses import dataclass, replace
from tempfile import SpooledTemporaryFile

import numpy as np

from mien.tracks import Array, Track

# Bytes. A clip's steps never reach the disk.
IN_MEMORY = 2**24


def spool_file() -> SpooledTemporaryFile[bytes]:
    return SpooledTemporaryFile(IN_MEMORY)


@dataclass
class Spool:
    """One set's values. Joining pieces in memory would hold each value twice."""

    file: SpooledTemporaryFile[bytes]
    step: Array | None = None  # any one, for the shape and type of all

    def put(self, piece: Track) -> Track:
        """Give the piece with each step's place in the file for its value."""
        if self.step is None:
            self.step = piece.values[0, ...].copy()
        places = self.file.tell() + self.step.nbytes * np.arange(len(piece))
        self.file.write(piece.values.astype(self.step.dtype, copy=False).tobytes())
        return replace(piece, values=places)

    def fill(self, track: Track) -> Track:
        """Give a track of places its values, once all pieces are put."""
        assert self.step is not None
        values = np.empty((len(track), *self.step.shape), self.step.dtype)
        for row, place in zip(values.reshape(len(track), -1), track.values.tolist(), strict=True):
            self.file.seek(place)
            self.file.readinto(row.data)
        return replace(track, values=values)
