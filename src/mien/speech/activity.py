"""Voice activity detection: by Silero's network, and by channel where each speaker has their own.

Silero tells speech from barks, engines and cries.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien.models.assets import asset
from mien.models.graph import open_session
from mien.tracks import Array

# Made by scripts/write_speech_graphs.py. It holds no weights, only their places in the makers' file.
SILERO_GRAPH = Path(__file__).with_name("weights") / "silero.onnx"
RATE = 16_000
# The network takes frames of 32 ms, each after the 4 ms that precede it.
FRAME, CONTEXT = 512, 64
# It misses very quiet speech, so the loudest frame of the last 2 s and the next 1 s is brought to one RMS.
LEVEL, QUIETEST, BEFORE, AFTER = 0.1, 1e-4, 62, 31
SLOWER = 1.5

# Shares of power. A frame is loud beside the block's loudest, and one-sided if the next channel is this weak.
LOUD, ONE_SIDED = 0.01, 0.1
MOST_FRAMES = 0.5
# A channel speaks for itself when it is this many times stronger than what usually leaks into it.
ABOVE_LEAK = 4
# In frames of 32 ms: how long an echo lags, and the least sound that makes a channel count.
ECHO, WORD = 4, 8


def speech_probabilities(samples: Array) -> Array:
    """Give the probability of speech in each FRAME of mono sound."""
    frames = cut_frames(samples)
    if _is_narrowband(frames[frames.std(axis=1).argsort()[-BEFORE:]]):
        frames = cut_frames(_widened(samples))
    gain = LEVEL / np.maximum(around(frames.std(axis=1), BEFORE, AFTER).max(axis=1), QUIETEST)
    return _network().run(None, {"sound": (frames * gain[:, None]).astype(np.float32, copy=False)})[0]


def scream_probabilities(samples: Array) -> Array:
    """The network misses screamed speech, but hears it once it is slowed to a speaking pitch."""
    slowed = speech_probabilities(np.fft.irfft(np.fft.rfft(samples), round(len(samples) * SLOWER)))
    return np.interp(np.arange(len(samples) / FRAME) * SLOWER, np.arange(len(slowed)), slowed)


def cut_frames(samples: Array) -> Array:
    padded = np.pad(samples, (CONTEXT, -len(samples) % FRAME))
    return sliding_window_view(padded, CONTEXT + FRAME)[::FRAME]


def around(values: Array, before: int, after: int) -> Array:
    """Give each value with its neighbours, as (value, neighbour). Beyond the ends there are zeros."""
    return sliding_window_view(np.pad(values, (before, after)), before + after + 1)


def power_spectra(frames: Array, size: int | None = None) -> Array:
    """Give the power of (frame, sample) as (frame, bin). Each frame is padded with zeros to `size`."""
    size = size or frames.shape[1]
    padded = frames if size == frames.shape[1] else np.pad(frames, ((0, 0), (0, size - frames.shape[1])))
    # NumPy takes over twice as long if it pads by itself, or if the default norm has it work in float64.
    spectra = np.fft.rfft(padded, norm="forward")
    return (spectra.real**2 + spectra.imag**2) * size**2


@cache
def mel_filters(samples: int, lowest: float, highest: float, bands: int) -> Array:
    """Give triangles on the mel scale, (bin, band), for a Fourier transform of so many samples."""
    mels = np.log1p(np.fft.rfftfreq(samples, 1 / RATE) / 700)
    corners, step = np.linspace(np.log1p(lowest / 700), np.log1p(highest / 700), bands + 2, retstep=True)
    return (1 - np.abs(mels[:, None] - corners[1:-1]) / step).clip(0).astype(np.float32)


def _is_narrowband(frames: Array) -> bool:
    """Say whether sound has nothing above a telephone's band."""
    power = power_spectra(frames * np.hanning(frames.shape[1])).sum(axis=0)
    return power[np.fft.rfftfreq(frames.shape[1], 1 / RATE) > 4400].sum() < 1e-5 * power.sum()


def _widened(samples: Array) -> Array:
    """The network misses speech in a telephone's band. Rectifying it brings back its pitch and its hiss."""
    hertz = np.fft.rfftfreq(len(samples), 1 / RATE)
    gains = 2 * ((hertz > 70) & (hertz < 300)) + 0.5 * (hertz > 3400)
    return samples + np.fft.irfft(np.fft.rfft(np.abs(samples)) * gains, len(samples))


@cache
def _network() -> Any:
    return open_session(SILERO_GRAPH, weights=asset("voice-activity"))


def speaking_channels(channels: Array) -> tuple[dict[int, Array], float]:
    """Give each channel that has sound of its own, counted from 1, with the frames that are not leakage.

    Also gives the share of power that leaks from one channel to the next. Ordinary stereo, in which every
    sound is on both sides, gives no channels.
    """
    if len(channels) < 2 or not channels.shape[1]:
        return {}, 0.0
    power = np.array([cut_frames(channel).var(axis=1) for channel in channels]) + 1e-12
    second, first = np.sort(power, axis=0)[-2:]
    loud = first >= LOUD * np.percentile(first, 95)
    leak = float(np.quantile((second / first)[loud], MOST_FRAMES))
    if leak > ONE_SIDED:
        return {}, 0.0
    leading = np.bincount(power.argmax(axis=0)[loud], minlength=len(channels))
    peaks = np.array([around(row, ECHO, ECHO).max(axis=1) for row in power])
    own = peaks > peaks.max(axis=0) * max(ABOVE_LEAK * leak, LOUD)
    return {int(channel) + 1: own[channel] for channel in np.flatnonzero(leading >= WORD)}, leak
