"""The humour network of Annamoradnejad and Zoghi 2020, whose last hidden layer is the phrase feature."""

import torch
from torch import nn

from mien.errors import MienError
from mien.networks.inputs import dense
from mien.networks.streams import Heads, Outputs, Shapes, Streams, Tasks, masked_mean


class ColBERT(nn.Module):
    """Each step is a text, as (parts, width): an embedding of each of its first sentences, then of it all."""

    def __init__(self, shapes: Shapes, tasks: Tasks) -> None:
        super().__init__()
        if [len(shape) for shape in shapes.values()] != [2]:
            raise MienError(f"colbert takes one input whose steps are (parts, width), not {dict(shapes)}.")
        ((self.name, (parts, width)),) = shapes.items()
        sentences = [dense(width, 32, 0.3) + dense(32, 8, 0.0) for _ in range(parts - 1)]
        self.branches = nn.ModuleList([*sentences, dense(width, 256, 0.2) + dense(256, 64, 0.0)])
        self.joint = dense(8 * len(sentences) + 64, 512, 0.2) + dense(512, 256, 0.0)
        self.heads = Heads(256, tasks)

    def forward(self, streams: Streams) -> Outputs:
        values, mask = streams[self.name]
        parts = [branch(values[:, :, index].float()) for index, branch in enumerate(self.branches)]
        return self.heads(masked_mean(self.joint(torch.cat(parts, -1)), mask))
