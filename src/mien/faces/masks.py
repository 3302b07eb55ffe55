"""Pictures of a face, or of its owner's upper body, with all else black."""

import cv2
import numpy as np

from mien.faces.face import Face
from mien.faces.mesh import framing
from mien.faces.regions import Region
from mien.media.frame import scaling
from mien.models.assets import asset
from mien.models.lite import Lite
from mien.tracks import Array

# How far a selfie reaches from the middle of the face, in sides of its crop: left, up, right, down.
SELFIE_REACH = np.array([-2.0, -1.1, 2.0, 3.5])
SELFIE_SIZE = 256


def masked(picture: Array, region: Region, landmarks: Array) -> Array:
    """Blacken what lies outside the face, in a picture that was cut from `region`."""
    inverse = cv2.invertAffineTransform(region.matrix(len(picture)))
    outline = cv2.convexHull((landmarks[:, :2] @ inverse[:, :2].T + inverse[:, 2]).round().astype(np.int32))
    mask = cv2.fillConvexPoly(np.zeros(picture.shape[:2], np.uint8), outline, (1,))
    return cv2.copyTo(picture, mask)


class Selfies:
    """MediaPipe's selfie segmentation, on the part of the frame around one face."""

    def __init__(self) -> None:
        self.network = Lite(asset("selfie"))

    def cut(self, face: Face, size: int) -> Array:
        frame, low, high = face.frame, np.zeros(2), np.array([face.frame.width, face.frame.height])
        middle = high / 2
        if face.landmarks is not None:
            region = framing(face.landmarks)
            middle = np.array([region.x, region.y]).clip(0, high - 1)
            low, high = (middle + region.side * SELFIE_REACH.reshape(2, 2)).clip(0, high)
        matrix = scaling(*(high - low) / SELFIE_SIZE)[:2]
        matrix[:, 2] += low
        picture = frame.warp(matrix, (SELFIE_SIZE, SELFIE_SIZE), replicate=True)
        (people,) = self.network.run(picture * np.float32(1 / 255))
        _, parts = cv2.connectedComponents((people[0] > 0.5).astype(np.uint8))
        # A neighbour who does not touch this person is background too.
        column, row = ((middle - low) / (high - low) * SELFIE_SIZE).astype(int)
        own = (parts == parts[row, column]) if parts[row, column] else parts > 0
        return cv2.resize(picture * own[..., None], (size, size), interpolation=cv2.INTER_AREA)
