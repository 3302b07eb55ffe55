"""Raw sound, such as the noise that training mixes into speech."""

from collections.abc import Sequence

import numpy as np

from mien.features.catalogue import Extractor, FeatureSet
from mien.tracks import Array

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
