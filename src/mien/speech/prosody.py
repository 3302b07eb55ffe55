"""The pitch, level, spectral tilt and syllables of speech, frame by frame.

Pitch follows Boersma's (1993) autocorrelation method, with Praat's default settings. Syllables are peaks of
level in voiced frames, after de Jong and Wempe (2009).
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien.speech.activity import RATE, power_spectra
from mien.tracks import Array

PROSODY = np.dtype([("time", float), ("pitch", "f4"), ("level", "f4"), ("tilt", "f4"), ("syllable", bool)])

STEP = 0.02  # seconds from one frame to the next
FLOOR, CEILING = 75, 600  # Hz
WIDTH = 3 * RATE // FLOOR  # samples in a frame: three periods of the lowest pitch
FFT = 1024
CANDIDATES = 7  # for each frame, beside "unvoiced"
# Praat's defaults. Its costs for a path are given for steps of 0.01 s.
SILENCE_THRESHOLD, VOICING_THRESHOLD, OCTAVE_COST = 0.03, 0.45, 0.01
OCTAVE_JUMP_COST, VOICED_UNVOICED_COST = 0.35 * 0.01 / STEP, 0.14 * 0.01 / STEP
# Hz. Vowels are loud in this band, and hum, nasals and hiss are not.
VOWEL_BAND = (300, 2500)
# Hz. `tilt` is the power above this band against that inside it: HF500, which rises with vocal effort.
LOW_BAND = (80, 500)
# dB. A syllable's peak rises this far above the dips beside it, and lies within this range of the loudest.
SYLLABLE_DIP, SYLLABLE_RANGE = 1.0, 25.0

_WINDOW = np.hanning(WIDTH + 2)[1:-1].astype(np.float32)
_LAGS = np.arange(RATE // CEILING - 1, RATE // FLOOR + 2)
_WINDOW_CORRELATION = np.correlate(_WINDOW, _WINDOW, "full")[WIDTH - 1 + _LAGS] / (_WINDOW @ _WINDOW)


def prosody(samples: Array, start: float = 0.0) -> Array:
    """Describe mono speech at 16 kHz by PROSODY frames. `pitch` is in Hz, or NaN; the rest in dB."""
    if len(samples) < WIDTH:
        return np.zeros(0, PROSODY)
    frames = sliding_window_view(samples, WIDTH)[:: round(STEP * RATE)]
    frames = (frames - frames.mean(axis=1, keepdims=True)) * _WINDOW
    power = power_spectra(frames, FFT)
    middles = np.abs(frames[:, WIDTH // 3 : -WIDTH // 3]).max(axis=1)
    found = np.zeros(len(frames), PROSODY)
    found["time"] = start + WIDTH / 2 / RATE + STEP * np.arange(len(frames))
    found["pitch"] = _best_path(*_candidates(power, middles / (np.abs(samples).max() + 1e-12)))
    found["level"] = 10 * np.log10(np.square(frames).sum(axis=1) / (_WINDOW @ _WINDOW) + 1e-12)
    low, high = (hertz * FFT // RATE for hertz in LOW_BAND)
    found["tilt"] = 10 * np.log10((power[:, high:].sum(1) + 1e-12) / (power[:, low:high].sum(1) + 1e-12))
    low, high = (hertz * FFT // RATE for hertz in VOWEL_BAND)
    vowel_power = np.convolve(power[:, low:high].sum(axis=1), [0.2, 0.6, 0.2])[1:-1]
    nuclei = _peaks(10 * np.log10(vowel_power + 1e-12))
    voiced = np.convolve(~np.isnan(found["pitch"]), np.ones(3))[1:-1] > 0
    found["syllable"][nuclei] = voiced[nuclei]
    return found


def _candidates(power: Array, peaks: Array) -> tuple[Array, Array]:
    """Give each frame's likeliest pitches and their strengths, (frame, candidate). The first is unvoiced."""
    correlation = np.fft.irfft(power)
    normal = correlation[:, _LAGS] / (correlation[:, :1] + 1e-12) / _WINDOW_CORRELATION
    before, at, after = normal[:, :-2], normal[:, 1:-1], normal[:, 2:]
    is_peak = (at > before) & (at >= after) & (at > VOICING_THRESHOLD / 2)
    # A parabola through three lags places the peak between them.
    shift = (after - before) / np.where(is_peak, 2 * (2 * at - before - after) + 1e-12, np.inf)
    hertz, height = RATE / (_LAGS[1:-1] + shift), at + (after - before) * shift / 4
    height = np.minimum(height, 1 / np.maximum(height, 1))
    strengths = np.where(is_peak & (hertz < CEILING), height - OCTAVE_COST * np.log2(CEILING / hertz), -9)
    best = np.argpartition(-strengths, CANDIDATES, axis=1)[:, :CANDIDATES]
    quietness = 2 - peaks * (1 + VOICING_THRESHOLD) / SILENCE_THRESHOLD
    return (
        np.c_[np.full(len(peaks), np.nan), np.take_along_axis(hertz, best, axis=1)],
        np.c_[VOICING_THRESHOLD + quietness.clip(0), np.take_along_axis(strengths, best, axis=1)],
    )


def _best_path(hertz: Array, strengths: Array) -> Array:
    """Choose a candidate for each frame by the Viterbi algorithm, which rules out jumps of an octave."""
    octaves = np.log2(hertz)
    costs = OCTAVE_JUMP_COST * np.abs(octaves[1:, :, None] - octaves[:-1, None, :])  # (step, to, from)
    costs[:, 0, :] = costs[:, :, 0] = VOICED_UNVOICED_COST
    costs[:, 0, 0] = 0
    gains, scores = strengths[1:, :, None] - costs, strengths[0]
    for step in gains:
        step += scores
        scores = step.max(axis=1)
    path = [int(scores.argmax())]
    for sources in gains.argmax(axis=2)[::-1].tolist():
        path.append(sources[path[-1]])
    return hertz[np.arange(len(hertz)), path[::-1]]


def _peaks(levels: Array) -> list[int]:
    """Find the peaks that rise SYLLABLE_DIP above the dip before them, and fall as far after."""
    peaks, lowest, top = [], -np.inf, None
    for index, level in enumerate(values := [*levels.tolist(), -np.inf]):
        if top is None:
            lowest = min(lowest, level)
            top = index if level >= lowest + SYLLABLE_DIP else None
        elif level > values[top]:
            top = index
        elif level <= values[top] - SYLLABLE_DIP:
            peaks.append(top)
            lowest, top = level, None
    loudest = levels.max()
    return [peak for peak in peaks if values[peak] > loudest - SYLLABLE_RANGE]
