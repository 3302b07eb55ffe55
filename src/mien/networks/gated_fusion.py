"""Cross-modal gated self-attention fusion (Ryumina et al. 2023, section 4.3)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from mien.networks.inputs import Inputs, dense, functionals
from mien.networks.sequences import masked_softmax, plain_attention
from mien.networks.streams import Heads, Outputs, Shapes, Streams, Tasks

GROUPS = 2


class Gate(nn.Module):
    """One group of gated fusion: z tanh(a Wa) + (1 - z) tanh(v Wv), where z = sigmoid([a; v] Wz).

    That sigmoid is a softmax over two streams with the last one's score held at zero. In that form the
    gate takes any number of streams, and an absent one cedes its share to the others.
    """

    def __init__(self, streams: int, width: int, units: int) -> None:
        super().__init__()
        self.candidates = nn.ParameterList(_xavier(width, units) for _ in range(streams))
        self.scores = nn.ParameterList(_xavier(streams * width, units) for _ in range(streams - 1))

    def forward(self, vectors: Sequence[Tensor], present: Tensor) -> Tensor:
        candidates = [
            (vector @ weights).tanh() for vector, weights in zip(vectors, self.candidates, strict=True)
        ]
        joined = torch.cat(list(vectors), -1)
        scores = [*(joined @ weights for weights in self.scores), torch.zeros_like(candidates[0])]
        shares = masked_softmax(torch.stack(scores, 1), present.unsqueeze(-1), dim=1)  # (batch, stream, unit)
        return (shares * torch.stack(candidates, 1)).sum(1)


def _xavier(inputs: int, outputs: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, outputs)))


class Group(nn.Module):
    """Project each stream's functionals to a feature set of its own, and gate those."""

    def __init__(self, widths: Sequence[int], width: int, units: int, dropout: float) -> None:
        super().__init__()
        self.projections = nn.ModuleList(
            dense(2 * inputs, width, dropout).append(nn.LayerNorm(width)) for inputs in widths
        )
        self.gate = Gate(len(widths), width, units)

    def forward(self, statistics: Sequence[Tensor], present: Tensor) -> Tensor:
        vectors = [
            project(given) * present[:, index, None]
            for index, (project, given) in enumerate(zip(self.projections, statistics, strict=True))
        ]
        return self.gate(vectors, present)


class CMGSAF(nn.Module):
    """Fuse any number of streams, any of them absent. The two groups are the tokens of the self-attention."""

    def __init__(
        self, shapes: Shapes, tasks: Tasks, width: int = 128, units: int = 64, dropout: float = 0.2
    ) -> None:
        super().__init__()
        self.inputs = Inputs(shapes)
        self.groups = nn.ModuleList(Group(self.inputs.widths, width, units, dropout) for _ in range(GROUPS))
        self.heads = Heads(units, tasks)

    def forward(self, streams: Streams) -> Outputs:
        inputs = self.inputs(streams)
        statistics = [functionals(stream) for stream in inputs]
        present = torch.stack([mask.any(1) for _, mask in inputs], 1)
        tokens = torch.stack([group(statistics, present) for group in self.groups], 1)  # (batch, group, unit)
        return self.heads(plain_attention(tokens, torch.ones_like(tokens[..., 0], dtype=torch.bool)).sum(1))
