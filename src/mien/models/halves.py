"""Encode each stretch of speech once, although windows overlap by half."""

from concurrent.futures import Future
from dataclasses import replace
from threading import Lock

import numpy as np

from mien.models.description import LAYERS, Stage
from mien.models.graph import Graph
from mien.models.stages import answer_steps
from mien.tracks import Array, Track, TrackName, trim

# Halves that are kept for the next window, which for some never comes.
MOST_WAITING = 32


class SharedHalves:
    """Answers for windows that come in two halves, and runs the graph once on a half that two of them share.

    A window's answer is the mean of its halves', weighed by their lengths. Windows may come on any thread.
    """

    def __init__(self, stage: Stage, graph: Graph) -> None:
        self.stage, self.graph = stage, graph
        self.waiting: dict[bytes, Future[dict[str, Array]]] = {}  # second halves, by their samples
        self.lock = Lock()

    def run(self, track: Track) -> dict[str, Track]:
        track = track.given()
        runs = [self._answer(*map(trim, step)) for step in track.values]
        return {
            name: replace(track, values=np.concatenate([run[name] for run in runs]), columns=())
            for name in (runs[0] if runs else ())
        }

    def _answer(self, first: Array, second: Array) -> dict[str, Array]:
        """Both halves are trimmed, so only an empty one ends in 0."""
        # The second half goes first, since another thread may still be at work on the first.
        parts = [(self._second(second), len(second))] if second[-1] else []
        if first[-1] or not parts:
            with self.lock:
                shared = self.waiting.pop(first.tobytes(), None)
            parts.append((shared.result() if shared else self._encode(first), len(first)))
        answers, lengths = zip(*parts, strict=True)
        pooled = {
            name: np.average([one[name] for one in answers], 0, lengths).astype(np.float32)
            for name in answers[0]
        }
        if (layers := str(TrackName(self.stage.name, LAYERS))) in pooled:
            pooled[layers][:, -1] = sum(one[layers][:, -1] for one in answers)  # the count of frames
        return pooled

    def _second(self, samples: Array) -> dict[str, Array]:
        answer: Future[dict[str, Array]] = Future()
        with self.lock:
            self.waiting[samples.tobytes()] = answer
            if len(self.waiting) > MOST_WAITING:
                del self.waiting[next(iter(self.waiting))]
        try:
            answer.set_result(self._encode(samples))
        except Exception as error:  # It is raised below, and in the thread that waits for this half.
            answer.set_exception(error)
        return answer.result()

    def _encode(self, samples: Array) -> dict[str, Array]:
        return answer_steps(self.stage, self.graph, samples[None], ragged=True)
