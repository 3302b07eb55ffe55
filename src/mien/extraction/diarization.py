"""Speaker diarization: who speaks when, from the sound alone, as a recording goes by."""

import heapq
import math
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from mien.options import Options
from mien.speech.activity import RATE, speaking_channels
from mien.speech.buffer import MIX, AudioBuffer
from mien.speech.clustering import SpeakerClustering
from mien.speech.embedding import Embedding, load_embedder
from mien.speech.links import SegmentEvidence
from mien.speech.segmentation import FRAME_RATE, WINDOW, LocalSegment, segment_speech
from mien.speech.segments import SpeechSegment
from mien.speech.transcript import Cue
from mien.tracks import Array
from mien.windows import Span

# Seconds of a block, and of the sound either side that is heard with it. Together they fill five windows.
BLOCK, CONTEXT = 33.0, 2.0
# Seconds. Less than this of a segment, left over at a block's edge, is dropped.
SLIVER = 0.1
# Provisional speakers are judged from this many of the latest segments.
RECENT = 200
# `peek` judges from at least so many of the latest segments, and about so many in the cache of earlier ones.
UNCACHED, CACHED = 60, 120
# Seconds. Embeddings cannot show a second person in less speech than this, so they are not computed.
ONE_VOICE = 4.0
# Channels hold one person who moves about if they leak this share of power, as a stereo microphone's do,
# their voices have a cosine above this, and the speech changes sides at most once in so many seconds.
MOVED_LEAK, MOVED_COSINE, MOVED_SECONDS = 0.02, 0.6, 10.0


class Diarizer:
    """Reads the sound that is appended to `audio`, and settles the speech in it a block at a time.

    Segments are numbered in the order in which they are settled. Their speakers are provisional until the
    stream ends. What is found depends on the sound alone, never on the pieces in which it arrived.

    Parameters
    ----------
    options : of these, `speakers` and `voice_model` count.
    start : the time at which the stream starts.
    cues : a transcript. If it names two or more speakers, it is believed.
    block : the seconds that are settled at once.
    turns : speech that is known already, with its speakers. No network is run then.
    """

    def __init__(
        self,
        options: Options,
        start: float = 0.0,
        cues: Sequence[Cue] = (),
        block: float = BLOCK,
        turns: Sequence[SpeechSegment] | None = None,
    ) -> None:
        self.options, self.block, self.turns = options, block, turns
        self.audio = AudioBuffer(RATE)
        self.settled = start  # all speech before this time has been found
        several = len({cue.speaker for cue in cues} - {""}) > 1
        self.named = [cue for cue in cues if cue.speaker and several]
        self.named_spans = np.array([(cue.start, cue.end) for cue in self.named])
        # Until it is labelled, a segment's speaker is the one that a transcript, a channel or a turn gives.
        self.evidence: list[SegmentEvidence] = []
        self.cache: list[SegmentEvidence] = []  # in `peek`, stands for the segments before `cached_until`
        self.cached_until = 0
        self.leak = 0.0  # between channels that people have to themselves
        # What the latest labels rest on, or None if turns, a transcript or channels gave them.
        self.clustering: SpeakerClustering | None = None
        self.coming: Future[tuple[list[SegmentEvidence], float]] | None = None  # see `begin`

    @property
    def overdue(self) -> float:
        """The seconds of sound that have arrived since the next block was whole. Below 0, it is not yet."""
        return self.audio.end - (self.settled + self.block + CONTEXT)

    @property
    def ready(self) -> bool:
        return self.overdue >= 0

    @property
    def needed_from(self) -> float:
        """The time before which the sound is not needed any more."""
        return self.settled - WINDOW / FRAME_RATE

    def begin(self) -> None:
        """Start on the next block in the background, if it is ready, so that `settle` need not wait."""
        if self.ready and not self.coming:
            edge, thread = self.settled + self.block, ThreadPoolExecutor(1, "mien-diarize")
            self.coming = thread.submit(self._read, self.audio.copy(), edge, edge + CONTEXT, False)
            thread.shutdown(wait=False)

    def settle(self, last: bool = False) -> list[SpeechSegment]:
        """Give the speech of the next block, or at the `last` all the rest."""
        if self.audio.end <= self.settled:
            return []
        edge = self.settled + self.block if self.ready else self.audio.end
        coming, self.coming, end = self.coming, None, min(edge + CONTEXT, self.audio.end)
        new, self.settled = coming.result() if coming else self._read(self.audio, edge, end, last)
        self.evidence += new
        return [one.segment for one in new]

    def labelled(self, first: int | None = None) -> list[SpeechSegment]:
        """Give the segments with their speakers: all, or those from a little before number `first`."""
        first = 0 if first is None else max(0, min(len(self.evidence) - RECENT, first))
        return self._labelled(self.evidence[first:])

    def peek(self, end: float) -> list[SpeechSegment]:
        """Give the cached segments and all later ones with their speakers, without settling any."""
        unsettled, _ = self._read(self.audio, end, end, last=True)
        return self._labelled([*self.cache, *self.evidence[self.cached_until :], *unsettled])

    def update_cache(self, peeked: Sequence[SpeechSegment]) -> None:
        """Keep a speaker cache, so that `peek` takes no longer after hours than after minutes.

        Of each speaker's earlier segments it holds the first, since people are numbered as they arrive, and
        the longest, since their embeddings are the surest.
        """
        if len(self.evidence) < self.cached_until + 2 * UNCACHED:
            return
        self.cached_until, earlier = len(self.evidence) - UNCACHED, defaultdict(list)
        for segment in peeked:
            if segment.number < self.cached_until:
                earlier[segment.speaker].append(segment.number)
        kept, each = [], math.ceil(CACHED / len(earlier))
        for first, *rest in earlier.values():
            kept += [first, *heapq.nlargest(each, rest, key=lambda number: self.evidence[number].alone)]
        self.cache = [self.evidence[number] for number in sorted(kept)]

    def names(self, segments: Sequence[SpeechSegment]) -> dict[str, str]:
        """Map the final speakers of settled segments to the names that the known turns give them."""
        given = {one.speaker: self.evidence[one.number].segment.speaker for one in segments}
        return given if self.turns else {}

    def _read(
        self, audio: AudioBuffer, edge: float, end: float, last: bool
    ) -> tuple[list[SegmentEvidence], float]:
        """Find the unsettled speech before an edge, hearing up to `end`, and the time that it reaches."""
        first = len(self.evidence)
        if self.turns is not None:
            inside = [turn for turn in self.turns if turn.overlap(Span(self.settled, edge))]
            return [SegmentEvidence(self._cut(one, edge, n)) for n, one in enumerate(inside, first)], edge
        found = self._segments(audio, end)
        if edge < end:  # The next block starts with a segment that runs over this one's edge.
            edge = min([edge, *(one.span.start for _, one in found if one.span.end > edge)])
        found = [
            (channel, one)
            for channel, one in found
            if min(one.span.end, edge) - max(one.span.start, self.settled) > SLIVER
        ]
        pieces = [one.samples for _, one in found]
        brief = last and not first and sum(map(len, pieces)) < ONE_VOICE * RATE and not self.options.speakers
        embeddings: Sequence[Embedding | None] = [None] * len(found)
        if found and self.options.speakers != 1 and not brief:
            model = os.fspath(self.options.voice_model) if self.options.voice_model else None
            embeddings = load_embedder(model)(pieces)
        evidence = []
        for number, ((channel, one), embedding) in enumerate(zip(found, embeddings, strict=True), first):
            segment = self._cut(SpeechSegment(*one.span, channel, self._given(channel, one)), edge, number)
            shares = one.shares if channel == MIX else None  # Each channel has local speakers of its own.
            evidence.append(SegmentEvidence(segment, embedding, first, shares, one.alone, one.overlapped))
        return evidence, edge

    def _cut(self, segment: SpeechSegment, edge: float, number: int) -> SpeechSegment:
        return replace(
            segment, start=max(segment.start, self.settled), end=min(segment.end, edge), number=number
        )

    def _segments(self, audio: AudioBuffer, end: float) -> list[tuple[int, LocalSegment]]:
        """Segment the mix or, if people have channels of their own, each of those."""
        start = max(audio.start, min(self.settled - CONTEXT, end - (WINDOW - 1) / FRAME_RATE))
        sound = audio.cut(Span(start, end))
        own, leak = speaking_channels(sound[1:])
        channels: Mapping[int, Array | None] = own
        self.leak = max(self.leak, leak)
        found = [
            (channel, segment)
            for channel, allowed in (channels or {MIX: None}).items()
            for segment in segment_speech(sound[channel], start, allowed)
        ]
        return sorted(found, key=lambda pair: pair[1].span)

    def _given(self, channel: int, segment: LocalSegment) -> str:
        """Name the speaker that the transcript, or else the channel, gives a segment."""
        if not self.named:
            return "" if channel == MIX else f"channel {channel}"
        overlaps = np.diff(self.named_spans.clip(*segment.span))
        return self.named[overlaps.argmax()].speaker if overlaps.any() else ""

    def _labelled(self, evidence: Sequence[SegmentEvidence]) -> list[SpeechSegment]:
        segments = [one.segment for one in evidence]
        if self.turns is not None or not segments:
            return [replace(one, speaker=f"voice {one.speaker}") for one in segments]
        clustering = SpeakerClustering(evidence, self.options.speakers)
        names, known = np.unique(["", *(segment.speaker for segment in segments)], return_inverse=True)
        known, count, speakers = known[1:] - 1, len(names) - 1, self.options.speakers
        believed = 1 < count <= (speakers or count) and clustering.lengths @ np.where(known < 0, -1, 1) > 0
        labels = clustering.completed(known) if believed else clustering.labels()
        if believed and not self.named and not speakers and self.leak > MOVED_LEAK:
            seldom = np.count_nonzero(np.diff(labels)) <= 1 + clustering.lengths.sum() / MOVED_SECONDS
            if seldom and clustering.cosine(labels) > MOVED_COSINE:
                believed, labels = False, 0 * labels
        self.clustering = None if believed else clustering
        return [replace(one, speaker=f"voice {label}") for one, label in zip(segments, labels, strict=True)]
