"""A second opinion from an encoder's first layers.

A tuned network learns its corpora's voices and microphones, and takes what is unfamiliar for neutral.
A stiff linear classifier cannot learn as much of them, and so errs on other clips.
"""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from mien.networks.evidence import rival_odds
from mien.networks.inputs import functionals
from mien.networks.ridge import Ridge
from mien.networks.streams import Outputs, Stream, Streams, Tasks

PENALTY, BLINDNESS = 10.0, 30.0


class Probe(nn.Module):
    """Ridge regression on each layer's mean and deviation over time, blended into a network's logits.

    It says nothing until it is `solved`, and nothing of tasks without labels. To it, a multi-label task's
    classes are the labels and none.
    """

    solved: Tensor

    def __init__(self, layers: int, width: int, tasks: Tasks, kinds: Mapping[str, str], share: float) -> None:
        super().__init__()
        tasks = {task: size for task, size in tasks.items() if kinds.get(task) in ("classes", "multilabel")}
        self.layers, self.share = layers, share
        self.multilabel = [task for task in tasks if kinds[task] == "multilabel"]
        classes = {task: size + (task in self.multilabel) for task, size in tasks.items()}
        self.ridge = Ridge(
            {"layers": (2 * layers * width,)},
            classes,
            dict.fromkeys(tasks, "classes"),
            PENALTY,
            False,
            BLINDNESS,
        )
        self.register_buffer("solved", torch.tensor(False))

    def forward(self, outputs: Outputs, states: Sequence[Tensor], mask: Tensor) -> Outputs:
        if not self.solved:
            return outputs
        answers = self.ridge(self.statistics(states, mask))
        for task in self.multilabel:
            answers[task] = (answers[task] - rival_odds(answers[task]))[:, :-1]
        return outputs | {
            task: (1 - self.share) * outputs[task] + self.share * answers[task]
            for task in self.ridge.heads.layers
        }

    def statistics(self, states: Sequence[Tensor], mask: Tensor) -> Streams:
        """Give the ridge's input."""
        parts = [functionals(Stream(state.float(), mask)) for state in states[: self.layers]]
        return {"layers": Stream(torch.cat(parts, -1)[:, None], mask[:, :1])}

    def as_classes(self, targets: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Give the ridge's targets. Labels that are shown together share their sample."""
        classes = dict(targets)
        for task in self.multilabel:
            total = targets[task].sum(-1, keepdim=True)
            classes[task] = torch.cat([targets[task] / total.clamp(min=1), (1 - total).clamp(min=0)], -1)
        return classes
