"""Histograms of oriented gradients (Felzenszwalb et al. 2010, section 6), in the layout of OpenFace."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien.tracks import Array

CELL, DIRECTIONS, CHANNELS = 8, 18, 31
CLIP = 0.2


def hog(picture: Array) -> Array:
    """Describe a square colour picture by (row, column, 31), for all cells but the outermost."""
    cells = _histograms(picture)
    half = DIRECTIONS // 2
    unsigned = cells[..., :half] + cells[..., half:]
    blocks = sliding_window_view(np.square(unsigned).sum(axis=2), (2, 2)).sum(axis=(2, 3))
    # Each cell lies in four blocks of 2 by 2 cells, and is normalised by each.
    norms = np.stack([blocks[1:, 1:], blocks[:-1, 1:], blocks[1:, :-1], blocks[:-1, :-1]])
    both = np.concatenate([cells, unsigned], axis=2)[1:-1, 1:-1]
    clipped = np.minimum(both / np.sqrt(norms + 1e-4)[..., None], CLIP)  # (block, row, column, 27)
    texture = clipped[..., :DIRECTIONS].sum(axis=3).transpose(1, 2, 0) / np.sqrt(DIRECTIONS)
    return np.concatenate([clipped.sum(axis=0) / 2, texture], axis=2, dtype=np.float32)


def _histograms(picture: Array) -> Array:
    """Sum gradient strengths by (row, column, direction), each pixel shared among its four nearest cells."""
    size, planes = len(picture), picture.transpose(2, 0, 1).astype(np.float32, order="C")
    across, down = planes[:, 1:-1, 2:] - planes[:, 1:-1, :-2], planes[:, 2:, 1:-1] - planes[:, :-2, 1:-1]
    strongest = (across**2 + down**2).argmax(axis=0)[None]
    across, down = (np.take_along_axis(part, strongest, axis=0)[0] for part in (across, down))
    # A vertical gradient lies halfway between two directions, and goes to the earlier.
    direction = np.ceil(np.arctan2(down, across) * (DIRECTIONS / 2 / np.pi) - 0.5001).astype(int) % DIRECTIONS
    strength = np.zeros((size - 2, size - 2, DIRECTIONS), np.float32)
    np.put_along_axis(strength, direction[..., None], np.sqrt(across**2 + down**2)[..., None], axis=2)
    places = (np.arange(1, size - 1, dtype=np.float32) + 0.5) / CELL - 0.5
    shares = (1 - np.abs(places - np.arange(size // CELL, dtype=np.float32)[:, None])).clip(
        0
    )  # (cell, pixel)
    return shares @ np.tensordot(shares, strength, axes=1)
