"""One pass over one recording: sounds and frames go in, and each person's tracks come out."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mien.cores import one_blas_thread
from mien.extraction.active_speaker import ActiveSpeakerDetector
from mien.extraction.audio import AudioSteps
from mien.extraction.diarization import BLOCK, Diarizer
from mien.extraction.laughter import BURSTS, burst_steps, with_laughter
from mien.extraction.people import Person, named
from mien.extraction.prosody import ProsodyTracker
from mien.extraction.stores import Piece, Store, Tracks, by_owner
from mien.extraction.streams import read_ahead
from mien.extraction.transcription import Transcriber, attribute_cues, transcript_names
from mien.extraction.video import VideoSteps
from mien.extraction.words import WordSteps
from mien.features.steps import LoadedSet, clipped, reading
from mien.intervals import seconds_within
from mien.media.decode import Recording
from mien.media.sound import Sound
from mien.options import Options
from mien.speech.segments import SpeechSegment
from mien.speech.transcript import Cue
from mien.tracks import Track
from mien.windows import FPS, Span

if TYPE_CHECKING:
    from mien.media.frame import Frame

Progress = Callable[[float, float | None], Any]

# The owner of steps that hold all sound, whoever made it.
EVERYONE = ""
# Sounds and frames that the decoder hands over at once, and the pixels that they may hold.
BUNCH, BUNCH_PIXELS = 8, 7_000_000
# Seconds of a file that are read on while a block of its sound is diarized, so that no core waits. Sound
# alone takes no time to read, so there each block is diarized while the one before it is measured.
VIDEO_LAG, SOUND_LAG = 16.0, BLOCK


class Pipeline:
    """Feed it a stream, `close` it, and ask for its `people`.

    Steps are cut as the stream goes by, for whoever seems to speak or be seen, and handed to the store.
    Who is who is settled at the end, in hindsight.

    Parameters
    ----------
    sets : the feature sets to extract, by name.
    store : keeps the steps, or what a model makes of them.
    start : the time at which the stream starts.
    cues : the transcript, if there is one.
    transcribes : whether speech is transcribed.
    diarizer : finds who speaks when. Without one, the sound is not searched for speech.
    analyses : whether voices are given to the faces that speak them, and both are measured.
    """

    def __init__(
        self,
        sets: Mapping[str, LoadedSet],
        store: Store,
        options: Options,
        start: float = 0.0,
        cues: Sequence[Cue] | None = None,
        transcribes: bool = False,
        diarizer: Diarizer | None = None,
        analyses: bool = True,
    ) -> None:
        self.sets, self.store, self.start, self.diarizer = sets, store, start, diarizer
        self.cues, self.has_words = cues or (), cues is not None or transcribes
        self.audio = AudioSteps(sets, start, diarizer.audio if diarizer else None)
        self.video = VideoSteps(sets, options, analyses)
        self.words = WordSteps(sets, store, options.language)
        self.transcriber = Transcriber(options) if transcribes else None
        self.prosody = ProsodyTracker() if analyses else None
        matches_faces = analyses and bool(diarizer and self.video.sets)
        self.active_speakers = ActiveSpeakerDetector(self.video.histories) if matches_faces else None
        self.hears_laughter = bool(store.laughter and diarizer and reading(sets, "speech"))
        self.lag = 0.0
        self.unowned_laughs = np.zeros((0, 2))  # as of the latest people
        self.speech: list[
            SpeechSegment
        ] = []  # the latest and, once closed, all of it, with faces for speakers
        self.recent: list[SpeechSegment] = []  # the speech that windows still need, with provisional speakers

    def read(self, recording: Recording, span: Span | None = None, progress: Progress | None = None) -> Span:
        """Feed a file's stream and close it. Give the span that was read."""
        self.video.frame_rate = recording.frame_rate
        self.lag = VIDEO_LAG if recording.has_video and self.video.sets else SOUND_LAG
        stream = recording.stream(
            video=bool(self.video.sets),
            fps=FPS,
            rates=self.audio.rates,
            span=span,
            between=recording.has_audio and self.active_speakers is not None,
        )
        bunch = min(BUNCH, math.ceil(BUNCH_PIXELS / (recording.pixels or 1)))
        with one_blas_thread, closing(read_ahead(stream, bunch)) as items:
            for item in items:
                self.feed(item)
                if progress:
                    progress(item.end if isinstance(item, Sound) else item.time, recording.duration)
        end = recording.end or recording.duration or 0.0
        whole = Span(self.start, max(self.start, min(end, span.end) if span else end))
        self.close(whole.end)
        return whole

    def feed(self, item: "Sound | Frame") -> None:
        if not isinstance(item, Sound):
            self._store(self.video.see(item))
            return
        for sound in self.audio.separated(item):
            self._hear(sound)

    def close(self, end: float) -> None:
        """Make the last steps of a stream that ends at this time."""
        self._store(self.video.flush())
        if self.video.tracker:
            self.video.tracker.close()
        for sound in self.audio.separated(None):
            self._hear(sound)
        while self.diarizer and self.diarizer.ready:
            self._settle(self.diarizer)
        if self.diarizer:
            self._settle(self.diarizer, last=True)
        self._store(self.audio.last_steps(end, self.recent))

    def people(self, whole: Span) -> list[Person]:
        """Give the people of a closed stream, in the order in which they appear."""
        faces, segments = self.video.people(), self.speech
        cues = attribute_cues(self.cues, segments, set(faces.values()))
        names = transcript_names(self.cues, cues) or (self.diarizer.names(segments) if self.diarizer else {})
        cues += self.transcriber.finish(segments) if self.transcriber else []
        cues = [
            replace(cue, start=max(cue.start, whole.start), end=min(cue.end, whole.end))
            for cue in sorted(cues, key=lambda cue: cue.start)
            if cue.start == whole.start or (cue.end > whole.start and cue.start < whole.end)
        ]
        owners = faces | {_owner_key(segment): segment.speaker for segment in segments}
        people = self._people(self.store.take(), owners, segments, cues, whole, self.prosody)
        return named(replace(person, given_name=names.get(person.name, "")) for person in people)

    def latest(self, span: Span) -> list[Person]:
        """Give the people of a span that ends now, without settling anything."""
        self._store(self.video.flush())
        faces, segments, prosody = self.video.people(), [], None
        if self.diarizer:
            if self.active_speakers:
                self.active_speakers.hear(self.diarizer.audio)
            segments = self._with_faces(self.diarizer.peek(span.end))
            self.diarizer.update_cache(segments)
            prosody = self.prosody.peek(segments, self.diarizer.audio) if self.prosody else None
        # The steps of sound that were made so far belong to other windows than this one.
        pieces = [one for one in self.store.since(span.start) if next(iter(one.values())).person in faces]
        for name in self.audio.sets:
            pieces += [self.store.encode(name, step) for step in self.audio.steps(name, [span], segments)]
        pieces += [self.store.encode(*piece) for piece in self._bursts(span, segments)]
        owners = faces | {segment.speaker: segment.speaker for segment in segments}
        return named(self._people(pieces, owners, segments, [], span, prosody))

    def add_file(self, people: list[Person], name: str, signal: str, tracks: Sequence[Track]) -> list[Person]:
        """A file does not say whose it is, so its longest track goes to whoever is there longest."""
        ranked = sorted(people, key=lambda person: -np.diff(person.present).sum())
        ranked += [Person() for _ in tracks[len(ranked) :]]
        for person, track in zip(ranked, sorted(tracks, key=lambda track: -track.valid.sum()), strict=False):
            person.tracks.update(self.store.encode(name, track))
            person.add_presence(signal, np.c_[track.starts, track.ends][track.valid])
        return named(ranked)

    def _hear(self, sound: Sound) -> None:
        self.audio.append(sound)
        while self.diarizer and self.diarizer.overdue >= self.lag:
            self._settle(self.diarizer)
        if self.diarizer:
            self.diarizer.begin()
        self._store(self.audio.due_steps(self.diarizer.settled if self.diarizer else 0.0, self.recent))
        needed = min(self.audio.needed_from, self.diarizer.needed_from if self.diarizer else math.inf)
        self.recent = [segment for segment in self.recent if segment.end > needed]
        self.audio.forget(needed)

    def _settle(self, diarizer: Diarizer, last: bool = False) -> None:
        since, new = diarizer.settled, diarizer.settle(last)
        diarizer.begin()
        for name, steps in self._bursts(Span(since, diarizer.settled), new):
            self.store.add(name, steps)
        if self.active_speakers:
            self.active_speakers.hear(diarizer.audio)
        if self.prosody:
            self.prosody.feed(new, diarizer.audio)
        wanted = {segment.number for segment in (*self.recent, *new)}
        if wanted or last:
            self.speech = self._with_faces(diarizer.labelled(None if last else min(wanted)))
            self.recent = [segment for segment in self.speech if segment.number in wanted]
        if self.transcriber:
            numbers = {segment.number for segment in new}
            self.transcriber.feed([one for one in self.recent if one.number in numbers], diarizer.audio)

    def _bursts(self, block: Span, segments: Sequence[SpeechSegment]) -> list[Piece]:
        if not self.hears_laughter:
            return []
        name, loaded = next(iter(reading(self.sets, "speech").items()))
        steps = burst_steps(loaded, self.audio.buffers[loaded.extractor.rate], block, segments)
        return [(name, steps)] if steps else []

    def _with_faces(self, segments: list[SpeechSegment]) -> list[SpeechSegment]:
        if not self.active_speakers or not self.diarizer:
            return segments
        return self.active_speakers.match(segments, self.video.people(), self.diarizer.clustering)

    def _store(self, pieces: Iterable[Piece]) -> None:
        for name, piece in pieces:
            if self.sets[name].set.reads != "speech":
                self.store.add(name, piece)
                continue
            # A step of speech goes, in the end, to whoever spoke its longest segment.
            own = [segment for segment in self.recent if segment.speaker == piece.person]
            for row, span in enumerate(map(Span, piece.starts, piece.ends)):
                longest = own[int(np.argmax([segment.overlap(span) for segment in own]))]
                self.store.add(name, replace(piece.take(slice(row, row + 1)), person=_owner_key(longest)))

    def _people(
        self,
        pieces: Iterable[Tracks],
        owners: Mapping[str, str],
        segments: Sequence[SpeechSegment],
        cues: Sequence[Cue],
        whole: Span,
        prosody: ProsodyTracker | None,
    ) -> list[Person]:
        tracks = by_owner(pieces, {**owners, EVERYONE: EVERYONE, BURSTS: BURSTS})
        faces = defaultdict(list)
        for face in filter(owners.__contains__, self.video.histories):
            faces[owners[face]].append(self.video.histories[face])
        people = []
        for key in dict.fromkeys(
            [*faces, *(one.speaker for one in segments), *(one.speaker for one in cues)]
        ):
            own = [segment for segment in segments if segment.speaker == key]
            person = Person(key, tracks=tracks.pop(key, {}), segments=own)
            if own:
                others = [segment.span for segment in segments if segment.speaker != key]
                _add_voice(person, others, tracks.get(EVERYONE, {}))
                person.prosody = prosody.of(key, segments) if prosody else person.prosody
            self._add_words(person, [cue for cue in cues if cue.speaker == key], whole)
            if key in faces:
                person.add_faces(faces[key], whole)
                read = Span(self.start, whole.end)
                person.tracks = {name: clipped(track, read) for name, track in person.tracks.items()}
            people.append(person)
        if self.hears_laughter:
            bursts = tracks.get(BURSTS, {}).get(self.store.laughter)
            people, self.unowned_laughs = with_laughter(people, bursts, self.store.laughter)
        return people

    def _add_words(self, person: Person, cues: Sequence[Cue], whole: Span) -> None:
        if cues:
            person.cues = cues
            person.add_presence("words", [(cue.start, cue.end) for cue in cues])
            person.tracks |= self.words.tracks(cues, whole)


def _add_voice(person: Person, others: Sequence[Span], sound: Tracks) -> None:
    """Windows of all sound are a speaker's, except where other people speak more."""
    own = [segment.span for segment in person.segments]
    person.add_presence("voice", own)
    for name, track in sound.items():
        steps = np.c_[track.starts, track.ends]
        theirs = seconds_within(own, steps) >= seconds_within(others, steps)
        person.tracks[name] = replace(track, valid=track.valid & theirs)


def _owner_key(segment: SpeechSegment) -> str:
    return f"segment {segment.number}"
