"""Pretrained speech encoders behind one interface: samples in, each layer's frames out."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoConfig, AutoModel
from transformers.audio_utils import mel_filter_bank

from mien.errors import MienError
from mien.networks.streams import sample_counts

# The four backbones of Ryumina et al. 2023, section 4.1.
PRESETS = {
    "ew2v": "audeering/wav2vec2-large-robust-12-ft-emotion-msp-dim",
    "rw2v": "Aniemore/wav2vec2-emotion-russian-resd",
    "rhubert": "Aniemore/hubert-emotion-russian-resd",
    "rwavlm": "Aniemore/wavlm-emotion-russian-resd",
}
RATE, FFT, STRIDE = 16_000, 400, 160
# Up to this many samples, attention is written out as matrix products. Torch's fused attention is much
# slower to train in bfloat16 on a CPU, but its memory does not grow with the square of the length.
SHORT_INPUT = 8 * RATE


def checked_depth(backbone: str, layers: int | None, usual: int | None = None) -> int:
    """Give the layers to keep of a transformer. Any beyond its own would have random weights."""
    depth = AutoConfig.from_pretrained(PRESETS.get(backbone, backbone)).num_hidden_layers
    if layers is not None and not 1 <= layers <= depth:
        raise MienError(f"{backbone} has {depth} layers, and `layers` is {layers}. Give 1 to {depth}.")
    return layers or min(depth, usual or depth)


class LogMel(nn.Module):
    """Whisper's spectrogram, written as convolutions, which export to ONNX and stay unquantised."""

    fourier: Tensor
    filters: Tensor

    def __init__(self, bands: int) -> None:
        super().__init__()
        basis = torch.fft.rfft(torch.diag(torch.hann_window(FFT))).T
        filters = mel_filter_bank(FFT // 2 + 1, bands, 0, RATE / 2, RATE, "slaney", "slaney")
        self.register_buffer("fourier", torch.cat([basis.real, basis.imag])[:, None], persistent=False)
        self.register_buffer("filters", torch.tensor(filters.T).float()[..., None], persistent=False)

    def forward(self, samples: Tensor) -> Tensor:
        with torch.autocast(samples.device.type, enabled=False):
            parts = functional.conv1d(samples[:, None].float(), self.fourier, stride=STRIDE, padding=FFT // 2)
            power = parts[:, : FFT // 2 + 1] ** 2 + parts[:, FFT // 2 + 1 :] ** 2
            mel = functional.conv1d(power, self.filters).clamp(min=1e-10).log10()  # (batch, band, time)
        return (torch.maximum(mel, mel.amax((1, 2), keepdim=True) - 8) + 4) / 4


def distort(mel: Tensor, strength: float) -> Tensor:
    """Warp the frequency axis, as another vocal tract would, and blank a band and a span of time."""
    batch, bands, steps = mel.shape
    band, step = (torch.arange(size, device=mel.device) for size in (bands, steps))

    def draw() -> Tensor:
        return torch.rand(batch, 1, device=mel.device)

    source = (band * (1 + 0.1 * strength * (2 * draw() - 1))).clamp(max=bands - 1)
    mel = (1 - (source[..., None] - band).abs()).clamp(min=0) @ mel
    blank_bands = (band - draw() * bands).abs() < draw() * 6 * strength
    blank_steps = (step - draw() * steps).abs() < draw() * 15 * strength
    return torch.where(blank_bands[:, :, None] | blank_steps[:, None], mel.mean((1, 2), keepdim=True), mel)


class WhisperEncoder(nn.Module):
    """Whisper's encoder on speech of its own length, with no padding to 30 s."""

    positions: Tensor

    def __init__(
        self, backbone: str, layers: int, halve_after: int | None, distortion: float, longest: int
    ) -> None:
        super().__init__()
        attention = "eager" if longest <= SHORT_INPUT else "sdpa"
        encoder = AutoModel.from_pretrained(
            backbone,
            encoder_layers=layers,
            decoder_layers=0,
            dtype=torch.float32,
            attn_implementation=attention,
        ).encoder
        self.mel = LogMel(encoder.config.num_mel_bins)
        self.conv1, self.layers = encoder.conv1, encoder.layers
        # The strided convolution as a matrix product, which has a fast int8 kernel.
        self.conv2 = nn.Linear(3 * encoder.conv2.in_channels, encoder.conv2.out_channels)
        self.conv2.weight.data = encoder.conv2.weight.data.transpose(1, 2).flatten(1)
        self.conv2.bias.data = encoder.conv2.bias.data
        self.register_buffer(
            "positions", encoder.embed_positions.weight.data[: longest // (2 * STRIDE) + 1].clone()
        )
        self.halve_after, self.distortion = halve_after, distortion

    def forward(self, samples: Tensor) -> tuple[list[Tensor], Tensor]:
        mel = self.mel(samples)
        if self.training and self.distortion:
            mel = distort(mel, self.distortion)
        mask = torch.arange(mel.shape[-1], device=mel.device) * STRIDE <= sample_counts(samples)[:, None]
        frames = (functional.gelu(self.conv1(mel * mask[:, None])) * mask[:, None]).transpose(1, 2)
        frames = functional.pad(frames, (0, 0, 1, 1))
        taps = torch.cat([frames[:, :-2:2], frames[:, 1:-1:2], frames[:, 2::2]], dim=-1)
        frames, mask = functional.gelu(self.conv2(taps)), mask[:, ::2]

        states = [frames + self.positions[: frames.shape[1]]]
        for index, layer in enumerate(self.layers):
            if index == self.halve_after:
                states, mask = [state[:, ::2] for state in states], mask[:, ::2]
            states.append(layer(states[-1], attention_mask=torch.where(mask, 0.0, -1e4)[:, None, None]))
        return states, mask


class MaskedGroupNorm(nn.Module):
    """wav2vec2-base's norm of each channel over time, on the frames before each row's padding only."""

    def __init__(self, norm: nn.GroupNorm) -> None:
        super().__init__()
        self.weight, self.bias, self.eps = norm.weight, norm.bias, norm.eps
        self.lengths = torch.zeros(0)  # (batch, 1) frames; set before each call

    def forward(self, frames: Tensor) -> Tensor:
        lengths = self.lengths[..., None]
        kept = torch.arange(frames.shape[-1], device=frames.device) < lengths
        centred = frames.float() - (frames.float() * kept).sum(-1, keepdim=True) / lengths
        variance = (centred**2 * kept).sum(-1, keepdim=True) / lengths
        return centred / (variance + self.eps).sqrt() * self.weight[:, None] + self.bias[:, None]


class Wav2VecEncoder(nn.Module):
    """wav2vec2, HuBERT or WavLM."""

    def __init__(self, backbone: str, layers: int) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(
            backbone, num_hidden_layers=layers, layerdrop=0.0, apply_spec_augment=False, dtype=torch.float32
        )
        self.model.feature_extractor._freeze_parameters()
        if self.model.config.feat_extract_norm == "group":
            first = self.model.feature_extractor.conv_layers[0]
            first.layer_norm = MaskedGroupNorm(first.layer_norm)

    @property
    def layers(self) -> nn.ModuleList:
        return self.model.encoder.layers

    def forward(self, samples: Tensor) -> tuple[list[Tensor], Tensor]:
        counts = sample_counts(samples).clamp(min=FFT)[:, None]
        samples = functional.pad(samples.float(), (0, FFT))
        heard = torch.arange(samples.shape[-1], device=samples.device) < counts
        samples = (samples - samples.sum(-1, keepdim=True) / counts) * heard
        samples = samples / ((samples**2).sum(-1, keepdim=True) / counts + 1e-7).sqrt()
        first = self.model.feature_extractor.conv_layers[0]
        if isinstance(first.layer_norm, MaskedGroupNorm):
            first.layer_norm.lengths = (counts - first.conv.kernel_size[0]) // first.conv.stride[0] + 1
        output = self.model(samples, attention_mask=heard.long(), output_hidden_states=True)
        # The convolutions make a frame of each 400 samples, every 320.
        steps = torch.arange(output.last_hidden_state.shape[1], device=samples.device)
        return [*output.hidden_states[:-1], output.last_hidden_state], steps * 2 * STRIDE + FFT <= counts


class SpeechEncoder(nn.Module):
    """Any Whisper, wav2vec2, HuBERT or WavLM model, by preset, hub name or folder, cut to `layers`.

    Takes (batch, sample) at 16 kHz, padded with zeros. Returns the input of the first layer and the
    output of each, as (batch, time, width), and their mask. Its convolutions are frozen.
    Whisper alone can drop every other frame after layer `halve_after`, and `distort` its spectrogram;
    it keeps positions for the `longest` input, in samples.
    """

    def __init__(
        self,
        backbone: str,
        layers: int | None = None,
        halve_after: int | None = None,
        distortion: float = 0,
        longest: int = 30 * RATE,
    ) -> None:
        super().__init__()
        backbone = PRESETS.get(backbone, backbone)
        config = AutoConfig.from_pretrained(backbone)
        self.width: int = config.hidden_size
        self.depth = checked_depth(backbone, layers)
        self.encoder: WhisperEncoder | Wav2VecEncoder
        if config.model_type == "whisper":
            self.encoder = WhisperEncoder(backbone, self.depth, halve_after, distortion, longest)
            self.encoder.conv1.requires_grad_(False)
            self.encoder.conv2.requires_grad_(False)
        else:
            self.encoder = Wav2VecEncoder(backbone, self.depth)

    def freeze(self, layers: int) -> None:
        """Keep the first layers as they are, which spares their share of the backward pass."""
        self.requires_grad_(False)
        self.encoder.layers[layers:].requires_grad_(True)

    def forward(self, samples: Tensor) -> tuple[list[Tensor], Tensor]:
        return self.encoder(samples)
