"""One layer of a frozen speech encoder: Whisper, wav2vec2, HuBERT or WavLM."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from mien.errors import MienError, needs_extra
from mien.features.batches import over_windows
from mien.features.catalogue import Extractor, FeatureSet
from mien.features.frozen import frozen, pretrained
from mien.features.waveform import levelled
from mien.speech.activity import RATE
from mien.tracks import Array
from mien.windows import WINDOW

if TYPE_CHECKING:
    from torch import Tensor

FRAME_RATE = 50
SHORTEST = RATE // 10
LONGEST_SECONDS = 10


def load(
    model: str = "openai/whisper-base",
    layer: int = 4,
    layers: int = 1,
    frames: bool = False,
    seconds: float = WINDOW,
    speeds: Sequence[float] = (),
    device: str = "",
) -> Extractor:
    """Take as many `layers` as end at `layer`, side by side.

    With `frames`, a step holds the frames of `seconds` of speech, then zeros.
    With `speeds`, it holds a row for the speech played at each, which changes its pitch too.
    """
    if speeds and (frames or not all(isinstance(each, int | float) and 0.5 <= each <= 2 for each in speeds)):
        raise MienError(
            "The encoder set's `speeds` is a list of numbers from 0.5 to 2, and excludes `frames`."
        )
    if speeds:
        with needs_extra("features"):
            from librosa import resample
    with pretrained(model):
        from torch.nn.functional import pad
        from transformers import AutoConfig

        from mien.networks.speech_encoders import PRESETS, SpeechEncoder
        from mien.networks.streams import masked_mean, masked_std

        # A deeper layer would be made up of random weights.
        depth = AutoConfig.from_pretrained(PRESETS.get(model, model)).num_hidden_layers
        if not 1 <= layers <= layer <= depth:
            raise MienError(
                f"{model} has layers 1 to {depth}, not {layer - layers + 1} to {layer}. Choose among them."
            )
        network = SpeechEncoder(model, layer)
    width = layers * network.width
    length = round(seconds * FRAME_RATE)
    longest = seconds if frames else LONGEST_SECONDS

    def pick(output: "tuple[list[Tensor], Tensor]") -> "Tensor":
        import torch

        states, mask = torch.cat(output[0][-layers:], dim=-1), output[1]
        if frames:
            return pad(states * mask[..., None], (0, 0, 0, length - mask.shape[1]))
        return torch.cat([masked_mean(states, mask), masked_std(states, mask)], dim=-1)

    shape = (length, width) if frames else (2 * width,)
    encode = over_windows(frozen(network, device, pick), shape, SHORTEST)

    def played(samples: Array, speed: float) -> Array:
        return levelled(resample(samples, orig_sr=RATE * speed, target_sr=RATE))

    def compute(windows: Sequence[Array]) -> Array:
        if any(len(window) > longest * RATE + 1 for window in windows):
            raise MienError(f"The encoder set takes at most {longest:g} s a step. Choose a shorter window.")
        if speeds:
            return np.stack([encode([played(window, speed) for window in windows]) for speed in speeds], 1)
        values = encode([levelled(window) for window in windows])
        return values.astype(np.float16) if frames else values

    columns = [f"{moment}_{index}" for moment in ("mean", "std") for index in range(width)]
    return Extractor(compute, () if frames or speeds else columns, RATE)


ENCODER = FeatureSet(
    summary="Mean and deviation over time of a speech encoder's layer",
    signal="voice",
    reads="speech",
    shape=(1024,),
    load=load,
    needs="features extra; downloads the model",
    version=3,
)
