"""Speaker segmentation with overlap, by pyannote's segmentation 3.0 (Plaquet and Bredin 2023).

The network hears 10 s at a time, and says in each frame which of up to three *local speakers* talk. A local
speaker is the same person only for some seconds. Clustering finds who is who across a recording.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, permutations
from pathlib import Path
from typing import Any

import numpy as np

from mien.cores import thread_pool
from mien.models.assets import asset
from mien.models.graph import open_session
from mien.speech.activity import FRAME, RATE, around, scream_probabilities, speech_probabilities
from mien.tracks import Array
from mien.windows import Span

# Made by scripts/write_speech_graphs.py. It holds no weights, only their places in the makers' file.
GRAPH = Path(__file__).with_name("weights") / "segmentation.onnx"
# Samples from one frame to the next, and those that the network needs before and after the frames.
STEP, PADDING = 270, (360, 361)
FRAME_RATE = RATE / STEP
# In frames: a window of 10 s, and the most from one window to the next, which leaves 3 s to join them by.
WINDOW, HOP = 592, 410
MARGIN = 35  # frames
BATCH = 2  # windows. Two at once take a quarter less time each, and more save little.
# The network's classes are the sets of local speakers, as (class, speaker).
POWERSET = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32)
ORDERS = np.array(list(permutations(range(3))))
# The probability above which a frame has a first speaker, and a second. At 0.5, distant speech is missed.
ACTIVE = 0.35
# The probability of overlap above which it counts as evidence of a second person.
SURE_OVERLAP = 0.7
# In frames: the longest pause within a segment (0.17 s), and the shortest and longest segment (0.12 s, 2 s).
PAUSE, SHORTEST, LONGEST = 10, 7, 118
# A segment's voice is taken from the frames in which it is alone, if there are this many (0.3 s).
ENOUGH_ALONE = 18
# The network also fires on barks and engines, so speech counts only within REACH frames of confirmed speech.
# That is where half its log-odds, plus Silero's, pass CONFIRMED, or where its own alone pass CERTAIN.
# They were set on ESC-10 against clean, distant, whispered, screamed and telephone speech.
CONFIRMED, CERTAIN, REACH = 1.1, 5.3, 120
# Where its own log-odds pass this and Silero disagrees, the sound may be a scream.
LIKELY = 3.0


@dataclass(frozen=True)
class LocalSegment:
    """Up to 2 s of one local speaker."""

    span: Span
    samples: Array  # to take the voice from
    alone: float  # the seconds in which nobody else speaks
    overlapped: float  # the seconds in which someone else surely does
    # (window, local speaker): the share of the segment that each window gives to each of its speakers.
    shares: Array


def segment_speech(samples: Array, start: float = 0.0, allowed: Array | None = None) -> list[LocalSegment]:
    """Cut mono sound at pauses, at changes of speaker and at least every 2 s. Segments may overlap.

    `allowed` is given for one person's own channel. It has a value for each 32 ms, false where the sound
    only leaks in from another channel.
    """
    if len(samples) < SHORTEST * STEP or not samples.any():
        return []
    frames = np.pad(samples, (0, -len(samples) % STEP)).reshape(-1, STEP)
    # With little silence around it, the network finds a short clip's speech a sixth too long. So it hears
    # the clip between two stretches of the clip's own quietest sound.
    loudness, margin = frames.std(axis=1), np.clip((WINDOW - len(frames)) // 2, 0, MARGIN)
    quiet = np.resize(frames[loudness.argsort()[: len(frames) // 6]], (margin, STEP))
    heard = _heard(np.concatenate([quiet, frames, quiet]))
    windows, activity, speech, overlap = (values[margin : margin + len(frames)] for values in heard)
    if allowed is not None:
        speech, overlap = speech * _on_frames(allowed, len(frames)), 0 * overlap
    counts = _confirmed(speech, samples) * (1 + (overlap > ACTIVE))
    # In each frame the likeliest speakers are active, as many as were counted.
    ranks = (-np.stack([_smoothed(one, 9) for one in activity.T], axis=1)).argsort(axis=1).argsort(axis=1)
    found, active = [], ranks < counts[:, None]
    for speaker in range(3):
        others = active & (np.arange(3) != speaker) & (counts > 1)[:, None]
        for first, last in (one for run in _runs(active[:, speaker]) for one in _shortened(*run, loudness)):
            alone = counts[first:last] < 2
            own = windows[first:last] * ~others[first:last, None]  # (frame, window, speaker)
            found.append(
                LocalSegment(
                    Span(start + first / FRAME_RATE, start + min(last * STEP, len(samples)) / RATE),
                    frames[first:last][alone if alone.sum() >= ENOUGH_ALONE else slice(None)].ravel(),
                    alone.sum() / FRAME_RATE,
                    (overlap[first:last] > SURE_OVERLAP).sum() / FRAME_RATE,
                    (own / (own.sum(axis=2, keepdims=True) + 1e-9)).mean(axis=0),
                )
            )
    return sorted(found, key=lambda segment: segment.span)


@cache
def _network() -> Any:
    return open_session(GRAPH, weights=asset("speaker-segmentation"))


def _classes(network: Any, sounds: list[Array]) -> Array:
    """Give some windows' probabilities, as (window, frame, class)."""
    levelled = np.array([sound / (sound.std() + 1e-9) for sound in sounds], np.float32)
    return network.run(None, {"sound": levelled[:, None]})[0]


def _heard(frames: Array) -> tuple[Array, Array, Array, Array]:
    """Give each frame's probabilities of speech.

    They are: of each speaker in each window, (frame, window, speaker), and, averaged over the windows, of
    each speaker, of any speech and of overlap. A window's speakers are in the order that fits those before.
    """
    samples, length = np.pad(frames.ravel(), PADDING, "reflect"), min(WINDOW, len(frames))
    firsts = np.linspace(0, len(frames) - length, 1 - (length - len(frames)) // HOP).round().astype(int)
    sounds = [samples[first * STEP : (first + length) * STEP + sum(PADDING)] for first in firsts]
    batches = (sounds[first : first + BATCH] for first in range(0, len(sounds), BATCH))
    taper, sums = np.hamming(length)[:, None], np.zeros((len(frames), 6))
    windows = np.zeros((len(frames), len(firsts), 3), np.float32)
    for window, classes in enumerate(chain(*thread_pool().map(partial(_classes, _network()), batches))):
        inside = slice(firsts[window], firsts[window] + length)
        activity = classes @ POWERSET
        agreement = (sums[inside, :3] / (sums[inside, 5:] + 1e-9)).T @ activity
        windows[inside, window] = activity[:, ORDERS[agreement[range(3), ORDERS].sum(axis=1).argmax()]]
        totals = 1 - classes[:, 0], classes[:, 4:].sum(axis=1), np.ones(length)
        sums[inside] += taper * np.c_[windows[inside, window], *totals]
    means = sums / sums[:, 5:]
    return windows, means[:, :3], means[:, 3], means[:, 4]


def _confirmed(speech: Array, samples: Array) -> Array:
    """Say which frames hold speech. Silero runs only if the segmentation leaves some in doubt."""
    active, odds = speech > ACTIVE, _log_odds(_smoothed(speech, 18))
    near = around(odds > CERTAIN, REACH, REACH).any(axis=1)
    for detector, doubtful in (speech_probabilities, active), (scream_probabilities, odds > LIKELY):
        if (doubtful & ~near).any():
            heard = _on_frames(detector(samples), len(speech))
            # Over half a second or, for a lone word, more surely over a quarter.
            second = np.maximum(_log_odds(_smoothed(heard, 30)), _log_odds(_smoothed(heard, 15)) - 1)
            near |= around(doubtful & (odds / 2 + second > CONFIRMED), REACH, REACH).any(axis=1)
    return active & near


def _on_frames(values: Array, count: int) -> Array:
    """Resample values from Silero's frames to these."""
    return values[(np.arange(count) * STEP // FRAME).clip(max=len(values) - 1)]


def _smoothed(values: Array, frames: int) -> Array:
    return around(values, frames // 2, (frames - 1) // 2).mean(axis=1)


def _log_odds(probability: Array) -> Array:
    return np.log((probability + 1e-4) / (1 - probability + 1e-4))


def _runs(active: Array) -> list[tuple[int, int]]:
    frames = np.flatnonzero(active)
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > PAUSE + 1) + 1)
    return [(int(run[0]), int(run[-1]) + 1) for run in runs if len(run) and run[-1] - run[0] >= SHORTEST - 1]


def _shortened(first: int, last: int, loudness: Array) -> Iterator[tuple[int, int]]:
    """Cut a long run at its quietest moments, where the network is likeliest to have missed a change."""
    quiet = np.convolve(loudness[first:last], np.ones(6), "same")
    at, margin = 0, LONGEST // 3
    while len(quiet) - at > LONGEST:
        cut = at + margin + int(quiet[at + margin : min(at + LONGEST, len(quiet) - margin)].argmin())
        yield first + at, first + cut
        at = cut
    yield first + at, last
