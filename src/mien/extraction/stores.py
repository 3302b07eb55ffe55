"""Where a pass keeps its steps until it is known whose they are."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from tempfile import SpooledTemporaryFile
from threading import Lock

import numpy as np

from mien.cores import finished, thread_pool
from mien.features.steps import in_order
from mien.models.model import Model
from mien.tracks import Array, Track, TrackName

Tracks = dict[str, Track]
Piece = tuple[str, Track]  # a feature set's name, and some steps of it

# Pieces that may wait for a thread, which bounds memory.
BACKLOG = 32
# More pieces than one window of a crowd makes.
LATEST = 1024
# Bytes. A clip's steps never reach the disk.
IN_MEMORY = 2**24
_loading = Lock()


class Store:
    """Keeps each piece as it is. A piece's `person` is a tracklet or a speech segment, not yet a person."""

    def __init__(self) -> None:
        self.done: list[Tracks] = []
        self.laughter = ""  # the track that says whether a step of speech is a laugh, if any does

    def add(self, name: str, piece: Track) -> None:
        self.done.append(self.encode(name, piece))

    def encode(self, name: str, piece: Track) -> Tracks:
        """Give what is kept of a piece."""
        return {name: piece}

    def wait(self) -> None:
        """Return when all that was added is in `done`."""

    def take(self) -> list[Tracks]:
        """Hand all pieces over."""
        self.wait()
        done, self.done = self.done, []
        return done

    def since(self, time: float) -> list[Tracks]:
        """Give the latest pieces that end after a time."""
        self.wait()
        return [
            piece for piece in self.done[-LATEST:] if any(track.ends[-1] > time for track in piece.values())
        ]


class EncodingStore(Store):
    """Keeps only what a model's step stages make of each piece. They run on other threads."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model
        self.taken = {name for stage in model.needed if stage.unit != "step" for name in stage.inputs}
        # Features that no later stage takes would be most of a long recording's memory.
        self.dropped = {*model.description.inputs, *model.stages} - self.taken
        judges = [stage.name for stage in model.needed if stage.unit == "step" and "laughter" in stage.tasks]
        self.laughter = str(TrackName(judges[0], "laughter")) if judges else ""
        self.waiting: deque[Future[Tracks]] = deque()

    def prepare(self, names: Iterable[str]) -> None:
        """Start to load the graphs of some inputs. A fault in one is met again when it is needed."""
        for name in names:
            thread_pool().submit(self._load, name)

    def add(self, name: str, piece: Track) -> None:
        self.waiting.append(thread_pool().submit(self.encode, name, piece))
        self.wait(BACKLOG)

    def encode(self, name: str, piece: Track) -> Tracks:
        self._load(name)
        tracks = self.model.encode(name, piece)
        return {key: track for key, track in tracks.items() if key not in self.dropped}

    def wait(self, backlog: int = 0) -> None:
        for tracks in finished(self.waiting, backlog):
            self.done.append(tracks)

    def _load(self, name: str) -> None:
        # Two threads would otherwise each load the same graph.
        with _loading:
            for stage in self.model.needed:
                if name in stage.inputs:
                    self.model.graphs[stage.name].session  # noqa: B018


class SpoolingStore(Store):
    """Keeps the values in a temporary file, since joining pieces in memory would hold each value twice.

    A piece holds each step's place in the file until `fill` gives it its values back.
    """

    def __init__(self) -> None:
        super().__init__()
        self.file = SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115 (`close` closes it)
        self.steps: dict[str, Array] = {}  # one of each set, for the shape and type of all

    def add(self, name: str, piece: Track) -> None:
        step = self.steps.setdefault(name, piece.values[0, ...].copy())
        places = self.file.tell() + step.nbytes * np.arange(len(piece))
        self.file.write(piece.values.astype(step.dtype, copy=False).tobytes())
        self.done.append({name: replace(piece, values=places)})

    def fill(self, name: str, track: Track) -> Track:
        """Read a joined track's values, once all pieces are added."""
        if name not in self.steps:
            return track
        values = np.empty((len(track), *self.steps[name].shape), self.steps[name].dtype)
        for row, place in zip(values.reshape(len(track), -1), track.values.tolist(), strict=True):
            self.file.seek(place)
            self.file.readinto(row.data)
        return replace(track, values=values)

    def close(self) -> None:
        self.file.close()


def by_owner(pieces: Iterable[Tracks], owners: Mapping[str, str]) -> dict[str, Tracks]:
    """Join each person's pieces. `owners` maps a piece's own `person` to them; other pieces are dropped."""
    parts: dict[str, dict[str, list[Track]]] = defaultdict(lambda: defaultdict(list))
    for piece in pieces:
        for name, track in piece.items():
            if track.person in owners:
                parts[owners[track.person]][name].append(track)
    return {owner: {name: in_order(own) for name, own in named.items()} for owner, named in parts.items()}
