"""Grey pictures of the face, upright and framed as in FER+."""

from collections.abc import Sequence

import numpy as np

from mien.faces.face import CROP, Face
from mien.features.catalogue import Extractor, FeatureSet
from mien.tracks import Array


def crops(faces: Sequence[Face]) -> Array:
    return np.stack([face.crop for face in faces])


FACE_CROPS = FeatureSet(
    "Grey, upright pictures of the face", "face", "faces", (CROP, CROP), lambda: Extractor(crops)
)
