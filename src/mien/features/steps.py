"""Feature sets at work: from what they read to the steps of a track."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mien.features.catalogue import Extractor, FeatureSet, Request, feature_set
from mien.speech.transcript import Cue, spoken_text
from mien.tracks import Track, align
from mien.windows import Span, windows

if TYPE_CHECKING:
    from mien.faces.face import Face

# An utterance belongs to a window that holds this many seconds of it, or half of it.
ENOUGH = 1.0


@dataclass(frozen=True)
class LoadedSet:
    request: Request
    set: FeatureSet
    extractor: Extractor

    @property
    def window(self) -> float:
        return self.request.window or self.set.window

    @property
    def hop(self) -> float:
        return self.request.hop or self.set.hop

    def steps(self, spans: Sequence[Span], batch: Sequence[Any], person: str = "") -> Track:
        values = np.asarray(self.extractor.compute(batch))
        valid = ~np.isnan(values.reshape(len(values), -1)).all(axis=1)
        starts, ends = np.array(spans, float).T
        return Track(starts, ends, values, valid, person, tuple(self.extractor.columns))


def load_set(request: Request) -> LoadedSet:
    options = json.dumps(dict(request.options), sort_keys=True, default=str)
    return LoadedSet(request, feature_set(request.set), _extractor(request.set, options))


@lru_cache(maxsize=16)
def _extractor(name: str, options: str) -> Extractor:
    return feature_set(name).load(**json.loads(options))


def reading(sets: Mapping[str, LoadedSet], *kinds: str) -> dict[str, LoadedSet]:
    return {name: loaded for name, loaded in sets.items() if loaded.set.reads in kinds}


def face_steps(loaded: LoadedSet, faces: Sequence["Face"]) -> list[Track]:
    """Give each face of one frame its step, at once, so that no decoded frame is kept."""
    if not faces:
        return []
    steps = loaded.steps([face.frame.slot for face in faces], faces)
    return [replace(steps.take(slice(row, row + 1)), person=face.person) for row, face in enumerate(faces)]


def window_texts(cues: Sequence[Cue], spans: Sequence[Span]) -> list[str]:
    """Give each span its utterances, whole, since half a sentence may mean the opposite."""
    starts, ends = np.array([(cue.start, cue.end) for cue in cues], float).reshape(-1, 2).T
    texts = []
    for span in spans:
        overlap = np.minimum(ends, span.end) - np.maximum(starts, span.start)
        enough = np.minimum(min(ENOUGH, (span.end - span.start) / 2), (ends - starts) / 2)
        texts.append(spoken_text(cues[index] for index in np.flatnonzero(overlap >= enough)))
    return texts


def word_steps(loaded: LoadedSet, cues: Sequence[Cue], whole: Span, person: str = "") -> list[Track]:
    """Give the track of one person's words, or none if they said nothing."""
    if loaded.set.reads == "cues":
        tracks = loaded.extractor.compute([cues]) if cues else []
        return [replace(_on_windows(loaded, track, whole), person=person) for track in tracks]
    spans = windows(*whole, loaded.window, loaded.hop)
    said = {span: text for span, text in zip(spans, window_texts(cues, spans), strict=True) if text}
    return [loaded.steps(list(said), list(said.values()), person)] if said else []


def file_steps(loaded: LoadedSet, path: Path, span: Span | None = None) -> list[Track]:
    tracks = [track.within(span) if span else track for track in loaded.extractor.compute(path)]
    return [
        _on_windows(loaded, track, span or Span(0.0, float(track.ends.max())))
        for track in tracks
        if len(track)
    ]


def _on_windows(loaded: LoadedSet, track: Track, whole: Span) -> Track:
    """Move a track that has steps of its own onto the windows that the user asked for, if any."""
    if loaded.request.window is None and loaded.request.hop is None:
        return track
    return align(track, *np.array(windows(*whole, loaded.window, loaded.hop)).T)
