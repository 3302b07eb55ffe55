"""The one loop that extracts many clips' tracks, for `features`, `train`, `evaluate` and `experiment`."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from mien.cores import usable_cores
from mien.datasets.clips import Clip
from mien.errors import MienError
from mien.features.catalogue import Request, feature_set
from mien.workers import Pool, WorkerError

if TYPE_CHECKING:
    from mien.tracks import Track

# The most clips that a worker takes at once. A killed run loses at most this much on each core.
BATCH = 256

Requests = Mapping[str, Request]
Tracks = dict[str, list["Track"]]  # a track for each person, longest first


class ClipJob(NamedTuple):
    clip: Clip | None  # None gives no tracks
    outputs: Mapping[str, Any]  # the name of each request that is wanted -> where `Save` is to put it


class ClipStatus(NamedTuple):
    failure: str = ""  # why the clip could not be read
    empty: int = 0  # requests that found no signal


# Runs in the worker, so that tracks never travel between processes. It must take every item.
Save = Callable[[Requests, Iterable[tuple[ClipJob, Tracks]]], None]


def run_jobs(
    work: Sequence[ClipJob],
    requests: Requests,
    save: Save,
    jobs: int | None = None,
    ray: str | None = None,
    batch: int = BATCH,
    meanwhile: Callable[[], Any] = lambda: None,
    workers: Pool | None = None,
) -> Iterator[tuple[ClipJob, ClipStatus]]:
    """Extract and save each job's tracks, `batch` recordings or `BATCH` texts at a time.

    Decoding is done in child processes, so that a decoder that crashes or hangs costs only its clip.
    A fault that every clip would meet, such as missing weights or a full disk, is raised.
    `meanwhile` is called while they work, if any are started. `workers` are the caller's, who ends them.
    """
    jobs, extract = jobs or usable_cores(), partial(_extract_batch, requests, save)
    batches = []
    for is_text, most in ((False, batch), (True, BATCH)):
        kind = [job for job in work if _is_text(job) == is_text]
        first = 0
        while first < len(kind):
            # Batches shrink towards the end, so that the workers finish together.
            size = min(most, math.ceil((len(kind) - first) / (2 * jobs - 1)))
            batches.append(kind[first : first + size])
            first += size
    decodes = any(clip and clip.decoded and clip.path for clip, _ in work)
    if not work or (jobs == 1 and not ray and not decodes):
        for part in batches:
            yield from zip(part, extract(part), strict=True)
        return
    own = nullcontext(workers) if workers else Pool(jobs, ray, len(batches), one_heap=False)
    with own as pool, ThreadPoolExecutor(1) as idle:
        idle.submit(meanwhile)
        while batches:
            retries: list[list[ClipJob]] = []
            for part, statuses, error in pool.each(extract, batches):
                if error is None:
                    yield from zip(part, statuses, strict=True)
                elif not isinstance(error, WorkerError):
                    raise error
                elif len(part) > 1:
                    retries += [[job] for job in part]
                else:
                    clip = part[0].clip or Clip()
                    yield part[0], ClipStatus(f"{clip.path or clip.text} cannot be read: {error}.")
            # If loading a set is what crashes, no clip is to blame, and the run ends here.
            if (batches := retries) and not ray:
                pool.run(_load, requests, [job for (job,) in retries])


def read_clip(clip: Clip, requests: Requests) -> Tracks:
    """Extract one clip's tracks, in one pass."""
    from mien.extraction import extract_tracks

    for request in requests.values():
        worded = feature_set(request.set).signal == "words"
        if worded and clip.text is None and not clip.transcript:
            raise MienError(
                f"The {request.set} set needs words, and {clip.path} has none. Give a transcript or text."
            )
        if not worded and not clip.path:
            raise MienError(f"The {request.set} set reads a recording or a file, not words. Give its path.")
    return extract_tracks(
        clip.path or None,
        requests,
        span=clip.span,
        text=clip.text,
        face_crops=clip.face_crop,
        transcript=clip.transcript or None,
        person=clip.person,
        voice_crop=clip.voice_crop,
    )


def text_tracks(texts: Sequence[str], request: Request) -> list["Track"]:
    """Give the track of each text that has no recording. One batch is several times as fast as many calls."""
    from mien.features.steps import load_set
    from mien.speech.transcript import Cue

    return list(load_set(request).extractor.compute([[Cue(0.0, 0.0, text.strip())] for text in texts]))


def _is_text(job: ClipJob) -> bool:
    return bool(job.clip and job.clip.is_text)


def _load(requests: Requests, part: Sequence[ClipJob]) -> None:
    from mien.features.steps import load_set

    for name in {name for job in part for name in job.outputs}:
        load_set(requests[name])


def _extract_batch(requests: Requests, save: Save, part: Sequence[ClipJob]) -> list[ClipStatus]:
    _load(requests, part)
    ready: dict[Clip | None, Tracks] = {clip: {} for clip, _ in part}
    for name in (name for name, request in requests.items() if feature_set(request.set).reads == "cues"):
        if texts := [clip for clip, outputs in part if clip and clip.is_text and name in outputs]:
            tracks = text_tracks([clip.text or "" for clip in texts], requests[name])
            for clip, track in zip(texts, tracks, strict=True):
                ready[clip][name] = [track]
    statuses = []

    def extracted() -> Iterator[tuple[ClipJob, Tracks]]:
        for job in part:
            wanted = {name: requests[name] for name in job.outputs if name not in ready[job.clip]}
            try:
                found = read_clip(job.clip, wanted) if job.clip else {name: [] for name in wanted}
            except (MienError, OSError) as error:
                statuses.append(ClipStatus(str(error)))
                continue
            found |= ready[job.clip]
            statuses.append(ClipStatus(empty=sum(not found[name] for name in job.outputs)))
            yield job, found

    save(requests, extracted())
    return statuses
