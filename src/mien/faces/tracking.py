"""Following every face through a recording, and telling whose each is."""

import math
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import TypeVar

import cv2

from mien.faces.appearance import look_of
from mien.faces.face import Face, given_face, measured_face
from mien.faces.finding import MOST_FACES, is_taken, thread_finder
from mien.faces.identities import group, judge
from mien.faces.lookout import Lookout
from mien.faces.mesh import Fit, mouth_opening
from mien.faces.recognition import Recognizer, load_recognizer
from mien.faces.trails import Trail
from mien.media.frame import Frame
from mien.tracks import Array

Found = TypeVar("Found")

ONLY_FACE = "1"
SCENE, SCENE_EVERY = (64, 36), 1.0  # pixels, seconds
SCENE_NOISE = 12  # grey levels by which a codec may change a pixel of a still scene that small


class Tracker:
    """Give `update` the frames of one recording in order, and ask `people` who was who.

    A face gets a new `Face.person` each time it comes into sight or a cut may have replaced it.
    Several faces are fitted side by side on `threads`.
    """

    def __init__(
        self, face_crops: bool = False, recognizer: Recognizer | None = None, threads: Executor | None = None
    ) -> None:
        self.threads = threads
        self.lookout = None if face_crops else Lookout()
        self.recognizer = recognizer or load_recognizer()
        self.trails: list[Trail] = []
        self.in_sight: list[Trail] = []
        self._lost: list[Trail] = []
        self._length = 0.0
        self._crowded = False
        self._scene: tuple[float, Array | None] = (-math.inf, None)

    def update(self, frame: Frame) -> list[Face]:
        """Give the faces that can be read in this frame."""
        if self.lookout is None:
            return [face for face in [given_face(frame, ONLY_FACE)] if face.quality]
        sighted = self._each(partial(_sighting, frame))
        before, self.in_sight = self.in_sight, []
        faces = [face for trail, (fit, face) in sighted if self._continues(trail, fit, face)]
        lost = [trail for trail in before if trail not in self.in_sight]
        self._watch_scene(frame)
        known, missing = ([trail.region for trail in trails] for trails in (self.in_sight, lost))
        faces += [self._begin(frame, fit) for fit in self.lookout.search(frame, known, missing)]
        self._lost += lost
        self._length += frame.slot.end - frame.slot.start
        self._crowded |= len(self.in_sight) >= MOST_FACES
        return [face for face in faces if face.quality]

    def mouths(self, frame: Frame) -> dict[str, float]:
        """Measure the mouths of the faces in sight, in a frame between two updates."""
        fits = self._each(lambda trail: thread_finder().follow(frame, trail.region))
        return {trail.name: mouth_opening(fit.landmarks) for trail, fit in fits}

    def people(self) -> dict[str, str]:
        """Map each `Face.person` so far to that person's first. Pictures and glimpses are left out."""
        if self.lookout is None:
            return {ONLY_FACE: ONLY_FACE}
        people = [trails for trails in self._faces() if judge(trails, self._length) == "person"]
        return {trail.name: trails[0].name for trails in people for trail in trails}

    def notes(self) -> tuple[str, ...]:
        """Say which faces were left out, and why."""
        kinds = Counter(judge(trails, self._length) for trails in self._faces())
        unread = any(
            not trail.frames and trail.end - trail.start >= self._length / 2 for trail in self.trails
        )
        notes = {
            f"Faces left out as pictures, since they never changed: {kinds['picture']}.": kinds["picture"],
            f"Faces left out for being seen under a second: {kinds['glimpse']}.": kinds["glimpse"],
            "A face was too small, blurred, dark or turned away to read.": unread,
            f"At most {MOST_FACES} faces are followed at once, and any more were left out.": self._crowded,
        }
        return tuple(note for note, holds in notes.items() if holds)

    def _faces(self) -> list[list[Trail]]:
        return group([trail for trail in self.trails if trail.frames], self.recognizer)

    def _each(self, find: Callable[[Trail], Found | None]) -> list[tuple[Trail, Found]]:
        """Give the faces in sight for which something is found, in order."""
        trails = self.in_sight
        results = self.threads.map(find, trails) if self.threads and len(trails) > 1 else map(find, trails)
        return [(trail, found) for trail, found in zip(trails, results, strict=True) if found]

    def _continues(self, trail: Trail, fit: Fit, face: Face) -> bool:
        """Extend a trail, unless the face at its place is another's."""
        look = look_of(face, fit.view)
        if is_taken(fit.region, (other.region for other in self.in_sight)) or trail.is_replaced(look):
            return False
        trail.extend(face, look, fit.region)
        self.in_sight.append(trail)
        return True

    def _begin(self, frame: Frame, fit: Fit) -> Face:
        # Only now is it sure that the faceprints of those lost will be needed.
        while self._lost:
            self._lost.pop().shelve()
        trail = Trail(str(len(self.trails) + 1), frame.time, fit.region, self.recognizer)
        face = measured_face(frame, fit.landmarks, trail.name)
        trail.extend(face, look_of(face, fit.view), fit.region)
        self.trails.append(trail)
        self.in_sight.append(trail)
        return face

    def _watch_scene(self, frame: Frame) -> None:
        """Note whether anything moves around the faces that have stayed in sight."""
        time, before = self._scene
        if frame.time >= time + SCENE_EVERY and not all(trail.scene_moved for trail in self.in_sight):
            scene = frame.resized(SCENE, grey=True)
            self._scene = frame.time, scene
            if before is not None and cv2.absdiff(scene, before).max() > SCENE_NOISE:
                for trail in self.in_sight:
                    trail.scene_moved |= trail.start <= time


def _sighting(frame: Frame, trail: Trail) -> tuple[Fit, Face] | None:
    fit = thread_finder().follow(frame, trail.region)
    return fit and (fit, measured_face(frame, fit.landmarks, trail.name))
