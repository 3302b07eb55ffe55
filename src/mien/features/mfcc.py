"""librosa's MFCCs with their deltas and delta-deltas, averaged over each window."""

import numpy as np

from mien.errors import needs_extra
from mien.features.batches import over_windows
from mien.features.catalogue import Extractor, FeatureSet
from mien.tracks import Array

DELTA_FRAMES = 9


def load(coefficients: int = 40, n_fft: int = 2048, hop_length: int = 512, rate: int = 16_000) -> Extractor:
    with needs_extra("features"):
        import librosa

    # librosa would build these again for every window.
    filters = librosa.filters.mel(sr=rate, n_fft=n_fft)

    def means(windows: Array) -> Array:
        power = filters @ np.abs(librosa.stft(windows, n_fft=n_fft, hop_length=hop_length)) ** 2
        # One window at a time, because the floor in decibels is set from the loudest value given.
        mfcc = librosa.feature.mfcc(
            S=np.stack([librosa.power_to_db(one) for one in power]), n_mfcc=coefficients
        )
        mode = "interp" if mfcc.shape[-1] >= DELTA_FRAMES else "nearest"
        deltas = [librosa.feature.delta(mfcc, width=DELTA_FRAMES, order=order, mode=mode) for order in (1, 2)]
        return np.concatenate([mfcc, *deltas], axis=1).mean(axis=-1)

    columns = [f"{kind}_{index}" for kind in ("mfcc", "delta", "delta2") for index in range(coefficients)]
    return Extractor(over_windows(means, (len(columns),), n_fft), columns, rate)


MFCC = FeatureSet("40 MFCCs, their deltas and delta-deltas", "voice", "sound", (120,), load, "features extra")
