"""Whether a mouth moves with a stretch of speech."""

import numpy as np

from mien.speech.activity import RATE
from mien.tracks import Array

# Mean change of the opening between frames, as a share of the span of the eyes, at which talk is as likely
# as rest.
TALKING = 0.006
MOVEMENT, MOST_MOVEMENT, AGREEMENT = 3.0, 3.0, 1.0
# A face in sight is a little likelier to be the speaker than someone unseen.
UNTOLD = 0.1
FEWEST_FRAMES, ENOUGH_FRAMES = 3, 7
# Seconds. Lips move before the sound that they shape.
LEAD, SMOOTHING = 0.04, 0.06


def loudness_at(times: Array, samples: Array) -> Array:
    """Give the sound's level around each time, counted from its first sample."""
    energy = np.concatenate([[0], np.cumsum(np.square(samples), dtype=float)])
    first, last = (
        np.clip(((times + LEAD + side) * RATE).astype(int), 0, len(samples))
        for side in (-SMOOTHING, SMOOTHING)
    )
    return (energy[last] - energy[first]) ** 0.25


def speaks(openings: Array, loudness: Array) -> float:
    """Give the log-odds that this mouth made the sound: it moves, and it opens when the sound is loud."""
    if len(openings) < FEWEST_FRAMES or np.isnan(openings).any():
        return UNTOLD
    movement = np.log(np.abs(np.diff(openings)).mean() / TALKING + 1e-3)
    odds = min(MOVEMENT * movement, MOST_MOVEMENT)
    if openings.std() and loudness.std():
        odds += AGREEMENT * np.corrcoef(openings, loudness)[0, 1] * np.sqrt(len(openings))
    return float(odds * min(1, len(openings) / ENOUGH_FRAMES))
