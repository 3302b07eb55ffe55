"""Stretches of speech in a stream of sound, found a block at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mien.speech.activity import FRAME, RATE, SHORTEST, find_speech
from mien.speech.channels import speaking_channels
from mien.speech.tape import MIX, Tape
from mien.tracks import Array
from mien.windows import Span

BLOCK = 30.0
# Seconds heard before and after a block, so that its edges are judged as well as its middle.
LEAD, TRAIL = 1.0, 2.0
SLIVER = (SHORTEST - 0.5) * FRAME / RATE
# Seconds kept either side of speech. This keeps soft endings, and pauses of up to twice this.
MARGIN = 0.2
# Less of a stretch than this, at a window's edge, is left to the next window.
FRAGMENT = 0.5
# In less speech than this, a reading is a guess: nearly half of calm speech would be called emotional.
TOO_SHORT = 0.3


@dataclass(frozen=True)
class Stretch:
    """Up to 1.5 s of one person's speech."""

    start: float
    end: float
    channel: int = MIX
    speaker: str = ""

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    def overlap(self, span: Span) -> float:
        return max(0.0, min(self.end, span.end) - max(self.start, span.start))


class Listener:
    """Its findings depend on the sound on its tape alone, never on the pieces that it arrived in."""

    def __init__(self, start: float = 0.0, block: float = BLOCK) -> None:
        self.tape = Tape(RATE)
        self.block = block
        self.settled = start  # all speech before this time has been found

    @property
    def ready(self) -> bool:
        return self.tape.end >= self.settled + self.block + TRAIL

    def settle(self) -> list[Stretch]:
        """Give the speech of the next block, or of all the rest if less than a block is left."""
        edge = self.settled + self.block if self.ready else self.tape.end
        found = self.peek(Span(self.settled, edge + TRAIL))
        # The next block starts with a stretch that runs over this one's edge.
        self.settled = min([edge, *(stretch.start for stretch in found if stretch.end > edge + 1 / RATE)])
        return [
            replace(stretch, end=min(stretch.end, self.settled))
            for stretch in found
            if self.settled - stretch.start > SLIVER
        ]

    def peek(self, span: Span) -> list[Stretch]:
        """Find the speech in a span without settling it."""
        start = max(span.start - LEAD, self.tape.start)
        sound = self.tape.cut(Span(start, span.end))
        channels: Mapping[int, Array | None] = speaking_channels(sound[1:])
        found = [
            Stretch(max(first, span.start), last, channel)
            for channel, allowed in (channels or {MIX: None}).items()
            for first, last in find_speech(sound[channel], start, allowed)
            if last - span.start > SLIVER
        ]
        return sorted(found, key=lambda stretch: stretch.start)

    def forget(self, before: float) -> None:
        self.tape.forget(min(before, self.settled - LEAD))


def own_speech(tape: Tape, window: Span, own: Sequence[Stretch], others: Sequence[Stretch]) -> Array | None:
    """Join what one person said in a window, or give None if that is too little to read."""
    own = [stretch for stretch in own if stretch.overlap(window)]
    whole = any(window.start <= stretch.start and stretch.end <= window.end for stretch in own)
    if sum(stretch.overlap(window) for stretch in own) < (TOO_SHORT if whole else FRAGMENT):
        return None
    parts, reached = [], window.start
    for stretch in own:
        before = [other.end for other in others if other.end <= stretch.start]
        after = [other.start for other in others if other.start >= stretch.end]
        start = max(stretch.start - MARGIN, reached, *before)
        reached = max(start, min(stretch.end + MARGIN, window.end, *after))
        parts.append(tape.cut(Span(start, reached))[stretch.channel])
    return np.concatenate(parts)
