"""Following every face through a recording, and telling whose each is."""

import math
from collections import Counter
from collections.abc import Callable, Collection
from concurrent.futures import Executor
from functools import partial
from typing import TypeVar

import cv2

from mien.faces.appearance import appearance_of
from mien.faces.face import Face, given_face, measured_face
from mien.faces.finding import MOST_FACES, is_taken, thread_finder
from mien.faces.identities import Identities, judge
from mien.faces.mesh import Fit
from mien.faces.recognition import Recognizer, load_recognizer
from mien.faces.search import SCENE, SCENE_NOISE, DetectionSchedule
from mien.faces.tracklets import Tracklet
from mien.media.frame import Frame
from mien.tracks import Array

Found = TypeVar("Found")

ONLY_FACE = "1"
SCENE_EVERY = 1.0  # seconds
# So many more people than were ever in sight together suggest footage from several sittings.
MANY_NEW = 5


class Tracker:
    """Give `update` the frames of one recording in order, and ask `people` who was who.

    A face gets a new `Face.person` each time it comes into sight or a cut may have replaced it.
    Several faces are fitted side by side on `threads`.
    """

    def __init__(
        self, face_crops: bool = False, recognizer: Recognizer | None = None, threads: Executor | None = None
    ) -> None:
        self.threads = threads
        self.schedule = None if face_crops else DetectionSchedule()
        self.recognizer = recognizer or load_recognizer()
        self.tracklets: list[Tracklet] = []
        self.in_sight: list[Tracklet] = []
        self._identities = Identities(self.recognizer)
        self._grouped: list[list[Tracklet]] | None = None  # since the latest frame
        self._lost: list[Tracklet] = []
        self._length = 0.0
        self._most_in_sight = 0
        self._scene: tuple[float, Array | None] = (-math.inf, None)

    def update(self, frame: Frame) -> list[Face]:
        """Give the faces that can be read in this frame."""
        if self.schedule is None:
            return [face for face in [given_face(frame, ONLY_FACE)] if face.quality]
        sighted, self._grouped = self._each(partial(_sighting, frame)), None
        before, self.in_sight = self.in_sight, []
        faces = [face for tracklet, (fit, face) in sighted if self._continues(tracklet, fit, face)]
        lost = [tracklet for tracklet in before if tracklet not in self.in_sight]
        self._watch_scene(frame)
        known, missing = ([tracklet.region for tracklet in tracklets] for tracklets in (self.in_sight, lost))
        faces += [self._begin(frame, fit) for fit in self.schedule.search(frame, known, missing)]
        self._lost += lost
        self._length += frame.slot.end - frame.slot.start
        self._most_in_sight = max(self._most_in_sight, len(self.in_sight))
        return [face for face in faces if face.quality]

    def glance(self, frame: Frame, wanted: Collection[str]) -> list[Face]:
        """Give some of the faces in sight, in a frame between two updates, and note nothing of it."""
        sighted = self._each(lambda tracklet: _sighting(frame, tracklet) if tracklet.name in wanted else None)
        return [face for _, (_, face) in sighted]

    def close(self) -> None:
        """Have `people` and `notes` judge every face anew, in hindsight."""
        self._identities, self._grouped = Identities(self.recognizer, math.inf), None

    def people(self) -> dict[str, str]:
        """Map each `Face.person` so far to that person's first. Pictures and glimpses are left out."""
        if self.schedule is None:
            return {ONLY_FACE: ONLY_FACE}
        people = [tracklets for tracklets in self._faces() if judge(tracklets, self._length) == "person"]
        return {tracklet.name: tracklets[0].name for tracklets in people for tracklet in tracklets}

    def notes(self) -> tuple[str, ...]:
        """Say which faces were left out and why, and whether people may have been counted twice."""
        kinds = Counter(judge(tracklets, self._length) for tracklets in self._faces())
        unread = any(
            not tracklet.frames and tracklet.end - tracklet.start >= self._length / 2
            for tracklet in self.tracklets
        )
        crowded = self._most_in_sight >= MOST_FACES
        doubtful = self.recognizer.one_sitting and kinds["person"] > self._most_in_sight + MANY_NEW
        notes = {
            f"The {kinds['person']} faces may be fewer people: in other light or clothes, a face counts as "
            "someone new. Merge them, or name a --face-model.": doubtful,
            f"Faces left out as pictures, since they never changed: {kinds['picture']}.": kinds["picture"],
            f"Faces left out for being seen under a second: {kinds['glimpse']}.": kinds["glimpse"],
            "A face was too small, blurred, dark or turned away to read.": unread,
            f"At most {MOST_FACES} faces are followed at once, and any more were left out.": crowded,
        }
        return tuple(note for note, holds in notes.items() if holds)

    def _faces(self) -> list[list[Tracklet]]:
        if self._grouped is None:
            read = [tracklet for tracklet in self.tracklets if tracklet.frames]
            self._grouped = self._identities.faces(read, self.in_sight)
        return self._grouped

    def _each(self, find: Callable[[Tracklet], Found | None]) -> list[tuple[Tracklet, Found]]:
        """Give the faces in sight for which something is found, in order."""
        tracklets = self.in_sight
        results = (
            self.threads.map(find, tracklets) if self.threads and len(tracklets) > 1 else map(find, tracklets)
        )
        return [(tracklet, found) for tracklet, found in zip(tracklets, results, strict=True) if found]

    def _continues(self, tracklet: Tracklet, fit: Fit, face: Face) -> bool:
        """Extend a tracklet, unless the face at its place is another's."""
        look = appearance_of(face, fit.view)
        if is_taken(fit.region, (other.region for other in self.in_sight)) or tracklet.is_replaced(look):
            return False
        tracklet.extend(face, look, fit.region)
        self.in_sight.append(tracklet)
        return True

    def _begin(self, frame: Frame, fit: Fit) -> Face:
        # Only now is it sure that the faceprints of those lost will be needed.
        while self._lost:
            self._lost.pop().release()
        tracklet = Tracklet(str(len(self.tracklets) + 1), frame.time, fit.region, self.recognizer)
        face = measured_face(frame, fit.landmarks, tracklet.name)
        tracklet.extend(face, appearance_of(face, fit.view), fit.region)
        self.tracklets.append(tracklet)
        self.in_sight.append(tracklet)
        return face

    def _watch_scene(self, frame: Frame) -> None:
        """Note whether anything moves around the faces that have stayed in sight."""
        time, before = self._scene
        if frame.time >= time + SCENE_EVERY and not all(tracklet.scene_moved for tracklet in self.in_sight):
            scene = frame.resized(SCENE, grey=True)
            self._scene = frame.time, scene
            if before is not None and cv2.absdiff(scene, before).max() > SCENE_NOISE:
                for tracklet in self.in_sight:
                    tracklet.scene_moved |= tracklet.start <= time


def _sighting(frame: Frame, tracklet: Tracklet) -> tuple[Fit, Face] | None:
    fit = thread_finder().follow(frame, tracklet.region)
    return fit and (fit, measured_face(frame, fit.landmarks, tracklet.name))
