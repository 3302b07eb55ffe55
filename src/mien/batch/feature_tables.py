"""Many sources into a folder of feature tables: OUT/SET/NAME, and a manifest that points to them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from filelock import FileLock

from mien.batch.feature_ledger import Ledger
from mien.batch.feature_sources import Source
from mien.errors import MienError
from mien.features.cache import digest, request_digest
from mien.features.catalogue import Request, feature_set
from mien.speech.transcript import find_transcript
from mien.windows import Span
from mien.workers import Pool, WorkerError

if TYPE_CHECKING:
    from mien.tracks import Track

SUFFIXES = {"csv": ".csv", "parquet": ".parquet", "muse": ".csv"}
TEXTS_AT_ONCE = 256


class Job(NamedTuple):
    source: Source
    transcript: Path | None
    tables: dict[str, Path]  # set -> the table that it still needs
    stamps: dict[str, str]  # for the ledger, once they are written


class Made(NamedTuple):
    empty: list[str]  # sets that found no signal
    failure: str = ""


@dataclass
class Account:
    written: int = 0
    skipped: int = 0
    empty: int = 0
    failures: list[str] = field(default_factory=list)


def write_feature_tables(
    sources: Sequence[Source],
    requests: Mapping[str, Request],
    out: Path,
    layout: str = "csv",
    transcript: Path | None = None,
    jobs: int | None = None,
    ray: str | None = None,
    progress: Callable[[int], Any] = lambda count: None,
) -> Account:
    """Write the tables that are missing or out of date. `progress` is told of each source that is done."""
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / ".lock"):
        ledger = Ledger(out)
        ledger.agree({name: _settings(request, layout) for name, request in requests.items()})
        names = ledger.name(sources, list(requests), SUFFIXES[layout])
        distinct = dict(zip(names, sources, strict=True))
        work = list(_unfinished(distinct, requests, SUFFIXES[layout], transcript, ledger))
        account = Account(skipped=len(distinct) * len(requests) - sum(len(job.tables) for job in work))
        progress(len(sources) - len(work))
        for job, made in _run(work, requests, layout, jobs, ray):
            progress(1)
            ledger.add(stamps=dict.fromkeys(job.stamps, "") if made.failure else job.stamps)
            account.failures += [made.failure] if made.failure else []
            account.written += 0 if made.failure else len(job.tables)
            account.empty += len(made.empty)
        _write_manifest(sources, names, ledger)
    return account


def _settings(request: Request, layout: str) -> dict[str, Any]:
    settings = {"format": layout, "window": request.window, "hop": request.hop, "separate": request.separate}
    return {key: value for key, value in settings.items() if value} | dict(request.options)


def _unfinished(
    sources: Mapping[str, Source],
    requests: Mapping[str, Request],
    suffix: str,
    transcript: Path | None,
    ledger: Ledger,
) -> Iterator[Job]:
    versions = {one: request_digest(request) for one, request in requests.items()}
    for name, source in sources.items():
        job = Job(
            source,
            find_transcript(transcript, Path(source.path)) if transcript and source.path else None,
            {},
            {},
        )
        for one in requests:
            table, stamp = (
                f"{one}/{name}{suffix}",
                digest([versions[one], _stamp(source, one, job.transcript)]),
            )
            if ledger.stamps[table] != stamp or not (ledger.folder / table).exists():
                job.tables[one], job.stamps[table] = ledger.folder / table, stamp
        if job.tables:
            yield job


def _stamp(source: Source, name: str, transcript: Path | None) -> list[Any]:
    """Describe what a table is made from, cheaply enough to do for a whole corpus on every run."""
    file = Path(source.file(name) or "")
    files = sorted(file.iterdir()) if source.file(name) and file.is_dir() else [file]
    worded = feature_set(name).signal == "words"
    states = [path.stat() for path in (*files, transcript if worded else None) if path and path.is_file()]
    return [
        [(state.st_size, state.st_mtime_ns) for state in states],
        worded and source.text,
        source.face_crops,
    ]


def _run(
    work: Sequence[Job], requests: Mapping[str, Request], layout: str, jobs: int | None, ray: str | None
) -> Iterator[tuple[Job, Made]]:
    texts = [job for job in work if _is_text(job)]
    packs = [[job] for job in work if not _is_text(job)]
    packs += [texts[first : first + TEXTS_AT_ONCE] for first in range(0, len(texts), TEXTS_AT_ONCE)]
    if not packs:
        return
    with Pool(jobs, ray, len(packs)) as pool:
        for pack, made, error in pool.each(partial(_make_pack, requests, layout), packs):
            if isinstance(error, WorkerError):
                made = [
                    Made([], f"{job.source.path or 'A text'} could not be read: {error}.") for job in pack
                ]
            elif error:
                raise error
            yield from zip(pack, made, strict=True)


def _is_text(job: Job) -> bool:
    alone = job.source.text and not job.source.path and not job.source.span
    return bool(alone) and all(feature_set(name).reads == "cues" for name in job.tables)


def _make_pack(requests: Mapping[str, Request], layout: str, pack: Sequence[Job]) -> list[Made]:
    """Raise only the faults that every source would meet, such as missing weights or a full disk."""
    from mien.features.steps import load_set
    from mien.features.table import text_tracks

    for request in requests.values():
        load_set(request)
    if _is_text(pack[0]):
        texts = [job.source.text or "" for job in pack]
        found = {
            name: text_tracks(texts, requests[name]) for name in {name for job in pack for name in job.tables}
        }
        return [
            _write(job, {name: [found[name][row]] for name in job.tables}, requests, layout)
            for row, job in enumerate(pack)
        ]
    (job,) = pack
    try:
        tracks = _tracks(job, requests)
    except (MienError, OSError) as error:
        return [Made([], str(error))]
    return [_write(job, tracks, requests, layout)]


def _tracks(job: Job, requests: Mapping[str, Request]) -> dict[str, list["Track"]]:
    from mien.features.table import source_tracks

    source, tracks = job.source, {name: list["Track"]() for name in job.tables}
    for file in {source.file(name) for name in job.tables}:
        # A manifest's row may lack a signal that others have.
        wanted = {
            name: requests[name]
            for name in job.tables
            if source.file(name) == file and (file or (source.text and feature_set(name).signal == "words"))
        }
        text = None if job.transcript else source.text or ("" if "text" in source.row else None)
        if wanted:
            tracks |= source_tracks(
                Path(file) if file else None,
                wanted,
                span=source.span,
                text=text,
                transcript=job.transcript,
                face_crops=source.face_crops,
            )
    return tracks


def _write(
    job: Job, tracks: Mapping[str, list["Track"]], requests: Mapping[str, Request], layout: str
) -> Made:
    from mien.features.table import as_muse_table, table_parts
    from mien.tables.writing import write_parquet, write_table

    for name, path in job.tables.items():
        if layout == "muse":
            parts = [as_muse_table(requests[name], tracks[name], _whole(job.source, tracks[name]))]
        else:
            parts = table_parts(requests[name], tracks[name])
        (write_parquet if layout == "parquet" else write_table)(parts, path)
    return Made([name for name in job.tables if not tracks[name]])


def _whole(source: Source, tracks: Sequence["Track"]) -> Span:
    """Take the span from the recording where there is one, so that every set has as many rows."""
    from mien.media.decode import Recording
    from mien.media.discovery import MEDIA

    span = source.span or Span(0.0, math.inf)
    duration = None
    if Path(source.path).suffix.lower() in MEDIA and Path(source.path).is_file():
        with Recording(Path(source.path)) as recording:
            duration = recording.duration
    last = duration or max((float(track.ends.max()) for track in tracks), default=span.start)
    return Span(span.start, min(span.end, last))


def _write_manifest(sources: Sequence[Source], names: Sequence[str], ledger: Ledger) -> None:
    import pandas as pd

    from mien.corpora.manifest import write_manifest

    rows = [
        source.row | {f"features_{one}": table for one, table in ledger.tables(name).items()}
        for source, name in zip(sources, names, strict=True)
    ]
    with ledger.new_manifest() as path:
        write_manifest(pd.DataFrame(rows), path)
