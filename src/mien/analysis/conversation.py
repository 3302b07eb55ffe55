"""Who speaks when, and what they say, gathered as a recording goes by."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mien.analysis.reader import Reader
from mien.analysis.watching import Watching
from mien.speech.attribution import UNSEEN, Clue, attribute, by_sides
from mien.speech.lips import AROUND, Lips
from mien.speech.listening import Stretch
from mien.speech.tape import MIX, Tape
from mien.speech.transcript import Cue, utterances
from mien.windows import Span

if TYPE_CHECKING:
    from mien.speech.whisper import Transcription

# Windows are cut by who seems to speak, judged from this many of the latest stretches.
CONTEXT = 200
# Seconds. A shorter stretch says too little of the voice.
SHORTEST_PRINT = 0.3
# Seconds of speech. With less, a recording is taken to hold one voice, unless it is known to hold more.
ONE_VOICE = 4.0
# Seconds either side of speech that Whisper hears too. With less, it loses words at the edges.
MARGIN = 0.45


class Conversation:
    def __init__(self, watching: Watching, reader: Reader, cues: Sequence[Cue], transcribes: bool) -> None:
        self.watching, self.reader = watching, reader
        self.cues, self.transcribes = cues, transcribes
        several = len({cue.speaker for cue in cues} - {""}) > 1
        self.named = [cue for cue in cues if cue.speaker and several]
        self.named_spans = np.array([(cue.start, cue.end) for cue in self.named])
        self.lips = Lips()
        self.clues: list[Clue] = []
        self.numbers: dict[tuple[float, int], int] = {}
        # Each channel is transcribed apart, so that people who talk at once keep their own words.
        self.transcriptions: dict[int, Transcription] = defaultdict(reader.new_transcription)
        self.words: dict[int, list[Cue]] = defaultdict(list)
        self.transcribed: dict[int, float] = defaultdict(float)
        self.ending = False

    def number(self, stretch: Stretch) -> int:
        return self.numbers[stretch.start, stretch.channel]

    def attribute(self, stretches: Sequence[Stretch], tape: Tape) -> list[Stretch]:
        """Take in the new ones among the latest stretches, and say who seems to speak them all."""
        for clue in self.clues_of([stretch for stretch in stretches if not stretch.speaker], tape):
            self.numbers[clue.stretch.start, clue.stretch.channel] = len(self.clues)
            self.clues.append(clue)
            if self.transcribes:
                self._transcribe(clue.stretch, tape)
        if not stretches:
            return []
        first = max(0, min(len(self.clues) - CONTEXT, self.number(stretches[0])))
        spoken = self.spoken(self.clues[first:], self.watching.people())
        return [spoken[self.number(stretch) - first] for stretch in stretches]

    def spoken(self, clues: Sequence[Clue], faces: Mapping[str, str]) -> list[Stretch]:
        speakers = attribute(clues, faces, self.reader.speakers)
        return [replace(clue.stretch, speaker=speaker) for clue, speaker in zip(clues, speakers, strict=True)]

    def clues_of(self, stretches: Sequence[Stretch], tape: Tape) -> list[Clue]:
        long = [stretch for stretch in stretches if stretch.end - stretch.start >= SHORTEST_PRINT]
        brief = self.ending and not self.clues and sum(one.end - one.start for one in long) < ONE_VOICE
        if self.reader.speakers == 1 or (brief and not self.reader.speakers):
            long = []
        prints = {
            stretch: self.reader.voiceprint(tape.cut(stretch.span)[stretch.channel]) for stretch in long
        }
        return [Clue(one, prints.get(one), self._side(one), self._mouths(one, tape)) for one in stretches]

    def said(self, stretches: Sequence[Stretch], seen: Sequence[str]) -> list[Cue]:
        """Give the utterances, each with the person who speaks it."""
        if not stretches:
            lone = len(seen) == 1 and len({cue.speaker for cue in self.cues}) == 1
            return [replace(cue, speaker=seen[0] if lone else UNSEEN + cue.speaker) for cue in self.cues]
        said = _whose(self.cues, stretches)
        if self.named and by_sides(self.clues, self.reader.speakers):
            # A word put in while another talks may have no stretch of its own.
            people = {clue.side: one.speaker for clue, one in zip(self.clues, stretches, strict=True)}
            said = [
                replace(cue, speaker=people.get(cue.speaker, f"{UNSEEN}of {cue.speaker}"))
                if cue.speaker
                else heard
                for cue, heard in zip(self.cues, said, strict=True)
            ]
        for channel, transcription in self.transcriptions.items():
            own = [stretch for stretch in stretches if stretch.channel == channel]
            said += utterances(_whose(self.words[channel] + transcription.finish(), own))
        return sorted(said, key=lambda cue: cue.start)

    def _mouths(self, stretch: Stretch, tape: Tape) -> dict[str, float]:
        around = Span(max(tape.start, stretch.start - AROUND), stretch.end + AROUND)
        sound = tape.cut(around)[stretch.channel]
        return self.lips.speaking(self.watching.mouths(around), stretch.span, sound, around.start)

    def _side(self, stretch: Stretch) -> str:
        if not self.named:
            return "" if stretch.channel == MIX else str(stretch.channel)
        overlaps = np.diff(self.named_spans.clip(*stretch.span))
        return self.named[overlaps.argmax()].speaker if overlaps.any() else ""

    def _transcribe(self, stretch: Stretch, tape: Tape) -> None:
        channel = stretch.channel
        span = Span(max(stretch.start - MARGIN, self.transcribed[channel], tape.start), stretch.end + MARGIN)
        self.words[channel] += self.transcriptions[channel].feed(span.start, tape.cut(span)[channel])
        self.transcribed[channel] = span.end


def _whose(cues: Sequence[Cue], stretches: Sequence[Stretch]) -> list[Cue]:
    """Give each cue to whoever speaks most of it, or else nearest to it."""
    starts = [stretch.start for stretch in stretches]

    def speaker(cue: Cue) -> str:
        near = stretches[max(0, bisect_left(starts, cue.start) - 2) : bisect_left(starts, cue.end) + 1]
        heard: dict[str, float] = defaultdict(float)
        for stretch in near:
            heard[stretch.speaker] += stretch.overlap(Span(cue.start, cue.end))
        nearest = min(near, key=lambda stretch: max(stretch.start - cue.end, cue.start - stretch.end))
        return max(heard, key=heard.__getitem__) if any(heard.values()) else nearest.speaker

    return [replace(cue, speaker=speaker(cue)) for cue in cues]
