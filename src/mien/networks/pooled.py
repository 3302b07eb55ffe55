"""Plain heads: on each input's mean and deviation over time, or added to an encoder's own."""

import torch
from torch import nn

from mien.errors import MienError
from mien.networks.inputs import Inputs, Standardiser, dense, functionals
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


class ResidualHeads(nn.Module):
    """Adds a linear correction to a frozen encoder's own logits. The correction starts at 0.

    It takes STAGE.layers, which must end with that stage's logits for these tasks, in their order, and then
    its number of frames.
    """

    def __init__(self, shapes: Shapes, tasks: Tasks) -> None:
        super().__init__()
        ((width,),) = shapes.values()
        self.tasks, self.width = tasks, width - sum(tasks.values()) - 1
        if self.width < 1:
            raise MienError(
                "residual-heads needs features, then each task's logits. List them in base_layers."
            )
        self.standardise, self.heads = Standardiser(self.width), Heads(self.width, tasks)
        for parameter in self.heads.parameters():
            nn.init.zeros_(parameter)

    def forward(self, streams: Streams) -> Outputs:
        ((values, mask),) = streams.values()
        corrections = self.heads(self.standardise(values[..., : self.width], mask)[:, 0])
        own = values[:, 0, self.width : -1].split(list(self.tasks.values()), -1)
        outputs = {task: logits + corrections[task] for task, logits in zip(self.tasks, own, strict=True)}
        return {"features": torch.cat(list(outputs.values()), -1)} | outputs
