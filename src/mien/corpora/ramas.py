"""RAMAS (Perepelkina et al. 2018): Russian dialogues, with the intervals that each annotator marked."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from mien.corpora.files import find_files, find_media
from mien.labels import EMOTIONS, SENTIMENT_OF, canonical
from mien.tables import identifiers, numbers, read_table, refuse, seconds

RECORDING = r"\d+[a-z]{3}_[a-z]\d+_\d"
# Shorter agreements are slivers where annotators' edges cross; they would hold no analysed frame.
SHORTEST = 0.2


def read(root: Path, agreement: int = 4) -> pd.DataFrame:
    """It needs Annotations_by_emotions or Annotations_by_files, and files like 10dec_D11_1_mic.wav."""
    files = {
        (name[1].lower(), name[2].lower()): path
        for path, name in find_media(root, rf"({RECORDING})_(mic|video)")
    }
    marks = [*_by_emotions(root)] or [*_by_files(root)]
    rows = []
    for recording, own in pd.concat(marks).groupby("recording") if marks else ():
        found = [files[key] for part in ("video", "mic") if (key := (recording, part)) in files]
        for start, end, emotion in _agreed(own, agreement):
            rows.append(
                dict(zip(("path", "audio"), found, strict=False))
                | {"start": round(start, 3), "end": round(end, 3), "style": "acted", "emotion": emotion}
                # File names do not say who the actors are, so splits go by the day of recording.
                | {"group": recording.partition("_")[0]}
                | {f"emotion_{label}": int(label == emotion) for label in EMOTIONS}
            )
    return pd.DataFrame(rows)


def _by_emotions(root: Path) -> Iterator[pd.DataFrame]:
    for path in find_files(root, r"data_[a-z]+\.csv"):
        if (emotion := canonical(path.stem.partition("_")[2])) in SENTIMENT_OF:
            table = read_table(path, need=("id", "file", "start", "end"))
            times = {name: seconds(table, name).clip(lower=0) for name in ("start", "end")}
            for name, values in times.items():
                refuse(table, name, ~np.isfinite(values), "is not a time")
            ids = {"recording": identifiers(table, "file").str.lower(), "annotator": identifiers(table, "id")}
            yield pd.DataFrame(ids | times).assign(emotion=emotion)


def _by_files(root: Path) -> Iterator[pd.DataFrame]:
    for path in find_files(root, rf"{RECORDING}_[a-z]{{3}}\.csv"):
        table = read_table(path, need=("time", "id"), infer=True)
        times = seconds(table, "time")
        refuse(table, "time", ~np.isfinite(times), "is not a time")
        ticks = np.unique(times)
        if len(ticks) < 2:
            continue
        following = dict(zip(ticks, [*ticks[1:], ticks[-1] + np.median(np.diff(ticks))], strict=True))
        steps = pd.DataFrame(
            {"annotator": identifiers(table, "id"), "start": times, "end": times.map(following)}
        )
        for column in table:
            if canonical(column) in SENTIMENT_OF:
                marked = steps[numbers(table, column) > 0]
                yield marked.assign(recording=path.stem.rpartition("_")[0].lower(), emotion=canonical(column))


def _agreed(marks: pd.DataFrame, agreement: int) -> Iterator[tuple[float, float, str]]:
    """Give the intervals in which enough annotators agree on one emotion, and on no other."""
    edges = np.unique(marks[["start", "end"]])
    votes = pd.DataFrame(0, range(max(0, len(edges) - 1)), sorted(SENTIMENT_OF))
    for (emotion, _), own in marks[marks["end"] > marks["start"]].groupby(["emotion", "annotator"]):
        begun, ended = (np.searchsorted(np.sort(own[name]), edges[:-1], "right") for name in ("start", "end"))
        votes[emotion] += begun > ended
    enough = votes >= agreement
    labels = enough.idxmax(axis=1).where(enough.sum(axis=1) == 1, "")
    for emotion, run in groupby(zip(labels, pairwise(edges), strict=True), key=lambda piece: piece[0]):
        spans = [span for _, span in run]
        if emotion and spans[-1][1] - spans[0][0] >= SHORTEST:
            yield spans[0][0], spans[-1][1], emotion
