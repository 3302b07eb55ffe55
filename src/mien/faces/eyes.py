"""Where an eye looks and how open it is, by MediaPipe's iris network."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from mien.faces.mesh import LEFT_EYE, RIGHT_EYE
from mien.faces.regions import Region
from mien.media.frame import Frame
from mien.models.assets import asset
from mien.models.lite import Lite
from mien.tracks import Array

SIZE, MARGIN = 64, 2.3  # as in MediaPipe's iris graph
# Among the points of that network's outline.
CORNERS, LOWER_LID, UPPER_LID = [0, 8], [3, 4, 5], [11, 12, 13]


class Eye(NamedTuple):
    """In widths of the eye."""

    gaze_x: float  # the iris from the middle of the eye, towards the picture's right
    gaze_y: float  # and downwards
    opening: float  # the eye aspect ratio (Soukupova and Cech 2016)


def eye_view(frame: Frame, landmarks: Array, right: bool) -> Array:
    """Cut out the eye on the picture's left or right, upright."""
    corners = landmarks[RIGHT_EYE if right else LEFT_EYE]
    (x, y, _), (across, down, _) = corners.mean(axis=0), corners[1] - corners[0]
    return Region(x, y, MARGIN * math.hypot(across, down), math.atan2(down, across)).cut(frame, SIZE)


def measure_eye(view: Array, right: bool) -> Eye:
    """Measure an `eye_view`. The network knows one side: the other is mirrored."""
    mirror = -1 if right else 1
    outline, iris = _network().run(view[:, ::mirror] * np.float32(1 / 255))
    outline = outline.reshape(-1, 3)[:, :2]
    outer, inner = outline[CORNERS]
    width = math.dist(outer, inner)
    gaze_x, gaze_y = (iris[0, :2] - (outer + inner) / 2) / width
    return Eye(mirror * gaze_x, gaze_y, (outline[LOWER_LID, 1] - outline[UPPER_LID, 1]).mean() / width)


@cache
def _network() -> Lite:
    return Lite(asset("iris"))
