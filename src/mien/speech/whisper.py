"""Transcription of speech with Whisper, run in 8 bits on CTranslate2."""

import hashlib
import tempfile
from collections.abc import Iterable
from itertools import chain, compress
from pathlib import Path

import numpy as np

from mien.errors import MienError, needs_extra
from mien.speech.transcript import WORD, Cue, utterances
from mien.storage import cache_folder
from mien.tracks import Array

RATE = 16_000
CONTEXT = 30 * RATE  # Whisper costs the same for any length up to this, so stretches are packed into it
PAUSE = RATE // 4  # the most silence kept between two stretches
FRAME = RATE // 10
TICK = 0.021  # seconds; Whisper's times come in steps of 0.02
MOST_UNHEARD = 4  # words
SHORTEST_HALVED, SHORTEST_SKIPPED = 4 * RATE, 3 * RATE // 2


def converted(size: str) -> Path:
    """Give the folder of a Whisper model in CTranslate2's format, converting it on first use."""
    local = Path(size)
    if (local / "model.bin").is_file():
        return local
    if (local / "config.json").is_file():
        source = str(local.resolve())
        version = str(max(file.stat().st_mtime_ns for file in local.iterdir()))
    else:
        source, version = size if "/" in size else f"openai/whisper-{size}", ""
    folder = cache_folder() / "whisper" / hashlib.sha256((source + version).encode()).hexdigest()[:16]
    if not folder.exists():
        from filelock import FileLock

        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                _convert(source, folder)
    return folder


def _convert(source: str, folder: Path) -> None:
    with needs_extra("words"):
        from ctranslate2.converters import TransformersConverter
        from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    converter = TransformersConverter(source, copy_files=["tokenizer.json", "preprocessor_config.json"])
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        try:
            draft = converter.convert(f"{scratch}/draft", quantization="int8")
        except (OSError, ValueError) as error:
            raise MienError(
                f"Whisper model {source} cannot be loaded ({str(error).splitlines()[0]}). Give a size (tiny, "
                "base, small, medium, large-v3), a Hugging Face name or a folder; the first use downloads it."
            ) from error
        Path(draft).rename(folder)


class Whisper:
    """A loaded model. With no language given, it is detected anew for every 30 s of speech."""

    def __init__(
        self, size: str = "base", language: str | None = None, device: str = "cpu", threads: int = 1
    ) -> None:
        with needs_extra("words"):
            from faster_whisper import WhisperModel

        self.model = WhisperModel(str(converted(size)), device, compute_type="int8", cpu_threads=threads)
        self.language = language.lower() if language else None
        if self.language and self.language not in self.model.supported_languages:
            known = ", ".join(sorted(self.model.supported_languages))
            raise MienError(f"Whisper {size} does not know the language '{language}'. Give one of: {known}.")

    def words(self, samples: Array) -> list[Cue]:
        """Transcribe up to 30 s. Times count from the first sample."""
        segments, _ = self.model.transcribe(
            samples,
            language=self.language or "en",
            multilingual=self.language is None and self.model.model.is_multilingual,
            beam_size=2,
            temperature=0,
            condition_on_previous_text=False,
            word_timestamps=True,
        )
        words: list[Cue] = []
        for piece in (word for segment in segments for word in segment.words):
            # Whisper also parts words at an apostrophe or a hyphen.
            if words and WORD.fullmatch(joined := words[-1].text + piece.word):
                words[-1] = Cue(words[-1].start, piece.end, joined)
            elif piece.word.strip():
                words.append(Cue(piece.start, piece.end, piece.word.strip()))
        return words

    def transcribe(self, stretches: Iterable[tuple[float, Array]]) -> list[Cue]:
        """Turn stretches of speech, each with its start in seconds, into utterances."""
        transcription = Transcription(self)
        words = [word for start, samples in stretches for word in transcription.feed(start, samples)]
        return utterances(words + transcription.finish())


class Transcription:
    """Gathers a recording's speech, without its long silences, and gives words on the recording's clock."""

    def __init__(self, whisper: Whisper) -> None:
        self.whisper = whisper
        self.samples = np.zeros(0, np.float32)
        self.times = np.zeros(0)  # of each sample; NaN in the pauses put between stretches

    def feed(self, start: float, samples: Array) -> list[Cue]:
        """Take the next piece of speech at 16 kHz. Returns words whenever 30 s have gathered."""
        if not len(samples):
            return []
        pause = np.clip(round((start - self.times[-1]) * RATE) - 1, 0, PAUSE) if len(self.times) else 0
        self.samples = np.concatenate([self.samples, np.zeros(pause, np.float32), samples], dtype=np.float32)
        self.times = np.concatenate(
            [self.times, np.full(pause, np.nan), start + np.arange(len(samples)) / RATE]
        )
        words = []
        while len(self.samples) > CONTEXT:
            words += self._take(quietest(self.samples, CONTEXT * 3 // 4, CONTEXT))
        return words

    def finish(self) -> list[Cue]:
        return self._take(len(self.samples))

    def _take(self, count: int) -> list[Cue]:
        samples, times = self.samples[:count], self.times[:count]
        self.samples, self.times = self.samples[count:], self.times[count:]
        return sorted(self._words(samples, times), key=lambda word: word.start)

    def _words(self, samples: Array, times: Array, again: bool = False) -> list[Cue]:
        """Transcribe, and try again where Whisper repeats itself without end or skips a sentence."""
        if not samples.any():
            return []
        heard = self.whisper.words(samples)
        # Words that were never said have no sound to be aligned with, so they take no time.
        lasting = [word for word in heard if word.end - word.start > TICK]
        if len(heard) - len(lasting) > MOST_UNHEARD:
            if len(samples) > SHORTEST_HALVED:
                cut = quietest(samples, len(samples) // 3, 2 * len(samples) // 3)
                halves = slice(cut), slice(cut, None)
                return [word for half in halves for word in self._words(samples[half], times[half], again)]
            heard = lasting
        firsts, ends = (
            np.flatnonzero(np.diff(np.isfinite(times), prepend=False, append=False)).reshape(-1, 2).T
        )
        said: list[list[Cue]] = [[] for _ in firsts]
        for word in heard:
            # Whisper counts a pause as part of a word, which must not reach across the silence left out.
            start, end = round(word.start * RATE), round(word.end * RATE)
            stretch = (np.minimum(end, ends) - np.maximum(start, firsts)).argmax()
            span = times[np.clip([start, end], firsts[stretch], ends[stretch] - 1)]
            said[stretch].append(Cue(float(span[0]), float(span[1]), word.text))
        skipped = (ends - firsts >= SHORTEST_SKIPPED) & (np.array([len(words) for words in said]) < 2)
        # A skipped sentence draws its neighbours' words over itself, so they are heard again with it.
        doubted = np.convolve(skipped, [1, 1, 1])[1:-1] > 0
        if again or doubted.all() or not doubted.any():
            return list(chain(*said))
        kept = np.repeat(np.append(False, doubted), np.diff(firsts, prepend=0, append=len(samples)))
        return [*chain(*compress(said, ~doubted)), *self._words(samples[kept], times[kept], again=True)]


def quietest(samples: Array, first: int, last: int) -> int:
    """Find the last place between two others that is likely to fall between words."""
    frames = samples[last - (last - first) // FRAME * FRAME : last].reshape(-1, FRAME)
    return last - int(np.square(frames).sum(axis=1)[::-1].argmin()) * FRAME - FRAME // 2
