"""One pass over one recording: sounds and frames go in, and people come out."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mien.analysis.conversation import CONTEXT, Conversation
from mien.analysis.encoding import Encoding, Tracks, by_owner
from mien.analysis.person import Person
from mien.analysis.presence import seconds_within, union
from mien.analysis.reader import Reader
from mien.analysis.streams import FPS
from mien.analysis.watching import Watching
from mien.features.hearing import Hearing, Piece
from mien.features.steps import clipped, file_steps, reading, word_steps
from mien.media.sound import Sound
from mien.speech.attribution import UNSEEN
from mien.speech.listening import BLOCK, Stretch
from mien.speech.transcript import Cue
from mien.tracks import Track
from mien.windows import Span

if TYPE_CHECKING:
    from mien.media.frame import Frame

# The owner of pieces that hold all sound, whoever made it.
EVERYONE = ""


class Session:
    """Only what the model makes of each piece is kept. Who is who is settled at the end, in hindsight."""

    def __init__(
        self,
        reader: Reader,
        signals: Collection[str],
        start: float = 0.0,
        cues: Sequence[Cue] | None = None,
        block: float = BLOCK,
    ) -> None:
        self.reader, self.start = reader, start
        self.sets = reader.sets(signals)
        self.has_words = cues is not None or "words" in signals
        transcribes = self.has_words and cues is None
        self.watching = Watching(self.sets, reader)
        transcription = reader.new_transcription() if transcribes else None
        self.conversation = Conversation(self.watching, reader, cues or (), transcription)
        listens = transcribes or bool(reading(self.sets, "speech", "sound", "text", "cues"))
        self.hearing = Hearing(self.sets, start, self.conversation.attribute if listens else None, block)
        self.encoding = Encoding(reader.model, reader.threads)

    def feed(self, item: "Sound | Frame") -> None:
        self._add(self.hearing.feed(item) if isinstance(item, Sound) else self.watching.see(item))

    def finish(self, end: float, files: Mapping[str, Path] | None = None) -> list[Person]:
        """`files` names the file of each input that is not read from the stream."""
        self._add(self.watching.flush())
        self.conversation.ending = True
        self._add(self.hearing.finish(end))
        whole, faces = Span(self.start, end), self.watching.people()
        stretches = self.conversation.spoken(self.conversation.clues, faces)
        cues = [
            replace(cue, start=max(cue.start, whole.start), end=min(cue.end, end))
            for cue in self.conversation.said(stretches, list(set(faces.values())))
            if cue.start == whole.start or (cue.end > whole.start and cue.start < end)
        ]
        owners = faces | {_stretch_name(stretch): stretch.speaker for stretch in stretches}
        people = self._people(self.encoding.take(), owners, stretches, cues, whole)
        for name, path in (files or {}).items():
            self._add_file(
                people, name, file_steps(self.sets[name], path, whole if end > self.start else None)
            )
        return _named(people)

    def latest(self, span: Span) -> list[Person]:
        """Give the people of a span that ends now, without settling anything."""
        self._add(self.watching.flush())
        listener, conversation, faces = self.hearing.listener, self.conversation, self.watching.people()
        fresh = listener.peek(Span(listener.settled, span.end))
        clues = conversation.clues[-CONTEXT:] + conversation.clues_of(fresh, listener.tape)
        stretches = conversation.spoken(clues, faces)
        # The steps of sound that were made so far belong to other windows than this one.
        pieces = [piece for piece in self.encoding.since(span.start) if _owner(piece) in faces]
        for name in self.hearing.sets:
            pieces += [
                self.encoding.encode(name, step) for step in self.hearing.steps(name, [span], stretches)
            ]
        owners = faces | {stretch.speaker: stretch.speaker for stretch in stretches}
        return _named(self._people(pieces, owners, stretches, [], span))

    def _add(self, pieces: Iterable[Piece]) -> None:
        for name, piece in pieces:
            if self.sets[name].set.reads != "speech":
                self.encoding.add(name, piece)
                continue
            # A step of speech goes, in the end, to whoever spoke its longest stretch.
            own = [stretch for stretch in self.hearing.stretches if stretch.speaker == piece.person]
            for row, span in enumerate(map(Span, piece.starts, piece.ends)):
                longest = own[int(np.argmax([stretch.overlap(span) for stretch in own]))]
                self.encoding.add(
                    name, replace(piece.take(slice(row, row + 1)), person=_stretch_name(longest))
                )

    def _people(
        self,
        pieces: list[Tracks],
        owners: Mapping[str, str],
        stretches: Sequence[Stretch],
        cues: Sequence[Cue],
        whole: Span,
    ) -> dict[str, Person]:
        tracks = by_owner(pieces, {**owners, EVERYONE: EVERYONE})
        faces = defaultdict(list)
        for face in self.watching.seen.keys() & owners.keys():
            faces[owners[face]].append(self.watching.seen[face])
        people = {}
        for key in dict.fromkeys([*sorted(faces), *(part.speaker for part in [*stretches, *cues])]):
            said = [cue for cue in cues if cue.speaker == key]
            spoken = union([stretch.span for stretch in stretches if stretch.speaker == key])
            others = [stretch.span for stretch in stretches if stretch.speaker != key]
            own = {
                name: clipped(track, Span(self.start, whole.end))
                for name, track in tracks.get(key, {}).items()
            }
            if len(spoken):
                own |= {
                    name: _apart(track, spoken, others) for name, track in tracks.get(EVERYONE, {}).items()
                }
            for name, loaded in reading(self.sets, "text", "cues").items():
                for track in word_steps(loaded, said, whole):
                    own |= self.encoding.encode(name, track)
            person = Person(
                key, own, {"voice": spoken, "words": union([(c.start, c.end) for c in said])}, said
            )
            if key in faces:
                sightings = np.sort(
                    np.concatenate([seen.sightings(whole.start - 1 / FPS) for seen in faces[key]]),
                    order="time",
                )
                person.presence["face"] = union(np.stack([sightings["start"], sightings["end"]], axis=1))
                thumbnail = max(faces[key], key=lambda seen: (seen.merit, seen.thumbnail)).thumbnail
                person = replace(person, sightings=sightings, thumbnail=thumbnail)
            bounds = Span(self.start, whole.end)
            people[key] = replace(
                person,
                presence={
                    signal: spans.clip(*bounds) for signal, spans in person.presence.items() if len(spans)
                },
            )
        return people

    def _add_file(self, people: dict[str, Person], name: str, tracks: Sequence[Track]) -> None:
        """A file does not say whose it is, so its longest track goes to whoever is there longest."""
        signal = self.reader.signals[name]
        ranked = sorted(people, key=lambda key: -np.diff(people[key].present).sum())
        for rank, track in enumerate(sorted(tracks, key=lambda track: -track.valid.sum())):
            key = ranked[rank] if rank < len(ranked) else f"file {rank}"
            person = people.setdefault(key, Person(key))
            person.tracks.update(self.encoding.encode(name, track))
            steps = np.stack([track.starts, track.ends], axis=1)[track.valid]
            person.presence[signal] = union([*person.presence.get(signal, ()), *steps])


def _stretch_name(stretch: Stretch) -> str:
    return f"stretch {stretch.start} {stretch.channel}"


def _owner(piece: Tracks) -> str:
    return next(iter(piece.values())).person


def _apart(track: Track, own: np.ndarray, others: Sequence[Span]) -> Track:
    """Mask the windows of sound in which other people speak more than this one."""
    steps = np.stack([track.starts, track.ends], axis=1)
    return replace(track, valid=track.valid & (seconds_within(own, steps) >= seconds_within(others, steps)))


def _named(people: Mapping[str, Person]) -> list[Person]:
    """Number people as they appear, and from left to right."""

    def arrival(person: Person) -> tuple[float, float]:
        return person.present[:, 0].min(initial=math.inf), person.sightings["x"][:1].sum()

    any_seen = any(len(person.sightings) for person in people.values())
    counts: Counter[str] = Counter()
    named = []
    for person in sorted(people.values(), key=arrival):
        kind = "off-screen" if any_seen and person.name.startswith(UNSEEN) else "person"
        counts[kind] += 1
        named.append(replace(person, name=f"{kind} {counts[kind]}"))
    return named
