"""Tracks from a stream of sound, a few windows at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from mien.errors import MienError
from mien.features.catalogue import Request
from mien.features.frozen import torch_device
from mien.features.steps import LoadedSet, reading
from mien.media.sound import Sound
from mien.speech.activity import RATE
from mien.speech.listening import BLOCK, Listener, Stretch, own_speech
from mien.speech.separation import Separation
from mien.speech.tape import MIX, Tape
from mien.tracks import Array, Track
from mien.windows import Span, windows

Piece = tuple[str, Track]
# Takes stretches that are still on the tape, and gives them back with their speakers.
Attribution = Callable[[Sequence[Stretch], Tape], list[Stretch]]

BATCH = 8


class Hearing:
    """Gives each named set's steps in time order, and holds only the sound that later windows need."""

    def __init__(
        self,
        sets: Mapping[str, LoadedSet],
        start: float = 0.0,
        attribute: Attribution | None = None,
        block: float = BLOCK,
    ) -> None:
        self.sets, self.start, self.attribute = reading(sets, "speech", "sound"), start, attribute
        self.listener = Listener(start, block)
        self.listens = bool(attribute or reading(sets, "speech"))
        self.tapes = {loaded.extractor.rate: Tape(loaded.extractor.rate) for loaded in self.sets.values()}
        if self.listens:
            self.tapes[RATE] = self.listener.tape
        self.stretches: list[Stretch] = []
        self.done = dict.fromkeys(self.sets, 0)
        self.separation = _separation([loaded.request for loaded in self.sets.values()])

    @property
    def rates(self) -> tuple[int, ...]:
        return tuple(self.tapes)

    def feed(self, sound: Sound) -> Iterator[Piece]:
        for voice in self.separation.feed(sound) if self.separation else [sound]:
            yield from self._hear(voice)

    def _hear(self, sound: Sound) -> Iterator[Piece]:
        self.tapes[sound.rate].append(sound)
        while self.listener.ready:
            self._settle()
        for name, loaded in self.sets.items():
            reached = self.tapes[loaded.extractor.rate].end
            if loaded.set.reads == "speech":
                reached = min(reached, self.listener.settled)
            spans: list[Span] = []
            while (span := self._window(name, len(spans))).end <= reached:
                spans.append(span)
            if len(spans) >= (1 if loaded.set.reads == "speech" else BATCH):
                yield from self._pieces(name, spans)

    def finish(self, end: float) -> Iterator[Piece]:
        for voice in self.separation.finish() if self.separation else ():
            yield from self._hear(voice)
        if self.listener.tape.end > self.listener.settled:
            self._settle()
        for name, loaded in self.sets.items():
            spans = windows(self.start, end, loaded.window, loaded.hop)
            yield from self._pieces(name, spans[self.done[name] :])

    def steps(self, name: str, spans: Sequence[Span], stretches: Sequence[Stretch]) -> Iterator[Track]:
        """Give a set's steps for spans that are still on tape, a track for each speaker."""
        loaded = self.sets[name]
        tape = self.tapes[loaded.extractor.rate]
        heard: dict[str, list[Array | None]] = {}
        if loaded.set.reads == "sound":
            heard[""] = [tape.cut(span)[MIX] for span in spans]
        else:
            for speaker in dict.fromkeys(stretch.speaker for stretch in stretches):
                own = [stretch for stretch in stretches if stretch.speaker == speaker]
                others = [stretch for stretch in stretches if stretch.speaker != speaker]
                heard[speaker] = [own_speech(tape, span, own, others) for span in spans]
        for speaker, cuts in heard.items():
            kept = {span: cut for span, cut in zip(spans, cuts, strict=True) if cut is not None and len(cut)}
            if kept:
                yield loaded.steps(list(kept), list(kept.values()), speaker)

    def _settle(self) -> None:
        self.stretches += self.listener.settle()
        if self.attribute:
            self.stretches = self.attribute(self.stretches, self.listener.tape)
        self._forget()

    def _window(self, name: str, ahead: int = 0) -> Span:
        start = self.start + (self.done[name] + ahead) * self.sets[name].hop
        return Span(start, start + self.sets[name].window)

    def _pieces(self, name: str, spans: Sequence[Span]) -> Iterator[Piece]:
        for first in range(0, len(spans), BATCH):
            for track in self.steps(name, spans[first : first + BATCH], self.stretches):
                yield name, track
        self.done[name] += len(spans)
        self._forget()

    def _forget(self) -> None:
        needed = min((self._window(name).start for name in self.sets), default=self.listener.settled)
        self.stretches = [stretch for stretch in self.stretches if stretch.end > needed]
        for tape in self.tapes.values():
            (self.listener if tape is self.listener.tape else tape).forget(needed)


def _separation(requests: Sequence[Request]) -> Separation | None:
    models = {request.separate for request in requests}
    if len(models) > 1:
        raise MienError("The sets of one pass must all hear the same sound. Give each the same `separate`.")
    return Separation(models.pop(), torch_device(requests[0].device, "separation")) if any(models) else None
