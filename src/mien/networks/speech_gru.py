"""The audio model of Ryumina et al. 2023, section 4.1. Each step of its input is one window of speech."""

import math

from torch import Tensor, nn
from torch.nn import functional

from mien.errors import MienError
from mien.networks.speech_encoders import SpeechEncoder
from mien.networks.streams import Heads, Outputs, Shapes, Streams, Tasks, masked_mean

# Samples between an encoder's frames.
FRAME_STEP = 320


class Contour(nn.Module):
    """Two GRU layers and one neuron, which give a number for each frame: the T-long feature."""

    def __init__(self, width: int, length: int, units: int, dropout: float) -> None:
        super().__init__()
        self.length = length
        self.gru = nn.GRU(width, units, num_layers=2, batch_first=True, dropout=dropout)
        self.squeeze = nn.Linear(units, 1)
        self.dropout = nn.Dropout(dropout)
        # All learning passes through this one ReLU, so it must not start shut.
        nn.init.constant_(self.squeeze.bias, 0.5)

    def forward(self, frames: Tensor, heard: Tensor, windows: Tensor) -> Tensor:
        """Take (batch * window, frame, width) and give (batch, length), zero past the end of the speech."""
        contour = self.squeeze(self.gru(frames)[0].relu()).squeeze(-1).relu() * heard
        contour = functional.pad(contour, (0, self.length))[:, : self.length]
        return self.dropout(masked_mean(contour.reshape(-1, windows.shape[1], self.length), windows))


class SpeechGRU(nn.Module):
    """Tune a speech encoder's transformer, cut to `layers`, under the GRUs."""

    def __init__(
        self,
        shapes: Shapes,
        tasks: Tasks,
        backbone: str = "ew2v",
        layers: int | None = None,
        units: int = 256,
        dropout: float = 0.5,
    ) -> None:
        super().__init__()
        if [len(shape) for shape in shapes.values()] != [1]:
            raise MienError(f"speech-gru takes one input, of the 'speech' set, not {dict(shapes)}.")
        ((self.name, (samples,)),) = shapes.items()
        self.backbone = SpeechEncoder(backbone, layers)
        # Only whole frames count: 199 in 4 s.
        self.contour = Contour(self.backbone.width, math.ceil(samples / FRAME_STEP) - 1, units, dropout)
        self.heads = Heads(self.contour.length, tasks)

    def forward(self, streams: Streams) -> Outputs:
        samples, mask = streams[self.name]
        states, heard = self.backbone(samples.flatten(0, 1))
        return self.heads(self.contour(states[-1], heard, mask))


class FrameGRU(nn.Module):
    """The same GRUs over a frozen encoder's cached frames: steps of (frame, width), padded with zeros."""

    def __init__(self, shapes: Shapes, tasks: Tasks, units: int = 256, dropout: float = 0.5) -> None:
        super().__init__()
        if [len(shape) for shape in shapes.values()] != [2]:
            raise MienError(f"frame-gru takes one input whose steps are (frame, width), not {dict(shapes)}.")
        ((self.name, (length, width)),) = shapes.items()
        self.norm = nn.LayerNorm(width)
        self.contour = Contour(width, length, units, dropout)
        self.heads = Heads(length, tasks)

    def forward(self, streams: Streams) -> Outputs:
        values, mask = streams[self.name]
        frames = values.flatten(0, 1).float()
        return self.heads(self.contour(self.norm(frames), frames.abs().sum(-1) > 0, mask))
