"""From the people of a finished pass to its result."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mien.analysis.activity import activity_rows, find_activity
from mien.analysis.columns import TIME_DECIMALS, Columns, concatenated, spans_of
from mien.analysis.measures import TOTALS
from mien.analysis.reader import Reader
from mien.analysis.result import Result
from mien.analysis.rows import (
    SHORTEST_WORDLESS,
    frame_rows,
    presence_rows,
    read_rows,
    turn_rows,
    with_model_smiles,
    wordless,
)
from mien.analysis.summary import tabulate
from mien.extraction.people import Person
from mien.extraction.pipeline import Pipeline
from mien.intervals import seconds_within, uncovered
from mien.models.model import Model
from mien.tracks import Array
from mien.windows import CLIP, Span, windows

# Seconds. Less speech than this in a gap is only the edge of a neighbouring window's.
TRACE = 0.1
# Seconds. A mouth that is covered for less, as by a passing hand, gets no note.
NOTED_COVER = 1.0
UNREAD_WORDS = "The words could not be read."


@dataclass(frozen=True)
class Origin:
    """What was read, as far as the result must tell."""

    name: str
    has_audio: bool = False
    has_video: bool = False
    path: Path | None = None
    notes: tuple[str, ...] = ()
    damage: str | None = None


def assemble(
    reader: Reader,
    pipeline: Pipeline,
    people: Sequence[Person],
    whole: Span,
    origin: Origin,
    spans: Sequence[Span] = (),
) -> Result:
    """Read each person in the model's own spans, unless others are given."""
    whole = Span(whole.start, max([whole.end, *(person.present.max(initial=0) for person in people)]))
    # Reading nobody gives the tables their columns.
    people = [with_model_smiles(reader, person) for person in people] or [Person()]
    heard = TOTALS if origin.has_audio and pipeline.diarizer else ()
    counted = [name for name in heard if name != "laughter_seconds" or pipeline.hears_laughter]
    rows = concatenated(
        [
            read_rows(reader, pipeline, one, spans or _spans(reader.model, pipeline, one, whole), counted)
            for one in people
        ]
    )
    with_rows = [person for person in people if person.name in rows["person"]] or [Person()]
    presence = concatenated([presence_rows(person) for person in with_rows])
    activity = _activity(people, pipeline.unowned_laughs, set(rows["person"]))
    # Words that give no reading are still shown.
    turns = [turn_rows(one) for one in people if one.cues or one.name in rows["person"]]
    return Result(
        recording=origin.name,
        duration=round(float(whole.end), TIME_DECIMALS),
        size=pipeline.video.size,
        model=reader.facts,
        **tabulate(origin.name, reader.facts.tasks, rows, presence, activity),
        activity=activity,
        frames=_in_time([frame_rows(reader, person, rows) for person in with_rows], "time"),
        turns=_in_time(turns or [turn_rows(Person())], "start"),
        gaps=_gaps(pipeline, people, origin, uncovered(spans_of(rows), whole)),
        presence=pd.DataFrame(presence),
        thumbnails={person.name: person.thumbnail for person in with_rows if person.thumbnail},
        notes=(*origin.notes, *_notes(pipeline, people, whole)),
        failures=tuple(pipeline.words.failures),
        damage=origin.damage,
        source=origin.path,
    )


def _activity(people: Sequence[Person], unowned_laughs: Array, shown: Collection[str]) -> pd.DataFrame:
    """Turns are taken among all who speak, even one who says too little to be shown."""
    laughs = [("", unowned_laughs), *((person.name, person.laughs) for person in people)]
    laughter = concatenated([activity_rows(name, "laughter", spans) for name, spans in laughs])
    activity = find_activity(concatenated(list(map(presence_rows, people))), laughter)
    kept = np.isin(activity["person"], ["", *shown])
    return pd.DataFrame({name: column[kept] for name, column in activity.items()})


def _gaps(pipeline: Pipeline, people: Sequence[Person], origin: Origin, gaps: Array) -> pd.DataFrame:
    """Give the reason for each span that has no row."""

    def holds(spans: Array) -> Array:
        # A photo or a plain text takes no time, and is all there is.
        return (seconds_within(spans, gaps) > TRACE) | (bool(len(spans)) & (gaps[:, 0] == gaps[:, 1]))

    spoken, said = (
        holds(np.concatenate([person.presence.get(signal, np.zeros((0, 2))) for person in people]))
        for signal in ("voice", "words")
    )
    causes = zip(spoken, holds(pipeline.video.covered()), strict=True)
    reasons = np.array([_reason(pipeline, origin, *cause) for cause in causes], object)
    reasons[said & bool(pipeline.words.notes)] = UNREAD_WORDS
    starts, ends = gaps.round(TIME_DECIMALS).T
    return pd.DataFrame({"start": starts, "end": ends, "reason": reasons})


def _notes(pipeline: Pipeline, people: Sequence[Person], whole: Span) -> Iterator[str]:
    yield from pipeline.words.notes
    seconds = sum(np.diff(wordless(person)).sum() for person in people) if pipeline.transcriber else 0
    if seconds >= SHORTEST_WORDLESS:
        yield f"{seconds:.0f} s of speech got no words: Whisper heard none, or doubted them."
    if pipeline.video.tracker:
        yield from pipeline.video.tracker.notes()
    covered = pipeline.video.covered()
    if len(covered) and np.diff(covered).sum() >= min(NOTED_COVER, (whole.end - whole.start) / 2):
        yield "A face was not read while its mouth was covered."


def _spans(model: Model, pipeline: Pipeline, person: Person, whole: Span) -> list[Span]:
    """Give the spans that the model answers for: its windows, or the steps, utterances or clips it learnt."""
    sets = pipeline.sets.values()
    unit = model.stages[model.output].unit
    if unit == "sequence":
        names = [name for stage in model.needed if stage.unit == unit for name in stage.inputs]
        clock = next((person.tracks[name] for name in names if person.tracks.get(name)), None)
        return list(map(Span, clock.starts, clock.ends)) if clock else []
    if sets and all(loaded.set.reads == "cues" and not loaded.request.window for loaded in sets):
        return [Span(cue.start, cue.end) for cue in person.cues]
    return windows(
        *whole, *((CLIP, CLIP) if unit == "clip" else (model.description.window, model.description.hop))
    )


def _reason(pipeline: Pipeline, origin: Origin, spoken: bool, covered: bool) -> str:
    missing = []
    if pipeline.diarizer and origin.has_audio:
        missing.append("too little speech was heard" if spoken else "no speech was heard")
    if pipeline.video.sets and origin.has_video:
        missing.append("the face was covered" if covered else "no face was seen")
    return f"{' and '.join(missing) or 'there is nothing that the model reads'}.".capitalize()


def _in_time(tables: Sequence[Columns], time: str) -> pd.DataFrame:
    rows = concatenated(tables)
    order = np.argsort(rows[time], kind="stable")
    return pd.DataFrame({name: column[order] for name, column in rows.items()})
