"""Fitting the networks that take no gradient steps."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mien.networks.ridge import Ridge
from mien.training.dev_scores import DevScorer
from mien.training.lesson import Lesson
from mien.training.samples import Sample


@torch.no_grad()
def choose_on_dev(network: Any, lesson: Lesson, device: torch.device) -> float:
    """Let a network choose its own weights on dev, and give its score there."""
    (batch,) = lesson.batches(lesson.dev, [np.arange(len(lesson.dev))], device)
    scorers = {task: DevScorer(lesson, task) for task in lesson.targets}

    def score(outputs: Any) -> float:
        return float(
            np.mean([scorer(outputs[task].cpu().numpy())["dev"] for task, scorer in scorers.items()])
        )

    network.fit(batch.streams, score)
    return score(network(batch.streams))


@torch.no_grad()
def solve(network: Ridge, lesson: Lesson, device: torch.device) -> None:
    """Solve for the weights on train, and scale them on dev."""

    def pooled(samples: Sequence[Sample]) -> tuple[Tensor, dict[str, Tensor]]:
        groups = np.array_split(np.arange(len(samples)), math.ceil(len(samples) / lesson.recipe.batch))
        parts = [
            (network.pooled(batch.streams), batch.targets)
            for batch in lesson.batches(samples, groups, device)
        ]
        targets = {task: torch.cat([own[task] for _, own in parts]) for task in lesson.targets}
        return torch.cat([features for features, _ in parts]), targets

    network.train()
    pooled(lesson.train)  # finds the scale of each feature
    network.eval()
    network.solve(*pooled(lesson.train), torch.tensor(lesson.weights * len(lesson.train), device=device))
    network.sharpen(*pooled(lesson.dev))
