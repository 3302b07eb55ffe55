import re
from itertools import pairwise

import jiwer
import numpy as np
import pytest

from mien.errors import MienError
from mien.media.decode import Recording
from mien.speech.transcript import Cue, spoken_text
from mien.speech.whisper import CONTEXT, RATE, Transcription, Whisper

SENTENCES = {
    "MTI": "Maybe tomorrow it will be cold",
    "IOM": "I'm on my way to the meeting",
    "IWW": "I wonder what this is about",
    "ITH": "I think I have a doctor's appointment",
}


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MIEN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield Whisper("tiny")


def heard(path):
    with Recording(path) as recording:
        return np.concatenate([sound.samples for sound in recording.stream(video=False)])


def test_far_apart_stretches_keep_their_words_and_times(whisper, data):
    clips = [heard(data / f"crema-d/Audio/1006_{code}_NEU_XX.opus") for code in SENTENCES]
    cues = whisper.transcribe((100.0 * index, clip) for index, clip in enumerate(clips))
    for index, (sentence, clip) in enumerate(zip(SENTENCES.values(), clips, strict=True)):
        own = [cue for cue in cues if 100 * index <= cue.start <= cue.end <= 100 * index + len(clip) / RATE]
        assert jiwer.wer(sentence.lower(), re.sub("[.,!?]", "", spoken_text(own)).lower()) <= 0.2


def test_the_language_is_detected(whisper, data):
    assert (
        "abgeben"
        in spoken_text(whisper.transcribe([(0, heard(next(data.glob("emodb/**/03a02Nc.*"))))])).lower()
    )


def test_silence_says_nothing(whisper):
    assert whisper.transcribe([(0, np.zeros(RATE, np.float32))]) == whisper.transcribe([]) == []


def test_an_unknown_language_or_model_is_named(whisper, tmp_path):
    with pytest.raises(MienError, match="does not know the language 'elvish'"):
        Whisper("tiny", "elvish")
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(MienError, match="cannot be loaded"):
        Whisper(str(tmp_path))


class Bursts:
    """Hears each run of one level as a word, named by that level."""

    def words(self, samples):
        assert len(samples) <= CONTEXT
        edges = np.flatnonzero(np.diff(samples, prepend=0, append=0))
        runs = pairwise(edges)
        return [
            Cue(first / RATE, last / RATE, f"{samples[first]:g}") for first, last in runs if samples[first]
        ]


@pytest.mark.parametrize("seed", range(3))
def test_packing_neither_cuts_nor_moves_a_word(seed):
    random = np.random.default_rng(seed)
    transcription, clock, said, words = Transcription(Bursts()), 0, [], []
    for number in range(1, 120):
        burst = np.full(random.integers(RATE // 10, RATE), number, np.float32)
        said.append((clock / RATE, (clock + len(burst)) / RATE, number))
        for piece in np.array_split(np.pad(burst, (0, RATE // 4)), 2):
            words += transcription.feed(clock / RATE, piece)
            clock += len(piece)
        clock += random.choice([0, 0, RATE // 8, 20 * RATE])
    assert words
    words += transcription.finish()
    np.testing.assert_allclose([(word.start, word.end, int(word.text)) for word in words], said, atol=1e-3)


class Forgetful(Bursts):
    """Given more than three words, it skips the third and draws the fourth over its place."""

    def words(self, samples):
        words = super().words(samples)
        return (
            words
            if len(words) <= 3
            else [*words[:2], Cue(words[2].start, words[3].start, words[3].text), *words[4:]]
        )


class Looping(Bursts):
    """Given more than three words, it goes on repeating the last."""

    def words(self, samples):
        words = super().words(samples)
        return words + [Cue(words[-1].end, words[-1].end, words[-1].text)] * (20 if len(words) > 3 else 0)


@pytest.mark.parametrize("listener", [Forgetful(), Looping()])
def test_a_skip_or_a_loop_is_heard_again_in_smaller_parts(listener):
    transcription = Transcription(listener)
    for number, seconds in enumerate([1, 1, 2, 1, 1, 1], start=1):
        transcription.feed(10 * number, np.full(seconds * RATE, number, np.float32))
    assert [(round(word.start), word.text) for word in transcription.finish()] == [
        (10 * n, str(n)) for n in range(1, 7)
    ]
