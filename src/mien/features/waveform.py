"""Sound as samples: speech for networks that learn from it, and the noise that augmentation mixes in."""

from collections.abc import Sequence

import numpy as np

from mien.errors import MienError
from mien.features.catalogue import Extractor, FeatureSet
from mien.speech.activity import RATE
from mien.tracks import Array
from mien.windows import WINDOW

# Every window is brought to this RMS, so that no network learns the microphone's gain.
LEVEL = 0.1


def levelled(samples: Array) -> Array:
    return samples * np.float32(LEVEL / max(float(np.sqrt(np.mean(np.square(samples)))), 1e-9))


def load(seconds: float = WINDOW, halves: bool = False) -> Extractor:
    """With `halves` a step is (2, sample): each half of a window's speech, or all of it and then nothing.

    Neighbouring windows share a half, so a model encodes each stretch of a long recording only once.
    """
    width = round(seconds * RATE)

    def compute(windows: Sequence[Array | list[Array]]) -> Array:
        values = np.zeros((len(windows), 1 + halves, width), np.float16)
        for step, window in zip(values, windows, strict=True):
            for row, samples in zip(step, window if isinstance(window, list) else [window], strict=False):
                # Rounding a window's two edges can add a sample.
                if len(samples) > width + 1:
                    raise MienError(
                        f"The speech set holds {seconds:g} s a step. Set its `seconds` to the window."
                    )
                if len(samples):
                    row[: len(samples)] = levelled(samples[:width])
        return values if halves else values[:, 0]

    return Extractor(compute, rate=RATE, halves=halves)


SPEECH = FeatureSet(
    summary="The samples of each window's speech, at one level",
    signal="voice",
    reads="speech",
    shape=(round(WINDOW * RATE),),
    load=load,
    ragged=True,
    version=3,
)


SAMPLES = 64_000


def fill(sounds: Sequence[Array]) -> Array:
    return np.stack([np.resize(sound, SAMPLES) for sound in sounds]).astype(np.float16)


WAVEFORM = FeatureSet(
    "All the sound of each window at 16 kHz, repeated to fill 4 s",
    "voice",
    "sound",
    (SAMPLES,),
    lambda: Extractor(fill),
)
