"""Telling voices apart by clustering their prints."""

import numpy as np

from mien.tracks import Array

MOST_VOICES = 10
# Two groups are two voices if the mean cosine between them is under this share of that within groups.
APART = 0.65
# Any split finds some difference, the more so in few seconds of speech. This many seconds make up for it.
CAUTION = 0.8
# Seconds of speech below which a group is too little to be called another person.
BRIEF = 1.0
STARTS, ROUNDS = 6, 6


def tell_apart(prints: Array, seconds: Array, speakers: int | None = None) -> Array:
    """Number the voice of each (stretch, width) print, finding the most voices that are all clearly apart.

    One print is noisy, and shifts with emotion. Groups are therefore sought along the few directions in
    which this recording's prints differ most, as in spectral clustering.
    """
    prints = prints.astype(np.float32)
    prints /= np.linalg.norm(prints, axis=1, keepdims=True) + 1e-9
    directions, spread, _ = np.linalg.svd(prints - np.average(prints, 0, seconds), full_matrices=False)
    places = directions * spread
    if speakers:
        return _groups(places, seconds, min(speakers, len(prints)))
    for count in range(min(MOST_VOICES, len(prints) - 1), 1, -1):
        if _all_apart(prints, seconds, voices := _groups(places, seconds, count)):
            return voices
    return np.zeros(len(prints), int)


def _groups(places: Array, seconds: Array, count: int) -> Array:
    """Run k-means, weighed by length, from several starts at once, and keep the tightest result."""
    points, chance = places[:, : count - 1], np.random.default_rng(0)
    centres = points[chance.integers(len(points), size=STARTS), None]
    for _ in range(count - 1):  # Each further start is a point far from those before, as in k-means++.
        far = _distances(points, centres).min(axis=2) * chance.random((STARTS, len(points)))
        centres = np.concatenate([centres, points[far.argmax(axis=1), None]], axis=1)
    for _ in range(ROUNDS):
        shares = np.eye(count)[_distances(points, centres).argmin(axis=2)] * seconds[:, None]
        centres = shares.mT @ points / (shares.sum(axis=1)[..., None] + 1e-9)
    distances = _distances(points, centres)
    return np.unique(
        distances[(distances.min(axis=2) @ seconds).argmin()].argmin(axis=1), return_inverse=True
    )[1]


def _distances(points: Array, centres: Array) -> Array:
    """Give squared distances, (start, point, centre)."""
    return (points**2).sum(axis=1)[:, None] - 2 * points @ centres.mT + (centres**2).sum(axis=2)[:, None]


def _all_apart(prints: Array, seconds: Array, voices: Array) -> bool:
    shares = np.eye(voices.max() + 1)[voices] * seconds[:, None]
    totals, sums = shares.sum(axis=0), shares.T @ prints
    products, with_itself = sums @ sums.T, (seconds**2).sum()
    within = (products.trace() - with_itself) / ((totals**2).sum() - with_itself)
    limit = within * (APART - CAUTION * (1 / totals[:, None] + 1 / totals))
    return bool(
        within > 0
        and totals.min() >= BRIEF
        and (products / np.outer(totals, totals) < limit)[np.triu_indices(len(totals), 1)].all()
    )
