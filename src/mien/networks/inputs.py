"""Bringing a network's streams to one scale, one length or one vector."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from mien.networks.streams import Shapes, Stream, Streams, masked_mean, masked_std

# In standard deviations. Acoustic functionals have outliers that would swamp every other feature.
FARTHEST = 10.0


class Standardiser(nn.Module):
    """Scale each feature by its mean and variance over all the valid steps seen in training.

    It is batch normalisation that never uses one batch's own moments, so a batch of any size will do.
    """

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros((), dtype=torch.long))
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("variance", torch.ones(width))

    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        if self.training and mask.any():
            self._observe(values[mask].detach())
        deviation = self.variance.sqrt()
        # A feature that never varied in training, beyond rounding, has no weights worth using.
        scale = torch.where(deviation > 1e-6 * self.mean.abs() + 1e-12, 1 / deviation, 0.0)
        return ((values - self.mean) * scale).clamp(-FARTHEST, FARTHEST) * mask.unsqueeze(-1)

    def _observe(self, steps: Tensor) -> None:
        self.count += len(steps)
        share = len(steps) / self.count
        mean = steps.mean(0)
        shift = mean - self.mean
        self.variance.lerp_((steps - mean).square().mean(0) + (1 - share) * shift**2, share)
        self.mean.lerp_(mean, share)


class Inputs(nn.Module):
    """Give a network's streams in the order of its shapes, each flat and standardised."""

    def __init__(self, shapes: Shapes) -> None:
        super().__init__()
        self.names = list(shapes)
        self.widths = [math.prod(shape) for shape in shapes.values()]
        self.standardisers = nn.ModuleList(Standardiser(width) for width in self.widths)

    def forward(self, streams: Streams) -> list[Stream]:
        ordered = [streams[name] for name in self.names]
        return [
            Stream(standardise(values.flatten(2).float(), mask), mask)
            for standardise, (values, mask) in zip(self.standardisers, ordered, strict=True)
        ]


def same_length(streams: Sequence[Stream]) -> list[Stream]:
    """Pad streams to the longest. One that a whole batch lacks arrives as a single masked step."""
    if len(streams) == 1:
        return list(streams)
    # Lengths are counted as tensors, because an exported graph would keep a Python maximum as a constant.
    lengths = [torch.ones_like(mask[0], dtype=torch.long).sum() for _, mask in streams]
    steps = torch.arange(torch.stack(lengths).max(), device=lengths[0].device)  # type: ignore[call-overload]
    padded = []
    for (values, mask), length in zip(streams, lengths, strict=True):
        inside = steps < length
        padded.append(Stream(values[:, steps * inside] * inside[:, None], mask[:, steps * inside] & inside))
    return padded


def side_by_side(streams: Sequence[Stream]) -> Stream:
    """Join aligned streams into one, which has a step wherever any of them has."""
    values, masks = zip(*same_length(streams), strict=True)
    return Stream(torch.cat(values, -1), torch.stack(masks).any(0))


def functionals(stream: Stream) -> Tensor:
    """Give the mean and standard deviation over time, (batch, 2 * width); zero for an absent stream."""
    return torch.cat([masked_mean(*stream), masked_std(*stream)], -1) * stream.mask.any(1, keepdim=True)


def dense(inputs: int, outputs: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(dropout))
