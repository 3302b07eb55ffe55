"""A speech encoder, tuned and pooled over one window of speech."""

from typing import Literal

import torch
from torch import nn
from torch.nn import functional

from mien.networks.speech_encoders import SpeechEncoder
from mien.networks.streams import Heads, Outputs, Shapes, Streams, Tasks, masked_mean, masked_std


class VoiceNetwork(nn.Module):
    """Mixes the encoder's layers, then takes the mean and deviation over time, through a GRU or not."""

    def __init__(
        self,
        shapes: Shapes,
        tasks: Tasks,
        backbone: str = "openai/whisper-small",
        layers: int = 6,
        halve_after: int | None = None,
        frozen: int = 0,
        distortion: float = 1.0,
        pooling: Literal["statistics", "gru"] = "statistics",
        width: int = 256,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        ((samples,),) = shapes.values()
        self.backbone = SpeechEncoder(backbone, layers, halve_after, distortion, samples)
        if frozen:
            self.backbone.freeze(frozen)
        self.mix = nn.Parameter(torch.linspace(-2, 0, layers))
        self.project = nn.Sequential(nn.Linear(self.backbone.width, width), nn.GELU())
        self.gru = nn.GRU(width, width, 2, batch_first=True, dropout=dropout) if pooling == "gru" else None
        self.summarise = nn.Sequential(nn.Dropout(dropout), nn.Linear(2 * width, width), nn.LayerNorm(width))
        self.heads = Heads(width, tasks)

    def forward(self, streams: Streams) -> Outputs:
        (speech,) = streams.values()
        states, mask = self.backbone(speech.values[:, 0])
        mixed = sum(
            share * functional.layer_norm(state, (self.backbone.width,))
            for share, state in zip(self.mix.softmax(0), states[1:], strict=True)
        )
        frames = self.project(mixed).float()
        if self.gru:
            frames = self.gru(frames)[0].float()
        return self.heads(
            self.summarise(torch.cat([masked_mean(frames, mask), masked_std(frames, mask)], -1))
        )
