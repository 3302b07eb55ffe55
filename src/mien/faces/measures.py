"""A face's smile, brows, eyes and direction, also against the person's resting face, and its mouth."""

import math
from collections.abc import Callable
from functools import cache, partial

import cv2
import numpy as np

from mien.faces.eyes import eye_view, measure_eye
from mien.faces.face import Face
from mien.faces.mesh import BRIDGE, LEFT_EYE, NOSE_BASE, RIGHT_EYE, head_axes
from mien.tracks import Array

# Brows and eyes are not measured in a face that is narrower, in pixels, or turned further, in degrees.
SMALLEST, FURTHEST = 48, 35

BROWS, INNER_BROWS = [105, 334, 52, 282, 66, 296, 65, 295], [107, 55, 336, 285]
# The figures below are medians and regressions over the videos of 72 CREMA-D actors and about 60 other
# people. Distances are in spans of the eyes' outer corners. A pair is for the brows' height above the eyes,
# and for the inner brows' height plus the gap between them.
USUAL_BROWS = np.array([0.227, 0.478])
# What a degree of looking up, and of turning aside, seems to add to them.
BROWS_BY_PITCH, BROWS_BY_YAW = np.array([-0.0009, -0.0013]), np.array([-0.0005, -0.0011])
USUAL_PITCH = 6.0  # degrees, of a head that is level with the camera
# How far resting brows differ between people, and how far an expression moves them, as deviations.
BETWEEN_PEOPLE, BY_EXPRESSION = 0.034, 0.03
EXPRESSION_LASTS = 5.0  # seconds
BROW_RANGE = (0.008, 0.06)  # from the mesh's jitter to what 1% of acted frames reach

OPENING_RANGE, USUAL_OPENING = (0.13, 0.21), 0.33  # shut and open, and the median
# In widths of the eye: where the iris is when a level head looks at the camera, and how far a degree of
# turning the head moves it if the gaze stays. An eyeball's radius is 0.42 of that width.
IRIS_OUTWARD, IRIS_UP, IRIS_BY_YAW, EYEBALL = 0.058, 0.07, -0.002, 0.42
# Degrees from the camera at which the head, or the gaze, takes `facing` down to 0.6.
HEAD_SPREAD, GAZE_SPREAD = 30, 25
# The iris network costs as much as the mesh, so it runs again only when this part of the crop has changed.
EYE_BAND, SAME_EYES = np.s_[24:46, 18:78], 0.96  # a correlation that misses no blink in 930 frames

# Landmarks and their mirror images: down the middle of the face, and then around the lips.
MIDDLE = [13, 14, 0, 17, 152, 18, 164]
LEFT, RIGHT = [37, 82, 87, 84, 40, 80, 88, 91, 78, 61], [267, 312, 317, 314, 270, 310, 318, 321, 308, 291]
# The mouth in a face's crop, and the size that it is shrunk to. Its pixels show the teeth and the tongue.
PATCH, PATCH_SIZE = np.s_[56:92, 28:68], (10, 12)
# Brings the pixels' changes to the scale of the landmarks'. Chosen on dev speakers.
PIXEL_WEIGHT = 0.04


class FaceMeter:
    """Measures the frames of one tracklet in order. `against_rest` finishes the brows and the eyes."""

    def __init__(self) -> None:
        self._band: Array | None = None
        self._eye: Callable[[], tuple[float, float]]  # measures the eye as it was in `_band`, once

    def measure(self, face: Face, covered: bool) -> Callable[[], tuple[float, ...]]:
        """Give a function for the smile, the two distances of the brows, the eye's opening, and `facing`.

        Calling it runs the iris network. It holds no frame, and any thread may call it later.
        """
        smile = math.nan if covered else face.smile
        if face.landmarks is None:
            return lambda: (smile, *[math.nan] * 4)
        yaw, pitch = face.pose.yaw, face.pose.pitch - USUAL_PITCH
        facing = math.exp(-((math.hypot(yaw, pitch) / HEAD_SPREAD) ** 2) / 2)
        if face.box[2] < SMALLEST or max(abs(yaw), abs(pitch)) > FURTHEST:
            return lambda: (smile, *[math.nan] * 3, facing)
        brows = _brows(face.landmarks) - USUAL_BROWS - BROWS_BY_PITCH * pitch - BROWS_BY_YAW * abs(yaw)
        band = cv2.resize(face.crop[EYE_BAND], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        if self._band is None or cv2.matchTemplate(band, self._band, cv2.TM_CCOEFF_NORMED).max() < SAME_EYES:
            view = eye_view(face.frame, face.landmarks, right=yaw < 0)
            self._band, self._eye = band[1:-1, 1:-1], cache(partial(_nearer_eye, view, yaw))
        eye = self._eye

        def measures() -> tuple[float, ...]:
            opening, looking = eye()
            return smile, *brows.tolist(), opening, facing * looking

        return measures


def _nearer_eye(view: Array, yaw: float) -> tuple[float, float]:
    """Give the eye's opening, and from 0 to 1 how nearly it looks at the camera. A shut eye counts as 1."""
    across, down, opening = measure_eye(view, right=yaw < 0)
    across -= IRIS_OUTWARD * (1 if yaw < 0 else -1) + IRIS_BY_YAW * yaw
    gaze = math.degrees(math.asin(min(1, math.hypot(across, down + IRIS_UP) / EYEBALL)))
    return opening, math.exp(-((gaze / GAZE_SPREAD) ** 2) / 2) if opening > OPENING_RANGE[1] else 1.0


def against_rest(sightings: Array) -> Array:
    """Turn one person's distances into `brow_raise`, `brow_lower` and `eyes_closed`, from 0 to 1.

    The resting face is the person's median. Over a few seconds, or in a photo, that median may itself be an
    expression, so it is drawn towards the usual face as far as Bayes' rule says.
    """
    known = sightings[~np.isnan(sightings["brow_raise"])]
    if not len(known):
        return sightings
    held = BY_EXPRESSION**2 / (1 + (known["end"] - known["start"]).sum() / EXPRESSION_LASTS)
    own = BETWEEN_PEOPLE**2 / (BETWEEN_PEOPLE**2 + held)
    done = sightings.copy()
    for name, sign in ("brow_raise", 1), ("brow_lower", -1):
        done[name] = np.interp(sign * (sightings[name] - own * np.median(known[name])), BROW_RANGE, (0, 1))
    # Narrow eyes are not closed. The floor keeps eyes that stay shut from passing for narrow.
    narrowness = np.clip(np.quantile(known["eyes_closed"], 0.75) / USUAL_OPENING, 0.8, 1)
    done["eyes_closed"] = np.interp(sightings["eyes_closed"] / narrowness, OPENING_RANGE, (1, 0))
    return done


def _brows(landmarks: Array) -> Array:
    across, down, _ = head_axes(landmarks) @ landmarks.T / math.dist(*landmarks[[LEFT_EYE[0], RIGHT_EYE[1]]])
    eyes, gap = down[[*LEFT_EYE, *RIGHT_EYE]].mean(), across[INNER_BROWS] @ [-0.5, -0.5, 0.5, 0.5]
    return np.array([eyes - down[BROWS].mean(), eyes - down[INNER_BROWS].mean() + gap])


def mouth_features(landmarks: Array, crop: Array) -> Array:
    """Describe a mouth for lip synchrony, in the head's own axes, with its two halves averaged.

    The first two values are the heights of the lips' inner edges, in spans of the eyes' outer corners.
    """
    own = (landmarks[[*MIDDLE, *LEFT, *RIGHT]] - landmarks[[BRIDGE, NOSE_BASE]].mean(axis=0)) @ head_axes(
        landmarks
    ).T
    own /= math.dist(landmarks[LEFT_EYE[0]], landmarks[RIGHT_EYE[1]])
    middle, left, right = np.split(own, [len(MIDDLE), len(MIDDLE) + len(LEFT)])
    patch = cv2.resize(crop[PATCH], PATCH_SIZE, interpolation=cv2.INTER_AREA).astype(float)
    half = (patch + patch[:, ::-1])[:, : PATCH_SIZE[0] // 2].ravel()
    heights, widths = (left[:, 1] + right[:, 1]) / 2, right[:, 0] - left[:, 0]
    return np.concatenate([middle[:, 1], heights, widths, PIXEL_WEIGHT * half / (half.mean() + 10)])
