"""How a head looks, by measures that need no network. Each is a unit vector, compared by cosine."""

import cv2
import numpy as np

from mien.faces.face import CROP
from mien.faces.hog import CELL, CHANNELS, hog
from mien.tracks import Array

HEAD = np.s_[:160, 32:160]  # the face and hairline, in the picture that the mesh is shown
UPPER_FACE = 6  # rows of cells above the mouth
TEXTURE = UPPER_FACE * (CROP // CELL - 2) * CHANNELS


def _bins(low: float, high: float, count: int) -> Array:
    """Share each of the 256 levels among its nearest bins: (level, bin)."""
    levels = np.arange(256).clip(low, high)[:, None]
    shares = np.exp(-np.square((levels - np.linspace(low, high, count)) * (count - 1) / (high - low)))
    return (shares.round(3) / shares.sum(axis=1, keepdims=True)).astype(np.float32)


# Skin and hair fill only this part of YCrCb, which can therefore be divided finely.
LUMA, RED, BLUE = _bins(16, 240, 10), _bins(116, 176, 13), _bins(80, 140, 13)
PALETTE = LUMA.shape[1] * RED.shape[1] * BLUE.shape[1]


def unit(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(1e-9))


def palette(view: Array) -> Array:
    """Give the root of a head's colour histogram, which turning hardly changes. Zeros if it has no colour."""
    head = cv2.cvtColor(cv2.resize(view[HEAD], (16, 20)), cv2.COLOR_RGB2YCrCb)
    if cv2.meanStdDev(head)[1][1:].max() < 1:
        return np.zeros(PALETTE, np.float32)
    luma, red, blue = head.reshape(-1, 3).T
    hues = (RED[red, :, None] * BLUE[blue, None, :]).reshape(len(luma), -1)
    return np.sqrt(LUMA[luma].T @ hues / len(luma)).ravel()


def texture(crop: Array) -> Array:
    """Describe the edges of the brows, eyes and nose, which lighting hardly changes."""
    return unit(hog(crop[..., None])[:UPPER_FACE].ravel())
