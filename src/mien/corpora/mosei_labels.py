"""CMU-MOSEI's labels in each form that they are passed around in, as one kind of table.

Its columns are video and, where the form has them, clip, start, end, split, text, sentiment_score,
sentiment and emotion_LABEL.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mien.corpora.files import find_files, read_rows
from mien.corpora.manifest import SPLITS, sentiment_of
from mien.errors import MienError, needs_extra
from mien.labels import EMOTIONS, canonical
from mien.tables import choices, identifiers, ratings, refuse, seconds

VIDEO = ("video", "video_id", "video_name", "file", "input.video_id")
NAMES = {
    "clip": ("clip_id", "input.clip"),
    "start": ("start", "start_time"),
    "end": ("end", "end_time"),
    "split": ("mode", "subset", "split"),
    "score": ("sentiment", "label", "answer.sentiment", "label7"),
}
# s3prl numbers the splits, and 3 is no fold.
FOLDS = SPLITS | {"0": "train", "1": "dev", "2": "test", "3": "none"}
CSD_ORDER = (
    "sentiment_score",
    *(f"emotion_{canonical(name)}" for name in ("happy", "sad", "anger", "surprise", "disgust", "fear")),
)


def label_tables(root: Path) -> list[pd.DataFrame]:
    """Read every form of the labels that the folder has."""
    paths = [root] if root.is_file() else find_files(root, r".*\.(csv|csd)")
    forms: dict[tuple[str, ...], list[pd.DataFrame]] = {}
    for path in paths:
        if path.suffix.lower() == ".csd":
            table = _from_csd(path) if "labels" in path.name.lower() else None
        else:
            table = _from_csv(path) if _names_labels(path, paths) else None
        if table is not None and len(table):
            forms.setdefault(tuple(table), []).append(table)
    return [_merged(pd.concat(parts, ignore_index=True)) for parts in forms.values()]


def sequences(path: Path) -> Iterator[tuple[str, Any, Any]]:
    """Give each video's intervals and values from one of the CMU SDK's files."""
    with needs_extra("features"):
        import h5py
    try:
        with h5py.File(path) as file:
            for key, entry in file[next(iter(file))]["data"].items():
                yield re.sub(r"\[\d+\]$", "", key), entry["intervals"][:], entry["features"][:]
    except (OSError, KeyError, StopIteration) as error:
        raise MienError(f"{path} is not a whole .csd file ({error}). Download it again.") from error


def _names_labels(path: Path, paths: list[Path]) -> bool:
    if path.with_name(path.name.replace("_original", "_modified")) in set(paths) - {path}:
        return False
    return len(paths) == 1 or bool(
        re.search(r"label|^data_", f"{path.stem} {path.parent.name}", re.IGNORECASE)
    )


def _from_csv(path: Path) -> pd.DataFrame:
    table = read_rows(path, expect=(*VIDEO, *NAMES["clip"], "start_time", "end_time"))
    names = {key: next((name for name in options if name in table), "") for key, options in NAMES.items()}
    rows = {"video": identifiers(table, next((name for name in VIDEO if name in table), "video_id"))}
    for edge in filter(names.get, ("start", "end")):
        rows[edge] = seconds(table, names[edge])
        refuse(table, names[edge], ~np.isfinite(rows[edge]), "is not a time")
    if names["clip"]:
        rows["clip"] = identifiers(table, names["clip"])
    if "text" in table:
        rows["text"] = table["text"]
    if names["split"]:
        rows["split"] = choices(table, names["split"], FOLDS)
    elif splits := [SPLITS[word] for word in path.stem.lower().split("_") if SPLITS.get(word)]:
        rows["split"] = splits[0]
    scores = ratings(table, names["score"] or "sentiment")
    # EmoSen's table, the only one with a neutral column, keeps just the sign.
    rows |= {"sentiment": sentiment_of(scores)} if "neutral" in table else {"sentiment_score": scores}
    for name in table:
        if (label := canonical(name.removeprefix("answer."))) in EMOTIONS:
            rows[f"emotion_{label}"] = ratings(table, name)
    return pd.DataFrame(rows)


def _from_csd(path: Path) -> pd.DataFrame | None:
    parts = [
        pd.DataFrame(
            np.c_[spans, values].astype(float).round(6),
            columns=["start", "end", *CSD_ORDER[: values.shape[1]]],
        ).assign(video=video)
        for video, spans, values in sequences(path)
    ]
    return pd.concat(parts) if parts else None


def _merged(table: pd.DataFrame) -> pd.DataFrame:
    """Average the rows that rate one segment, as the raw release has a row for each rater."""
    keys = ["video", "clip"]
    if "clip" not in table:
        return table
    rules = {name: "mean" if table[name].dtype.kind == "f" else "first" for name in table if name not in keys}
    return table.groupby(keys, sort=False, dropna=False, as_index=False).agg(rules)
