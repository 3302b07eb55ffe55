"""Head pose, gaze and the shape of the face, as a few named numbers."""

import math

import numpy as np

from mien.faces.face import Face
from mien.faces.mesh import LEFT_EYE, RIGHT_EYE, framing, head_axes
from mien.faces.regions import Region
from mien.media.frame import Frame
from mien.models.assets import asset
from mien.models.lite import Lite
from mien.tracks import Array

EYE_SIZE, EYE_MARGIN = 64, 2.3  # as in MediaPipe's iris graph
EYE_CORNERS = [0, 8]  # among the points of that network's outline
RIGHT, DOWN = 0, 1
# Name -> the head's axis along which it is measured, and the landmarks that it runs from and to.
MEASURES = {
    "left_inner_brow": (DOWN, 107, 133),
    "right_inner_brow": (DOWN, 336, 362),
    "left_outer_brow": (DOWN, 70, 33),
    "right_outer_brow": (DOWN, 300, 263),
    "brow_gap": (RIGHT, 55, 285),
    "left_eye_opening": (DOWN, 159, 145),
    "right_eye_opening": (DOWN, 386, 374),
    "left_cheek": (DOWN, 33, 50),
    "right_cheek": (DOWN, 263, 280),
    "nose_length": (DOWN, 168, 2),
    "nose_width": (RIGHT, 129, 358),
    "upper_lip_drop": (DOWN, 2, 0),
    "upper_lip_thickness": (DOWN, 0, 13),
    "lower_lip_thickness": (DOWN, 14, 17),
    "mouth_opening": (DOWN, 13, 14),
    "mouth_width": (RIGHT, 61, 291),
    "left_mouth_corner": (DOWN, 61, 13),
    "right_mouth_corner": (DOWN, 291, 13),
    "chin_height": (DOWN, 17, 152),
    "jaw_drop": (DOWN, 2, 152),
    "jaw_shift": (RIGHT, 2, 152),
}
COLUMNS = (
    *("yaw", "pitch", "roll", "x", "y", "size"),
    *("left_gaze_x", "left_gaze_y", "right_gaze_x", "right_gaze_y"),
    *MEASURES,
)


class Geometry:
    def __init__(self) -> None:
        self.iris = Lite(asset("iris"))

    def measure(self, face: Face) -> Array:
        """Give the values of COLUMNS, or NaN for a face without landmarks."""
        landmarks, frame = face.landmarks, face.frame
        if landmarks is None:
            return np.full(len(COLUMNS), np.nan, np.float32)
        region = framing(landmarks)
        place = region.x / frame.width, region.y / frame.height, region.side / frame.height
        left, right = self._gaze(frame, landmarks[LEFT_EYE], 1), self._gaze(frame, landmarks[RIGHT_EYE], -1)
        own = landmarks @ head_axes(landmarks).T / math.dist(landmarks[LEFT_EYE[0]], landmarks[RIGHT_EYE[1]])
        shape = [own[end, axis] - own[start, axis] for axis, start, end in MEASURES.values()]
        return np.array([*face.pose, *place, *left, *right, *shape], np.float32)

    def _gaze(self, frame: Frame, corners: Array, mirror: int) -> tuple[float, float]:
        """Place the iris from the middle of the eye, in eye widths. The network knows only one side's eye."""
        (x, y, _), (across, down, _) = corners.mean(axis=0), corners[1] - corners[0]
        region = Region(x, y, EYE_MARGIN * math.hypot(across, down), math.atan2(down, across))
        outline, iris = self.iris.run(region.cut(frame, EYE_SIZE)[:, ::mirror] * np.float32(1 / 255))
        outer, inner = outline.reshape(-1, 3)[EYE_CORNERS, :2]
        right, below = (iris[0, :2] - (outer + inner) / 2) / math.dist(outer, inner)
        return mirror * right, below
