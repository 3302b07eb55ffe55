"""Head pose, gaze and face shape from MediaPipe's landmarks, with no other program."""

import numpy as np

from mien.faces.geometry import COLUMNS, Geometry
from mien.features.catalogue import Extractor, FeatureSet


def load() -> Extractor:
    geometry = Geometry()
    return Extractor(lambda faces: np.stack([geometry.measure(face) for face in faces]), COLUMNS)


GEOMETRY = FeatureSet("Head pose, gaze and face shape", "face", "faces", (len(COLUMNS),), load)
