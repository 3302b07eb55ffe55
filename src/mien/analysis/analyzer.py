"""A loaded model that analyses recordings, arrays, streams and text."""

import copy
import math
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeAlias, cast

import numpy as np

from mien.analysis.assembly import Origin, assemble
from mien.analysis.live import Live
from mien.analysis.reader import Reader, signal_files, transcript_of
from mien.analysis.result import Result
from mien.errors import UNPAIRED_NOTE, MienError
from mien.extraction.diarization import BLOCK, Diarizer
from mien.extraction.people import Person
from mien.extraction.pipeline import Pipeline, Progress
from mien.extraction.stores import EncodingStore
from mien.extraction.streams import sounds_of
from mien.extraction.transcription import load_whisper
from mien.features.catalogue import feature_set
from mien.features.requests import for_recordings
from mien.features.steps import file_steps, in_columns, new_tracker, reading
from mien.labels import SIGNALS
from mien.media.decode import Recording
from mien.media.discovery import MEDIA
from mien.media.sound import Sound
from mien.models.assets import FetchError
from mien.models.model import Model
from mien.options import Options, StrPath, parse_list
from mien.speech.embedding import load_embedder
from mien.speech.rttm import find_turns
from mien.speech.segments import SpeechSegment
from mien.speech.transcript import SUFFIXES as TRANSCRIPTS
from mien.speech.transcript import Cue, read_transcript
from mien.storage import legible
from mien.windows import Span

if TYPE_CHECKING:
    from mien.media.frame import Frame

Source: TypeAlias = "StrPath | IO[bytes] | np.ndarray | Iterable[Sound | Frame]"

# Seconds of sound that a live recording settles at a time.
LIVE_BLOCK = 6.0
# Seconds. One spoilt time could make a small transcript last for years.
LONGEST_TRANSCRIPT = 24 * 3600


class Analyzer(Options):
    __doc__ = f"""Loads a model once, for any number of recordings.

    It takes the fields of `Options`. {Options.__doc__}"""

    def __post_init__(self) -> None:
        super().__post_init__()
        # A fault in the options is met once, here, and not again for every recording.
        model = self.reader.model
        for stage in (*model.not_exported, model.output):
            model.graphs[stage].session  # noqa: B018
        if self.face_model:
            new_tracker({}, self.face_crops, self.face_model, self.device)
        if self.voice_model:
            load_embedder(os.fspath(self.voice_model))
        if self.turns and not Path(self.turns).exists():
            raise MienError(f"There is no file or folder of turns {self.turns}. Check the path.")
        if self.asked == ["words"] and not self.transcript:
            load_whisper(self.whisper, self.language, self.device)
        elif "words" in self.asked and not self.transcript:
            self.whisper_failure  # noqa: B018

    @cached_property
    def whisper_failure(self) -> str:
        """Why Whisper cannot be had, if so. The other signals are then read without it."""
        try:
            load_whisper(self.whisper, self.language, self.device)
        except FetchError as error:
            return f"Speech was not transcribed. {error}"
        return ""

    @cached_property
    def reader(self) -> Reader:
        stored = self._stored
        return Reader(
            Model(stored.folder.absolute(), self.device, description=for_recordings(stored.description))
        )

    @cached_property
    def _stored(self) -> Model:
        return Model(self.model if isinstance(self.model, str) else Path(self.model), self.device)

    @cached_property
    def _for_tables(self) -> "Analyzer":
        """This analyser, reading the tables that its model was trained on in place of extracting them."""
        twin = copy.copy(self)
        vars(twin).update(reader=Reader(self._stored), _for_tables=twin)
        return twin

    @cached_property
    def known(self) -> list[str]:
        """The signals that the model reads."""
        return [signal for signal in SIGNALS if signal in self.reader.signals.values()]

    @cached_property
    def asked(self) -> list[str]:
        """The signals named in `use`."""
        names = parse_list(self.use)
        for name in names:
            # Words can be transcribed for the text column even if the model does not read them.
            if name not in self.known and (name != "words" or len(names) == 1):
                raise MienError(
                    f"The model {self.reader.facts.name} has no signal '{name}'. "
                    f"Give --use any of: {', '.join(self.known)}."
                )
        return [signal for signal in SIGNALS if signal in names]

    @property
    def columns(self) -> list[str]:
        """The columns of a summary."""
        return list(self._finish(self._pipeline(()), Span(0.0, 0.0), Origin("")).summary)

    def analyze(
        self,
        source: "Source | None" = None,
        progress: Progress | None = None,
        *,
        span: tuple[float, float] | None = None,
        text: str | None = None,
        transcript: StrPath | None = None,
        signals: StrPath | Mapping[str, StrPath] | None = None,
        rate: int | None = None,
        name: str | None = None,
    ) -> Result:
        """Read who showed what when.

        Parameters
        ----------
        source
            A file's path, an open file, an array of samples, an RGB picture, or `Sound`s and `Frame`s in
            time order. A string is always a path.
        progress
            Called with the seconds done and the duration, if that is known. Raise in it to cancel.
        span
            The start and end, in seconds, of the part of a file to read.
        text
            What is said throughout or, with no source, all that there is to read.
        transcript
            A transcript or a folder of them, in place of the analyser's.
        signals
            Body signals, in place of the analyser's: a file, a folder, or a file for each input's name.
        rate
            The sample rate of an array, in Hz.
        name
            What the `recording` column says. By default, the path.
        """
        if isinstance(source, str | os.PathLike):
            _check(source, span)
            part = Span(*map(float, span)) if span else None
            if Path(source).suffix.lower() in TRANSCRIPTS:
                return self._transcript(Path(source), legible(name or source), part)
            return self._file(
                Path(source), legible(name or source), progress, part, text, transcript, signals
            )
        if hasattr(source, "read"):
            name = name or str(getattr(source, "name", "stream"))
            # Most containers cannot be read without seeking.
            with tempfile.TemporaryDirectory() as folder:
                copy = Path(folder, Path(name).name)
                with copy.open("wb") as file:
                    shutil.copyfileobj(cast(IO[bytes], source), file)
                found = self.analyze(
                    copy, progress, span=span, text=text, transcript=transcript, signals=signals, name=name
                )
            return replace(found, source=None)
        if span or signals:
            raise MienError("`span` and `signals` go with a file. Save the recording, or cut it yourself.")
        if source is None:
            return self._text(text, name or "text")
        cues = self._cues(text, transcript, Path(name or "stream"))
        if isinstance(source, np.ndarray):
            if source.ndim == 3 and source.shape[2] == 3 and source.dtype == np.uint8 and source.size:
                return self._picture(source, cues, name or "picture")
            if rate is None:
                raise MienError(
                    "An array of sound needs its sample rate: pass `rate`. A picture is uint8 RGB."
                )
            source, name = sounds_of(source, rate), name or "sound"
        pipeline = self._pipeline(self._wanted(cues), cues, turns=self._turns(Path(name or "stream")))
        live = Live(self.reader, pipeline, name or "stream")
        for item in cast("Iterable[Sound | Frame]", source):
            live.feed(item)
            if progress:
                progress(live.intake.end, None)
        return live.finish()

    def live(self, name: str = "live") -> Live:
        return Live(self.reader, self._pipeline(self._wanted(None), block=LIVE_BLOCK), name)

    def _pipeline(
        self,
        signals: Collection[str],
        cues: Sequence[Cue] | None = None,
        start: float = 0.0,
        block: float = BLOCK,
        turns: Sequence[SpeechSegment] | None = None,
    ) -> Pipeline:
        sets, store = self.reader.sets(signals, self.device), EncodingStore(self.reader.model)
        store.prepare(sets)
        failure = self.whisper_failure if "words" in signals and cues is None else ""
        transcribes = "words" in signals and cues is None and not failure
        listens = transcribes or cues or reading(sets, "speech", "sound")
        diarizer = Diarizer(self, start, cues or (), block, turns) if listens else None
        pipeline = Pipeline(sets, store, self, start, cues, transcribes, diarizer)
        pipeline.words.failures += [failure] if failure else []
        return pipeline

    def _finish(self, pipeline: Pipeline, whole: Span, origin: Origin) -> Result:
        pipeline.close(whole.end)
        return assemble(self.reader, pipeline, pipeline.people(whole), whole, origin)

    def _with_files(
        self, pipeline: Pipeline, people: list[Person], files: Mapping[str, Path], whole: Span
    ) -> list[Person]:
        """Give people the tracks of the inputs that are read from files and not from the stream."""
        for name in filter(pipeline.sets.__contains__, files):
            tracks = file_steps(pipeline.sets[name], files[name], whole if whole.end > whole.start else None)
            given = self.reader.model.description.inputs[name]
            tracks = [in_columns(one, given, files[name]) for one in tracks]
            people = pipeline.add_file(people, name, given.signal, tracks)
        return people

    def _wanted(self, cues: Sequence[Cue] | None) -> list[str]:
        unasked = "words" if cues is None and self.known != ["words"] else ""
        return self.asked or [signal for signal in self.known if signal != unasked]

    def _cues(self, text: str | None, transcript: StrPath | None, recording: Path) -> list[Cue] | None:
        if text is not None:
            return [Cue(0.0, np.inf, text.strip())] if text.strip() else []
        given = transcript or self.transcript
        return transcript_of(Path(given), recording) if given else None

    def _turns(self, recording: Path, has_audio: bool = True) -> list[SpeechSegment] | None:
        return find_turns(Path(self.turns), recording) if self.turns and has_audio else None

    def _text(self, text: str | None, name: str) -> Result:
        if text is None:
            raise MienError("There is nothing to analyse. Give a recording, or words as `text`.")
        if "words" not in self.known:
            raise MienError(f"The model {self.reader.facts.name} does not read words. Give it a recording.")
        cues = self._cues(text, None, Path())
        return self._finish(
            self._pipeline({"words"} & {*self._wanted(cues)}, cues), Span(0.0, 0.0), Origin(name)
        )

    def _transcript(self, path: Path, name: str, span: Span | None) -> Result:
        way_out = f"Analyse its recording, with --transcript {name}"
        if "words" not in self.known or "words" not in (self.asked or self.known):
            raise MienError(f"{name} is a transcript, and words are not being read. {way_out}.")
        cues = read_transcript(path)
        end = min(max((cue.end for cue in cues), default=0.0), span.end if span else math.inf)
        if end > LONGEST_TRANSCRIPT:
            raise MienError(f"{name} lasts over {LONGEST_TRANSCRIPT // 3600} hours. Mend its times.")
        start = span.start if span else 0.0
        origin = Origin(name, notes=(f"Only words were read. {way_out}, to add the other signals.",))
        return self._finish(self._pipeline(["words"], cues, start), Span(start, max(start, end)), origin)

    def _picture(self, rgb: np.ndarray, cues: Sequence[Cue] | None, name: str) -> Result:
        from mien.media.frame import Frame

        origin = Origin(name, has_video=True)
        pipeline = self._pipeline(self._at_hand(origin, cues, {})[0], cues)
        if pipeline.video.sets:
            pipeline.feed(Frame.from_array(np.ascontiguousarray(rgb)))
        return self._finish(pipeline, Span(0.0, 0.0), origin)

    def _file(
        self,
        path: Path,
        name: str,
        progress: Progress | None,
        span: Span | None,
        text: str | None,
        transcript: StrPath | None,
        signals: StrPath | Mapping[str, StrPath] | None,
    ) -> Result:
        stored = self._stored.description.inputs.values()
        origins = [given.origin for given in stored if feature_set(given.set).reads == "file"]
        files_given = bool(signals or self.signals)
        if any(origins) and self is not self._for_tables:
            from mien.features.imported import SUFFIXES as TABLES

            if path.suffix.lower() in TABLES or (all(origins) and files_given):
                return self._for_tables._file(path, name, progress, span, text, transcript, signals)
        if path.suffix.lower() in MEDIA and not files_given and (refusal := self._stored.why_no_analysis):
            raise MienError(f"{self._stored.folder} cannot analyse {name}: {refusal}. Give it such a table.")
        cues, start = self._cues(text, transcript, path), span.start if span else 0.0
        inputs = {
            key: given
            for key, given in self.reader.model.description.inputs.items()
            if self.reader.signals.get(key) in self._wanted(cues)
        }
        filed = {key: given for key, given in inputs.items() if feature_set(given.set).reads == "file"}
        decoded = not inputs or len(filed) < len(inputs)
        files = signal_files(path, filed, signals or self.signals, decoded)
        unpaired = [
            f"--signals has no file for the input {key!r} {UNPAIRED_NOTE}"
            for key in filed
            if files_given and key not in files
        ]
        if not decoded:
            pipeline, whole = self._pipeline(self._wanted(cues), start=start), span or Span(0.0, 0.0)
            people = self._with_files(pipeline, [], files, whole)
            return assemble(
                self.reader, pipeline, people, whole, Origin(name, path=path.absolute(), notes=(*unpaired,))
            )
        with Recording(path) as recording:
            origin = Origin(name, recording.has_audio, recording.has_video, path.absolute())
            used, notes = self._at_hand(origin, cues, files)
            pipeline = self._pipeline(used, cues, start, turns=self._turns(path, recording.has_audio))
            whole = pipeline.read(recording, span, progress)
        people = self._with_files(pipeline, pipeline.people(whole), files, whole)
        if cues is None and (transcript or self.transcript):
            notes.append(f"{transcript or self.transcript} has no transcript {UNPAIRED_NOTE}")
        if cues and not span and (late := sum(cue.start > whole.end for cue in cues)):
            notes.append(f"Utterances of the transcript left out for starting after the end: {late}.")
        origin = replace(origin, notes=(*recording.notes, *notes, *unpaired), damage=recording.damage)
        return assemble(self.reader, pipeline, people, whole, origin)

    def _at_hand(
        self, origin: Origin, cues: Sequence[Cue] | None, files: Mapping[str, Path]
    ) -> tuple[list[str], list[str]]:
        """Give the wanted signals that the recording has, and notes on those asked for that it lacks."""
        has = {
            "voice": origin.has_audio,
            "face": origin.has_video,
            "words": origin.has_audio or cues is not None,
        }
        has |= dict.fromkeys((self.reader.signals[key] for key in files), True)
        used = [signal for signal in self._wanted(cues) if has.get(signal)]
        lacks = [
            f"{origin.name} has no {_SOURCES[signal]}, and --use {signal} needs one."
            for signal in self.asked
            if signal not in used
        ]
        if lacks and not used:
            others = [_SUBJECTS[signal] for signal in self.known if has.get(signal) and signal != "words"]
            raise MienError(
                f"{lacks[0]} " + (f"Drop --use to analyse the {others[0]}." if others else "Check the file.")
            )
        return used, lacks


@lru_cache(maxsize=1)
def load_analyzer(options: Options) -> Analyzer:
    """Keep one analyser loaded in each process, until other options are asked for."""
    return Analyzer(**vars(options))


_SOURCES = {
    "voice": "audio track",
    "face": "picture",
    "words": "audio track or transcript",
    "body": "--signals file",
}
_SUBJECTS = {"voice": "voices", "face": "faces", "body": "body signals"}


def _check(source: StrPath, span: tuple[float, float] | None) -> None:
    is_words = isinstance(source, str) and " " in source and not re.search(r"[/\\]|\.\w+$", source)
    if is_words and not os.path.lexists(source):
        raise MienError(f"There is no file {source!r:.60}. To analyse words, pass them as `text`.")
    if span and not 0 <= span[0] < span[1]:
        raise MienError(f"The span {tuple(span)} must end after it starts, at 0 or later.")
