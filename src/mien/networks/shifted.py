"""A threshold for each label, as a shift of its logit."""

from collections.abc import Callable

import torch
from torch import nn

from mien.networks.streams import Outputs, Shapes, Streams, Tasks, masked_mean

# Nearest to no shift first, so that a tie changes least.
SHIFTS = sorted((step / 4 for step in range(-12, 13)), key=abs)
ROUNDS = 2


class Shifted(nn.Module):
    """Answers one task with one input's mean logits, each shifted by what scores best on dev."""

    def __init__(self, shapes: Shapes, tasks: Tasks) -> None:
        super().__init__()
        ((self.task, labels),) = tasks.items()
        self.shifts = nn.Parameter(torch.zeros(labels), requires_grad=False)

    def forward(self, streams: Streams) -> Outputs:
        (logits,) = streams.values()
        shifted = masked_mean(*logits) + self.shifts
        return {"features": shifted.clone(), self.task: shifted}

    def fit(self, streams: Streams, score: Callable[[Outputs], float]) -> None:
        for label in ROUNDS * [*range(len(self.shifts))]:
            scores = {}
            for shift in SHIFTS:
                self.shifts[label] = shift
                scores[shift] = score(self(streams))
            self.shifts[label] = max(scores, key=scores.__getitem__)
