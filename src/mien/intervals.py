"""Sets of spans of time, as (span, 2) arrays."""

import numpy as np
from numpy.typing import ArrayLike

from mien.tracks import Array
from mien.windows import INSTANT, Span


def union(spans: ArrayLike, bridge: float = INSTANT) -> Array:
    """Join spans that overlap or lie within `bridge` of each other."""
    given = np.asarray(spans, float).reshape(-1, 2)
    if len(given) < 2:
        return given
    starts, ends = given[np.argsort(given[:, 0])].T
    reach = np.maximum.accumulate(ends)
    breaks = np.concatenate([[True], starts[1:] > reach[:-1] + bridge, [True]])
    return np.stack([starts[breaks[:-1]], reach[breaks[1:]]], axis=1)


def seconds_within(presence: ArrayLike, spans: Array) -> Array:
    """Measure how much of each span is covered, counting each instant once."""
    covered = union(presence)
    if not len(covered):
        return np.zeros(len(spans))
    totals = np.cumsum(covered[:, 1] - covered[:, 0])
    at_edges = np.interp(spans, covered.ravel(), np.concatenate([[0], totals.repeat(2)[:-1]]))
    return at_edges[:, 1] - at_edges[:, 0]


def uncovered(spans: ArrayLike, whole: Span) -> Array:
    """Give the parts of the whole that no span covers. An instant with no span is one such part."""
    covered = union(spans)
    rest = np.r_[whole.start, covered.ravel(), whole.end].reshape(-1, 2)
    return rest[rest[:, 1] - rest[:, 0] > 0.001] if len(covered) else rest


def intersection(first: ArrayLike, second: ArrayLike) -> Array:
    """Give the time that lies in both sets of spans."""
    return subtract(first, subtract(first, second))


def subtract(first: ArrayLike, second: ArrayLike) -> Array:
    """Give the time that lies in the first set of spans and not in the second."""
    edges = np.unique(np.r_[union(first), union(second)])
    parts = np.c_[edges[:-1], edges[1:]]
    return union(parts[contains(first, parts.mean(axis=1)) & ~contains(second, parts.mean(axis=1))])


def contains(spans: ArrayLike, times: Array) -> Array:
    """Say of each time whether it lies in one of the spans."""
    return np.searchsorted(union(spans).ravel(), times, "right") % 2 == 1
