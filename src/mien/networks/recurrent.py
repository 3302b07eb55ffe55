"""The recurrent networks of MuSe 2022: those of Li et al. for stress, and the organisers' baseline.

Several inputs must be aligned, and are joined step by step. With `every_step` a network answers at
each step; without, once for the sequence.
"""

from torch import nn

from mien.networks.inputs import Inputs, dense, side_by_side
from mien.networks.sequences import Recurrence, SelfAttention
from mien.networks.streams import Heads, Outputs, Shapes, Streams, Tasks, masked_mean

HEAD_WIDTH = 64


class AttentionGRU(nn.Module):
    """`layers` of self-attention, then a bidirectional GRU (Li et al. 2022, eq. 3 to 10)."""

    def __init__(
        self,
        shapes: Shapes,
        tasks: Tasks,
        units: int = 64,
        layers: int = 2,
        heads: int = 2,
        dropout: float = 0.2,
        every_step: bool = True,
    ) -> None:
        super().__init__()
        self.every_step = every_step
        self.inputs = Inputs(shapes)
        self.project = nn.Linear(sum(self.inputs.widths), units, bias=False)
        self.attentions = nn.ModuleList(SelfAttention(units, heads, dropout) for _ in range(layers))
        self.norms = nn.ModuleList(nn.LayerNorm(units) for _ in range(layers))
        self.gru = Recurrence(nn.GRU, units, units, both_ways=True)
        self.hidden = dense(self.gru.width, HEAD_WIDTH, dropout)
        self.heads = Heads(HEAD_WIDTH, tasks)

    def forward(self, streams: Streams) -> Outputs:
        values, mask = side_by_side(self.inputs(streams))
        states = self.project(values)
        for attend, norm in zip(self.attentions, self.norms, strict=True):
            states = norm(states + attend(states, mask))
        states = self.gru(states, mask)
        return self.heads(self.hidden(states if self.every_step else masked_mean(states, mask)))


class BiLSTMFusion(nn.Module):
    """Late fusion: a small bidirectional LSTM over each signal's predictions (Li et al. 2022)."""

    def __init__(self, shapes: Shapes, tasks: Tasks, units: int = 6, every_step: bool = True) -> None:
        super().__init__()
        self.every_step = every_step
        self.inputs = Inputs(shapes)
        self.lstm = Recurrence(nn.LSTM, sum(self.inputs.widths), units, both_ways=True)
        self.heads = Heads(self.lstm.width, tasks)

    def forward(self, streams: Streams) -> Outputs:
        values, mask = side_by_side(self.inputs(streams))
        states = self.lstm(values, mask)
        return self.heads(states if self.every_step else masked_mean(states, mask))


class BaselineLSTM(nn.Module):
    """The organisers' baseline, which answers for a sequence from its final states.

    `bounded` adds the tanh that they use for stress, whose targets lie between -1 and 1.
    """

    def __init__(
        self,
        shapes: Shapes,
        tasks: Tasks,
        units: int = 64,
        layers: int = 1,
        both_ways: bool = False,
        dropout: float = 0.5,
        bounded: bool = False,
        every_step: bool = False,
    ) -> None:
        super().__init__()
        self.bounded, self.every_step = bounded, every_step
        self.inputs = Inputs(shapes)
        self.project = nn.Linear(sum(self.inputs.widths), units, bias=False)
        self.lstm = Recurrence(nn.LSTM, units, units, layers, both_ways, dropout=0.2)
        self.hidden = dense(self.lstm.width, HEAD_WIDTH, dropout)
        self.heads = Heads(HEAD_WIDTH, tasks)

    def forward(self, streams: Streams) -> Outputs:
        values, mask = side_by_side(self.inputs(streams))
        states = self.lstm(self.project(values), mask)
        outputs = self.heads(self.hidden(states if self.every_step else self.lstm.final(states, mask)))
        if self.bounded:
            outputs |= {task: outputs[task].tanh() for task in self.heads.layers}
        return outputs
