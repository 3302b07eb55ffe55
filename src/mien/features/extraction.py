"""Every track that was asked for, from one pass over a recording."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from mien.errors import MienError
from mien.features.catalogue import Request
from mien.features.hearing import Hearing, Piece
from mien.features.spool import Spool, spool_file
from mien.features.steps import (
    LoadedSet,
    clipped,
    face_steps,
    file_steps,
    in_order,
    load_set,
    new_tracker,
    reading,
    word_steps,
)
from mien.media.decode import Recording
from mien.media.sound import Sound
from mien.speech.transcript import Cue, read_transcript
from mien.tracks import Track
from mien.windows import Span


def extract_tracks(
    path: Path | str | None,
    requests: Mapping[str, Request],
    *,
    span: Span | None = None,
    text: str | None = None,
    face_crops: bool = False,
    transcript: Path | str | Sequence[Cue] | None = None,
) -> dict[str, list[Track]]:
    """Give a track per person for each request, longest first. An absent signal gives none.

    All speech counts as one speaker's. `text` is what is said over the whole recording or span.
    """
    sets = {name: load_set(request) for name, request in requests.items()}
    pieces: list[Piece] = []
    streamed: dict[str, list[Track]] = {}
    whole = span or Span(0.0, 0.0)
    if path is not None:
        for name, loaded in reading(sets, "file").items():
            pieces += [(name, track) for track in file_steps(loaded, Path(path), span)]
        if len(reading(sets, "file")) < len(sets):
            with ExitStack() as files:
                names = reading(sets, "speech", "sound", "faces")
                spools = {name: Spool(files.enter_context(spool_file())) for name in names}
                whole, steps = _read_recording(Path(path), sets, span, face_crops, spools)
                streamed = {name: list(map(spools[name].fill, _by_person(steps, name))) for name in names}
    cues = read_transcript(Path(transcript)) if isinstance(transcript, Path | str) else transcript or []
    if text and text.strip():
        cues = [Cue(*whole, text.strip())]
    elif path is None and cues:
        whole = span or Span(0.0, max(cue.end for cue in cues))
    cues = [cue for cue in cues if cue.end >= whole.start and cue.start <= whole.end]
    for name, loaded in reading(sets, "text", "cues").items():
        for speaker in dict.fromkeys(cue.speaker for cue in cues):
            own = [cue for cue in cues if cue.speaker == speaker]
            pieces += [(name, track) for track in word_steps(loaded, own, whole, speaker)]
    return {name: _by_person(pieces, name) for name in sets} | streamed


def _read_recording(
    path: Path,
    sets: Mapping[str, LoadedSet],
    span: Span | None,
    face_crops: bool,
    spools: Mapping[str, Spool],
) -> tuple[Span, list[Piece]]:
    """Give the span that was read, and the pieces of sound and face tracks, whose values are spooled."""

    def spooled(pieces: Iterable[Piece]) -> list[Piece]:
        return [(name, spools[name].put(piece)) for name, piece in pieces]

    start = span.start if span else 0.0
    hearing, seeing = Hearing(sets, start), reading(sets, "faces")
    pieces: list[Piece] = []
    seen: list[Piece] = []
    with Recording(path) as recording:
        audio, video = bool(hearing.sets) and recording.has_audio, bool(seeing) and recording.has_video
        if not audio and not video:
            return span or Span(0.0, recording.duration or 0.0), []
        if video:
            tracker = new_tracker(seeing, face_crops)
        for item in recording.stream(audio=audio, video=video, rates=hearing.rates, span=span):
            if isinstance(item, Sound):
                pieces += spooled(hearing.feed(item))
            else:
                faces = tracker.update(item)
                seen += spooled((name, step) for name in seeing for step in face_steps(seeing[name], faces))
    if recording.damage:
        raise MienError(recording.damage)
    end = min(recording.end, span.end) if span else recording.end
    pieces += spooled(hearing.finish(end))
    people = tracker.people() if video else {}
    pieces += [
        (name, replace(clipped(step, Span(start, end)), person=people[step.person]))
        for name, step in seen
        if step.person in people
    ]
    return Span(start, end), pieces


def _by_person(pieces: Iterable[Piece], name: str) -> list[Track]:
    people = defaultdict(list)
    for piece in (piece for of, piece in pieces if of == name):
        people[piece.person].append(piece)
    tracks = [track for track in map(in_order, people.values()) if track.valid.any()]
    return sorted(tracks, key=lambda track: -track.valid.sum())
