"""Running a function over windows of unequal length, with no padding to change their values."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence, Sized

import numpy as np

from mien.tracks import Array

BATCH_SAMPLES = 8 * 64_000


def equal_lengths(items: Sequence[Sized], budget: int) -> Iterator[list[int]]:
    """Give the indices of batches whose items have one length, and about `budget` elements in all."""
    by_length = defaultdict(list)
    for index, item in enumerate(items):
        by_length[len(item)].append(index)
    for length, indices in by_length.items():
        size = max(1, budget // max(1, length))
        yield from (indices[first : first + size] for first in range(0, len(indices), size))


def over_windows(
    function: Callable[[Array], Array], shape: tuple[int, ...], shortest: int, budget: int = BATCH_SAMPLES
) -> Callable[[Sequence[Array]], Array]:
    """Make an extractor's `compute` from a function of (window, sample).

    A window of digital silence, or with fewer than `shortest` samples, has no value.
    """

    def compute(windows: Sequence[Array]) -> Array:
        values = np.full((len(windows), *shape), np.nan, np.float32)
        for batch in equal_lengths(windows, budget):
            if rows := [row for row in batch if len(windows[row]) >= shortest and windows[row].any()]:
                values[rows] = function(np.stack([windows[row] for row in rows], dtype=np.float32))
        return values

    return compute
