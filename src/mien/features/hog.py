"""OpenFace's HOG descriptor, of the face as mien aligns and masks it."""

from collections.abc import Sequence

import numpy as np

from mien.faces.face import Face
from mien.faces.hog import CELL, CHANNELS, hog
from mien.faces.masks import masked
from mien.faces.mesh import framing
from mien.features.catalogue import Extractor, FeatureSet
from mien.tracks import Array

SIZE = 112
# Where OpenFace's aligned picture lies within mien's crop, measured on one of its own.
DROP, ZOOM_OUT = 0.104, 0.954


def aligned(face: Face) -> Array:
    if face.landmarks is None:
        return face.cut(SIZE)
    region = framing(face.landmarks).shifted(0, DROP).scaled(ZOOM_OUT)
    return masked(region.cut(face.frame, SIZE, replicate=False), region, face.landmarks)


def describe(faces: Sequence[Face]) -> Array:
    # OpenFace holds blue first, which decides ties between the colours' gradients.
    return np.stack([hog(aligned(face)[..., ::-1]).ravel() for face in faces])


HOG = FeatureSet(
    summary="Histograms of oriented gradients of the aligned face",
    signal="face",
    reads="faces",
    shape=((SIZE // CELL - 2) ** 2 * CHANNELS,),
    load=lambda: Extractor(describe),
)
