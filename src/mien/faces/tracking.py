"""Following every face through a recording."""

import math
from dataclasses import dataclass

from mien.faces.face import Face, given_face, measured_face
from mien.faces.finding import Finder, closer_views, is_taken
from mien.faces.mesh import mouth_opening, surround
from mien.faces.regions import Region, whole
from mien.media.frame import Frame
from mien.tracks import Array

SEARCH_EVERY = 1.0  # seconds


@dataclass
class Trail:
    """A face for as long as it stays in sight."""

    person: str
    region: Region


class Tracker:
    """Give `update` the frames of one recording in order, and ask `people` at the end."""

    def __init__(self, face_crops: bool = False) -> None:
        self.finder = None if face_crops else Finder()
        self.trails: list[Trail] = []
        self.places: dict[str, Region] = {}
        self.searched = -math.inf

    def update(self, frame: Frame) -> list[Face]:
        """Give the faces that can be read in this frame."""
        if self.finder is None:
            self.places["1"] = whole(frame)
            return [face for face in [given_face(frame, "1")] if face.quality]
        before, self.trails, faces = self.trails, [], []

        def keep(landmarks: Array, person: str) -> None:
            self.places[person] = surround(landmarks)
            self.trails.append(Trail(person, self.places[person]))
            faces.append(measured_face(frame, landmarks, person))

        for trail in before:
            landmarks = self.finder.follow(frame, trail.region)
            if landmarks is not None and not is_taken(surround(landmarks), (t.region for t in self.trails)):
                keep(landmarks, trail.person)
        if not faces or len(faces) < len(before) or frame.time >= self.searched + SEARCH_EVERY:
            views = [whole(frame), *closer_views(frame, int(self.searched < 0))]
            self.searched = frame.time
            found = self.finder.search(frame, views, [trail.region for trail in self.trails])
            for landmarks in found if found or faces else self.finder.close_up(frame):
                region, present = surround(landmarks), {trail.person for trail in self.trails}
                near = [p for p in self.places if p not in present and self.places[p].distance(region) < 1]
                keep(landmarks, near[0] if near else str(len(self.places) + 1))
        return [face for face in faces if face.quality]

    def mouths(self, frame: Frame) -> dict[str, float]:
        """Measure the mouths of the faces in sight, in a frame between two updates."""
        fits = {t.person: self.finder.follow(frame, t.region) for t in self.trails} if self.finder else {}
        return {person: mouth_opening(points) for person, points in fits.items() if points is not None}

    def people(self) -> dict[str, str]:
        """Map each `Face.person` so far to who it is in hindsight. Those that are no person are left out."""
        return {person: person for person in self.places}
