"""All that a recording holds of one person, and the names that people are given."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from mien.extraction.stores import Tracks
from mien.extraction.video import SIGHTING, FaceHistory
from mien.intervals import union
from mien.speech.prosody import PROSODY
from mien.speech.segments import SpeechSegment
from mien.speech.transcript import Cue
from mien.tracks import Array
from mien.windows import Span


@dataclass
class Person:
    """Filled in signal by signal at the end of a pass."""

    name: str = ""
    given_name: str = ""  # a transcript's
    tracks: Tracks = field(default_factory=dict)
    presence: dict[str, Array] = field(default_factory=dict)  # signal -> (span, 2)
    segments: Sequence[SpeechSegment] = ()
    cues: Sequence[Cue] = ()
    sightings: Array = field(default_factory=lambda: np.zeros(0, SIGHTING))
    prosody: Array = field(default_factory=lambda: np.zeros(0, PROSODY))
    thumbnail: bytes = b""
    arrival: tuple[float, float] = (math.inf, math.inf)  # when, and how far from the left

    def add_presence(self, signal: str, spans: Sequence[tuple[float, float]] | Array) -> None:
        self.presence[signal] = union(np.concatenate([self.presence.get(signal, np.zeros((0, 2))), spans]))
        self.arrival = min(self.arrival, (self.presence[signal][:, 0].min(initial=math.inf), math.inf))

    def add_faces(self, faces: Sequence[FaceHistory], whole: Span) -> None:
        """Take in the tracklets that show this person."""
        from mien.faces.measures import against_rest

        seen = np.frombuffer(b"".join(face.numbers for face in faces), SIGHTING)
        first = seen[seen["time"].argmin()]
        self.arrival = min(self.arrival, (float(first["start"]), float(first["x"])))
        self.thumbnail = max(faces, key=lambda face: face.merit).thumbnail
        if seen["end"].max() >= whole.start:
            seen = against_rest(seen[np.argsort(seen["time"])])
            self.sightings = seen = seen[seen["end"] >= whole.start]
            self.add_presence("face", np.c_[seen["start"], seen["end"]].clip(*whole))

    @property
    def laughs(self) -> Array:
        return self.presence.get("laughter", np.zeros((0, 2)))

    @property
    def present(self) -> Array:
        return union(np.concatenate([np.zeros((0, 2)), *self.presence.values()]))


def named(people: Iterable[Person]) -> list[Person]:
    """Give people the transcript's names. Number the others as they appear, and from left to right."""
    ordered = sorted(people, key=lambda person: person.arrival)
    any_seen = any(person.thumbnail for person in ordered)
    taken = {person.given_name.casefold() for person in ordered}
    for person in ordered:
        unseen = any_seen and not person.thumbnail and (person.segments or person.cues)
        kind = "off-screen" if unseen else "person"
        numbered = (f"{kind} {number}" for number in count(1))
        person.name = person.given_name or next(name for name in numbered if name not in taken)
        taken.add(person.name)
    return ordered
