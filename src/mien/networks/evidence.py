"""Calibration and fusion of earlier stages' logits."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mien.networks.streams import Outputs, Shapes, Stream, Streams, Tasks, masked_mean


class Evidence(nn.Module):
    """One signal's mean logits, weighed by one slope where they speak for a label and another against.

    So a bland signal, which speaks mildly against everything, need not cancel a vivid one.
    """

    def __init__(self, labels: int, share: float, per_label: bool) -> None:
        super().__init__()
        self.log_slopes = nn.Parameter(torch.full((2,), share).log())
        self.bias = nn.Parameter(torch.zeros(labels if per_label else 1))

    def forward(self, logits: Stream) -> Tensor:
        mean = masked_mean(logits.values, logits.mask)
        slopes = self.log_slopes.exp()
        evidence = slopes[0] * functional.softplus(mean) - slopes[1] * functional.softplus(-mean) + self.bias
        return evidence * logits.mask.any(1, keepdim=True)


class EvidenceFusion(nn.Module):
    """Adds up the evidence of inputs named STAGE.TASK, task by task. With one signal it is a calibration.

    Without `per_label` it treats all labels alike, and so cannot learn that one is rare in its data.
    """

    def __init__(self, shapes: Shapes, tasks: Tasks, per_label: bool = False) -> None:
        super().__init__()
        self.names, self.tasks = list(shapes), list(tasks)
        share = (len(tasks) / len(shapes)) ** 0.5
        self.heads = nn.ModuleList(Evidence(shape[0], share, per_label) for shape in shapes.values())
        self.priors = nn.Parameter(torch.zeros(len(tasks)))

    def forward(self, streams: Streams) -> Outputs:
        outputs: Outputs = dict(zip(self.tasks, self.priors, strict=True))
        for name, evidence in zip(self.names, self.heads, strict=True):
            task = name.split(".")[1]
            outputs[task] = outputs[task] + evidence(streams[name])
        return {"features": torch.cat(list(outputs.values()), -1)} | outputs
