"""Feature sets at work: from what they read to the steps of a track."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mien.errors import MienError
from mien.features.catalogue import FACE_MODEL, Extractor, FeatureSet, Request, feature_set, load_extractor
from mien.options import StrPath
from mien.speech.languages import identify
from mien.speech.transcript import Cue, spoken_text
from mien.tracks import Track, align, join
from mien.windows import Span, windows

if TYPE_CHECKING:
    from mien.faces.face import Face
    from mien.faces.tracking import Tracker
    from mien.models.description import Input

# An utterance belongs to a window that holds this many seconds of it, or half of it.
ENOUGH = 1.0
SAME_COLUMNS = "Give it the same columns as the other files in training, in any order."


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
    own = {name: value for name, value in request.options.items() if name != FACE_MODEL}
    options = json.dumps(own, sort_keys=True, default=str)
    return LoadedSet(request, feature_set(request.set), _extractor(request.set, options, request.device))


@lru_cache(maxsize=16)
def _extractor(name: str, options: str, device: str) -> Extractor:
    return load_extractor(name, json.loads(options), device)


def reading(sets: Mapping[str, LoadedSet], *kinds: str) -> dict[str, LoadedSet]:
    return {name: loaded for name, loaded in sets.items() if loaded.set.reads in kinds}


def new_tracker(
    sets: Mapping[str, LoadedSet],
    face_crops: bool,
    face_model: StrPath | None = None,
    device: str = "cpu",
    threads: Executor | None = None,
) -> "Tracker":
    # These bring in OpenCV and LiteRT, which sound does without.
    from mien.faces.recognition import load_recognizer
    from mien.faces.tracking import Tracker

    named = [face_model, *(loaded.request.options.get(FACE_MODEL) for loaded in sets.values())]
    path = next((os.fspath(one) for one in named if one), None)
    return Tracker(face_crops, load_recognizer(path, device), threads)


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
        texts.append(spoken_text(cues[index] for index in np.flatnonzero(overlap >= enough).tolist()))
    return texts


def word_steps(
    loaded: LoadedSet, cues: Sequence[Cue], whole: Span, person: str = "", language: str | None = None
) -> list[Track]:
    """Give the track of one person's words, or none if they said nothing in a language that the set reads.

    The `language` of each utterance is identified, unless it is given.
    """
    if loaded.set.reads == "cues":
        tracks = loaded.extractor.compute([cues]) if cues else []
        return [replace(_on_windows(loaded, track, whole), person=person) for track in tracks]
    if known := loaded.extractor.languages:
        cues = [cue for cue, code in zip(cues, languages_of(cues, language), strict=True) if code in known]
    spans = windows(*whole, loaded.window, loaded.hop)
    texts = window_texts(cues, spans)
    parts = {text: loaded.extractor.split(text) for text in set(texts) if text}
    said = [(span, part) for span, text in zip(spans, texts, strict=True) for part in parts.get(text, ())]
    return [loaded.steps([span for span, _ in said], [part for _, part in said], person)] if said else []


def languages_of(cues: Sequence[Cue], language: str | None = None) -> list[str]:
    """Give the language of each of one person's utterances."""
    return [language] * len(cues) if language else identify([cue.text for cue in cues])


def in_order(pieces: Sequence[Track]) -> Track:
    """Join pieces of one person's track that may have come in any order."""
    track = join(sorted(pieces, key=lambda piece: piece.starts[0]))
    return (
        track if (np.diff(track.starts) >= 0).all() else track.take(np.argsort(track.starts, kind="stable"))
    )


def clipped(track: Track, whole: Span) -> Track:
    """Cut back the first and last frame, which may stand for time outside the recording or span."""
    return replace(track, starts=track.starts.clip(*whole), ends=track.ends.clip(*whole))


def file_steps(loaded: LoadedSet, path: Path, span: Span | None = None) -> list[Track]:
    tracks = [track.within(span) if span else track for track in loaded.extractor.compute(path)]
    return [
        _on_windows(loaded, track, span or Span(0.0, float(track.ends.max())))
        for track in tracks
        if len(track)
    ]


def in_columns(track: Track, given: "Input", path: Path | str) -> Track:
    """Put a file's columns in the order that a model takes, if it knows their names."""
    columns, shape = given.columns, track.values.shape[1:]
    if not columns and given.shape not in ((), shape):
        raise MienError(
            f"{path} has a width of {math.prod(shape)}, and the model takes {math.prod(given.shape)}. "
            "Give it the columns that the model was trained on."
        )
    if not columns or track.columns == columns:
        return track
    places = {name: place for place, name in enumerate(track.columns)}
    if missing := [name for name in columns if name not in places]:
        raise MienError(f"{path} has no column '{missing[0]}', which the model takes. {SAME_COLUMNS}")
    if extra := sorted(places.keys() - columns):
        raise MienError(f"{path} has a column '{extra[0]}', which the model does not take. {SAME_COLUMNS}")
    values = track.values.take([places[name] for name in columns], axis=1)
    return replace(track, values=values, columns=columns)


def _on_windows(loaded: LoadedSet, track: Track, whole: Span) -> Track:
    """Move a track that has steps of its own onto the windows that the user asked for, if any."""
    if loaded.request.window is None and loaded.request.hop is None:
        return track
    return align(track, *np.array(windows(*whole, loaded.window, loaded.hop)).T)
