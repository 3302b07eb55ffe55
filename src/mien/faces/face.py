"""One person's face in one frame: its crop, its quality, and whether it smiles or is covered."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mien.faces.mesh import STABLE, Pose, extent, framing, head_pose
from mien.faces.regions import Region
from mien.media.frame import Frame
from mien.models.decisions import sigmoid
from mien.models.graph import open_session
from mien.tracks import Array

CROP = 96
FRONTAL = Pose(0.0, 0.0, 0.0)
# Each measure's hopeless and good values. Quality rises in a line from one to the other.
SIDE = (16, 48)  # pixels; FER+ pictures have 48
TURN = (65, 30)  # degrees away from the camera
CONTRAST = (2, 10)  # standard deviation of grey levels
DETAIL = (0.15, 0.45)  # deviation of the Laplacian, over the contrast; 99% of FER+ pictures have 0.42
INSIDE = (0.6, 1.0)  # share of the stable points within the picture

SHRUNK = 48  # pixels, as in FER+
ATTRIBUTES = Path(__file__).parents[1] / "models" / "faces" / "attributes.onnx"


@dataclass(frozen=True, eq=False)
class Face:
    person: str
    frame: Frame = field(repr=False)
    box: tuple[float, float, float, float]  # left, top, width and height in pixels, within the frame
    crop: Array = field(repr=False)  # (CROP, CROP) uint8 grey, upright, framed as in FER+
    landmarks: Array | None = field(default=None, repr=False)  # None if the frame was given as a crop
    pose: Pose = FRONTAL
    quality: float = 1.0  # 0 to 1
    smile: float = 0.0  # probabilities
    cover: float = 0.0  # that the mouth is covered

    def cut(self, size: int, zoom_out: float = 1.0) -> Array:
        """Give the face in colour, framed as `crop` is or more widely."""
        if self.landmarks is None:
            return self.frame.resized((size, size))
        return framing(self.landmarks).scaled(zoom_out).cut(self.frame, size)


def given_face(frame: Frame, person: str) -> Face:
    """Take the whole picture as a face, unless it is blank."""
    crop = frame.resized((CROP, CROP), grey=True)
    box, quality = (0, 0, frame.width, frame.height), float(crop.std() > CONTRAST[0])
    return Face(person, frame, box, crop, None, FRONTAL, quality, *smile_and_cover(crop))


def measured_face(frame: Frame, landmarks: Array, person: str = "") -> Face:
    """A frame between two slots is only for measuring the mouth, so its face is not judged."""
    region, pose = framing(landmarks), head_pose(landmarks)
    crop = region.cut(frame, CROP, grey=True)
    left, top, right, bottom = extent(landmarks)
    left, top, right, bottom = max(left, 0), max(top, 0), min(right, frame.width), min(bottom, frame.height)
    judged = () if frame.between else (_quality(frame, landmarks, region, pose, crop), *smile_and_cover(crop))
    return Face(person, frame, (left, top, right - left, bottom - top), crop, landmarks, pose, *judged)


def _quality(frame: Frame, landmarks: Array, region: Region, pose: Pose, crop: Array) -> float:
    """Judge a face by its worst side."""
    stable = landmarks[STABLE, :2]
    inside = ((stable >= 0) & (stable < (frame.width, frame.height))).all(axis=1).mean()
    # The eyes, nose and mouth at FER+'s resolution: the outline would stay sharp-edged in a blurred face.
    middle = cv2.resize(crop[24:84, 18:78], (30, 30), interpolation=cv2.INTER_AREA)
    contrast = cv2.meanStdDev(middle)[1].item()
    detail = cv2.meanStdDev(cv2.Laplacian(middle, cv2.CV_16S)[1:-1, 1:-1])[1].item() / (contrast + 1)
    measures = (
        (region.side, SIDE),
        (max(abs(pose.yaw), abs(pose.pitch)), TURN),
        (contrast, CONTRAST),
        (detail, DETAIL),
        (inside, INSIDE),
    )
    return float(max(0, min(1, *((value - bad) / (good - bad) for value, (bad, good) in measures))))


def shrunk(crop: Array) -> Array:
    return cv2.resize(crop, (SHRUNK, SHRUNK), interpolation=cv2.INTER_AREA).astype(np.float32)


def smile_and_cover(crop: Array) -> tuple[float, float]:
    """Give the probabilities that a grey, upright face smiles, and that its mouth is covered."""
    (logits,) = _session().run(None, {"face": shrunk(crop)[None]})[0]
    smile, cover = sigmoid(logits).tolist()
    return smile, cover


@cache
def _session() -> Any:
    return open_session(ATTRIBUTES)
