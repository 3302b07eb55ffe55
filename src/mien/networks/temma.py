"""The transformer encoder with multimodal multi-head attention, as Li et al. 2022 use it."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import weight_norm

from mien.networks.inputs import Inputs, dense, same_length
from mien.networks.sequences import SelfAttention, masked_softmax
from mien.networks.streams import Heads, Outputs, Shapes, Streams, Tasks, masked_mean

POSITION_BASE = 1000
STREAM_ATTENTION_DROPOUT = 0.5


class CausalBlock(nn.Module):
    """Two dilated convolutions that see only the past, with a shortcut. Shapes are (batch, width, time)."""

    def __init__(self, inputs: int, width: int, kernel: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.reach = (kernel - 1) * dilation
        self.convolutions = nn.ModuleList(
            weight_norm(nn.Conv1d(given, width, kernel, dilation=dilation)) for given in (inputs, width)
        )
        self.dropout = nn.Dropout(dropout)
        self.shortcut = nn.Identity() if inputs == width else nn.Conv1d(inputs, width, 1)

    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        states = values
        for convolve in self.convolutions:
            states = self.dropout(convolve(functional.pad(states, (self.reach, 0))).relu()) * mask
        return (states + self.shortcut(values)).relu() * mask


def sinusoids(time: int, width: int, device: torch.device) -> Tensor:
    """Encode positions as (time, width), with sines in the even columns and cosines in the odd."""
    columns = torch.arange(width, device=device)
    rates = POSITION_BASE ** -((columns - columns % 2) / width)
    return (torch.arange(time, device=device)[:, None] * rates + columns % 2 * math.pi / 2).sin()


class InputEmbedding(nn.Module):
    def __init__(self, inputs: int, width: int, layers: int, kernel: int, dropout: float) -> None:
        super().__init__()
        self.width = width
        self.blocks = nn.ModuleList(
            CausalBlock(width if layer else inputs, width, kernel, 2**layer, dropout)
            for layer in range(layers)
        )
        self.dropout = nn.Dropout(dropout)

    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        states = values.transpose(1, 2)
        for block in self.blocks:
            states = block(states, mask.unsqueeze(1))
        positions = sinusoids(mask.shape[1], self.width, mask.device)
        return self.dropout(states.transpose(1, 2) * math.sqrt(self.width) + positions)


class StreamAttention(nn.Module):
    """MMA (eq. 1): each stream attends to every stream, itself included, at the same step only."""

    def __init__(self, streams: int, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.head_width = heads, width // heads
        inner = heads * self.head_width
        self.projections = nn.ModuleList(nn.Linear(width, 3 * inner) for _ in range(streams))
        self.merges = nn.ModuleList(nn.Linear(inner, width) for _ in range(streams))
        self.dropout = nn.Dropout(STREAM_ATTENTION_DROPOUT)

    def forward(self, states: Sequence[Tensor], masks: Sequence[Tensor]) -> list[Tensor]:
        batch, time = masks[0].shape
        projected = [
            project(given).view(batch, time, 3, self.heads, self.head_width)
            for project, given in zip(self.projections, states, strict=True)
        ]
        query, key, value = torch.stack(projected, 4).unbind(2)  # (batch, time, head, stream, head width)
        scores = query @ key.transpose(-1, -2) / math.sqrt(self.head_width)  # (..., stream, stream)
        shares = masked_softmax(scores, torch.stack(list(masks), -1)[:, :, None, None])
        attended = self.dropout(shares) @ value
        return [merge(attended[:, :, :, index].flatten(2)) for index, merge in enumerate(self.merges)]


class TemporalLayer(nn.Module):
    """TMA (eq. 2), then the feed-forward layer, for one stream."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attend = SelfAttention(width, heads, dropout)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), dense(width, 2 * width, dropout), nn.Linear(2 * width, width)
        )
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        states = states + self.dropout(self.attend(self.norm(states), mask))
        return states + self.dropout(self.feed(states))


class Block(nn.Module):
    def __init__(self, streams: int, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.across = StreamAttention(streams, width, heads) if streams > 1 else None
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(streams if self.across else 0))
        self.along = nn.ModuleList(TemporalLayer(width, heads, dropout) for _ in range(streams))
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Sequence[Tensor], masks: Sequence[Tensor]) -> list[Tensor]:
        if self.across:
            mixed = self.across([norm(given) for norm, given in zip(self.norms, states, strict=True)], masks)
            states = [given + self.dropout(change) for given, change in zip(states, mixed, strict=True)]
        return [layer(given, mask) for layer, given, mask in zip(self.along, states, masks, strict=True)]


class TEMMA(nn.Module):
    """Fuse any number of aligned streams. Over one stream there is no MMA, which makes it the paper's TMA.

    Each stream is averaged over its valid steps, so clips may have any length.
    """

    def __init__(
        self,
        shapes: Shapes,
        tasks: Tasks,
        width: int = 128,
        convolutions: int = 5,
        kernel: int = 3,
        blocks: int = 4,
        heads: int = 4,
        hidden: int = 256,
        dropout: float = 0.2,
        every_step: bool = False,
    ) -> None:
        super().__init__()
        self.every_step = every_step
        self.inputs = Inputs(shapes)
        self.embeddings = nn.ModuleList(
            InputEmbedding(inputs, width, convolutions, kernel, dropout) for inputs in self.inputs.widths
        )
        self.blocks = nn.ModuleList(Block(len(shapes), width, heads, dropout) for _ in range(blocks))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in shapes)
        self.hidden = dense(len(shapes) * width, hidden, dropout)
        self.heads = Heads(hidden, tasks)
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.xavier_uniform_(module.weight)

    def forward(self, streams: Streams) -> Outputs:
        inputs = same_length(self.inputs(streams))
        masks = [mask for _, mask in inputs]
        states = [embed(*stream) for embed, stream in zip(self.embeddings, inputs, strict=True)]
        for block in self.blocks:
            states = block(states, masks)
        read = [
            norm(given) * mask.unsqueeze(-1) if self.every_step else masked_mean(norm(given), mask)
            for norm, given, mask in zip(self.norms, states, masks, strict=True)
        ]
        return self.heads(self.hidden(torch.cat(read, -1)))
