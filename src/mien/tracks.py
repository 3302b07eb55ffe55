"""The one shape of data that extractors give and that networks take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mien.windows import INSTANT, Span

Array = NDArray[Any]


class TrackName(NamedTuple):
    """A track's name in a model: `INPUT`, `STAGE` for a stage's features, or `STAGE.TASK` for its logits."""

    source: str  # the input or the stage
    task: str = ""

    @classmethod
    def parse(cls, name: str) -> "TrackName":
        return cls(*name.split(".", 1))

    def __str__(self) -> str:
        return f"{self.source}.{self.task}" if self.task else self.source


@dataclass(frozen=True)
class Track:
    """One person's values over time, in order of start."""

    starts: Array  # (step,) seconds
    ends: Array  # (step,)
    values: Array  # (step, ...)
    valid: Array  # (step,) bool; the values of other steps mean nothing
    person: str = ""
    columns: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, steps: Array | slice) -> "Track":
        return replace(
            self,
            starts=self.starts[steps],
            ends=self.ends[steps],
            values=self.values[steps],
            valid=self.valid[steps],
        )

    def given(self) -> "Track":
        """Keep the valid steps, with no copy if all are."""
        return self if self.valid.all() else self.take(self.valid)

    def within(self, span: Span) -> "Track":
        """Keep the steps that lie wholly inside the span."""
        first, last = np.searchsorted(self.starts, [span.start - INSTANT, span.end + INSTANT])
        return self.take(first + np.flatnonzero(self.ends[first:last] <= span.end + INSTANT))


def join(pieces: Sequence[Track]) -> Track:
    """Put consecutive pieces of one track end to end."""
    return replace(
        pieces[0],
        starts=np.concatenate([piece.starts for piece in pieces]),
        ends=np.concatenate([piece.ends for piece in pieces]),
        values=np.concatenate([piece.values for piece in pieces]),
        valid=np.concatenate([piece.valid for piece in pieces]),
    )


def align(track: Track, starts: Array, ends: Array) -> Track:
    """Move a track onto other steps.

    Each takes the mean of the valid steps centred in it, or else the step that covers its own centre.
    One with neither is masked.
    """
    source = track.given()
    values = np.zeros((len(starts), *track.values.shape[1:]), np.float32)
    valid = np.zeros(len(starts), bool)
    if len(source):
        centres = (source.starts + source.ends) / 2
        order = np.argsort(centres, kind="stable")
        # Steps that are in order can be averaged where they lie.
        rows = source.values if (np.diff(centres) >= 0).all() else source.values[order]
        firsts, lasts = (np.searchsorted(centres[order], edge - INSTANT) for edge in (starts, ends))
        middles = (starts + ends) / 2
        covering = np.searchsorted(source.starts, middles + INSTANT) - 1
        for step, (first, last, cover) in enumerate(zip(firsts, lasts, covering, strict=True)):
            if last > first:
                values[step], valid[step] = rows[first:last].mean(0, dtype=np.float32), True
            elif cover >= 0 and source.ends[cover] >= middles[step] - INSTANT:
                values[step], valid[step] = source.values[cover], True
    return replace(track, starts=starts, ends=ends, values=values, valid=valid)


def pad(tracks: Sequence[Track | None], shape: tuple[int, ...], steps: int = 1) -> tuple[Array, Array]:
    """Batch tracks as values (batch, step, ...) and a mask (batch, step). Masked steps hold zeros."""
    steps = max([steps, *(len(track) for track in tracks if track)])
    dtype = next((track.values.dtype for track in tracks if track), np.float32)
    values = np.zeros((len(tracks), steps, *shape), dtype)
    mask = np.zeros((len(tracks), steps), bool)
    for row, track in enumerate(tracks):
        if track:
            values[row, : len(track)], mask[row, : len(track)] = track.values, track.valid
    values[~mask] = 0
    return values, mask


def trim(values: Array) -> Array:
    """Drop the zeros that pad the last axis of every row: silence after speech, or padding tokens."""
    used = np.flatnonzero((values != 0).reshape(-1, values.shape[-1]).any(axis=0))
    return values[..., : used[-1] + 1 if len(used) else 1]


def unit_length(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
