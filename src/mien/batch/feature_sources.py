"""What `mien features` is to read: recordings, files of signals or features, and the rows of manifests."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mien.batch.folders import source_of
from mien.errors import MienError
from mien.features.catalogue import feature_set
from mien.media.discovery import find_recordings
from mien.speech.transcript import SUFFIXES as TRANSCRIPTS
from mien.windows import Span

TABLES = (".csv", ".tsv", ".xlsx")
MANIFEST_COLUMN = re.compile(
    r"(?:^|[,;\t])[ \"]*(?:path|signals|features_[\w-]+)[ \"]*(?=$|[,;\t])", re.I | re.M
)


@dataclass(frozen=True)
class Source:
    path: str  # absolute; empty for text alone
    span: Span | None = None
    text: str | None = None
    face_crops: bool = False
    files: dict[str, str] = field(default_factory=dict)  # set -> the file that it reads in place of `path`
    row: dict[str, Any] = field(default_factory=dict)  # of its manifest

    def file(self, name: str) -> str:
        return self.files.get(name, self.path)


def find_sources(paths: Sequence[Path], names: Sequence[str], face_crops: bool = False) -> list[Source]:
    sources: list[Source] = []
    files: list[Path] = []
    for path in paths:
        if _is_manifest(path, names):
            sources += _rows(path, names, face_crops)
        else:
            files += _files_in(path, names) if path.is_dir() else [path]
    for file in dict.fromkeys(map(source_of, files)):
        sources.append(Source(file, face_crops=face_crops, row={"path": file}))
    if not sources:
        raise MienError(f"There is nothing to read in {', '.join(map(str, paths))}. Check the path.")
    return sources


def _is_manifest(path: Path, names: Sequence[str]) -> bool:
    if path.suffix.lower() not in TABLES or path.is_dir():
        return False
    if not set(names) <= {"biosignals", "imported"}:
        return True
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return bool(MANIFEST_COLUMN.search(file.read(2**16)))


def _files_in(folder: Path, names: Sequence[str]) -> list[Path]:
    def ending_in(suffixes: Sequence[str]) -> list[Path]:
        return sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in suffixes)

    if "biosignals" in names:
        from mien.body.channels import find_signals

        return find_signals(folder)
    if "imported" in names:
        from mien.features.imported import SUFFIXES

        return ending_in(SUFFIXES)
    only_words = all(feature_set(name).signal == "words" for name in names)
    return find_recordings([folder]) or (ending_in(TRANSCRIPTS) if only_words else [])


def _rows(path: Path, names: Sequence[str], face_crops: bool) -> Iterator[Source]:
    from mien.corpora.manifest import read_manifest

    table = read_manifest(path)
    columns = {name: column for name in names if (column := _column(name)) in table}
    for row in table.to_dict("records"):
        start, end = row["start"], row["end"]
        span = Span(0.0 if math.isnan(start) else start, math.inf if math.isnan(end) else end)
        yield Source(
            row["path"],
            None if span == (0, math.inf) else span,
            row["text"] or None,
            face_crops or row["face_crop"],
            {name: row[column] for name, column in columns.items() if row[column] or column != "audio"},
            row,
        )


def _column(name: str) -> str:
    """Name the manifest's column whose file a set reads in place of the row's recording."""
    kind = feature_set(name)
    if kind.reads == "file":
        return "signals" if kind.signal == "body" else f"features_{name}"
    return "audio" if kind.signal == "voice" else ""
