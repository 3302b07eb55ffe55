"""One pass over one recording: sounds and frames go in, and people come out."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mien.analysis.conversation import Conversation
from mien.analysis.encoding import Encoding, Tracks, by_owner
from mien.analysis.person import Person
from mien.analysis.presence import seconds_within
from mien.analysis.reader import Reader
from mien.analysis.watching import Seen, Watching
from mien.features.hearing import Hearing, Piece
from mien.features.steps import clipped, file_steps, in_columns, reading, word_steps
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
        self.conversation = Conversation(self.watching, reader, cues or (), transcribes)
        listens = transcribes or bool(cues or reading(self.sets, "speech", "sound"))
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
            tracks = file_steps(self.sets[name], path, whole if end > self.start else None)
            given = self.reader.model.description.inputs[name]
            self._add_file(people, name, [in_columns(track, given, path) for track in tracks])
        return _named(people)

    def latest(self, span: Span) -> list[Person]:
        """Give the people of a span that ends now, without settling anything."""
        self._add(self.watching.flush())
        listener, conversation, faces = self.hearing.listener, self.conversation, self.watching.people()
        fresh = listener.peek(Span(listener.settled, span.end))
        clues = conversation.clues + conversation.clues_of(fresh, listener.tape)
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
        for face in filter(owners.__contains__, self.watching.seen):
            faces[owners[face]].append(self.watching.seen[face])
        people = {}
        for key in dict.fromkeys(
            [*faces, *(stretch.speaker for stretch in stretches), *(cue.speaker for cue in cues)]
        ):
            person = Person(key, tracks.pop(key, {}), cues=[cue for cue in cues if cue.speaker == key])
            self._add_voice(person, stretches, tracks.get(EVERYONE, {}))
            self._add_words(person, whole)
            if key in faces:
                self._add_face(person, faces[key], whole)
            people[key] = person
        return people

    def _add_voice(self, person: Person, stretches: Sequence[Stretch], sound: Tracks) -> None:
        """Windows of all sound are a speaker's, except where other people speak more."""
        own = [stretch.span for stretch in stretches if stretch.speaker == person.name]
        if own:
            others = [stretch.span for stretch in stretches if stretch.speaker != person.name]
            person.add_presence("voice", own)
            for name, track in sound.items():
                steps = np.stack([track.starts, track.ends], axis=1)
                theirs = seconds_within(own, steps) >= seconds_within(others, steps)
                person.tracks[name] = replace(track, valid=track.valid & theirs)

    def _add_words(self, person: Person, whole: Span) -> None:
        if person.cues:
            person.add_presence("words", [(cue.start, cue.end) for cue in person.cues])
            for name, loaded in reading(self.sets, "text", "cues").items():
                for track in word_steps(loaded, person.cues, whole):
                    person.tracks |= self.encoding.encode(name, track)

    def _add_face(self, person: Person, faces: Sequence[Seen], whole: Span) -> None:
        seen = np.concatenate([face.sightings(whole.start) for face in faces])
        person.sightings = seen[np.argsort(seen["time"])]
        person.thumbnail = max(faces, key=lambda face: face.merit).thumbnail
        person.arrival = min(person.arrival, faces[0].arrival)
        if len(seen):
            person.add_presence("face", np.stack([seen["start"], seen["end"]], axis=1).clip(*whole))
        person.tracks = {
            name: clipped(track, Span(self.start, whole.end)) for name, track in person.tracks.items()
        }

    def _add_file(self, people: dict[str, Person], name: str, tracks: Sequence[Track]) -> None:
        """A file does not say whose it is, so its longest track goes to whoever is there longest."""
        signal = self.reader.signals[name]
        ranked = sorted(people, key=lambda key: -np.diff(people[key].present).sum())
        for rank, track in enumerate(sorted(tracks, key=lambda track: -track.valid.sum())):
            key = ranked[rank] if rank < len(ranked) else f"file {rank}"
            person = people.setdefault(key, Person(key))
            person.tracks.update(self.encoding.encode(name, track))
            person.add_presence(signal, np.stack([track.starts, track.ends], axis=1)[track.valid])


def _stretch_name(stretch: Stretch) -> str:
    return f"stretch {stretch.start} {stretch.channel}"


def _owner(piece: Tracks) -> str:
    return next(iter(piece.values())).person


def _named(people: Mapping[str, Person]) -> list[Person]:
    """Number people as they appear, and from left to right."""
    any_seen = any(person.thumbnail for person in people.values())
    counts: Counter[str] = Counter()
    named = sorted(people.values(), key=lambda person: person.arrival)
    for person in named:
        kind = "off-screen" if any_seen and person.name.startswith(UNSEEN) else "person"
        counts[kind] += 1
        person.name = f"{kind} {counts[kind]}"
    return named
