"""The pooled last block of the VGGFace2 ResNet-50, from its makers' weights."""

from pathlib import Path

import numpy as np

from mien.errors import MienError, needs_extra
from mien.features.catalogue import Extractor, FeatureSet
from mien.features.frozen import frozen

SIZE = 224
# Its training pictures were detector boxes widened by 0.3, of which it saw seven eighths.
ZOOM_OUT = 1.3 * 7 / 8


def load(weights: str = "", device: str = "") -> Extractor:
    if not Path(weights).is_file():
        raise MienError(
            f"The vggface2 set needs its makers' weights{weights and f', and there is no {weights}'}. "
            "Set `weights` to resnet50_ft from https://github.com/cydonia999/VGGFace2-pytorch."
        )
    with needs_extra("features"):
        from mien.networks.face_resnet import FaceResNet

    embed = frozen(FaceResNet(weights), device, lambda maps: maps.mean((2, 3)))
    return Extractor(lambda faces: embed(np.stack([face.cut(SIZE, ZOOM_OUT) for face in faces], dtype="f4")))


VGGFACE2 = FeatureSet(
    summary="The VGGFace2 ResNet-50's face embedding",
    signal="face",
    reads="faces",
    shape=(2048,),
    load=load,
    needs="features extra; its makers' checkpoint as `weights`",
)
