"""Telling a living face from a picture of one, which may move but never changes shape."""

import math

import cv2
import numpy as np

from mien.faces.face import CROP
from mien.tracks import Array

# The brows, eyes and mouth, in a crop of half the size.
TOP, LEFT, HEIGHT, WIDTH = 10, 10, 34, 28
EVERYWHERE = np.ones((CROP // 2, CROP // 2), np.uint8)
STEPS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 1e-4)


def softened(crop: Array) -> Array:
    """Smooth a crop, to take out the camera's and the codec's noise."""
    return cv2.GaussianBlur(cv2.resize(crop, None, fx=0.5, fy=0.5).astype(np.float32), (0, 0), 1)


def has_changed(before: Array, after: Array, side: float) -> bool:
    """Compare softened crops of a face `side` pixels wide, after undoing any movement of the camera."""
    template = before[TOP : TOP + HEIGHT, LEFT : LEFT + WIDTH]
    start = np.array([[1, 0, LEFT], [0, 1, TOP]], np.float32)
    try:
        # Its own smoothing is turned off: it bends the template's edges, and so the fit.
        _, matrix = cv2.findTransformECC(template, after, start, cv2.MOTION_AFFINE, STEPS, EVERYWHERE, 1)
    except cv2.error:  # They are too unlike to be laid over each other.
        return True
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    laid = cv2.warpAffine(after, matrix, (WIDTH, HEIGHT), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    difference = _standard(laid) - _standard(template)
    # Just above what noisy, shaken, compressed films of still pictures give. Small faces give more.
    return math.sqrt(cv2.blur(difference * difference, (5, 5)).max()) > 0.13 + 7 / side


def _standard(picture: Array) -> Array:
    mean, deviation = (value.item() for value in cv2.meanStdDev(picture))
    return (picture - mean) / (deviation + 1e-3)
