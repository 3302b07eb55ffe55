"""DeepSpectrum (Amiriparian et al. 2017): an image network's features of a mel spectrogram's picture."""

from pathlib import Path

import cv2
import numpy as np

from mien.errors import MienError
from mien.features.batches import over_windows
from mien.features.catalogue import Extractor, FeatureSet
from mien.features.frozen import frozen, pretrained
from mien.tracks import Array

RATE, FFT, BANDS, SIDE = 16_000, 512, 128, 224


def picture(decibels: Array) -> Array:
    """Draw (band, time) as a plot would: low bands at the bottom, viridis from least to most."""
    shades = cv2.normalize(decibels[::-1], None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    shades = cv2.resize(shades, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST_EXACT)
    return cv2.applyColorMap(shades, cv2.COLORMAP_VIRIDIS)[..., ::-1]


def load(model: str = "timm/densenet121.tv_in1k", device: str = "") -> Extractor:
    with pretrained(model):
        import torch
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file
        from transformers.audio_utils import mel_filter_bank

        from mien.networks.densenet import DenseNet121

        local = Path(model, "model.safetensors")
        weights = load_file(local if local.is_file() else hf_hub_download(model, local.name))
    network = DenseNet121()
    try:
        network.load_state_dict({name: weights[name] for name in network.state_dict()})
    except (KeyError, RuntimeError) as error:
        raise MienError(f"{model} is not a DenseNet-121. Give one as timm saves it.") from error
    embed = frozen(network.to(memory_format=torch.channels_last), device)  # type: ignore[call-overload]
    filters = mel_filter_bank(FFT // 2 + 1, BANDS, 0, RATE / 2, RATE, "slaney", "slaney").T.astype(np.float32)

    def features(windows: Array) -> Array:
        samples, taper = torch.from_numpy(windows), torch.hann_window(FFT)
        spectra = torch.stft(samples, FFT, FFT // 2, window=taper, center=False, return_complex=True)
        decibels = 10 * np.log10(np.maximum(filters @ spectra.abs().square().numpy(), 1e-10))
        return embed(np.stack([picture(one) for one in decibels]))

    # Larger batches of pictures overflow the processor's cache and run slower.
    return Extractor(over_windows(features, (1024,), FFT, budget=2 * RATE), rate=RATE)


DEEPSPECTRUM = FeatureSet(
    summary="DenseNet-121 on the picture of a mel spectrogram",
    signal="voice",
    reads="sound",
    shape=(1024,),
    load=load,
    needs="features extra; downloads DenseNet-121",
)
