"""The temporal model for visual features of Ryumina et al. 2023, section 4.2."""

from torch import Tensor, nn

from mien.networks.inputs import Inputs, dense, side_by_side
from mien.networks.sequences import Recurrence, plain_attention
from mien.networks.streams import Heads, Outputs, Shapes, Streams, Tasks, masked_mean


class FormerEncoder(nn.Module):
    """Turn a sequence into one vector of `lstm` entries. The three widths are the rows of table 2."""

    def __init__(self, inputs: int, width: int, lstm: int, block: int, dropout: float) -> None:
        super().__init__()
        self.embed = dense(inputs, width, dropout)
        self.lstm = Recurrence(nn.LSTM, width, lstm, both_ways=True)
        self.attention_norm = nn.LayerNorm(lstm)
        self.block = nn.Sequential(dense(lstm, block, dropout), nn.Linear(block, lstm))
        self.block_norm = nn.LayerNorm(lstm)

    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        forward, backward = self.lstm(self.embed(values), mask).chunk(2, -1)
        states = forward + backward  # eq. 1
        states = self.attention_norm(states + plain_attention(states, mask))
        return masked_mean(self.block_norm(states + self.block(states)), mask)


class BiLSTMFormer(nn.Module):
    """Read a sequence of feature vectors. Several inputs must be aligned, and are joined step by step."""

    def __init__(
        self,
        shapes: Shapes,
        tasks: Tasks,
        width: int = 256,
        lstm: int = 256,
        block: int = 256,
        dropout: float = 0.2,
    ) -> None:
        super().__init__()
        self.inputs = Inputs(shapes)
        self.encoder = FormerEncoder(sum(self.inputs.widths), width, lstm, block, dropout)
        self.heads = Heads(lstm, tasks)

    def forward(self, streams: Streams) -> Outputs:
        return self.heads(self.encoder(*side_by_side(self.inputs(streams))))
