"""Head pose, gaze and face shape from MediaPipe's landmarks, with no other program."""

import math

import numpy as np

from mien.faces.eyes import eye_view, measure_eye
from mien.faces.face import Face
from mien.faces.mesh import LEFT_EYE, RIGHT_EYE, framing, head_axes
from mien.features.catalogue import Extractor, FeatureSet
from mien.tracks import Array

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


def geometry(face: Face) -> Array:
    """Give the values of COLUMNS, or NaN for a face without landmarks."""
    landmarks, frame = face.landmarks, face.frame
    if landmarks is None:
        return np.full(len(COLUMNS), np.nan, np.float32)
    region = framing(landmarks)
    place = region.x / frame.width, region.y / frame.height, region.side / frame.height
    eyes = (measure_eye(eye_view(frame, landmarks, right), right) for right in (False, True))
    gaze = [value for eye in eyes for value in (eye.gaze_x, eye.gaze_y)]
    own = landmarks @ head_axes(landmarks).T / math.dist(landmarks[LEFT_EYE[0]], landmarks[RIGHT_EYE[1]])
    shape = [own[end, axis] - own[start, axis] for axis, start, end in MEASURES.values()]
    return np.array([*face.pose, *place, *gaze, *shape], np.float32)


def load() -> Extractor:
    return Extractor(lambda faces: np.stack([geometry(face) for face in faces]), COLUMNS)


GEOMETRY = FeatureSet("Head pose, gaze and face shape", "face", "faces", (len(COLUMNS),), load)
