"""The prosody of a stream's speech, kept frame by frame until it is known who speaks."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from mien.intervals import subtract, union
from mien.speech.buffer import AudioBuffer
from mien.speech.prosody import PROSODY, prosody
from mien.speech.segments import SpeechSegment
from mien.tracks import Array
from mien.windows import Span

# Seconds. Speech is measured across shorter pauses, and with this much sound either side.
PAUSE, MARGIN = 0.5, 0.04


class ProsodyTracker:
    def __init__(self) -> None:
        self.frames: dict[int, list[Array]] = defaultdict(list)  # by channel
        self.reached: dict[int, float] = defaultdict(float)

    def feed(self, segments: Sequence[SpeechSegment], audio: AudioBuffer) -> None:
        """Measure newly settled speech."""
        for channel in {segment.channel for segment in segments}:
            spans = [segment.span for segment in segments if segment.channel == channel]
            for start, end in union(spans, PAUSE).tolist():
                span = Span(max(start - MARGIN, self.reached[channel], audio.start), end + MARGIN)
                self.frames[channel].append(prosody(audio.cut(span)[channel], span.start))
                self.reached[channel] = max(self.reached[channel], span.end)

    def peek(self, segments: Sequence[SpeechSegment], audio: AudioBuffer) -> "ProsodyTracker":
        """Give a tracker of these segments alone, which has also measured those that are not settled yet."""
        copy, spans = ProsodyTracker(), union([segment.span for segment in segments])
        copy.frames |= {channel: self._during(channel, spans) for channel in self.frames}
        copy.reached |= self.reached
        copy.feed([one for one in segments if one.end > self.reached[one.channel]], audio)
        return copy

    def of(self, speaker: str, segments: Sequence[SpeechSegment]) -> Array:
        """Give the PROSODY frames in which a speaker is alone on their channel."""
        found = []
        for channel in self.frames:
            heard = [segment for segment in segments if segment.channel == channel]
            own = [one.span for one in heard if one.speaker == speaker]
            others = [one.span for one in heard if one.speaker != speaker]
            found += self._during(channel, subtract(own, others))
        frames = _joined(found)
        return frames[np.argsort(frames["time"])]

    def _during(self, channel: int, spans: Array) -> list[Array]:
        """Give a channel's frames in each of (span, 2)."""
        if len(parts := self.frames[channel]) != 1:
            parts[:] = [_joined(parts)]
        return [parts[0][first:last] for first, last in np.searchsorted(parts[0]["time"], spans)]


def _joined(parts: Sequence[Array]) -> Array:
    return np.concatenate([np.zeros(0, PROSODY), *parts], dtype=PROSODY)
