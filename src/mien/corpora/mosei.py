"""CMU-MOSEI (Zadeh et al. 2018) and CMU-MOSI: sentences from online monologues."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from mien.corpora.files import find_files, find_media, media_kind
from mien.corpora.manifest import sentiment_of
from mien.corpora.mosei_labels import label_tables, sequences
from mien.errors import MienError
from mien.tables import read_text

NUMBER = r"-?\d+(?:\.\d+)?"
# What follows the video's id in a transcript. Ids and words may hold underscores themselves.
LINE = re.compile(rf"___(\d+)___({NUMBER})___({NUMBER})___(.*)")
# Two spans are one segment if their edges agree to this many seconds.
TOLERANCE = 0.1
FEATURES = {
    "covarep": "covarep",
    "visualfacet42": "facet",
    "visualopenface2": "openface",
    "timestampedwordvectors": "glove",
}


class Segment(NamedTuple):
    clip: str
    start: float
    end: float
    text: str


def read(root: Path) -> pd.DataFrame:
    """It needs labels as CSV or .csd, and words or media. MMSA's pickles are not read: they can run code."""
    tables = label_tables(root)
    if not tables:
        return pd.DataFrame()
    table = max(tables, key=lambda form: (form.filter(regex="^emotion_|_score$").shape[1], "start" in form))
    folds = {
        video: split for form in tables if "split" in form for video, split in form[["video", "split"]].values
    }
    folder = root.parent if root.is_file() else root
    videos = set(table["video"])
    transcripts, words, media = _transcripts(folder, videos), _words(folder), _media(folder)
    features = {
        f"features_{name}": path
        for ending, name in FEATURES.items()
        for path in find_files(folder, rf".*_{ending}\.csd")
    }
    rows = []
    for row in table.to_dict("records"):
        video = row.pop("video")
        if segment := _segment(row, transcripts[video]):
            row = segment._asdict() | {key: value for key, value in row.items() if value != ""}
        if not row.get("text") and video in words and "start" in row:
            row["text"] = " ".join(
                word for middle, word in words[video] if row["start"] <= middle < row["end"]
            )
        if "start" in row:
            row["start"] = max(0.0, row["start"])
        row |= _files(row, video, media)
        if pd.notna(row.get("start")):
            row |= {column: path.with_name(f"{path.name}#{video}") for column, path in features.items()}
        row.pop("clip", None)
        # Nobody's name is published, so each video counts as one speaker, as in the standard split.
        rows.append(row | {"speaker": video, "split": folds.get(video, ""), "style": "spontaneous"})
    return _finished(pd.DataFrame(rows), bool(folds))


def _finished(table: pd.DataFrame, has_folds: bool) -> pd.DataFrame:
    if "sentiment_score" in table:
        table["sentiment"] = sentiment_of(table["sentiment_score"])
    # Where the standard split is known, the segments outside it would make scores incomparable.
    return table[table["split"].isin(("train", "dev", "test"))] if has_folds else table


def _transcripts(root: Path, videos: set[str]) -> dict[str, list[Segment]]:
    segments = defaultdict(list)
    for path in find_files(root, r".*\.txt"):
        for number, line in enumerate(read_text(path).split("\n") if path.stem in videos else (), 1):
            if fields := LINE.fullmatch(line.strip().removeprefix(path.stem)):
                segments[path.stem].append(
                    Segment(fields[1], float(fields[2]), float(fields[3]), fields[4].strip())
                )
            elif line.startswith(f"{path.stem}___"):
                raise MienError(
                    f"{path}, row {number}: this is not VIDEO___CLIP___START___END___TEXT. Mend it."
                )
    return segments


def _words(root: Path) -> dict[str, list[tuple[float, str]]]:
    words: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for path in find_files(root, r".*_TimestampedWords\.csd"):
        for video, spans, values in sequences(path):
            said = zip(spans.mean(axis=1), values[:, 0], strict=True)
            words[video] += [
                (middle, word.decode(errors="replace")) for middle, word in said if word != b"sp"
            ]
    return words


def _segment(row: dict[str, Any], segments: list[Segment]) -> Segment | None:
    """Find a label's line in the transcript, which also has lines that nobody labelled."""
    for segment in segments:
        if "start" not in row:
            if segment.clip == row.get("clip"):
                return segment
        elif (
            max(abs(max(0, segment.start) - max(0, row["start"])), abs(segment.end - row["end"])) <= TOLERANCE
        ):
            return segment
    return None


def _media(root: Path) -> dict[tuple[str, str], Path]:
    """Key the recordings by kind and by name; a clip cut by its times has them to a tenth of a second."""
    files: dict[tuple[str, str], Path] = {}
    for path, _ in find_media(root, ".*"):
        names = [path.stem, f"{path.parent.name}_{path.stem}"]
        if cut := re.fullmatch(rf"(.+)_({NUMBER})_({NUMBER})", path.stem):
            names.append(_cut_name(cut[1], float(cut[2]), float(cut[3])))
        files |= {(media_kind(path.name), name): path for name in names}
    return files


def _cut_name(video: str, start: float, end: float) -> str:
    return f"{video}@{max(0.0, start):.1f}-{end:.1f}"


def _files(row: dict[str, Any], video: str, media: dict[tuple[str, str], Path]) -> dict[str, Any]:
    """Choose a segment's recording: pictures before sound alone, and the whole video before a cut clip."""
    cuts = [
        f"{video}_{row.get('clip')}",
        *([_cut_name(video, row["start"], row["end"])] if "start" in row else []),
    ]
    for kind in ("video", "audio"):
        if "start" in row and (kind, video) in media:
            return {
                "path": media[kind, video],
                "audio": media.get(("audio", video)) if kind == "video" else None,
            }
        for name in cuts:
            if (kind, name) in media:
                return {"path": media[kind, name], "start": None, "end": None}
    return {}
