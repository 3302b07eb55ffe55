"""Where each face is in the picture."""

from collections.abc import Sequence

import numpy as np

from mien.faces.face import Face
from mien.features.catalogue import Extractor, FeatureSet
from mien.tracks import Array

COLUMNS = ("x", "y", "width", "height")


def boxes(faces: Sequence[Face]) -> Array:
    return np.array(
        [np.divide(face.box, (face.frame.width, face.frame.height) * 2) for face in faces], np.float32
    )


FACE_BOX = FeatureSet(
    "The face's box, in shares of the picture",
    "face",
    "faces",
    (len(COLUMNS),),
    lambda: Extractor(boxes, COLUMNS),
)
