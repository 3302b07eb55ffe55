"""Telling voices apart by clustering their prints."""

import numpy as np

from mien.tracks import Array

ALIKE = 0.3


def tell_apart(prints: Array, seconds: Array, speakers: int | None = None) -> Array:
    return np.zeros(len(prints), int)
