"""Each kind of task's loss. Targets that are NaN are unknown and cost nothing."""

import torch
from torch import Tensor
from torch.nn import functional


def classes_loss(logits: Tensor, targets: Tensor, weights: Tensor, focal: float = 0) -> Tensor:
    """Weighted cross-entropy (Ryumina et al. 2023, eq. 5); `weights` is (class,)."""
    log_p = logits.log_softmax(-1)
    losses = -(targets.nan_to_num() * weights * _focus(log_p.exp(), focal) * log_p).sum(-1)
    return _mean(losses, ~targets.isnan().all(-1))


def labels_loss(logits: Tensor, targets: Tensor, weights: Tensor, focal: float = 0) -> Tensor:
    """Weighted binary cross-entropy (eq. 6), summed over labels; `weights` is (label, absent or present)."""
    present = targets.nan_to_num()
    losses = -(
        weights[:, 1] * present * _focus(logits.sigmoid(), focal) * functional.logsigmoid(logits)
        + weights[:, 0] * (1 - present) * _focus((-logits).sigmoid(), focal) * functional.logsigmoid(-logits)
    )
    return _mean(losses, ~targets.isnan()) * logits.shape[-1]


def squared_error(values: Tensor, targets: Tensor) -> Tensor:
    return _mean((values - targets.nan_to_num()) ** 2, ~targets.isnan())


def concordance_loss(values: Tensor, targets: Tensor) -> Tensor:
    """One minus the mean, over (batch, time) windows, of Lin's concordance on each one's known steps."""
    known = ~targets.isnan()
    targets = targets.nan_to_num()

    def mean(series: Tensor) -> Tensor:
        return (series * known).sum(1, keepdim=True) / known.sum(1, keepdim=True).clamp(min=1)

    guessed, true = values - mean(values), targets - mean(targets)
    spread = mean(guessed**2) + mean(true**2) + (mean(values) - mean(targets)) ** 2
    return 1 - _mean(2 * mean(guessed * true) / spread.clamp(min=1e-8), known.any(1, keepdim=True))


def identity_loss(
    features: Tensor, centres: Tensor, people: Tensor, margin: float = 0.2, scale: float = 30
) -> Tensor:
    """Additive-margin softmax over the cosines between features and each person's centre."""
    cosines = functional.normalize(features) @ functional.normalize(centres).T
    own = people.long() == torch.arange(len(centres), device=centres.device)
    return functional.cross_entropy(scale * (cosines - margin * own), people[:, 0].long())


def _focus(probability: Tensor, gamma: float) -> Tensor | float:
    return (1 - probability).clamp(min=1e-6) ** gamma if gamma else 1.0


def _mean(losses: Tensor, known: Tensor) -> Tensor:
    return (losses * known).sum() / known.sum().clamp(min=1)
