"""Who is seen when, gathered as a recording goes by."""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from mien.analysis.findings import BOX, POSE
from mien.analysis.reader import Reader
from mien.features.hearing import Piece
from mien.features.steps import LoadedSet, face_steps, new_tracker, reading
from mien.models.stages import BATCH
from mien.speech.lips import TALKING
from mien.tracks import Array, Track, join
from mien.windows import Span

if TYPE_CHECKING:
    from mien.faces.face import Face
    from mien.faces.tracking import Tracker
    from mien.media.frame import Frame

SIGHTING = np.dtype([(name, float) for name in ("time", "start", "end", *BOX, *POSE)])
THUMBNAIL, THUMBNAIL_ZOOM = 128, 1.5
# A thumbnail is cut again only for a clearly better view.
BETTER = 1.2
# Seconds for which a mouth that moved may still be talking.
LATELY = 0.6
# Frames a second. In a slower video, a mouth that talks seems to stand still.
SLOWEST = 4


@dataclass
class Seen:
    """One tracked face."""

    numbers: array = field(default_factory=lambda: array("d"))  # a SIGHTING after another
    mouth_times: array = field(default_factory=lambda: array("d"))
    openings: array = field(default_factory=lambda: array("d"))
    moved: float = -math.inf  # when the mouth last did
    thumbnail: bytes = b""
    merit: float = 0.0

    @property
    def arrival(self) -> tuple[float, float]:
        first = np.frombuffer(self.numbers, SIGHTING)[0]
        return float(first["start"]), float(first["x"])

    def sightings(self, since: float) -> Array:
        rows = np.frombuffer(self.numbers, SIGHTING)
        return rows[bisect_left(rows["end"], since) :].copy()

    def note_mouth(self, time: float, opening: float) -> None:
        if self.openings and abs(opening - self.openings[-1]) > 1.5 * TALKING:
            self.moved = time
        self.mouth_times.append(time)
        self.openings.append(opening)


class Watching:
    def __init__(self, sets: Mapping[str, LoadedSet], reader: Reader) -> None:
        self.sets, self.reader = reading(sets, "faces"), reader
        self.tracker: Tracker | None = None
        self.size: tuple[int, int] | None = None
        self.frame_rate = 0.0  # the recording's own, if that is known
        self.time = 0.0  # of the latest frame
        self.in_sight: set[str] = set()
        self.seen: dict[str, Seen] = defaultdict(Seen)
        self.waiting: dict[tuple[str, str], list[Track]] = defaultdict(list)

    def see(self, frame: "Frame") -> Iterator[Piece]:
        if self.tracker and frame.slot.start == frame.slot.end:
            self._glance(self.tracker, frame)
            return
        reader = self.reader
        self.tracker = self.tracker or new_tracker(
            self.sets, reader.face_crops, reader.face_model, reader.device, reader.threads
        )
        self.size, self.time = (frame.width, frame.height), frame.time
        faces = self.tracker.update(frame)
        for face in faces:
            self._note(face)
        for name, loaded in self.sets.items():
            for step in face_steps(loaded, faces):
                self.waiting[name, step.person].append(step)
        self.in_sight = {face.person for face in faces}
        for name, person in list(self.waiting):
            if len(self.waiting[name, person]) == BATCH or person not in self.in_sight:
                yield name, join(self.waiting.pop((name, person)))

    def flush(self) -> Iterator[Piece]:
        while self.waiting:
            (name, _), steps = self.waiting.popitem()
            yield name, join(steps)

    def people(self) -> dict[str, str]:
        """Map each tracked face to its person, as far as is known."""
        people = self.tracker.people() if self.tracker else {}
        return {face: person for face, person in people.items() if face in self.seen}

    def mouths(self, span: Span) -> dict[str, tuple[Array, Array]]:
        """Give the times and openings of each mouth that was in sight."""
        mouths = {}
        for face, seen in self.seen.items():
            own = slice(bisect_left(seen.mouth_times, span.start), bisect_right(seen.mouth_times, span.end))
            if own.stop > own.start:
                mouths[face] = np.array(seen.mouth_times[own]), np.array(seen.openings[own])
        return mouths

    def _glance(self, tracker: "Tracker", frame: "Frame") -> None:
        """When several mouths move, only their timing tells who speaks, and that needs more frames."""
        if sum(self.seen[face].moved > frame.time - LATELY for face in self.in_sight) > 1:
            for face, opening in tracker.mouths(frame).items():
                if face in self.in_sight:
                    self.seen[face].note_mouth(frame.time, opening)

    def _note(self, face: "Face") -> None:
        frame, seen = face.frame, self.seen[face.person]
        box = np.divide(face.box, (frame.width, frame.height) * 2)
        # A picture that was given as a crop has no landmarks to measure the mouth by.
        untold = face.landmarks is None or 0 < self.frame_rate < SLOWEST
        seen.note_mouth(frame.time, np.nan if untold else face.mouth)
        seen.numbers.extend((frame.time, *frame.slot, *box, *face.pose))
        merit = face.quality * min(face.box[2], THUMBNAIL)
        if merit > seen.merit * BETTER:
            seen.thumbnail, seen.merit = _jpeg(face.cut(THUMBNAIL, THUMBNAIL_ZOOM)), merit


def _jpeg(rgb: Array) -> bytes:
    import cv2

    return cv2.imencode(".jpg", rgb[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 80))[1].tobytes()
