"""A small network that tells voices apart."""

import torch
from torch import nn

from mien.networks.speech_encoders import STRIDE, LogMel, sample_counts
from mien.networks.streams import Heads, Outputs, Shapes, Streams, Tasks, masked_mean, masked_std

BANDS = 64


class Voiceprint(nn.Module):
    """Dilated convolutions over a spectrogram, pooled with the spectrogram's own mean and deviation."""

    def __init__(self, shapes: Shapes, tasks: Tasks, channels: int = 160, width: int = 128) -> None:
        super().__init__()
        self.mel = LogMel(BANDS)
        self.layers = nn.ModuleList(
            [
                nn.Conv1d(BANDS, channels, 5, stride=2, padding=2),
                nn.Conv1d(channels, channels, 3, padding=2, dilation=2),
                nn.Conv1d(channels, 2 * channels, 1),
            ]
        )
        self.norms = nn.ModuleList(nn.LayerNorm(size) for size in (channels, channels, 2 * channels))
        pooled = 2 * (BANDS + 2 * channels)
        self.project = nn.Sequential(
            nn.BatchNorm1d(pooled),
            nn.Dropout(0.1),
            nn.Linear(pooled, width),
            nn.BatchNorm1d(width, affine=False),
        )
        self.heads = Heads(width, tasks)

    def forward(self, streams: Streams) -> Outputs:
        (speech,) = streams.values()
        samples = speech.values[:, 0]
        mel = self.mel(samples)  # (batch, band, time)
        heard = torch.arange(mel.shape[-1], device=mel.device) * STRIDE <= sample_counts(samples)[:, None]
        frames, mask = 2 * mel * heard[:, None], heard[:, ::2]
        for layer, norm in zip(self.layers, self.norms, strict=True):
            frames = norm(layer(frames).transpose(1, 2)).relu().transpose(1, 2) * mask[:, None]
        frames = torch.cat([frames.float(), mel[..., ::2]], 1).transpose(1, 2)
        return self.heads(self.project(torch.cat([masked_mean(frames, mask), masked_std(frames, mask)], -1)))
