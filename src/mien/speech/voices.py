"""Telling voices apart by clustering their prints."""

import numpy as np

from mien.tracks import Array

# Two groups of stretches are one voice if the mean cosine between their prints is above this.
ALIKE = 0.3
# Seconds of speech below which a group is too little to be called another person.
BRIEF = 1.0
# Clustering takes the square of this in time and memory. Other stretches join the nearest voice.
MOST_CLUSTERED = 400


def tell_apart(prints: Array, seconds: Array, speakers: int | None = None) -> Array:
    """Number the voice of each (stretch, width) print, by average-linkage clustering weighed by length.

    Told how many speak, it finds that many if there are enough stretches.
    """
    prints = prints.astype(np.float32)
    prints /= np.linalg.norm(prints, axis=1, keepdims=True) + 1e-9
    sample = np.unique(np.linspace(0, len(prints) - 1, MOST_CLUSTERED).round().astype(int))
    means = _voices(prints[sample], seconds[sample], speakers)
    return (prints @ means.T).argmax(axis=1)


def _voices(prints: Array, seconds: Array, speakers: int | None) -> Array:
    """Give the mean print of each voice. The product of two means is the mean cosine between their groups."""
    means, weights = prints.copy(), seconds.astype(float)
    likeness = means @ means.T
    np.fill_diagonal(likeness, -np.inf)
    voices = means[weights >= BRIEF]
    while np.count_nonzero(weights) > 1:
        kept, joined = divmod(int(likeness.argmax()), len(means))
        if speakers is None and likeness[kept, joined] < ALIKE:
            break
        means[kept] = np.average(means[[kept, joined]], axis=0, weights=weights[[kept, joined]])
        weights[kept], weights[joined] = weights[kept] + weights[joined], 0
        likeness[kept] = likeness[:, kept] = np.where(weights > 0, means @ means[kept], -np.inf)
        likeness[joined] = likeness[:, joined] = likeness[kept, kept] = -np.inf
        if speakers is None or np.count_nonzero(weights >= BRIEF) >= speakers:
            voices = means[weights >= BRIEF]
    voices = voices[:speakers] if len(voices) else means[:1]
    return voices / (np.linalg.norm(voices, axis=1, keepdims=True) + 1e-9)
