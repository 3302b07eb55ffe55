"""openSMILE's functionals: eGeMAPS and the INTERSPEECH 2009 and 2013 challenge sets."""

import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np

from mien.cores import usable_cores
from mien.errors import needs_extra
from mien.features.batches import over_windows
from mien.features.catalogue import Extractor, FeatureSet
from mien.tracks import Array

NEEDS = "features extra; openSMILE is for non-commercial use"
SHORTEST_SECONDS = 0.06  # one pitch frame
# openSMILE casts to 16 bits unchecked, so a full-scale sample would wrap round to the other sign.
FULL_SCALE = 32767 / 32768


def load(configuration: str, rate: int = 16_000) -> Extractor:
    with needs_extra("features"):
        import opensmile

    smile = opensmile.Smile(opensmile.FeatureSet[configuration], opensmile.FeatureLevel.Functionals)
    warnings.filterwarnings("ignore", "Segment too short", module="opensmile")
    # Each call has its own openSMILE instance, which runs outside Python's lock.
    threads = ThreadPoolExecutor(usable_cores())

    def functionals(windows: Array) -> Array:
        return np.stack(
            list(threads.map(lambda window: smile(window, rate).ravel(), windows.clip(-1, FULL_SCALE)))
        )

    compute = over_windows(functionals, (smile.num_features,), round(SHORTEST_SECONDS * rate))
    return Extractor(compute, smile.feature_names, rate)


def load_shifted(semitones: float = 1.0, rate: int = 16_000) -> Extractor:
    """Shift the pitch first, to blur who is speaking (Li et al. 2022)."""
    with needs_extra("features"):
        from librosa.effects import pitch_shift

    plain = load("eGeMAPSv02", rate)
    warnings.filterwarnings("ignore", "n_fft=.* is too large", module="librosa")

    def compute(windows: Sequence[Array]) -> Array:
        return plain.compute([pitch_shift(window, sr=rate, n_steps=semitones) for window in windows])

    return replace(plain, compute=compute)


EGEMAPS = FeatureSet("eGeMAPS v02 functionals", "voice", "sound", (88,), partial(load, "eGeMAPSv02"), NEEDS)
SHIFTED = FeatureSet("eGeMAPS v02 of pitch-shifted sound", "voice", "sound", (88,), load_shifted, NEEDS)
IS09 = FeatureSet("INTERSPEECH 2009 emotion set", "voice", "sound", (384,), partial(load, "IS09"), NEEDS)
IS13 = FeatureSet("INTERSPEECH 2013 ComParE set", "voice", "sound", (6373,), partial(load, "IS13"), NEEDS)
