"""Lip synchrony: whether a mouth moves with the sound.

As in FaceSync (Slaney and Covell 2000), canonical correlation analysis gives two linear maps, of the sound's
spectrum and of the mouth, whose outputs rise and fall together when that mouth makes that sound.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien.speech.activity import RATE, mel_filters, power_spectra
from mien.tracks import Array

MAPS = Path(__file__).parents[1] / "models" / "faces" / "lip_sync.json"
STEP = 0.04  # seconds from one frame of sound to the next
BANDS, CONTEXT = 20, 2  # mel bands, and frames either side that the mouth is also compared with
COMPONENTS = 4  # outputs of each map
# Seconds by which the sound may follow the picture.
LAGS = np.arange(-25, 26) * STEP
# Seconds. Changes that are slower than about this belong to an expression or a room, and are taken out.
TREND = 0.5
# Seconds over which a mouth's movement is measured, whatever the frame rate.
MOVEMENT_STEP = 0.2

# Log-odds that a face in sight speaks a voice, before its mouth is judged: against its listening to someone
# unseen, and against its talking while another voice is heard, as in dubbing. The second is the benefit of
# the doubt, and is halved once a mouth has been seen clearly for so many seconds. It falls steeply
# there, since in three or four seconds a true pair often shows no correlation.
NOT_LISTENING, NOT_DUBBED, DOUBT_SECONDS = 2.6, 2.8, 4.5
# The next constants were measured on people whom the maps did not learn from.
# The correlations that a true pair may have, and the log-probability of each. Real talk gives about 0.3,
# studio speech 0.6, and a microphone before the mouth, or drifting sound, none.
TRUE_CORRELATIONS = np.linspace(0, 0.7, 8)
THEIR_ODDS = -np.square((TRUE_CORRELATIONS - 0.35) / 0.15) / 2
THEIR_ODDS -= np.logaddexp.reduce(THEIR_ODDS)
# The variance of the correlation with swapped sound: this over the seconds, plus this over the frames.
VARIANCE_A_SECOND, VARIANCE_A_FRAME = 0.017, 0.34
# A mouth's movement at which talking and listening are as likely, and the log-odds for each e-fold of it.
# Talkers have a median of 0.025 and silent faces of 0.005. It counts in full from so many seconds on.
EVEN_MOVEMENT, MOVEMENT_SLOPE, STILLEST, FULL_MOVEMENT = 0.012, 2.3, -7.0, 1.2
MERELY_TALKING = 1.0  # the most that movement alone says for a mouth, since listeners laugh and chew
# Most talkers reach this movement, and this variance of their mapped sound.
USUAL_MOVEMENT, USUAL_SOUND_VARIANCE = 0.025, 2.2

_WIDTH = round(STEP * RATE)


@dataclass(frozen=True)
class LipSync:
    """The learnt maps. `scripts/fit_lip_sync.py` fits them."""

    sound: Array  # (sound feature, component)
    mouth: Array  # (mouth feature, component)


class MouthEvidence(NamedTuple):
    """What a face showed during some speech. The fields are arrays of one shape, which add up over speech."""

    in_sight: Array  # seconds
    seconds: Array  # in which the mouth was measured
    frames: Array
    clarity: Array  # seconds, each weighed by how well the mouth could be seen
    moved: Array  # seconds, each weighed by the mouth's movement
    products: Array  # The last two are the `moments`.
    sound_squares: Array

    def correlation(self) -> Array:
        return self.products / np.sqrt(self.sound_squares * self.frames + 1e-12)

    def talking(self) -> Array:
        """Give the log-odds that the mouth talks at all."""
        odds = (MOVEMENT_SLOPE * np.log(self._mean(self.moved) / EVEN_MOVEMENT + 1e-9)).clip(STILLEST)
        return self._discounted(odds * (self.seconds / FULL_MOVEMENT).clip(max=1))

    def in_time(self) -> Array:
        """Give the log-likelihood ratio of the correlation, for this mouth's sound against another's."""
        variance = VARIANCE_A_SECOND / (self.seconds + 1e-9) + VARIANCE_A_FRAME / (self.frames + 1e-9)
        true = self._telling()[..., None] * TRUE_CORRELATIONS
        fits = true * (self.correlation()[..., None] - true / 2) / variance[..., None]
        return self._discounted(np.logaddexp.reduce(fits + THEIR_ODDS, axis=-1))

    def log_ratio(self) -> Array:
        """Give the log-likelihood ratio that this mouth made the speech."""
        return self.in_time() + self.talking().clip(max=MERELY_TALKING)

    def log_odds(self) -> Array:
        """Give the log-odds that this mouth made the speech, and not someone unseen."""
        not_dubbed = NOT_DUBBED / (1 + (self.clarity * self._telling() / DOUBT_SECONDS) ** 4)
        return self.in_time() - np.logaddexp(-NOT_LISTENING - self.talking(), -not_dubbed)

    def _telling(self) -> Array:
        """Lips that barely part show less of the speech, and so does sound that music or noise evens out."""
        heard = np.square(self.sound_squares / (self.frames + 1e-9) / USUAL_SOUND_VARIANCE)
        return (self._mean(self.moved) / USUAL_MOVEMENT).clip(max=1) * heard.clip(max=1)

    def _mean(self, weighed_seconds: Array) -> Array:
        return weighed_seconds / (self.seconds + 1e-9)

    def _discounted(self, odds: Array) -> Array:
        """A mouth that is small or turned away is no evidence against its face, and less for it."""
        clarity = self._mean(self.clarity)
        return odds * np.where(odds < 0, clarity, (1 + clarity) / 2)


@cache
def lip_sync() -> LipSync:
    return LipSync(**{name: np.array(values) for name, values in json.loads(MAPS.read_bytes()).items()})


def sound_features(samples: Array) -> Array:
    """Give the log-mel spectra around every STEP, (frame, feature). The first is centred on sample 0."""
    frames = sliding_window_view(np.pad(samples, _WIDTH // 2), _WIDTH)[::_WIDTH]
    power = power_spectra(frames * np.hanning(_WIDTH).astype(np.float32))
    power = power @ mel_filters(_WIDTH, 60, 7000, BANDS)
    spectra = np.log(power / (power.sum(axis=1).max() + 1e-12) + 1e-6)
    padded = np.pad(spectra, ((CONTEXT, CONTEXT), (0, 0)), "edge")
    return sliding_window_view(padded, 2 * CONTEXT + 1, axis=0).reshape(len(spectra), -1)


def at_times(frames: Array, times: Array) -> Array:
    """Interpolate frames of sound, (frame, feature), at times of any shape."""
    places = (times / STEP).clip(0, len(frames) - 1)
    before = places.astype(int)
    share = (places - before)[..., None]
    return frames[before] * (1 - share) + frames[np.minimum(before + 1, len(frames) - 1)] * share


def detrended(times: Array, values: Array, counted: Array | None = None) -> Array:
    """Take a moving average out of (..., time, feature). Frames that are not `counted` become zeros."""
    weights = np.exp(-np.square((times[:, None] - times) / TREND) / 2)
    mask = np.ones((len(times), 1)) if counted is None else counted[..., None]
    return mask * (values - weights @ (mask * values) / (weights @ mask + 1e-9))


def moments(times: Array, mouth: Array, sound: Array, counted: Array) -> Array:
    """Give (2, lag): the sums of a mapped mouth times the mapped sound, and of that sound's squares.

    `counted` is (lag, time). The mouth is scaled to a variance of 1, so that when the moments of several
    segments are added up, one broad smile does not outweigh the rest.
    """
    seen = detrended(times, mouth, counted)
    seen *= np.sqrt(counted.sum(axis=1) / ((seen**2).sum(axis=(1, 2)) + 1e-12))[:, None, None]
    heard = detrended(times, at_times(sound, times + LAGS[:, None]), counted)
    return np.stack([heard * seen, heard**2]).sum(axis=(2, 3))


def movements(times: Array, openings: Array) -> Array:
    """Give the change of a mouth's opening in MOVEMENT_STEP: the mean of that before and after each frame."""
    changes = [
        np.interp(times + step, times, openings) - openings for step in (-MOVEMENT_STEP, MOVEMENT_STEP)
    ]
    return np.abs(changes).mean(axis=0)
