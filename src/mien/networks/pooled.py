"""Heads on each input's mean and standard deviation over time."""

import torch
from torch import nn

from mien.networks.inputs import Inputs, dense, functionals
from mien.networks.streams import Heads, Outputs, Shapes, Streams, Tasks, masked_mean


class PooledNetwork(nn.Module):
    """A linear classifier, or a perceptron if `hidden` gives a width. `spread` adds the deviations.

    Over earlier stages' features it is feature concatenation fusion (Ryumina et al. 2023, section 4.3).
    """

    def __init__(
        self, shapes: Shapes, tasks: Tasks, hidden: int = 0, dropout: float = 0.0, spread: bool = True
    ) -> None:
        super().__init__()
        self.inputs = Inputs(shapes)
        self.spread = spread
        width = sum(self.inputs.widths) * (2 if spread else 1)
        self.layers = nn.Sequential(nn.Dropout(dropout), *(dense(width, hidden, dropout) if hidden else ()))
        self.heads = Heads(hidden or width, tasks)

    def forward(self, streams: Streams) -> Outputs:
        pooled = [
            functionals(stream) if self.spread else masked_mean(*stream) for stream in self.inputs(streams)
        ]
        return self.heads(self.layers(torch.cat(pooled, -1)))
