"""An image backbone, tuned on single grey face crops."""

import torch
from torch import nn
from torch.nn import functional
from transformers import AutoConfig, AutoModel

from mien.networks.streams import Heads, Outputs, Shapes, Streams, Tasks


class PictureNetwork(nn.Module):
    """A ResNet, which `blocks` may cut short, or a vision transformer, on crops resized to `size`."""

    calibrated_module = "backbone"

    def __init__(
        self,
        shapes: Shapes,
        tasks: Tasks,
        backbone: str = "microsoft/resnet-18",
        size: int = 96,
        coarsen: int = 2,
        blocks: int = 4,
        width: int | None = None,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        config = AutoConfig.from_pretrained(backbone)
        self.convolutional, self.size = config.model_type == "resnet", size
        self.coarsen = coarsen
        if self.convolutional:
            config.depths, config.hidden_sizes = config.depths[:blocks], config.hidden_sizes[:blocks]
        self.backbone = AutoModel.from_pretrained(backbone, config=config, dtype=torch.float32)
        if self.convolutional:
            # Three equal channels give what one gives through the summed filters, at a third of the cost.
            first = self.backbone.embedder.embedder.convolution
            first.weight = nn.Parameter(first.weight.data.sum(1, keepdim=True))
            first.in_channels = self.backbone.embedder.num_channels = 1
        self.backbone.to(memory_format=torch.channels_last)
        pooled = config.hidden_sizes[-1] if self.convolutional else 2 * config.hidden_size
        self.project = (
            nn.Sequential(nn.Linear(pooled, width), nn.BatchNorm1d(width)) if width else nn.Identity()
        )
        self.dropout = nn.Dropout(dropout)
        self.heads = Heads(width or pooled, tasks)

    def forward(self, streams: Streams) -> Outputs:
        (crops,) = streams.values()
        # FER+ has 48 pixels a side. With finer detail, a network could tell video from it and learn which
        # expressions the videos lack.
        pictures = functional.avg_pool2d(crops.values.float(), self.coarsen)  # the one step is the channel
        pictures = pictures - pictures.mean((2, 3), keepdim=True)
        pictures = pictures / ((pictures**2).mean((2, 3), keepdim=True) + 25).sqrt()
        pictures = functional.interpolate(pictures, (self.size, self.size), mode="bilinear")
        states = self.backbone(
            pictures if self.convolutional else pictures.expand(-1, 3, -1, -1)
        ).last_hidden_state
        pooled = states.mean((2, 3)) if self.convolutional else torch.cat([states[:, 0], states.mean(1)], -1)
        return self.heads(self.dropout(self.project(pooled)))
