"""Recordings and manifests into a folder of feature tables, OUT/SET/NAME, and a manifest that lists them."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from filelock import FileLock

from mien.datasets.clips import Clip, Row, clip_of, span_of
from mien.datasets.jobs import ClipJob, Requests, Tracks, run_jobs
from mien.datasets.ledger import ENCODER_VERSION, Clips, Ledger
from mien.errors import MienError
from mien.features.cache import digest, request_digest
from mien.features.catalogue import Request, feature_set
from mien.features.requests import encoder_version
from mien.media.discovery import MEDIA, find_recordings
from mien.speech.transcript import SUFFIXES as TRANSCRIPTS
from mien.speech.transcript import find_transcript
from mien.windows import Span

if TYPE_CHECKING:
    from mien.tracks import Track

SUFFIXES = {"csv": ".csv", "parquet": ".parquet", "muse": ".csv"}
# The cells that a file has when it is given without a manifest. Any set may try to read it.
BARE = {"audio": "", "start": math.nan, "end": math.nan, "text": None, "face_crop": False, "media": "other"}


class TableFile(NamedTuple):
    path: Path
    stamp: str  # of what it is made from, for the ledger
    recording: str  # the row's, and its span, from which the MuSe layout takes its rows
    span: Span | None


@dataclass
class TableCounts:
    written: int = 0
    skipped: int = 0
    empty: int = 0
    failures: list[str] = field(default_factory=list)


def find_rows(paths: Sequence[Path], sets: Sequence[str]) -> list[Row]:
    """Give the rows of the manifests among the paths, and a row with just a `path` for each other file."""
    rows: list[Row] = []
    files: list[Path] = []
    for path in paths:
        if _is_manifest(path, sets):
            from mien.corpora.manifest import read_manifest

            rows += read_manifest(path).to_dict("records")
        else:
            files += _files_in(path, sets) if path.is_dir() else [path]
    rows += [{"path": file} for file in dict.fromkeys(map(os.path.abspath, files))]
    if not rows:
        raise MienError(f"There is nothing to read in {', '.join(map(str, paths))}. Check the path.")
    return rows


def write_feature_tables(
    rows: Sequence[Row],
    requests: Requests,
    out: Path,
    layout: str = "csv",
    transcript: Path | None = None,
    face_crops: bool = False,
    jobs: int | None = None,
    ray: str | None = None,
    progress: Callable[[int, int], Any] = lambda done, total: None,
) -> TableCounts:
    """Write the tables that are missing or out of date, and the manifest."""
    import pandas as pd

    from mien.corpora.manifest import write_manifest

    full = [{**BARE, **row} | ({"face_crop": True} if face_crops else {}) for row in rows]
    clips = [_clips(row, requests, transcript) for row in full]
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / ".lock"):
        ledger = Ledger(out)
        ledger.agree({name: _settings(request, layout) for name, request in requests.items()})
        names = ledger.name(full, clips, SUFFIXES[layout])
        distinct = {f"{name}{SUFFIXES[layout]}": own for name, *own in zip(names, full, clips, strict=True)}
        work = list(_unfinished(distinct, requests, ledger))
        counts = TableCounts(skipped=len(distinct) * len(requests) - sum(len(job.outputs) for job in work))
        results = run_jobs(work, requests, partial(_write_tables, layout), jobs, ray, batch=1)
        for done, (job, (failure, empty)) in enumerate(results, 1):
            progress(done, len(work))
            stamps = {f"{name}/{table.path.name}": table.stamp for name, table in job.outputs.items()}
            ledger.add(stamps=dict.fromkeys(stamps, "") if failure else stamps)
            counts.failures += [failure] if failure and failure not in counts.failures[-1:] else []
            counts.written += 0 if failure else len(stamps)
            counts.empty += empty
        listed = [
            {**row} | {f"features_{one}": table for one, table in ledger.tables(name).items()}
            for row, name in zip(rows, names, strict=True)
        ]
        with ledger.new_manifest() as path:
            write_manifest(pd.DataFrame(listed), path)
    return counts


def _is_manifest(path: Path, sets: Sequence[str]) -> bool:
    """A table is a manifest, unless the sets read tables and it has no column of files."""
    if path.suffix.lower() not in (".csv", ".tsv", ".xlsx") or path.is_dir():
        return False
    from mien.tables import read_table

    try:
        if set(sets) <= {"biosignals", "imported"}:
            read_table(path, ("path", "signals", "features_*"), first_columns=1)
    except MienError:
        return False
    return True


def _files_in(folder: Path, sets: Sequence[str]) -> list[Path]:
    def ending_in(suffixes: Sequence[str]) -> list[Path]:
        return sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in suffixes)

    if "biosignals" in sets:
        from mien.body.channels import find_signals

        return find_signals(folder)
    if "imported" in sets:
        from mien.features import imported

        return ending_in(imported.SUFFIXES)
    only_words = all(feature_set(name).signal == "words" for name in sets)
    return find_recordings([folder]) or (ending_in(TRANSCRIPTS) if only_words else [])


def _clips(row: Row, requests: Requests, transcripts: Path | None) -> Clips:
    path, words = Path(row["path"]), None
    if path.suffix.lower() in TRANSCRIPTS:
        words = row["path"]
    elif transcripts and row["path"]:
        words = find_transcript(transcripts, path)
    return {name: clip_of(row, name, request.set, str(words or "")) for name, request in requests.items()}


def _settings(request: Request, layout: str) -> dict[str, Any]:
    settings = {"format": layout, "window": request.window, "hop": request.hop, "separate": request.separate}
    settings[ENCODER_VERSION] = encoder_version(request.set, request.options)
    return {key: value for key, value in settings.items() if value} | dict(request.options)


def _unfinished(rows: Mapping[str, Sequence[Any]], requests: Requests, ledger: Ledger) -> Iterator[ClipJob]:
    """`rows` gives each table's file name its row and clips. Sets that read one clip share a job."""
    versions = {name: request_digest(request) for name, request in requests.items()}
    for file, (row, clips) in rows.items():
        work: dict[Clip | None, dict[str, TableFile]] = {}
        for name, clip in clips.items():
            worded = feature_set(name).signal == "words"
            made_from = [_file_states(clip), worded and (row["text"] or None), row["face_crop"]]
            path, stamp = ledger.folder / name / file, digest([versions[name], made_from])
            if ledger.stamps[f"{name}/{file}"] != stamp or not path.exists():
                work.setdefault(clip, {})[name] = TableFile(path, stamp, row["path"], span_of(row))
        yield from map(ClipJob, work, work.values())


def _file_states(clip: Clip | None) -> list[tuple[int, int]]:
    """Give sizes and times of change, which unlike hashes are cheap for a whole corpus on every run."""
    paths = [Path(name) for name in (clip.path, clip.transcript) if name] if clip else []
    files = [file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    return [(state.st_size, state.st_mtime_ns) for state in (file.stat() for file in files if file.is_file())]


def _write_tables(layout: str, requests: Requests, results: Iterable[tuple[ClipJob, Tracks]]) -> None:
    from mien.datasets.tables import as_muse_table, on_windows, table_parts
    from mien.tables.writing import write_parquet, write_table

    for job, found in results:
        for name, table in job.outputs.items():
            tracks = on_windows(requests[name], found[name], table.span)
            if layout == "muse":
                parts = [as_muse_table(requests[name], tracks, _whole(table, tracks))]
            else:
                parts = table_parts(requests[name], tracks)
            (write_parquet if layout == "parquet" else write_table)(parts, table.path)


def _whole(table: TableFile, tracks: Sequence["Track"]) -> Span:
    """Take the span from the recording where there is one, so that every set has as many rows."""
    from mien.media.decode import Recording

    span, path, duration = table.span or Span(0.0, math.inf), Path(table.recording), None
    if path.suffix.lower() in MEDIA and path.is_file():
        with Recording(path) as recording:
            duration = recording.duration
    last = duration or max((float(track.ends.max()) for track in tracks), default=span.start)
    return Span(span.start, min(span.end, last))
