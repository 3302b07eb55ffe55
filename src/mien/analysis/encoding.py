"""Pieces of tracks, shrunk by the model on other threads as they arrive."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor, Future
from threading import Lock

from mien.features.steps import in_order
from mien.models.model import Model
from mien.tracks import Track

Tracks = dict[str, Track]

# Pieces that may wait for a thread, which bounds memory.
BACKLOG = 32
# More pieces than one window of a crowd makes.
LATEST = 1024
_loading = Lock()


class Encoding:
    def __init__(self, model: Model, threads: Executor) -> None:
        self.model, self.threads = model, threads
        self.taken = {name for stage in model.needed if stage.unit != "step" for name in stage.inputs}
        self.waiting: deque[Future[Tracks]] = deque()
        self.done: list[Tracks] = []

    def prepare(self, names: Iterable[str]) -> None:
        """Start to load the graphs of some inputs. A fault in one is met again when it is needed."""
        for name in names:
            self.threads.submit(self._load, name)

    def add(self, name: str, piece: Track) -> None:
        self.waiting.append(self.threads.submit(self.encode, name, piece))
        self._wait(BACKLOG)

    def encode(self, name: str, piece: Track) -> Tracks:
        self._load(name)
        # Features that no later stage takes would be most of a long recording's memory.
        tracks = self.model.encode(name, piece)
        return {key: track for key, track in tracks.items() if "." in key or key in self.taken}

    def take(self) -> list[Tracks]:
        """Wait for all pieces, and hand them over."""
        self._wait(0)
        done, self.done = self.done, []
        return done

    def since(self, time: float) -> list[Tracks]:
        """Wait for all pieces, and give the latest that end after a time."""
        self._wait(0)
        return [
            piece for piece in self.done[-LATEST:] if any(track.ends[-1] > time for track in piece.values())
        ]

    def _load(self, name: str) -> None:
        # Two threads would otherwise each load the same graph.
        with _loading:
            for stage in self.model.needed:
                if name in stage.inputs:
                    self.model.graphs[stage.name].session  # noqa: B018

    def _wait(self, backlog: int) -> None:
        while self.waiting and (self.waiting[0].done() or len(self.waiting) > backlog):
            self.done.append(self.waiting.popleft().result())


def by_owner(pieces: Iterable[Tracks], owners: Mapping[str, str]) -> dict[str, Tracks]:
    """Join each person's pieces. `owners` maps a piece's own `person` to them; other pieces are dropped."""
    parts: dict[str, dict[str, list[Track]]] = defaultdict(lambda: defaultdict(list))
    for piece in pieces:
        for name, track in piece.items():
            if track.person in owners:
                parts[owners[track.person]][name].append(track)
    return {owner: {name: in_order(own) for name, own in named.items()} for owner, named in parts.items()}
