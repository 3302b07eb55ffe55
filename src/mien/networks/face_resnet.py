"""ResNet-50 with the weights of EmoAffectNet, of VGGFace2, or of any ResNet in the transformers format."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import ResNetConfig, ResNetModel

from mien.errors import MienError
from mien.networks.checkpoints import read_weights

FILE_TYPES = (".pt", ".pth", ".pkl", ".safetensors")
SOURCES = (
    "EmoAffectNet's are at github.com/ElenaRyumina/EMO-AffectNetModel, "
    "and VGGFace2's at github.com/cydonia999/VGGFace2-pytorch."
)
# Red, green, blue, on a scale of 255.
VGGFACE2_MEAN = (131.0912, 103.8827, 91.4953)
IMAGENET_MEAN, IMAGENET_DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)


@dataclass(frozen=True)
class Release:
    """How a maker names the layers, as (convolution, norm), and how their network differs from the others."""

    stem: tuple[str, str]
    block: str
    layers: tuple[tuple[str, str], ...]  # a block's three, then its shortcut
    first_stage: int = 1
    first_block: int = 0
    bgr: bool = True
    keras: bool = False  # converted from Keras, with its padding, pooling and epsilon


RELEASES = (
    # EmoAffectNet
    Release(
        ("conv_layer_s2_same", "batch_norm1"),
        "layer{stage}.{block}.",
        (*((f"conv{n}", f"batch_norm{n}") for n in "123"), ("i_downsample.0", "i_downsample.1")),
        keras=True,
    ),
    # VGGFace2, resnet50_ft_weight.pkl
    Release(
        ("conv1", "bn1"),
        "layer{stage}.{block}.",
        (*((f"conv{n}", f"bn{n}") for n in "123"), ("downsample.0", "downsample.1")),
    ),
    # VGGFace2, resnet50_ft_dag.pth
    Release(
        ("conv1_7x7_s2", "conv1_7x7_s2_bn"),
        "conv{stage}_{block}_",
        tuple((name, f"{name}_bn") for name in ("1x1_reduce", "3x3", "1x1_increase", "1x1_proj")),
        first_stage=2,
        first_block=1,
        bgr=False,
    ),
)


class FaceResNet(nn.Module):
    """Turn (picture, height, width, RGB) from 0 to 255 into the last block's maps (picture, channel, y, x).

    `backbone` is a maker's weights file, or a hub name or folder.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, backbone: str) -> None:
        super().__init__()
        if Path(backbone).suffix.lower() in FILE_TYPES:
            self.resnet = _from_file(Path(backbone).expanduser())
            mean, deviation = VGGFACE2_MEAN, (1.0, 1.0, 1.0)
        else:
            self.resnet = _from_hub(backbone)
            mean, deviation = IMAGENET_MEAN, IMAGENET_DEVIATION
        self.register_buffer("mean", torch.tensor(mean))
        self.register_buffer("deviation", torch.tensor(deviation))
        self.width: int = self.resnet.config.hidden_sizes[-1]
        self.eval()

    def train(self, mode: bool = True) -> "FaceResNet":
        # The norms keep the makers' statistics: a few people's frames, some of them padding, are no sample.
        return super().train(False)

    def forward(self, pictures: Tensor) -> Tensor:
        pixels = ((pictures - self.mean) / self.deviation).permute(0, 3, 1, 2)
        return self.resnet(pixels).last_hidden_state


def _from_hub(name: str) -> Any:
    try:
        return ResNetModel.from_pretrained(name, use_safetensors=True, dtype=torch.float32)
    except OSError as error:
        raise MienError(f"'{name}' is no ResNet on the hub or on disk ({error}). {SOURCES}") from error


def _from_file(path: Path) -> Any:
    if not path.is_file():
        raise MienError(f"The weights file {path} does not exist. {SOURCES}")
    weights = read_weights(path)
    resnet: Any = ResNetModel(ResNetConfig(downsample_in_bottleneck=True))
    wanted = {name: value.shape for name, value in resnet.state_dict().items() if value.ndim}
    # VGGFace2's SE-ResNet-50 has all the same layers, and these besides.
    squeezed = any(re.search(r"1x1_down|conv4\.", name) for name in weights)
    for release in RELEASES:
        found = {
            name: weights[theirs] for name in wanted if (theirs := _their_name(name, release)) in weights
        }
        if {name: value.shape for name, value in found.items()} == wanted and not squeezed:
            resnet.load_state_dict(found, strict=False)
            _match(resnet, release)
            return resnet
    raise MienError(f"{path} holds neither EmoAffectNet's ResNet-50 nor VGGFace2's. {SOURCES}")


def _their_name(name: str, release: Release) -> str:
    *_, kind, field = name.split(".")
    which = ("convolution", "normalization").index(kind)
    if name.startswith("embedder"):
        return f"{release.stem[which]}.{field}"
    stage, block, layer = (*map(int, re.findall(r"\d+", name)), -1)[:3]
    prefix = release.block.format(stage=stage + release.first_stage, block=block + release.first_block)
    return f"{prefix}{release.layers[layer][which]}.{field}"


def _match(resnet: Any, release: Release) -> None:
    """Make the stem and the norms work as the maker's do."""
    stem = resnet.embedder.embedder.convolution
    resnet.embedder.pooler = nn.MaxPool2d(3, 2, ceil_mode=not release.keras)
    if release.bgr:
        stem.weight.data = stem.weight.data.flip(1)
    if release.keras:
        stem.padding = (0, 0)
        resnet.embedder.embedder.convolution = nn.Sequential(nn.ZeroPad2d((2, 3, 2, 3)), stem)
        for module in resnet.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eps = 1e-3
