"""The steps of the feature sets that read faces, and who is seen when, from a stream of frames."""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from mien.cores import finished, thread_pool, usable_cores
from mien.extraction.stores import BACKLOG, Piece
from mien.features.steps import LoadedSet, face_steps, new_tracker, reading
from mien.intervals import union
from mien.labels import BOX, FACE_MEASURES, POSE
from mien.models.stages import BATCH
from mien.options import Options
from mien.speech.lips import COMPONENTS, lip_sync
from mien.tracks import Array, Track, join
from mien.windows import Span

if TYPE_CHECKING:
    from mien.faces.face import Face
    from mien.faces.measures import FaceMeter
    from mien.faces.tracking import Tracker
    from mien.media.frame import Frame

Numbers = tuple[float, ...]

SIGHTING = np.dtype([(name, float) for name in ("time", "start", "end", *BOX, *POSE, *FACE_MEASURES)])
# `clarity` says from 0 to 1 how well the mouth can be seen, and `mapped` is what `speech.lips` compares.
MOUTH = np.dtype([("time", float), ("opening", float), ("clarity", float), ("mapped", float, COMPONENTS)])
THUMBNAIL, THUMBNAIL_ZOOM = 128, 1.5
# A thumbnail is cut again only for a clearly better view.
BETTER = 1.2
# The probability from which a mouth counts as covered. 0.1% of FER+'s dev faces reach it, and most
# of those have a hand or a mask there. Each frame's is averaged with those before it.
COVERED = 0.95
# Where a mouth's clarity is 0 and 1: the face's width in pixels, and its turn in degrees.
CLEAR_WIDTH, CLEAR_TURN = (20, 64), (25, 50)
# A mouth whose opening changed by this much may be talking, for so many seconds.
MOVED, LATELY = 0.01, 0.6
# Frames between the usual five a second make lip synchrony surer, and cost as much as those. So many are
# measured of each tracklet while several mouths move, and so many in all while only one does.
MOST_GLANCES = 80
# Frames a second. In a slower video, a mouth that talks seems to stand still.
SLOWEST = 4


@dataclass
class FaceHistory:
    """What is kept of each frame of one tracklet."""

    meter: "FaceMeter"
    numbers: array = field(default_factory=lambda: array("d"))  # a SIGHTING after another
    mouths: array = field(default_factory=lambda: array("d"))  # a MOUTH after another
    opening: float = math.nan  # the latest
    moved: float = -math.inf  # when the mouth last did
    glances: int = 0
    cover: float | None = None
    covered_slots: list[Span] = field(default_factory=list)
    thumbnail: bytes = b""
    merit: float = 0.0

    @property
    def covered(self) -> bool:
        return (self.cover or 0) > COVERED

    def mouth(self, span: Span) -> Array:
        """Give the MOUTH rows of a span."""
        width = MOUTH.itemsize // self.mouths.itemsize
        if span.end < self.mouths[0] or self.mouths[-width] < span.start:
            return np.zeros(0, MOUTH)
        rows = np.frombuffer(self.mouths, MOUTH)
        return rows[bisect_left(rows["time"], span.start) : bisect_right(rows["time"], span.end)].copy()

    def note_mouth(self, face: "Face", slow: bool = False) -> None:
        from mien.faces.measures import mouth_features

        time = face.frame.time
        # A picture that was given as a crop has no landmarks to measure the mouth by.
        if face.landmarks is None or self.covered or slow:
            self.mouths.extend((time, *[math.nan] * (2 + COMPONENTS)))
            return
        features = mouth_features(face.landmarks, face.crop)
        before, self.opening = self.opening, features[1] - features[0]
        self.moved = time if abs(self.opening - before) > MOVED else self.moved
        clarity = np.interp(face.box[2], CLEAR_WIDTH, (0, 1)) * np.interp(
            abs(face.pose.yaw), CLEAR_TURN, (1, 0)
        )
        self.mouths.extend((time, self.opening, clarity, *features @ lip_sync().mouth))


class VideoSteps:
    """Tracks the faces, and gives each tracklet's steps a batch at a time. A covered face gives none.

    If it `measures`, each face's mouth and measures are kept too.
    """

    def __init__(self, sets: Mapping[str, LoadedSet], options: Options, measures: bool = True) -> None:
        self.sets, self.options, self.measures = reading(sets, "faces"), options, measures
        self.tracker: Tracker | None = None
        self.size: tuple[int, int] | None = None
        self.frame_rate = 0.0  # the recording's own, if that is known
        self.time = 0.0  # of the latest frame
        self.in_sight: set[str] = set()
        self.lone_glances = 0
        self.histories: dict[str, FaceHistory] = {}
        self.waiting: dict[tuple[str, str], list[Track]] = defaultdict(list)
        self.unmeasured: list[tuple[FaceHistory, Numbers, Callable[[], Numbers]]] = []
        self.measuring: deque[Future[list[tuple[FaceHistory, Numbers]]]] = deque()

    def see(self, frame: "Frame") -> Iterator[Piece]:
        if frame.between:
            self._glance(frame)
            return
        options = self.options
        if not self.tracker:
            # Decoding and the networks fill a second core, so fitting faces on it too only adds waiting.
            threads = thread_pool() if usable_cores() > 2 else None
            self.tracker = new_tracker(
                self.sets, options.face_crops, options.face_model, options.device, threads
            )
        self.size, self.time = (frame.width, frame.height), frame.time
        faces = self.tracker.update(frame)
        bare = [face for face in faces if not self._note(face).covered]
        for name, loaded in self.sets.items():
            for step in face_steps(loaded, bare):
                self.waiting[name, step.person].append(step)
        self.in_sight = {face.person for face in faces}
        if len(self.unmeasured) >= BATCH:
            self._measure(BACKLOG)
        for name, person in list(self.waiting):
            if len(self.waiting[name, person]) == BATCH or person not in self.in_sight:
                yield name, join(self.waiting.pop((name, person)))

    def flush(self) -> Iterator[Piece]:
        """Give the steps that still wait, and complete the `histories`."""
        self._measure()
        while self.waiting:
            (name, _), steps = self.waiting.popitem()
            yield name, join(steps)

    def people(self) -> dict[str, str]:
        """Map each tracklet to its person, as far as is known."""
        people = self.tracker.people() if self.tracker else {}
        return {face: person for face, person in people.items() if face in self.histories}

    def covered(self) -> Array:
        """Give the spans in which a person's mouth was covered, (span, 2)."""
        slots = {
            name: history.covered_slots for name, history in self.histories.items() if history.covered_slots
        }
        return union([slot for name in (self.people() if slots else ()) for slot in slots.get(name, ())])

    def _measure(self, backlog: int = 0) -> None:
        """Hand the latest faces to another thread, since tracking does not wait for their measures."""
        faces, self.unmeasured = self.unmeasured, []
        self.measuring.append(
            thread_pool().submit(lambda: [(history, (*where, *rest())) for history, where, rest in faces])
        )
        for measured in finished(self.measuring, backlog):
            for history, sighting in measured:
                history.numbers.extend(sighting)

    def _glance(self, frame: "Frame") -> None:
        """Measure the mouths that move, in a frame between two slots."""
        moving = [face for face in self.in_sight if self.histories[face].moved > frame.time - LATELY]
        wanted = [face for face in moving if self.histories[face].glances < MOST_GLANCES]
        if len(moving) == 1:
            self.lone_glances += 1
            wanted = wanted if self.lone_glances <= MOST_GLANCES else []
        for face in self.tracker.glance(frame, wanted) if self.tracker and wanted else ():
            self.histories[face.person].glances += 1
            self.histories[face.person].note_mouth(face)

    def _note(self, face: "Face") -> FaceHistory:
        from mien.faces.measures import FaceMeter

        if face.person not in self.histories:
            self.histories[face.person] = FaceHistory(FaceMeter())
        frame, history = face.frame, self.histories[face.person]
        history.cover = face.cover if history.cover is None else (history.cover + face.cover) / 2
        if history.covered:
            history.covered_slots.append(frame.slot)
        where = frame.time, *frame.slot, *np.divide(face.box, (frame.width, frame.height) * 2), *face.pose
        if self.measures:
            history.note_mouth(face, 0 < self.frame_rate < SLOWEST)
            self.unmeasured.append((history, where, history.meter.measure(face, history.covered)))
        else:
            history.numbers.extend((*where, *[math.nan] * len(FACE_MEASURES)))
        merit = face.quality * min(face.box[2], THUMBNAIL)
        if merit > history.merit * BETTER:
            history.thumbnail, history.merit = _jpeg(face.cut(THUMBNAIL, THUMBNAIL_ZOOM)), merit
        return history


def _jpeg(rgb: Array) -> bytes:
    import cv2

    return cv2.imencode(".jpg", rgb[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 80))[1].tobytes()
