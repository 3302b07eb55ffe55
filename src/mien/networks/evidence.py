"""Calibration and fusion of earlier stages' logits."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from mien.networks.streams import Outputs, Shapes, Stream, Streams, Tasks, masked_mean
from mien.tracks import TrackName

NEVER = -1e4  # log-odds

# Nearest to no shift first, so that a tie changes least.
SHIFTS = sorted((step / 4 for step in range(-12, 13)), key=abs)
ROUNDS = 2


def rival_odds(odds: Tensor) -> Tensor:
    """Give, for each label, the log of all the other labels' summed odds. Both are (batch, label)."""
    return (odds[:, None] + NEVER * torch.eye(int(odds.shape[-1]), device=odds.device)).logsumexp(-1)


class Evidence(nn.Module):
    """One signal's pooled logits, weighed by one slope where they speak for a label and another against.

    So a bland signal, which speaks mildly against everything, need not cancel a vivid one.
    """

    def __init__(self, labels: int, share: float, per_label: bool, peaks: float, rivals: bool) -> None:
        super().__init__()
        self.log_slopes = nn.Parameter(torch.full((2,), share).log())
        self.bias = nn.Parameter(torch.zeros(labels if per_label else 1))
        self.rivalry = nn.Parameter(torch.tensor(share)) if rivals else None
        self.peaks = peaks

    def forward(self, logits: Stream) -> Tensor:
        if self.peaks:
            odds = (self.peaks * logits.values).clamp(max=50).exp()
            pooled = masked_mean(odds, logits.mask).clamp(min=1e-20).log() / self.peaks
        else:
            pooled = masked_mean(*logits)
        slopes, shown = self.log_slopes.exp(), functional.softplus(pooled)
        evidence = slopes[0] * shown - slopes[1] * functional.softplus(-pooled) + self.bias
        if self.rivalry is not None:
            # What other labels take from a label's probability is no evidence that nothing is shown.
            evidence = evidence + self.rivalry * (shown.sum(-1, keepdim=True) - shown)
        return evidence * logits.mask.any(1, keepdim=True)


class EvidenceFusion(nn.Module):
    """Adds up the evidence of inputs named STAGE.TASK, task by task. With one signal it is a calibration.

    Without `per_label` it treats all labels alike, and so cannot learn that one is rare in its data.
    `peaks` pools steps by a power mean of their odds: 0 is the mean logit, and 1 the mean odds.
    With `rivals`, a multi-label task's evidence is for each label against none, and the labels then share
    the probability. So signals that show different labels do not cancel into neutral.
    With `ratings`, values run from -1 to 1 and are only averaged, so an input needs no dev labels for them.
    """

    def __init__(
        self,
        shapes: Shapes,
        tasks: Tasks,
        kinds: Mapping[str, str],
        per_label: bool = False,
        peaks: float = 0.0,
        rivals: bool = False,
        ratings: bool = False,
    ) -> None:
        super().__init__()
        self.names, self.tasks = list(shapes), list(tasks)
        self.rated = [task for task in tasks if ratings and kinds[task] == "value"]
        rivalled = [task for task in tasks if rivals and kinds[task] == "multilabel"]
        share = (len(tasks) / len(shapes)) ** 0.5
        self.heads = nn.ModuleList(
            Evidence(shape[0], share, per_label, peaks, TrackName.parse(name).task in rivalled)
            for name, shape in shapes.items()
        )
        self.priors = nn.Parameter(torch.zeros(len(tasks)))
        # At 0 the labels exclude each other; far below it they are independent.
        self.log_exclusions = nn.ParameterDict({task: torch.zeros(()) for task in rivalled})

    def forward(self, streams: Streams) -> Outputs:
        outputs: Outputs = dict(zip(self.tasks, self.priors, strict=True))
        for name, evidence in zip(self.names, self.heads, strict=True):
            task = TrackName.parse(name).task
            outputs[task] = outputs[task] + evidence(streams[name])
        for task, log_exclusion in self.log_exclusions.items():
            odds = outputs[task]
            outputs[task] = odds - functional.softplus(rival_odds(odds) + log_exclusion)
        for task in self.rated:
            given = [streams[name] for name in self.names if TrackName.parse(name).task == task]
            outputs[task] = masked_mean(*(torch.cat(parts, 1) for parts in zip(*given, strict=True))).clamp(
                -1, 1
            )
        return {"features": torch.cat(list(outputs.values()), -1)} | outputs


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
