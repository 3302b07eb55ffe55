"""Colour pictures of the face and the upper body: the inputs of EmoFF and EmoSF (Ryumina et al. 2023)."""

import numpy as np

from mien.errors import MienError
from mien.faces.masks import Selfies
from mien.features.catalogue import Extractor, FeatureSet

SIZE = 224
SIZES = range(16, 1025)


def load_faces(size: int = SIZE) -> Extractor:
    _check(size)
    return Extractor(lambda faces: np.stack([face.cut(size) for face in faces]))


def load_selfies(size: int = SIZE) -> Extractor:
    _check(size)
    selfies = Selfies()
    return Extractor(lambda faces: np.stack([selfies.cut(face, size) for face in faces]))


def _check(size: int) -> None:
    if size not in SIZES:
        raise MienError(f"A picture's size cannot be {size}. Give {SIZES[0]} to {SIZES[-1]} pixels.")


FACE_RGB = FeatureSet("Upright colour pictures of the face", "face", "faces", (SIZE, SIZE, 3), load_faces)
SELFIE_RGB = FeatureSet("The upper body in colour, on black", "face", "faces", (SIZE, SIZE, 3), load_selfies)
