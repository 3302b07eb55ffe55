"""Whether a mouth moves with a stretch of speech."""

import numpy as np

from mien.speech.activity import RATE
from mien.tracks import Array

# Seconds watched either side of a stretch: that a mouth rests when the sound does is evidence too.
AROUND = 0.4
# Mean change of the opening in 0.2 s, as a share of the span of the eyes, at which talk is as likely as rest.
TALKING, STEP = 0.009, 0.2
# Log-odds for each e-fold of movement, and their limits. Past the upper one, only timing tells mouths apart.
MOVEMENT, STILL, MOVING = 3.5, -8.0, 5.0
# Log-odds for each unit of correlation over TYPICAL frames, counted from what a chance match reaches.
AGREEMENT, CHANCE, TYPICAL = 4.0, 0.2, 12
FEWEST_FRAMES = 3
# A face in sight is a little likelier to be the speaker than someone unseen.
UNTOLD = 0.1
# Seconds of sound for one frame, and how far lips move ahead of the sound that they shape.
PIECE, LEAD = 0.1, 0.03
# In Hz. Open vowels are loud in the first band, while the second is loud through closed lips too.
OPEN, CLOSED, CLOSED_WEIGHT = (800, 1600), (80, 400), 0.4


def sounded_opening(times: Array, samples: Array) -> Array:
    """Estimate from the sound how open the mouth is at each time, counted from the first sample."""
    width = round(PIECE * RATE)
    firsts = np.clip(((times + LEAD) * RATE).astype(int), 0, len(samples))
    pieces = np.pad(samples, width // 2)[firsts[:, None] + np.arange(width)]
    power = np.abs(np.fft.rfft(pieces * np.hanning(width))) ** 2
    bands = [power[:, round(low * PIECE) : round(high * PIECE)].sum(axis=1) for low, high in (OPEN, CLOSED)]
    opened, closed = ((band / (band.max() or 1)) ** 0.2 for band in bands)
    return opened - CLOSED_WEIGHT * closed


def movement(times: Array, openings: Array) -> float:
    """Give the log-odds that a mouth is talking at all."""
    steady = np.interp(np.arange(times[0], times[-1] + STEP / 2, STEP), times, openings)
    change = np.abs(np.diff(steady)).sum() / max(1, len(steady) - 1)
    return float(np.clip(MOVEMENT * np.log(change / TALKING + 1e-9), STILL, MOVING))


def speaks(times: Array, openings: Array, samples: Array) -> float:
    """Give the log-odds that this mouth made the sound: it moves, and it opens when the sound says so."""
    if len(times) < FEWEST_FRAMES or np.isnan(openings).any():
        return UNTOLD
    sounded = sounded_opening(times, samples)
    agreement = (_correlation(openings, sounded) + _correlation(np.diff(openings), np.diff(sounded))) / 2
    enough = len(times) / TYPICAL
    return movement(times, openings) * min(1, enough) + AGREEMENT * (agreement - CHANCE) * enough


def _correlation(first: Array, second: Array) -> float:
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / (np.sqrt((first @ first) * (second @ second)) + 1e-12))
