"""Feature sets as tables: start, end, then a column for each feature."""

import math
import os
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, overload

import numpy as np
import pandas as pd

from mien.datasets.clips import Clip
from mien.datasets.jobs import read_clip
from mien.errors import MienError
from mien.features.catalogue import Request, feature_set
from mien.features.requests import for_recordings, make_requests, requests_of
from mien.features.steps import load_set
from mien.speech.transcript import SUFFIXES, find_transcript
from mien.tables.reading import MAX_COLUMNS
from mien.tracks import Track, align
from mien.windows import Span, windows

Extractable = str | Path | np.ndarray | None


@overload
def extract(path: Extractable, sets: str, **settings: Any) -> pd.DataFrame: ...
@overload
def extract(path: Extractable, sets: Sequence[str], **settings: Any) -> dict[str, pd.DataFrame]: ...
def extract(
    path: Extractable,
    sets: str | Sequence[str],
    *,
    window: float | None = None,
    hop: float | None = None,
    text: str | None = None,
    transcript: str | Path | None = None,
    face_crops: bool = False,
    separate: str = "",
    device: str = "",
    **options: Any,
) -> pd.DataFrame | dict[str, pd.DataFrame]:
    """Give a feature set's table or, for a list of sets, a table by name from one pass over the file.

    Parameters
    ----------
    path
        A recording, a transcript or a file of signals; an array of samples; an RGB picture; or None for
        `text` alone.
    sets
        Names from `mien features --list`.
    window, hop
        Seconds. One given alone stands for both.
    text, transcript
        The words, for sets that read them.
    face_crops, separate, device
        As for `mien features`.
    options
        The sets' own, such as `model` for an embedding. With an array of samples, `rate` is the array's.
    """
    names = [sets] if isinstance(sets, str) else sets
    rate = options.pop("rate", None) if isinstance(path, np.ndarray) else None
    options = {key: os.fspath(one) if isinstance(one, os.PathLike) else one for key, one in options.items()}
    requests = make_requests(names, options, window, hop, separate, device)
    with tempfile.TemporaryDirectory() if isinstance(path, np.ndarray) else nullcontext("") as scratch:
        file = str(_saved(path, rate, Path(scratch)) if isinstance(path, np.ndarray) else path or "")
        words = transcript
        if Path(file).suffix.lower() in SUFFIXES:
            file, words = "", file
        elif file and transcript:
            words = find_transcript(Path(transcript), Path(file))
        clip = Clip(file, text=text, face_crop=face_crops, transcript=str(words or ""))
        tracks = {
            name: found for name in names if (found := _stage_features(clip, requests[name])) is not None
        }
        if others := {name: request for name, request in requests.items() if name not in tracks}:
            tracks |= read_clip(clip, others)
    tables = {name: as_table(one, on_windows(one, tracks[name])) for name, one in requests.items()}
    return tables[sets] if isinstance(sets, str) else tables


def _saved(array: np.ndarray, rate: int | None, folder: Path) -> Path:
    """Save an array without loss, so that it is read exactly as a file is."""
    import av

    from mien.extraction.streams import sounds_of

    if array.ndim == 3 and array.shape[2] == 3 and array.dtype == np.uint8 and array.size:
        av.VideoFrame.from_ndarray(np.ascontiguousarray(array), "rgb24").to_image().save(
            folder / "picture.png"
        )
        return folder / "picture.png"
    if rate is None or not array.size:
        raise MienError("An array of sound needs samples, and their `rate`. A picture is uint8 RGB.")
    channels = np.concatenate([np.atleast_2d(sound.channels) for sound in sounds_of(array, rate)], axis=1)
    with av.open(folder / "sound.wav", "w") as container:
        stream: Any = container.add_stream("pcm_f32le", int(rate), layout=f"{len(channels)}c")
        block = av.AudioFrame.from_ndarray(
            np.ascontiguousarray(channels), "fltp", stream.codec_context.layout.name
        )
        block.rate = int(rate)
        container.mux([*stream.encode(block), *stream.encode()])
    return folder / "sound.wav"


def _stage_features(clip: Clip, request: Request) -> list[Track] | None:
    """Give the embedding of a run that has no encoder: the features of its first stage for the signal."""
    if not request.set.endswith("-embedding"):
        return None
    from mien.features.embeddings import first_stage, is_encoder
    from mien.models.model import Model

    stored, signal = Model(request.options.get("model", "default")), feature_set(request.set).signal
    model = Model(stored.folder, description=for_recordings(stored.description))
    if is_encoder(model, signal):
        return None
    stage, requests = first_stage(model, signal), requests_of(model, request.device)
    people: dict[str, dict[str, Track]] = {}
    for name, tracks in read_clip(clip, {name: requests[name] for name in stage.inputs}).items():
        for track in tracks:
            people.setdefault(track.person, {})[name] = track
    found = []
    for person, own in people.items():
        whole = [Span(0.0, max(float(track.ends.max()) for track in own.values()))]
        inputs = {name: model.prepared(name, track, whole) for name, track in own.items()}
        found.append(replace(model.run(stage, inputs, whole)[stage.name], person=person))
    return found


def on_windows(request: Request, tracks: list[Track], span: Span | None = None) -> list[Track]:
    """Average a face set's frames over windows, if any were asked for."""
    if not (request.window and request.hop and tracks and feature_set(request.set).reads == "faces"):
        return tracks
    end = max(float(track.ends.max()) for track in tracks)
    edges = np.array(windows(span.start if span else 0.0, end, request.window, request.hop)).T
    return [align(track, *edges) for track in tracks]


def as_table(request: Request, tracks: Sequence[Track]) -> pd.DataFrame:
    """Give a row for each step that has a value, and a `person` column if there are several."""
    first, *others = table_parts(request, tracks)
    return pd.concat([first, *others], ignore_index=True) if others else first


def table_parts(request: Request, tracks: Sequence[Track]) -> list[pd.DataFrame]:
    """Give each person's rows of the table, which share their track's memory."""
    if not tracks:
        extractor, shape = load_set(request).extractor, feature_set(request.set).shape
        names = extractor.columns or _numbered(
            request.set, math.prod(shape) if shape and not request.options else 0
        )
        return [pd.DataFrame(columns=["start", "end", *names], dtype=float)]
    parts = []
    for track in map(Track.given, tracks):
        keys = pd.DataFrame({"start": track.starts.round(6), "end": track.ends.round(6)})
        keys = keys.assign(person=track.person) if len(tracks) > 1 else keys
        parts.append(pd.concat([keys, _features(request.set, track)], axis=1))
    return parts


def as_muse_table(request: Request, tracks: Sequence[Track], whole: Span) -> pd.DataFrame:
    """Give the person most present a row at every hop, since MuSe's baseline joins files by row."""
    assert request.window and request.hop
    starts = np.array([span.start for span in windows(*whole, request.window, request.hop)])
    table = as_table(request, tracks[:1])
    table.index = pd.Index(((table.pop("start") - whole.start) / request.hop).round().astype(int))
    keys = pd.DataFrame({"timestamp": (1000 * starts).round().astype(int), "segment_id": 1})
    return pd.concat([keys, table.drop(columns="end").reindex(keys.index)], axis=1)


def _features(name: str, track: Track) -> pd.DataFrame:
    width = math.prod(track.values.shape[1:])
    if width > MAX_COLUMNS:
        raise MienError(
            f"A step of {name} has {width:,} values: it is a network's input, too wide for a table."
        )
    values = track.values.reshape(len(track), width).astype(np.float32, copy=False)
    return pd.DataFrame(values, columns=list(track.columns or _numbered(name, width)), copy=False)


def _numbered(name: str, width: int) -> list[str]:
    return [f"{name}_{index}" for index in range(width)]
