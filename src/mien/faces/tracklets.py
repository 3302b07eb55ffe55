"""What is learnt about one face while it stays in sight, such as whether it is only a picture of one."""

import math
from collections import deque
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from mien.cores import thread_pool
from mien.faces.appearance import Appearance
from mien.faces.face import CROP, Face
from mien.faces.recognition import Recognizer
from mien.faces.regions import Region
from mien.tracks import Array

# Only 0.2% of pairs of CREMA-D actors, who share a backdrop and a shirt, are more alike by each.
SAME_COLOURS, SAME_TEXTURE = 0.96, 0.91
# A dissolve changes a face slowly, so each is also held against the one this many frames before.
DISSOLVE, SAME_COLOURS_LATER = 6, 0.92
MOST_PORTRAITS = 6
LIVELY = 12  # changes of shape after which a face that changes often is not watched any more

# The brows, eyes and mouth, in a crop of half the size.
TOP, LEFT, HEIGHT, WIDTH = 10, 10, 34, 28
EVERYWHERE = np.ones((CROP // 2, CROP // 2), np.uint8)
STEPS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 1e-4)


class Tracklet:
    def __init__(self, name: str, time: float, region: Region, recognizer: Recognizer) -> None:
        self.name, self.recognizer = name, recognizer
        self.start = self.end = time
        self.first = self.region = region
        self.velocity = (0.0, 0.0)  # pixels a second
        self.frames = 0  # those in which the face could be read
        self.seconds = 0.0
        self.changes = 0
        self.scene_moved = False
        self._looks: deque[Appearance] = deque(maxlen=DISSOLVE)
        self._shape: Array | None = None
        self._unconfirmed = False
        self._portraits: list[Any] = []
        self._stride = 1
        self._faceprint: Array | Future[Array] | None = None

    def is_replaced(self, look: Appearance) -> bool:
        """Say whether a cut or a dissolve has put another face in this one's place."""
        earlier, last = self._looks[0], self._looks[-1]
        if look.palette @ last.palette < SAME_COLOURS and look.texture @ last.texture < SAME_TEXTURE:
            return True
        # Without colour, a dissolve cannot be told from a turn of the head.
        return bool(
            0 < look.palette @ earlier.palette < SAME_COLOURS_LATER
            and look.texture @ earlier.texture < SAME_TEXTURE
        )

    def extend(self, face: Face, look: Appearance, region: Region) -> None:
        if (elapsed := face.frame.time - self.end) > 0:
            self.velocity = (region.x - self.region.x) / elapsed, (region.y - self.region.y) / elapsed
        self.end, self.region = face.frame.time, region
        self._looks.append(look)
        if face.quality:
            self._sample(face, look)
            self._watch(face)
            self.frames += 1
            self.seconds += face.frame.slot.end - face.frame.slot.start

    def heading(self, time: float) -> Region:
        """Where the face would be had it kept moving."""
        across, down = (speed * (time - self.end) for speed in self.velocity)
        return replace(self.region, x=self.region.x + across, y=self.region.y + down)

    def faceprint(self) -> Array:
        if self._faceprint is None:
            self._faceprint = self.recognizer.embed(self._portraits)
        elif isinstance(self._faceprint, Future):
            self._faceprint = self._faceprint.result()
        return self._faceprint

    def release(self) -> None:
        """Keep no pictures of a face that is out of sight. Another thread makes its faceprint of them."""
        if self._portraits and self._faceprint is None:
            self._faceprint = thread_pool().submit(self.recognizer.embed, self._portraits)
        self._portraits, self._shape = [], None
        self._looks.clear()

    def _sample(self, face: Face, look: Appearance) -> None:
        """Keep a few portraits, evenly spread however long the tracklet grows."""
        if self.frames % self._stride == 0:
            self._portraits.append(self.recognizer.portrait(face, look))
            self._faceprint = None
            if len(self._portraits) > MOST_PORTRAITS:
                self._portraits, self._stride = self._portraits[::2], 2 * self._stride

    def _watch(self, face: Face) -> None:
        """Count changes of shape, but for the first and last steps, where a passer-by may hide a poster."""
        if self.changes >= max(LIVELY, self.frames / 10):
            return
        self.changes += self._unconfirmed
        shape = softened(face.crop)
        before = self._shape if self.frames > 1 else None
        self._unconfirmed = before is not None and has_changed(before, shape, max(face.box[2:]))
        if before is None or self._unconfirmed:
            self._shape = shape


def softened(crop: Array) -> Array:
    """Smooth a crop, to take out the camera's and the codec's noise."""
    return cv2.GaussianBlur(cv2.resize(crop, None, fx=0.5, fy=0.5).astype(np.float32), (0, 0), 1)


def has_changed(before: Array, after: Array, side: float) -> bool:
    """Compare softened crops of a face `side` pixels wide, after undoing any movement of the camera.

    A picture of a face may move, but never changes shape.
    """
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
