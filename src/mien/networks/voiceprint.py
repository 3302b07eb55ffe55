"""A small network that tells voices apart."""

import torch
from torch import nn

from mien.networks.speech_encoders import STRIDE, LogMel
from mien.networks.streams import (
    Heads,
    Outputs,
    Shapes,
    Streams,
    Tasks,
    masked_mean,
    masked_std,
    sample_counts,
)

BANDS = 64


def _layer(inputs: int, outputs: int, size: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv1d(inputs, outputs, size, stride, dilation * (size // 2), dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm1d(outputs), nn.ReLU())


class Voiceprint(nn.Module):
    """Residual dilated convolutions over a spectrogram, pooled with the spectrogram's mean and deviation."""

    def __init__(
        self, shapes: Shapes, tasks: Tasks, channels: int = 160, blocks: int = 3, width: int = 128
    ) -> None:
        super().__init__()
        self.mel = LogMel(BANDS)
        self.first = _layer(BANDS, channels, 5, stride=2)
        self.blocks = nn.ModuleList(_layer(channels, channels, 3, dilation=1 + n) for n in range(blocks))
        self.last = _layer(blocks * channels, 2 * channels, 1)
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
        mask = heard[:, ::2]
        states = [self.first(mel * heard[:, None]) * mask[:, None]]
        for block in self.blocks:
            states.append(states[-1] + block(states[-1]) * mask[:, None])
        frames = torch.cat([self.last(torch.cat(states[1:], 1)).float(), mel[..., ::2]], 1).transpose(1, 2)
        return self.heads(self.project(torch.cat([masked_mean(frames, mask), masked_std(frames, mask)], -1)))
