"""A BERT-style encoder, tuned on short texts."""

import torch
from torch import nn
from transformers import AutoModel

from mien.networks.streams import Heads, Outputs, Shapes, Streams, Tasks, masked_mean


class TextNetwork(nn.Module):
    """Takes token ids padded with zeros, and averages the last layer over the tokens."""

    def __init__(
        self,
        shapes: Shapes,
        tasks: Tasks,
        backbone: str = "sentence-transformers/all-MiniLM-L6-v2",
        layers: int = 6,
    ) -> None:
        super().__init__()
        self.backbone = AutoModel.from_pretrained(
            backbone, num_hidden_layers=layers, add_pooling_layer=False, dtype=torch.float32
        )
        self.norm = nn.LayerNorm(self.backbone.config.hidden_size)
        self.heads = Heads(self.backbone.config.hidden_size, tasks)

    def forward(self, streams: Streams) -> Outputs:
        (tokens,) = streams.values()
        ids = tokens.values[:, 0].long()
        # The layers are called directly, since the library's own masking does not trace to ONNX.
        states, bias = self.backbone.embeddings(ids), torch.where(ids != 0, 0.0, -1e4)[:, None, None]
        for layer in self.backbone.encoder.layer:
            states = layer(states, bias)
        return self.heads(self.norm(masked_mean(states, ids != 0)))
