"""DenseNet-121 (Huang et al. 2017) up to its pooled features, with the parameter names of torchvision."""

from collections import OrderedDict

import torch
from torch import Tensor, nn

BLOCKS = (6, 12, 24, 16)
GROWTH = 32


def named(**layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))


class DenseBlock(nn.ModuleDict):
    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        for index in range(layers):
            self[f"denselayer{index + 1}"] = named(
                norm1=nn.BatchNorm2d(width + index * GROWTH),
                relu1=nn.ReLU(inplace=True),
                conv1=nn.Conv2d(width + index * GROWTH, 4 * GROWTH, 1, bias=False),
                norm2=nn.BatchNorm2d(4 * GROWTH),
                relu2=nn.ReLU(inplace=True),
                conv2=nn.Conv2d(4 * GROWTH, GROWTH, 3, padding=1, bias=False),
            )

    def forward(self, maps: Tensor) -> Tensor:
        for layer in self.values():
            maps = torch.cat([maps, layer(maps)], dim=1)
        return maps


class DenseNet121(nn.Module):
    """Takes (batch, height, width, 3) RGB bytes and gives (batch, 1024)."""

    def __init__(self) -> None:
        super().__init__()
        width = 2 * GROWTH
        self.features = named(
            conv0=nn.Conv2d(3, width, 7, stride=2, padding=3, bias=False),
            norm0=nn.BatchNorm2d(width),
            relu0=nn.ReLU(inplace=True),
            pool0=nn.MaxPool2d(3, stride=2, padding=1),
        )
        for number, layers in enumerate(BLOCKS, start=1):
            self.features.add_module(f"denseblock{number}", DenseBlock(width, layers))
            width += layers * GROWTH
            if number < len(BLOCKS):
                # Pooling commutes with a 1 x 1 convolution, and leaves it a quarter of the work.
                transition = named(
                    norm=nn.BatchNorm2d(width),
                    relu=nn.ReLU(inplace=True),
                    pool=nn.AvgPool2d(2),
                    conv=nn.Conv2d(width, width // 2, 1, bias=False),
                )
                self.features.add_module(f"transition{number}", transition)
                width //= 2
        self.features.add_module("norm5", nn.BatchNorm2d(width))

    def forward(self, pictures: Tensor) -> Tensor:
        mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=pictures.device)
        pictures = ((pictures / 255 - mean) / deviation).permute(0, 3, 1, 2)
        return self.features(pictures).relu().mean((2, 3))
